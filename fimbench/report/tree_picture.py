"""Draw a small prefix tree beside its I-list."""

from os import PathLike

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from fimbench.miners.trees.persistent.pattern_tree import PatternTree
from fimbench.miners.trees.persistent.tree_outline import Outline, OutlineNode
from fimbench.model.query import Share
from fimbench.report.figures.picture_files import create_picture
from fimbench.report.formatting import escape_control_characters, truncate_middle

_MAX_NODES = 200

_MAX_LABEL_LENGTH, _MAX_TITLE_LENGTH = 24, 100
_FONT_SIZE = 9
_LEVEL_HEIGHT, _LINE_HEIGHT, _GAP, _MARGIN = (
    0.44,
    0.21,
    0.3,
    0.15,
)  # Inches, as are all coordinates.
_LINE_COLOUR, _FILL_COLOUR = "#333333", "#dcebf5"


def draw_tree(
    tree: PatternTree,
    path: str | PathLike[str] | None = None,
    *,
    support: Share | None = None,
    min_count: int | None = None,
    title: str = "",
) -> Figure:
    """Draw the tree as it is stored or, with a threshold, as it is mined.

    Parameters
    ----------
    tree : PatternTree
        A tree with at most 200 nodes to draw.
    path : str or path-like, optional
        A .png, .svg or .pdf file to write the picture to.
    support : float or str, optional
        The threshold as a share of the rows.
    min_count : int, optional
        The threshold as a number of rows.
    title : str, optional
        The heading of the picture.

    Returns
    -------
    matplotlib.figure.Figure
    """
    outline = tree.outline(support, min_count=min_count, most_nodes=_MAX_NODES)
    title = truncate_middle(escape_control_characters(title), _MAX_TITLE_LENGTH)
    return create_picture(lambda: _create_figure(outline, title), path, dpi=150)


def _create_figure(outline: Outline, title: str) -> Figure:
    texts = ["root", *(f"{_format_item(node.label)}:{node.rows}" for node in outline.nodes)]
    table = [("I-list", ""), *((_format_item(label), str(count)) for label, count in outline.ilist)]
    table_width = (
        max(_measure_width(label) + _measure_width(count) for label, count in table) + _GAP
    )
    column_width = max(map(_measure_width, texts)) + _GAP
    parents, columns = _compute_layout(outline.nodes)
    depths = [0, *(node.depth for node in outline.nodes)]
    left, top = _MARGIN + table_width + _GAP, _MARGIN + (_GAP if title else 0)
    points = [
        (left + (column + 0.5) * column_width, top + _LINE_HEIGHT / 2 + depth * _LEVEL_HEIGHT)
        for column, depth in zip(columns, depths)
    ]
    width = (
        max(left + (max(columns) + 1) * column_width, _MARGIN + 1.15 * _measure_width(title))
        + _MARGIN
    )
    height = (
        top + max(len(table) * _LINE_HEIGHT, _LINE_HEIGHT + max(depths) * _LEVEL_HEIGHT) + _MARGIN
    )

    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    axes.set_axis_off()
    _draw_text(axes, _MARGIN, _MARGIN + _LINE_HEIGHT / 3, title, ha="left", weight="bold")
    _draw_table(axes, table, top, table_width)
    for node, (point, text) in enumerate(zip(points, texts)):
        if node:
            axes.plot(*zip(points[parents[node]], point), color=_LINE_COLOUR, linewidth=0.8)
        box = {
            "boxstyle": "round,pad=0.3",
            "fc": _FILL_COLOUR if node else "white",
            "ec": _LINE_COLOUR,
            "lw": 0.7,
        }
        _draw_text(axes, *point, text, ha="center", bbox=box)
    return figure


def _compute_layout(nodes: list[OutlineNode]) -> tuple[list[int], list[float]]:
    """Return each node's parent and column, root first. A parent is centred over its children."""
    parents, ancestors = [0], [0]
    children: list[list[int]] = [[] for _ in range(len(nodes) + 1)]
    for index, node in enumerate(nodes, 1):
        ancestors[node.depth :] = [index]
        parents.append(ancestors[-2])
        children[ancestors[-2]].append(index)
    columns, remaining_leaves = (
        [0.0] * len(children),
        sum(not child_indices for child_indices in children),
    )
    for index, child_indices in reversed(list(enumerate(children))):
        remaining_leaves -= not child_indices
        columns[index] = (
            (columns[child_indices[0]] + columns[child_indices[-1]]) / 2
            if child_indices
            else remaining_leaves
        )
    return parents, columns


def _draw_table(axes: Axes, table: list[tuple[str, str]], top: float, width: float) -> None:
    for index, (label, count) in enumerate(table):
        middle, bottom = top + (index + 0.5) * _LINE_HEIGHT, top + (index + 1) * _LINE_HEIGHT
        _draw_text(axes, _MARGIN, middle, label, ha="left")
        _draw_text(axes, _MARGIN + width, middle, count, ha="right")
        colour = "#d0d0d0" if index else _LINE_COLOUR
        axes.plot([_MARGIN, _MARGIN + width], [bottom, bottom], color=colour, linewidth=0.6)


def _draw_text(axes: Axes, x: float, y: float, text: str, **properties: object) -> None:
    axes.text(x, y, text, size=_FONT_SIZE, va="center", parse_math=False).set(**properties)


def _format_item(label: object) -> str:
    return truncate_middle(escape_control_characters(str(label)), _MAX_LABEL_LENGTH)


def _measure_width(text: str) -> float:
    font = FontProperties(size=_FONT_SIZE)
    return float(text_to_path.get_text_width_height_descent(text, font, False)[0]) / 72
