"""Choose the figures and tables that a section places, and adapt them to a paper."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import geometric_mean

from fimbench.analysis.case_comparisons import compare_time, compare_times
from fimbench.analysis.case_ranking import CaseRanking
from fimbench.report.contents import Block, build_sections, has_content
from fimbench.report.figures.chart import Chart, Panel, Point
from fimbench.report.formatting import MS, format_ratio
from fimbench.report.paper.setup import label_datasets
from fimbench.report.paper.subsection import Subsection
from fimbench.report.tables import cell_entries
from fimbench.report.tables.table import Record, Table, TableEntry, Value, to_entry
from fimbench.stats.estimates import Estimate

MAX_DEFAULT_FLOATS = 3
DATASETS = "datasets"  # The slug of the table that Setup places for all runs.
# In descending order of priority.
_DEFAULT_FLOATS = (
    *("reproduction", "claims", "interactive", "incremental", "scaling", "data-properties"),
    *("ablation", "threads", "sweep-data", "sweep-options", "time", "tab:speedup", "memory"),
    "phases",
)
_SWEEP_SLUGS = {"ablation", "threads", "sweep-data", "sweep-options", "data-properties"}
_SPEEDUP_CHARTS = {"speedup", "data-properties"}
_PAPER_TERMS: dict[str | TableEntry, str] = {
    "Rows": "Transactions",
    "Support": "Min. support",
    "Least count": "Min. count",
}


def get_float_name(block: Block) -> str:
    """Return the name that tells a figure from the table of the same slug."""
    return f"{'fig' if isinstance(block, Chart) else 'tab'}:{block.slug}"


def build_floats(run: Subsection) -> dict[str, Block]:
    """Return what the run can place, by each name that `floats` accepts for it.

    A bare slug is the figure, unless a panel would have a single point and a table can replace it.
    """
    blocks = [block for blocks in build_sections(run).values() for block in blocks]
    tables = [_adapt_table(run, b) for b in blocks if isinstance(b, Table) and b.slug != "speedup"]
    tables = list(filter(has_content, [*tables, _build_speedup_table(run.without_samples)]))
    floats: dict[str, Block] = {name: t for t in tables for name in (t.slug, get_float_name(t))}
    for chart in (block for block in blocks if isinstance(block, Chart)):
        is_inverted = chart.slug in _SPEEDUP_CHARTS and run.baseline == run.proposed
        adapted = _adapt_chart(run, _invert_speedups(run, chart) if is_inverted else chart)
        if adapted.panels:
            floats[get_float_name(chart)] = adapted
            if len(adapted.panels) == len(chart.panels) or chart.slug not in floats:
                floats[chart.slug] = adapted
    return floats


def list_default_floats(run: Subsection, floats: dict[str, Block], max_count: int) -> list[str]:
    """A sweep's figure replaces that of time, and a workload's figure replaces its tables."""
    redundant = {"time", "memory"} if run.workload != "static" else set()
    if not run.results.ranked_algorithms:
        return []
    if run.workload == "scaling" or (run.workload == "static" and len(run.analysis.rankings) == 1):
        redundant.add("tab:speedup")
    if _SWEEP_SLUGS & floats.keys():
        redundant.add("time")
    if len(run.families) == 1:
        redundant |= {"tab:speedup", "memory"} if "time" in redundant else {"tab:speedup"}
    names = [name for name in _DEFAULT_FLOATS if name in floats and name not in redundant]
    # The text gives the shares of the phases, so their figure is only for a run of one miner.
    return [name for name in names if name != "phases" or len(run.families) == 1][:max_count]


def _has_several_points(panel: Panel) -> bool:
    xs = {x for s in panel.series for x in [*(point.x for point in s.points), *s.exceeded_limits]}
    return panel.kind != "lines" or len(xs) > 1


def _invert_speedups(run: Subsection, chart: Chart) -> Chart:
    """Turn each miner's speed-up over the baseline into the baseline's speed-up over it."""
    panels = [
        replace(
            panel,
            series=[
                series._replace(
                    points=[
                        Point(x, *Estimate(y, low, high).invert())
                        for x, y, low, high in series.points
                    ]
                )
                for series in panel.series
                if run.baseline not in series.algorithms
            ],
        )
        for panel in chart.panels
    ]
    return replace(chart, title=run.render("floats.inverted_title", slug=chart.slug), panels=panels)


def _adapt_chart(run: Subsection, chart: Chart) -> Chart:
    panels = [
        replace(panel, x=replace(panel.x, name=_PAPER_TERMS.get(panel.x.name, panel.x.name)))
        for panel in filter(_has_several_points, chart.panels)
    ]
    omitted = [panel.title for panel in chart.panels if not _has_several_points(panel)]
    caption = run.render("floats.figure_caption", chart=chart, omitted=omitted)
    return replace(chart, panels=panels, caption=caption)


def _adapt_table(run: Subsection, table: Table) -> Table:
    """Remove the marks of disturbed timings, which the text states, and of undecided winners."""

    def adapt_entry(entry: TableEntry) -> TableEntry:
        if entry.value is None:
            return entry
        text = entry.text.replace("†", "")
        if table.slug == "time" and text.endswith("?"):
            return entry._replace(text=text.removesuffix("?"), css_class="best")
        return entry._replace(text=text)

    note = re.sub(r"† marks [^.]*\. ?", "", table.note).strip()
    return replace(
        table,
        title=run.render("floats.table_title", table=table),
        header=[
            entry._replace(text=_PAPER_TERMS.get(entry.text, entry.text))
            for entry in table.headings
        ],
        items=[list(map(adapt_entry, row)) for row in table.rows],
        note=run.render("floats.time_note") if table.slug == "time" else note,
    )


def _build_speedup_table(run: Subsection) -> Table:
    """Build the proposed miner's speed-up over each rival, or else each one's over the baseline."""
    subject = run.proposed or run.baseline
    others = run.rivals if run.proposed else []
    others = others or [name for name in run.results.started_algorithms if name != subject]

    def compare(rankings: Sequence[CaseRanking], name: str) -> list[float]:
        return [
            c.ratio if run.proposed else c.inverse for c in compare_times(rankings, subject, [name])
        ]

    def build_entry(ranking: CaseRanking, name: str) -> TableEntry:
        exclusions = (
            cell_entries.build_exclusion_entry(run, r.cells[name]) for r in ranking.step_results
        )
        if name == subject and name in ranking.seconds:
            return to_entry(ranking.seconds[name].value * MS)
        if comparison := compare_time(ranking, subject, [name]):
            [ratio] = compare([ranking], name)
            is_decided = comparison.order in ("faster", "slower") or not run.analysis.has_intervals
            return TableEntry(("{}" if is_decided else "({})").format(format_ratio(ratio)), ratio)
        return next(filter(None, exclusions), TableEntry("–"))

    def iter_rows(kind: str, rankings: Sequence[CaseRanking]) -> Iterator[list[Value]]:
        for ranking in rankings:
            keys = build_case_columns(ranking).values()
            yield [*keys, *(build_entry(ranking, name) for name in [subject, *others])]
        if len(rankings) > 1:
            means = (
                geometric_mean(r) if (r := compare(rankings, name)) else None for name in others
            )
            title = "Geom. mean" + ("" if len(run.analysis.rankings_by_kind) == 1 else f" ({kind})")
            padding = [None] * len(key_headings)
            yield [
                title,
                *padding,
                *(mean and TableEntry(format_ratio(mean), mean) for mean in means),
            ]

    def build_case_columns(ranking: CaseRanking) -> Record:
        columns = cell_entries.build_key_columns(run, ranking.step_results[0])
        omitted = {"Step", "Support"} if run.workload == "interactive" else {"Step"}
        return {_PAPER_TERMS.get(k, k): value for k, value in columns.items() if k not in omitted}

    if not any(compare(run.analysis.rankings, name) for name in others):
        return Table("speedup", "", [], [])
    key_headings = list(build_case_columns(run.analysis.rankings[0]))
    header = [
        *key_headings,
        f"{run.format_name(subject)} (ms)",
        *map(run.format_name, others),
    ]
    rows = [row for item in run.analysis.rankings_by_kind.items() for row in iter_rows(*item)]
    has_ties = any(
        isinstance(v, TableEntry) and v.text.startswith("(") for row in rows for v in row
    )
    title = run.render("floats.speedup_title", subject=subject, others=others)
    note = run.render("floats.speedup_note", subject=subject, has_ties=has_ties)
    return Table("speedup", title, header, rows, note, len(key_headings))


def build_datasets_table(runs: Sequence[Subsection]) -> Table:
    records: list[Record] = [
        {
            "Data set": label,
            "Transactions": (metadata := run.manifest.datasets[name]).rows,
            "Items": metadata.items,
            "Mean length": metadata.mean_length,
            "Density (%)": 100 * metadata.mean_length / metadata.items if metadata.items else None,
        }
        for label, (run, name) in label_datasets(runs).items()
    ]
    note = "Density is the mean transaction length divided by the number of items."
    return Table.from_records(DATASETS, "Data sets", records, note)
