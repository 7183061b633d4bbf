"""The Matplotlib settings of all figures, and the width of their text in inches."""

import re
import string
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findSystemFonts, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.patheffects import AbstractPathEffect, Normal
from matplotlib.textpath import text_to_path

from fimbench.errors import InputError
from fimbench.report.formatting import escape_control_characters, truncate_middle

_FONT_SIZE = 8  # In points, at the figure's printed size.
# STIX resembles Times, which most papers use. Matplotlib bundles both.
_FAMILIES = ["STIXGeneral", "DejaVu Sans"]
_ASCII = frozenset(string.printable)
_RC_PARAMS = {
    "font.size": _FONT_SIZE,
    "axes.titlesize": _FONT_SIZE,
    "axes.titlepad": 3,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.5,
    **{f"{axis}tick.major.{key}": 2 for axis in "xy" for key in ("size", "pad")},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
    "legend.frameon": False,
    "text.hinting": "no_hinting",  # So that text is as wide in a PNG as in a PDF.
    "text.parse_math": False,  # A $ in a name is a dollar sign.
    "pdf.fonttype": 42,  # IEEE rejects the default, Type 3.
    "ps.fonttype": 42,
    "svg.hashsalt": "fimbench",
}


@contextmanager
def use_figure_style(text: str = "") -> Iterator[None]:
    """Override the user's rcParams inside the block, with fonts that can set `text`."""
    families, effects = select_fonts(text)
    with style.context(["default", _RC_PARAMS, {"font.family": families, "path.effects": effects}]):
        yield


def select_fonts(text: str) -> tuple[list[str], list[AbstractPathEffect]]:
    """Return font families and path effects. An installed font is drawn as outlines.

    Matplotlib embeds any font as TrueType, which gives an invalid PDF for a font such as Noto CJK.
    """
    families = list_font_families(text)
    return families, [] if families == _FAMILIES else [Normal()]


def list_font_families(text: str) -> list[str]:
    """Return the bundled families, and installed ones for the characters that those lack."""
    families, missing = list(_FAMILIES), set(filter(str.isprintable, text)) - _ASCII
    for family in _FAMILIES if missing else ():
        missing -= _read_characters(fontManager.findfont(family))
    for path in _list_installed_fonts() if missing else ():
        if missing & (characters := _read_characters(path)):
            families.append(_register_font(path))
            if not (missing := missing - characters):
                break
    if missing:
        raise InputError(
            f"No installed font has the characters {' '.join(sorted(missing)[:10])}, which a"
            " figure's labels need. Install one that does, such as Noto Sans CJK, or give other"
            " labels under `algorithms` and `datasets` in a --style file. No trial is lost:"
            " `fimbench report` then writes the report of a run."
        )
    return families


@cache
def _list_installed_fonts() -> list[str]:
    """Matplotlib's own list is cached on disk, so it lacks a font that was just installed."""

    def get_sort_key(path: str) -> tuple[bool, bool, str]:
        name = Path(path).name.lower()
        return bool(re.search("bold|italic|oblique|light|thin", name)), "serif" not in name, path

    return sorted(findSystemFonts(), key=get_sort_key)


@cache
def _read_characters(path: str) -> frozenset[str]:
    """A bitmap font, such as one of colour emoji, counts as empty: it cannot be embedded."""
    with suppress(OSError, RuntimeError):
        font = FT2Font(path)
        return frozenset(map(chr, font.get_charmap() if font.scalable else ()))
    return frozenset()


@cache
def _register_font(path: str) -> str:
    fontManager.addfont(path)
    return FT2Font(path).family_name


class PaperFigure(Figure):
    """A figure that embeds TrueType fonts, even if it is saved under the user's rcParams."""

    def savefig(self, *arguments: Any, **options: Any) -> None:
        with use_figure_style():
            super().savefig(*arguments, **options)


@lru_cache(4096)
def measure_text_width(text: str) -> float:
    text = escape_control_characters(text)
    font = FontProperties(family=list_font_families(text), size=_FONT_SIZE)
    points = text_to_path.get_text_width_height_descent(text, font, False)[0]
    return 1.03 * float(points) / 72


def truncate_to_width(text: str, max_width: float) -> str:
    text = truncate_middle(escape_control_characters(text), 200)
    while len(text) > 8 and (width := measure_text_width(text)) > max_width:
        text = truncate_middle(text, max(8, int(len(text) * max_width / width)))
    return text
