"""Draw association rules: all of them by support and confidence, and the first as a graph."""

import re
from collections.abc import Hashable
from os import PathLike

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter
from numpy.typing import NDArray

from fimbench.itemsets.itemset_lines import format_labels
from fimbench.miners.rules import Rules
from fimbench.model.grouping import group_pairs
from fimbench.model.text import format_count
from fimbench.report.figures.picture_files import create_picture

_GRAPH_RULE_COUNT = 10

_GRID_SIZE = 400  # Cells along each axis. Each cell shows one rule.
_MAX_VECTOR_POINTS = 2_000  # More make a PDF or an SVG slow to open.
_MAX_LABEL_LENGTH = 26
_ANY_TEXT = re.compile(".+")
_LINE_HEIGHT = 0.2  # Inches for one item of the graph.
_LOG_SCALE_FACTOR = 8  # Values whose ends differ by this factor get a logarithmic scale.
_TEXT_COLOUR, _EDGE_COLOUR = "#222222", "#8c8c8c"


def draw_rules(rules: Rules, path: str | PathLike[str] | None = None) -> Figure:
    """Draw all rules by support and confidence, and the first ten as a graph.

    Parameters
    ----------
    rules : Rules
        The rules, in the order in which the graph selects them.
    path : str or path-like, optional
        A .png, .svg or .pdf file to write the picture to.

    Returns
    -------
    matplotlib.figure.Figure
    """
    return create_picture(lambda: _create_figure(rules), path, dpi=200)


def _create_figure(rules: Rules) -> Figure:
    if not len(rules):
        figure = Figure(figsize=(4, 1))
        figure.text(0.5, 0.5, "No rule meets these conditions.", ha="center", va="center")
        return figure
    top_rules = rules[:_GRAPH_RULE_COUNT]
    sides = [[rule.antecedents for rule in top_rules], [rule.consequents for rule in top_rules]]
    line_count = max(len({label for labels in side for label in labels}) for side in sides)
    figure = Figure(figsize=(10.5, max(4.0, 1 + _LINE_HEIGHT * line_count)), layout="constrained")
    scatter, graph = figure.subplots(1, 2, width_ratios=(1, 1.25))
    lifts = rules.measure("lift")
    is_log = bool(lifts.max() > _LOG_SCALE_FACTOR * lifts.min())
    scale = (LogNorm if is_log else Normalize)(lifts.min() * 0.999, lifts.max() * 1.001)
    shades = ListedColormap(colormaps["viridis_r"](np.linspace(0.08, 1, 256)))
    colours = ScalarMappable(scale, shades)
    _draw_scatter(scatter, rules, colours)
    bar = figure.colorbar(colours, ax=scatter, label="Lift", aspect=30)
    _format_ticks(bar.ax.yaxis, is_log, "{:g}", 1)
    _draw_graph(graph, top_rules, sides, colours)
    return figure


def _format_ticks(axis: Axis, is_log: bool, pattern: str, factor: int) -> None:
    if is_log:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: pattern.format(value * factor)))


def _quantize(values: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.asarray((values - values.min()) * (_GRID_SIZE - 1) / (np.ptp(values) or 1), np.int64)


def _draw_scatter(axes: Axes, rules: Rules, colours: ScalarMappable) -> None:
    x, y, lifts = (rules.measure(name) for name in ("support", "confidence", "lift"))
    is_log = bool(x.max() > _LOG_SCALE_FACTOR * x.min())
    # Of the rules that would cover each other, the one with the highest lift is drawn, and last.
    grid_cells = _quantize(np.log(x) if is_log else x) * _GRID_SIZE + _quantize(y)
    by_lift = np.argsort(-lifts, kind="stable")
    visible = by_lift[np.sort(np.unique(grid_cells[by_lift], return_index=True)[1])][::-1]
    is_dense = len(visible) > _MAX_VECTOR_POINTS
    fills, size = colours.to_rgba(lifts[visible]), 5 if is_dense else 22
    axes.scatter(x[visible], y[visible], size, fills, linewidths=0, rasterized=is_dense)
    top_rules = rules[:_GRAPH_RULE_COUNT]
    points = top_rules.measure("support"), top_rules.measure("confidence")
    axes.scatter(*points, 60, facecolors="none", edgecolors=_TEXT_COLOUR, linewidths=0.7)
    if is_log:
        axes.set_xscale("log")
    _format_ticks(axes.xaxis, is_log, "{:g}%", 100)
    _format_ticks(axes.yaxis, False, "{:g}%", 100)
    axes.set(xlabel="Support", ylabel="Confidence")
    axes.set_title(
        f"{format_count(len(rules), 'rule')}; those of the graph are circled", loc="left"
    )


def _draw_graph(
    axes: Axes, rules: Rules, sides: list[list[tuple[Hashable, ...]]], colours: ScalarMappable
) -> None:
    """Each rule is a numbered node, with arrows from its antecedent and to its consequent."""
    axes.set(xlim=(-1.9, 1.9), ylim=(1, -0.07))
    axes.set_axis_off()
    axes.set_title(f"The top {f'{len(rules)} rules' if len(rules) > 1 else 'rule'} by {rules.sort}")
    heights = (np.arange(len(rules)) + 0.5) / len(rules)
    for side, x, heading in zip(sides, (-0.85, 0.85), ("If a row holds", "it may also hold")):
        rule_heights = group_pairs(
            (label, height) for labels, height in zip(side, heights) for label in labels
        )
        align = "right" if x < 0 else "left"
        axes.text(
            1.04 * x, -0.035, heading, ha=align, va="center", color=_EDGE_COLOUR, style="italic"
        )
        # Sort the items by the mean height of their rules, to reduce edge crossings.
        for index, label in enumerate(
            sorted(rule_heights, key=lambda label: np.mean(rule_heights[label]))
        ):
            y = (index + 0.5) / len(rule_heights)
            axes.text(1.04 * x, y, _format_item(label), ha=align, va="center")
            for height in rule_heights[label]:
                head, tail = ((0, height), (x, y)) if x < 0 else ((x, y), (0, height))
                gaps = {"shrinkB" if x < 0 else "shrinkA": 9}
                arrow = {"arrowstyle": "-|>", "color": _EDGE_COLOUR, "linewidth": 0.6, **gaps}
                axes.annotate("", head, tail, arrowprops=arrow)
    fills = colours.to_rgba(rules.measure("lift"))
    axes.scatter(np.zeros(len(rules)), heights, 230, fills, zorder=4)
    for number, (height, fill) in enumerate(zip(heights, fills), 1):
        text_colour = _TEXT_COLOUR if fill[:3] @ (0.3, 0.6, 0.1) > 0.5 else "white"
        axes.text(
            0, height, str(number), ha="center", va="center_baseline", color=text_colour, zorder=5
        )


def _format_item(label: Hashable) -> str:
    text = format_labels([label], _ANY_TEXT)[0]
    return text if len(text) <= _MAX_LABEL_LENGTH else f"{text[: _MAX_LABEL_LENGTH - 1]}…"
