"""The content of a figure, as plain data that a worker process or the page's script draws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fimbench.report.figures.series_styles import SeriesStyle

FORMATS = ("png", "svg", "pdf")


class Point(NamedTuple):
    x: float
    y: float
    low: float | None = None
    high: float | None = None


class Series(NamedTuple):
    label: str
    style: SeriesStyle
    points: Sequence[Point]
    exceeded_limits: Mapping[float, str] = frozendict()  # By x, the limit that was exceeded.
    algorithms: Sequence[str] = ()  # The page hides the series if these are all deselected.


class Row(NamedTuple):
    label: str
    algorithm: str | None = None


@dataclass(frozen=True)
class Axis:
    name: str
    unit: str = ""
    scale: Literal["linear", "log"] = "log"  # A linear y axis starts at zero.
    is_reversed: bool = False
    ticks: Mapping[float, str] = frozendict()  # Labels by value. If empty, ticks are automatic.
    is_integer: bool = False  # Automatic ticks are integers.

    @property
    def label(self) -> str:
        suffix = ", ".join(filter(None, [self.unit, "log scale" if self.scale == "log" else ""]))
        return f"{self.name} ({suffix})" if suffix else self.name


@dataclass(frozen=True)
class Panel:
    """If `rows` is not empty, a point's x is an index into it, and the y axis is horizontal."""

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    kind: Literal["lines", "stairs", "bars", "stacked", "ranks"] = "lines"
    reference: float | None = None  # The y of a reference line, or the critical difference.
    rows: Sequence[Row] = ()
    dataset: str | None = None


@dataclass(frozen=True)
class Chart:
    slug: str  # The file name. Never taken from a user's text.
    title: str
    caption: str
    panels: Sequence[Panel]
    has_panel_legends: bool = False  # If False, all panels share one legend.
    is_paired: bool = False  # Consecutive pairs of panels stay in one row if they fit.

    @property
    def text(self) -> str:
        """All text in the panels that may come from a user."""
        return "".join(
            text
            for panel in self.panels
            for text in (
                *(panel.title, panel.x.label, panel.y.label, *panel.x.ticks.values()),
                *(series.label for series in panel.series),
                *(row.label for row in panel.rows),
            )
        )

    def format_part_name(self, number: int) -> str:
        """Return the file name of a page-sized part of the chart. `number` starts at 1."""
        return self.slug if number == 1 else f"{self.slug}-{number}"
