"""report.html: one page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from fimbench.report.contents import Block, build_baseline_blocks, has_content, list_figure_names
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart import Axis, Chart, Panel, Series
from fimbench.report.figures.chart_builder import ChartBuilder
from fimbench.report.formatting import escape_control_characters
from fimbench.report.narrative.problems import list_problems
from fimbench.report.narrative.summary import Statement
from fimbench.report.page.views import has_few_ratios, serialize_view

_MEDIA_TYPES = {
    "pdf": "application/pdf",
    "svg": "image/svg+xml",
    "csv": "text/csv",
    "tex": "text/plain",
}
_ENVIRONMENT = Environment(
    loader=PackageLoader("fimbench.report.page"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class EmbeddedBlock(NamedTuple):
    block: Block
    downloads: dict[str, str]  # Data URLs by file name.
    chart_data: dict[str, Any] | None  # The input of charts.js.
    case_keys: Sequence[float | None] = ()  # By row of a table, for rankings.js.


def render_page(
    context: ReportContext,
    sections: Mapping[str, Sequence[Block]],
    summary: Sequence[Statement],
    methods: Sequence[str],
    files: dict[str, bytes],
) -> str:
    """`files` holds the content of the tables' and the figures' files, by name."""
    problems, ranked = list_problems(context), context.results.ranked_algorithms
    embedded = {title: embed_blocks(blocks, files) for title, blocks in sections.items()}
    builder = ChartBuilder(context)
    return render_template(
        "page.html",
        context=context,
        summary=summary,
        methods=methods,
        problems=problems,
        sections={
            title: blocks
            for title, blocks in embedded.items()
            if blocks or (title == "Problems" and problems)
        },
        other_baselines={
            name: embed_blocks(build_baseline_blocks(builder, name), files={})
            for name in ranked
            if name != context.baseline and has_few_ratios(context) and not context.manifest.history
        },
        view_data=serialize_view(context),
        styles=builder.styles,
        escape_control_characters=escape_control_characters,
    )


def render_template(name: str, **variables: Any) -> str:
    return _ENVIRONMENT.get_template(name).render(variables)


def embed_blocks(blocks: Sequence[Block], files: dict[str, bytes]) -> list[EmbeddedBlock]:
    return [_embed_block(block, files) for block in blocks if has_content(block)]


def _embed_block(block: Block, files: dict[str, bytes]) -> EmbeddedBlock:
    if isinstance(block, Chart):
        parts = list_figure_names(block, files)
        names = [f"{part}.{extension}" for part in parts for extension in ("pdf", "svg")]
        return EmbeddedBlock(block, _encode_data_urls(names, files), _serialize_chart(block))
    downloads = _encode_data_urls([f"{block.slug}.tex", f"{block.slug}.csv"], files)
    case_keys = [row[0].sort_value for row in block.rows]
    return EmbeddedBlock(block.drop_redundant_columns(), downloads, None, case_keys)


def _encode_data_urls(names: Sequence[str], files: Mapping[str, bytes]) -> dict[str, str]:
    return {
        name: f"data:{_MEDIA_TYPES[name[-3:]]};base64,{b64encode(files[name]).decode()}"
        for name in names
        if name in files
    }


def _serialize_chart(chart: Chart) -> dict[str, Any] | None:
    """A critical-difference diagram cannot be filtered by miner, so the page shows its SVG."""
    if chart.panels[0].kind == "ranks":
        return None
    return {
        "panels": list(map(_serialize_panel, chart.panels)),
        "has_panel_legends": chart.has_panel_legends,
        "is_paired": chart.is_paired,
    }


def _serialize_panel(panel: Panel) -> dict[str, Any]:
    return vars(panel) | {
        "x": _serialize_axis(panel.x),
        "y": _serialize_axis(panel.y),
        "rows": [row._asdict() for row in panel.rows],
        "series": list(map(_serialize_series, panel.series)),
    }


def _serialize_axis(axis: Axis) -> dict[str, Any]:
    return vars(axis) | {"label": axis.label, "ticks": list(axis.ticks.items())}


def _serialize_series(series: Series) -> dict[str, Any]:
    return series.style._asdict() | {
        "label": escape_control_characters(series.label),
        "algorithms": series.algorithms,
        "points": [[value and float(f"{value:.6g}") for value in point] for point in series.points],
        "exceeded_limits": list(series.exceeded_limits.items()),
    }
