"""The tables of each metric by step and algorithm, and the rankings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from statistics import geometric_mean

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY, TIME
from fimbench.analysis.rankings import find_fastest_competitor
from fimbench.analysis.sweeps import (
    has_steps,
)
from fimbench.model.metric import Metric
from fimbench.report.context import ReportContext
from fimbench.report.formatting import (
    MS,
    format_p_value,
)
from fimbench.report.tables.cell_entries import (
    build_algorithm_columns,
    build_algorithm_entry,
    build_key_columns,
    build_max_peak_entry,
    build_metric_entry,
    build_ranked_time_entry,
    build_ratio_entry,
    build_time_entry,
    build_title_entry,
    count_key_columns,
    render_note,
)
from fimbench.report.tables.table import Record, Table, TableEntry, Value, to_entry
from fimbench.report.units import format_metric_title, get_metric_slug

RANKED_TIME = {"interactive": "Total (ms)", "incremental": "Per update (ms)"}  # Headings.


def _build_algorithm_grid(
    context: ReportContext,
    slug: str,
    title: str,
    note: str,
    get_value: Callable[[StepResult, Cell], Value],
) -> Table:
    """Build a table with a row for each step and a column for each started algorithm."""
    records = [
        build_key_columns(context, result)
        | build_algorithm_columns(context, result, partial(get_value, result))
        for result in context.results.step_results
        if context.results.started_algorithms
    ]
    return Table.from_records(slug, title, records, note, count_key_columns(context))


def build_time_table(context: ReportContext) -> Table:
    # A workload with steps is ranked by whole cases, so no single step has a winner.
    rankings = [] if has_steps(context.results) else context.analysis.rankings

    def build_entry(result: StepResult, cell: Cell) -> TableEntry:
        ranking, entry = context.results.get_ranking(result), build_time_entry(cell)
        if rankings and cell.algorithm in [ranking.best, *ranking.tied_algorithms]:
            return entry._replace(css_class="best")
        is_undecided = rankings and cell.algorithm in ranking.undecided_algorithms
        return entry._replace(text=entry.text + "?") if is_undecided and entry.annotation else entry

    note = render_note(context, "time", rankings=rankings)
    return _build_algorithm_grid(context, "time", format_metric_title(TIME), note, build_entry)


def build_metric_table(context: ReportContext, metric: Metric) -> Table:
    return _build_algorithm_grid(
        context,
        get_metric_slug(metric),
        format_metric_title(metric),
        render_note(context, "metric", metric=metric, is_memory=metric == PEAK_MEMORY),
        lambda _, cell: build_metric_entry(cell, metric),
    )


def build_speedup_table(context: ReportContext, baseline: str) -> Table:
    def build_entry(result: StepResult, cell: Cell) -> Value:
        if not context.results.is_rankable(result, cell):
            return TableEntry("not ranked", css_class="faint")
        speedup = context.results.get_ranking(result).get_speedup(cell.algorithm, baseline)
        return 1 if cell.algorithm == baseline else build_ratio_entry(speedup)

    title = f"Speed-up over {context.labels.format_algorithm(baseline)}"
    note = render_note(context, "speedup")
    table = _build_algorithm_grid(context, "speedup", title, note, build_entry)
    return table if len(context.results.ranked_algorithms) > 1 else replace(table, items=[])


def build_phases_table(context: ReportContext) -> Table:
    def get_milliseconds(cell: Cell) -> dict[str, float]:
        return {phase: seconds * MS for phase, seconds in cell.phases.items()}

    return _build_trace_table(context, "phases", "Time by phase (ms)", get_milliseconds)


def build_work_table(context: ReportContext) -> Table:
    return _build_trace_table(context, "work", "Work counts", lambda cell: cell.work)


def _build_trace_table(
    context: ReportContext, slug: str, title: str, get_values: Callable[[Cell], dict[str, float]]
) -> Table:
    """Build a table with a row for each cell and a column for each value that miners report."""
    records: list[Record] = [
        {
            **build_key_columns(context, result),
            "Algorithm": build_algorithm_entry(context, cell.algorithm),
            **{TableEntry(name): value for name, value in get_values(cell).items()},
        }
        for result, cell in context.results.iter_cells()
        if context.results.is_reportable(cell) and get_values(cell)
    ]
    note = render_note(context, slug)
    return Table.from_records(slug, title, records, note, count_key_columns(context) + 1)


def build_fastest_table(context: ReportContext) -> Table:
    labels, time_heading = context.labels, RANKED_TIME.get(context.workload, "Time (ms)")

    def build_record(ranking: CaseRanking) -> Record:
        groups = {
            "equal to": ranking.tied_algorithms,
            "undecided against": ranking.undecided_algorithms,
        }
        ties = [f"{key} {labels.format_algorithms(groups[key])}" for key in groups if groups[key]]
        best, speedup = ranking.best, ranking.best_speedup
        verdict = "; ".join(ties) or ("fastest" if ranking.runner_up else "the only one ranked")
        return {
            "Case": build_title_entry(context, ranking.step_results),
            "Lowest time": labels.format_heading(best)
            if best
            else TableEntry("nobody", css_class="faint"),
            time_heading: best and build_ranked_time_entry(ranking, best),
            "Next": ranking.runner_up and labels.format_heading(ranking.runner_up),
            "Lead (×)": build_ratio_entry(speedup, marks_order=False),
            "Verdict": verdict if best else None,
        }

    rankings = context.analysis.rankings if context.results.ranked_algorithms else []
    records, note = list(map(build_record, rankings)), render_note(context, "fastest")
    return Table.from_records("fastest", "Who is fastest where", records, note)


def build_overall_table(context: ReportContext, baseline: str) -> Table:
    def build_record(kind: str, rankings: Sequence[CaseRanking], name: str) -> Record:
        statuses = Counter(r.get_rank_status(name) for r in rankings if name in r.seconds)
        speedups = [speedup for r in rankings if (speedup := r.get_speedup(name, baseline))]
        ratios = [speedup.ratio.value for speedup in speedups]
        is_disturbed = any(speedup.is_disturbed for speedup in speedups)
        values = (geometric_mean(ratios), min(ratios), max(ratios)) if ratios else [None] * 3
        return {
            context.labels.pattern_title: kind,
            "Algorithm": build_algorithm_entry(context, name),
            "Finished": TableEntry(f"{statuses.total():,} of {len(rankings):,}", statuses.total()),
            "Fastest": statuses["fastest"],
            "Equal first": statuses["equal"],
            "Undecided": statuses["undecided"],
            **{
                heading: to_entry(value).mark_disturbance(is_disturbed)
                for heading, value in zip(("Speed-up", "Least", "Most"), values)
            },
        }

    records = [
        build_record(kind, rankings, name)
        for kind, rankings in context.analysis.rankings_by_kind.items()
        for name in context.algorithms
        if any(name in ranking.seconds for ranking in rankings)
    ]
    note = render_note(context, "overall", baseline=baseline)
    return Table.from_records("overall", "Over all cases", records, note, key_count=2)


def build_ranks_table(context: ReportContext, baseline: str) -> Table:
    records: list[Record] = []
    for kind, ranking in context.analysis.cross_dataset_rankings.items():
        p_values = ranking.compute_wilcoxon_p_values(baseline)
        p_entries = {name: TableEntry(format_p_value(p), p) for name, p in p_values.items()}
        records += [
            {
                context.labels.pattern_title: kind,
                "Algorithm": build_algorithm_entry(context, name),
                "Data sets": ranking.dataset_count,
                "Mean rank": TableEntry(f"{rank:.2f}", rank),
                "Wilcoxon p": p_entries.get(name),
            }
            for name, rank in ranking.ranks.items()
        ]
    has_p_values = any(record["Wilcoxon p"] for record in records)
    note = render_note(context, "ranks", baseline=baseline, has_p_values=has_p_values)
    return Table.from_records("ranks", "Ranks across data sets", records, note, key_count=2)


def build_competitors_table(context: ReportContext, baseline: str) -> Table:
    records: list[Record] = []
    ratios_by_kind = defaultdict(list)
    for kind, rankings in context.analysis.rankings_by_kind.items():
        for ranking in rankings:
            competitor = find_fastest_competitor(context.results, ranking, baseline)
            if competitor and (speedup := ranking.get_speedup(baseline, competitor)):
                ratios_by_kind[kind].append(speedup.ratio.value)
                records.append(
                    {
                        "Case": build_title_entry(context, ranking.step_results),
                        "Rival": context.labels.format_heading(competitor),
                        "Own ms": ranking.seconds[baseline].value * MS,
                        "Rival ms": ranking.seconds[competitor].value * MS,
                        "Speed-up": build_ratio_entry(speedup),
                        "Own MiB": build_max_peak_entry(ranking, baseline),
                        "Rival MiB": build_max_peak_entry(ranking, competitor),
                    }
                )
    summaries = [(kind, geometric_mean(r), min(r)) for kind, r in ratios_by_kind.items()]
    label = context.labels.format_algorithm(baseline)
    note = render_note(context, "competitors", summaries=summaries)
    title = f"{label} against the fastest other miner of each case"
    return Table.from_records("rivals", title, records, note)
