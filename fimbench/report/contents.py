"""The figures and tables of a report, by section."""

from dataclasses import replace

lazy from matplotlib.figure import Figure

from fimbench.analysis.metrics import PEAK_MEMORY
from fimbench.errors import InputError
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.figures import explanation_charts, run_charts
from fimbench.report.figures.chart import Chart
from fimbench.report.figures.chart_builder import ChartBuilder
from fimbench.report.figures.reproduction_chart import build_reproduction_chart
from fimbench.report.figures.sweep_charts import build_sweep_charts
from fimbench.report.figures.workload_charts import build_workload_charts
from fimbench.report.history import build_history_sections
from fimbench.report.tables import agreement_tables, metadata_tables, published_tables, speed_tables
from fimbench.report.tables.samples_table import build_samples_table
from fimbench.report.tables.table import Table
from fimbench.report.tables.workload_tables import build_workload_tables
from fimbench.report.units import get_short_label
lazy from fimbench.report.figures.drawing import create_figures

Block = Chart | Table

# The charts whose panels a workload's figure already includes.
_REDUNDANT_CHARTS = {"incremental": ["time", "tree-size"], "scaling": ["time", "memory"]}


def build_sections(context: ReportContext) -> dict[str, list[Block]]:
    """Return every figure and table by section title, including those without content."""
    builder = ChartBuilder(context)
    return {
        "Problems": [agreement_tables.build_mismatches_table(context)],
        **(build_history_sections(builder) or _build_comparison_sections(builder)),
        "Agreement": [agreement_tables.build_agreement_table(context)],
        "Every cell": [metadata_tables.build_cells_table(context)],
        "Methods": [
            metadata_tables.build_algorithms_table(context),
            metadata_tables.build_environment_table(context),
        ],
    }


def _build_comparison_sections(builder: ChartBuilder) -> dict[str, list[Block]]:
    context = builder.context
    # Dozens of samples would crowd most blocks, so they have a section of their own.
    named, named_builder = context.without_samples, ChartBuilder(context.without_samples)
    overall, ranks, properties, *speedups = build_baseline_blocks(builder, context.baseline)
    sections: dict[str, list[Block]] = {
        context.workload.capitalize(): [
            *build_workload_charts(builder),
            *build_workload_tables(context),
        ],
        "Reproduction": [
            build_reproduction_chart(builder),
            *published_tables.build_published_tables(context),
            published_tables.build_verdicts_table(context),
            published_tables.build_claim_table(context),
        ],
        "Time": [run_charts.build_time_chart(named_builder), speed_tables.build_time_table(named)],
        "Speed-up": speedups,
        "Sampled data": [properties, build_samples_table(context)],
        "Ranking": [
            *(
                speed_tables.build_fastest_table(named),
                overall,
                run_charts.build_profile_chart(builder),
            ),
            *(ranks, run_charts.build_ranks_chart(builder)),
        ],
        "Sweeps": [*build_sweep_charts(named_builder)],
        **{
            get_short_label(metric).capitalize(): _build_metric_blocks(named_builder, metric)
            for metric in context.analysis.metrics
        },
        "Phases": [
            run_charts.build_phases_chart(named_builder),
            speed_tables.build_phases_table(named),
            explanation_charts.build_memory_profile_chart(named_builder),
        ],
        "Work": [
            explanation_charts.build_work_chart(named_builder),
            speed_tables.build_work_table(named),
        ],
        "Data": [
            metadata_tables.build_datasets_table(named),
            run_charts.build_itemsets_chart(named_builder),
            metadata_tables.build_targets_table(named),
            metadata_tables.build_itemsets_table(named),
        ],
    }
    redundant = _REDUNDANT_CHARTS.get(context.workload, [])
    return {
        title: [
            replace(b, panels=[]) if isinstance(b, Chart) and b.slug in redundant else b
            for b in blocks
        ]
        for title, blocks in sections.items()
    }


def _build_metric_blocks(builder: ChartBuilder, metric: Metric) -> list[Block]:
    table = speed_tables.build_metric_table(builder.context, metric)
    blocks: list[Block] = [run_charts.build_metric_chart(builder, metric), table]
    return [*blocks, run_charts.build_tree_size_chart(builder)] if metric == PEAK_MEMORY else blocks


def build_baseline_blocks(builder: ChartBuilder, baseline: str) -> list[Block]:
    """Return the blocks that depend on `baseline`, which the page lets a reader change."""
    context, named = builder.context, builder.context.without_samples
    return [
        speed_tables.build_overall_table(context, baseline),
        speed_tables.build_ranks_table(context, baseline),
        explanation_charts.build_properties_chart(builder, baseline),
        run_charts.build_speedup_chart(ChartBuilder(named), baseline),
        speed_tables.build_speedup_table(named, baseline),
        speed_tables.build_competitors_table(named, baseline),
    ]


def has_content(block: Block) -> bool:
    return bool(block.panels if isinstance(block, Chart) else block.items)


def list_figure_names(chart: Chart, files: dict[str, bytes]) -> list[str]:
    """Return the names of the chart's figures. A chart taller than a page has several."""
    names = map(chart.format_part_name, range(1, len(chart.panels) + 1))
    return [name for name in names if f"{name}.pdf" in files]


def draw_named_figure(context: ReportContext, name: str) -> Figure:

    blocks = (block for blocks in build_sections(context).values() for block in blocks)
    charts = {block.slug: block for block in blocks if isinstance(block, Chart) and block.panels}
    chart = charts.get(name.rstrip("-0123456789"))
    if chart is None or name not in (figures := create_figures(chart, context.paper.figure)):
        raise InputError(f"The report has no figure '{name}'. It has {', '.join(charts)}.")
    return figures[name]
