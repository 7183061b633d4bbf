"""The page of a reproduction: the verdict, and each original run beside its rerun."""

from dataclasses import replace

from fimbench.analysis.rerun import Reproduction, Rerun
from fimbench.report.contents import Block
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart import Chart
from fimbench.report.figures.chart_builder import ChartBuilder
from fimbench.report.figures.run_charts import build_time_chart
from fimbench.report.narrative.rerun import describe_findings, describe_verdict
from fimbench.report.output_files import PAGE
from fimbench.report.page.page import embed_blocks, render_template
from fimbench.report.tables.rerun_tables import build_answers_table, build_pairs_table
from fimbench.report.tables.table import to_csv
from fimbench.system.atomic_write import open_atomic
lazy from fimbench.report.figures.drawing import render_charts

_FIGURE_WIDTH_INCHES = 5


def write_rerun_page(reproduction: Reproduction) -> None:
    sections = []
    for rerun in reproduction.reruns:
        context = ReportContext(rerun.original)
        tables = [
            build_pairs_table(context, rerun, reproduction.factor),
            build_answers_table(context, rerun),
        ]
        charts = _build_paired_charts(context, rerun)
        files = {f"{table.slug}.csv": to_csv(table).encode() for table in tables}
        files |= render_charts(charts, _FIGURE_WIDTH_INCHES, split_panels=False)
        blocks: list[Block] = [*charts, *tables]
        statements = describe_findings(rerun, reproduction.factor)
        sections.append((rerun, statements, embed_blocks(blocks, files)))
    page = render_template(
        "rerun.html",
        reproduction=reproduction,
        verdict=describe_verdict(reproduction),
        sections=sections,
    )
    with open_atomic(reproduction.directory / PAGE) as file:
        file.write(page.encode())


def _build_paired_charts(context: ReportContext, rerun: Rerun) -> list[Chart]:
    """Return the time chart with each original panel beside the rerun's, if they share any."""
    if rerun.measured is None:
        return []
    original = build_time_chart(ChartBuilder(context))
    measured = build_time_chart(ChartBuilder(ReportContext(rerun.measured)))
    by_title = {panel.title: panel for panel in measured.panels}
    panels = [
        replace(each, title=f"{panel.title}, {label}")
        for panel in original.panels
        if panel.title in by_title
        for label, each in (("original", panel), ("rerun", by_title[panel.title]))
    ]
    return [replace(original, panels=panels, is_paired=True)] if panels else []
