"""The options for reading a data set, shared by Python, the command line and specs."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, get_args

from fimbench.errors import InputError, suggest_close_match
from fimbench.model.option_syntax import OptionName, Options

Format = Literal["fimi", "baskets", "long", "one-hot", "categorical", "arff"]
FORMATS: tuple[str, ...] = get_args(Format)
TABLE_FORMATS = ("baskets", "long", "one-hot", "categorical")

Column = str | int  # A name in the header, or a position counted from 1.
Columns = Column | tuple[Column, ...] | list[Column]
ColumnKey = Literal["basket", "item", "drop"]

NO_DELIMITER = "none"
DELIMITER_NAMES = {
    ",": "comma",
    ";": "semicolon",
    "\t": "tab",
    "|": "bar",
    " ": "space",
    "\n": "newline",
}
_DELIMITER_BY_NAME = {name: delimiter for delimiter, name in DELIMITER_NAMES.items()} | {
    "\\t": "\t"
}
# The types that an option accepts, and their description.
_TYPES: Mapping[str, tuple[tuple[type, ...], str]] = {
    "header": ((bool,), "true or false"),
    "skip": ((int,), "a number of lines"),
    "skip_footer": ((int,), "a number of lines"),
    "missing": ((str,), "text, such as NA"),
    "sheet": ((str, int), "a name or a position from 1"),
}


@dataclass(frozen=True)
class ReadOptions:
    """An option that is None is inferred, if the data is unambiguous."""

    format: Format | None = None
    basket: Columns | None = None
    item: Columns | None = None
    header: bool | None = None
    drop: Columns | None = None
    encoding: str | None = None
    separator: str | None = None
    skip: int | None = None
    split: str | None = None
    missing: str | None = None
    sheet: str | int | None = None
    skip_footer: int | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            hint = suggest_close_match(self.format, FORMATS)
            raise _make_value_error("format", f"one of {', '.join(FORMATS)}", self.format, hint)
        for key, value in self.get_specified().items():
            if key in ("basket", "item", "drop"):
                # An empty `drop` is not None: it retains a column that inference would omit.
                object.__setattr__(
                    self, key, _parse_columns(value, key) or (() if key == "drop" else None)
                )
            elif key in ("separator", "split"):
                object.__setattr__(self, key, _parse_delimiter(value, key))
            elif key in _TYPES and (
                type(value) not in _TYPES[key][0] or ("skip" in key and value < 0)
            ):
                raise _make_value_error(key, _TYPES[key][1], value)
        if self.basket and self.format not in (None, "long", "categorical"):
            raise InputError(
                t"{OptionName('basket')} is for long tables, not for the format {self.format}."
            )
        if self.split not in (None, NO_DELIMITER) and self.format in ("one-hot", "categorical"):
            raise InputError(t"{OptionName('split')} does not apply to the format {self.format}.")
        try:  # This refuses codecs such as zlib, which are not for text.
            "a".encode("utf-8" if self.encoding is None else self.encoding)
        except LookupError, TypeError, ValueError:
            raise InputError(
                f"{self.encoding!r} is not a text encoding. "
                "Common ones are utf-8, cp1252 and utf-16."
            ) from None

    def get_specified(self) -> dict[str, Any]:
        """Return the options that are not None, by name."""
        return {key: value for key, value in vars(self).items() if value is not None}

    def to_arguments(self) -> dict[str, Any]:
        """Return the options as arguments: delimiters by name, and a single column as a scalar."""
        options = self.get_specified()
        for key, value in options.items():
            if isinstance(value, tuple):
                options[key] = value[0] if len(value) == 1 else list(value)
            elif key in ("separator", "split"):
                options[key] = DELIMITER_NAMES.get(value, value)
        return options

    def require_applicable(
        self, source_description: str, *keys: str, formats: tuple[str, ...] = ()
    ) -> None:
        """Raise InputError for an option outside `keys`, or a format outside `formats`."""
        for key, value in self.get_specified().items():
            if key == "format" and value not in formats:
                raise InputError(t"{Options(format=value)} does not apply to {source_description}.")
            if key != "format" and key not in keys:
                raise InputError(
                    t"The option {OptionName(key)} does not apply to {source_description}."
                )

    def get_columns(self, key: ColumnKey) -> tuple[Column, ...]:
        return getattr(self, key) or ()


def _make_value_error(key: str, expected: str, value: object, hint: str = "") -> InputError:
    return InputError(t"{OptionName(key)} must be {expected}, not {value!r}.{hint}")


def _parse_columns(value: object, key: str) -> tuple[Column, ...]:
    columns = tuple(value) if isinstance(value, list | tuple) else (value,)
    for column in columns:
        if isinstance(column, bool) or not isinstance(column, str | Integral):
            raise _make_value_error(key, "names of columns or positions from 1", column)
    return tuple(each if isinstance(each, str) else int(each) for each in columns if each != "")


def _parse_delimiter(value: object, key: str) -> str:
    delimiter = _DELIMITER_BY_NAME.get(value, value) if isinstance(value, str) else ""
    is_word = len(delimiter) > 1 and delimiter != NO_DELIMITER and any(map(str.isalnum, delimiter))
    is_printable = delimiter.replace("\t", "").isprintable() or (delimiter, key) == ("\n", "split")
    if not delimiter or is_word or not is_printable or '"' in delimiter:
        names = ", ".join(
            name for name in DELIMITER_NAMES.values() if (name, key) != ("newline", "separator")
        )
        raise _make_value_error(
            key, f"a delimiter such as :: or one of {names}, {NO_DELIMITER}", value
        )
    return delimiter
