"""The style of a report: a spec's `report:` section, or a file given to `--style`."""

from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field
lazy from matplotlib.colors import is_color_like, to_hex

from fimbench.errors import InputError, suggest_close_match
from fimbench.spec.sections import Section
from fimbench.spec.validation import validate_document
from fimbench.spec.values import Name
from fimbench.spec.yaml_document import Document, parse_yaml
from fimbench.system.quantities import parse_quantity


class PaperLayout(NamedTuple):
    """The widths, in inches, of a figure, a text column, the page and a digit in a table."""

    figure: float
    column: float
    page: float
    digit: float  # At \footnotesize.

    @property
    def figures_span_columns(self) -> bool:
        return self.figure > 1.05 * self.column


_IEEE, _ACM, _LNCS = (3.48, 7.13, 0.056), (3.33, 7.0, 0.052), (4.8, 4.8, 0.064)
_VENUES = {
    "ieee-column": PaperLayout(3.5, *_IEEE),
    "ieee-page": PaperLayout(7.16, *_IEEE),
    "acm-column": PaperLayout(3.33, *_ACM),
    "acm-page": PaperLayout(7.0, *_ACM),
    **dict.fromkeys(("lncs", "lncs-column", "lncs-page"), PaperLayout(4.8, *_LNCS)),
}
_DEFAULT_LAYOUT = PaperLayout(3.33, 3.33, 4.8, 0.064)
_INCHES_PER_UNIT = {
    "in": 1,
    "cm": 1 / Decimal("2.54"),
    "mm": 1 / Decimal("25.4"),
    "pt": 1 / Decimal("72.27"),
}
_MIN_WIDTH_INCHES, _MAX_WIDTH_INCHES = 1.5, 20


def get_paper_layout(width: str | None) -> PaperLayout:
    if width is None:
        return _DEFAULT_LAYOUT
    if width.lower() in _VENUES:
        return _VENUES[width.lower()]
    try:
        inches = float(parse_quantity(width, _INCHES_PER_UNIT, ""))
    except InputError:
        hint = suggest_close_match(width, _VENUES) or f" The names are {', '.join(_VENUES)}."
        raise InputError(
            f"A width is a name or a length such as 8.5cm, not {width}.{hint}"
        ) from None
    if not _MIN_WIDTH_INCHES <= inches <= _MAX_WIDTH_INCHES:
        raise InputError(
            f"A width must be {_MIN_WIDTH_INCHES} to {_MAX_WIDTH_INCHES} inches, not {width}."
        )
    return PaperLayout(inches, inches, inches, _DEFAULT_LAYOUT.digit)


def _validate_width(text: str) -> str:
    get_paper_layout(text)
    return text


def _validate_colour(text: str) -> str:
    if not is_color_like(text):
        raise InputError(f'A colour is a name such as teal, or "#0072B2" in quotes, not {text}.')
    return to_hex(text)


def _to_labels(value: object) -> object:
    """Convert to a mapping from names to labels. A name without a label is its own label."""
    if isinstance(value, Mapping):
        return {old: old if new is None else new for old, new in value.items()}
    return {str(name): name for name in (value if isinstance(value, list) else [value])}


Labels = Annotated[
    dict[Name, Name],
    Field(min_length=1),
    BeforeValidator(_to_labels, json_schema_input_type=list[str] | dict[str, str | None]),
]


class Style(Section):
    """Presentation settings. None of them affects what is measured."""

    algorithms: Labels | None = None
    """Selects and orders them. A mapping also renames them."""
    datasets: Labels | None = None
    """Selects and orders them. A mapping also renames them."""
    baseline: Name | None = None
    proposed: Name | None = None
    """The miner that a paper's section is about."""
    floats: list[Name] | dict[Name, list[Name]] | None = None
    """The figures and tables that the section places. A mapping gives them by a run's name."""
    colours: dict[Name, Annotated[str, AfterValidator(_validate_colour)]] = Field(
        default_factory=dict
    )
    """By the name of an algorithm."""
    width: Annotated[str, BeforeValidator(str), AfterValidator(_validate_width)] | None = None
    """ieee-column, ieee-page, acm-column, acm-page, lncs, or a length such as 8.5cm."""
    split_panels: bool = False
    """Also write each panel, and the legend, as a file of its own."""
    intervals: bool = True
    """Whether figures have interval bars."""
    label_prefix: Annotated[str, Field(pattern=r"^[A-Za-z0-9:.-]{0,40}$")] = ""
    """Goes into LaTeX's labels, as in tab:PREFIXtime."""


def read_style(source: str | Path | Mapping[str, Any]) -> Style:
    """Read a mapping or a YAML file. Either may nest the keys under `report:`, as a spec does."""
    if isinstance(source, Mapping):
        document, path = Document(dict(source), None), Path("style")
    elif (path := Path(source)).is_file():
        document = parse_yaml(path)
    else:
        raise InputError(f"There is no style file {path}.")
    root_key = ("report",) if isinstance(document.data, dict) and "report" in document.data else ()
    return validate_document(Style, document, path, root_key)
