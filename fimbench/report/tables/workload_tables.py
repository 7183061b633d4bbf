"""The tables of the interactive, incremental and scaling workloads."""

from functools import partial
from itertools import product
from statistics import median

from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.metrics import PEAK_MEMORY, TIME
from fimbench.analysis.sweeps import (
    fit_growth,
    get_tree_size,
    has_repeated_rows,
    has_steps,
    iter_reportable_cells,
)
from fimbench.report.context import ReportContext
from fimbench.report.formatting import MS, format_list
from fimbench.report.tables.cell_entries import (
    build_algorithm_entry,
    build_max_peak_entry,
    build_metric_entry,
    build_ratio_entry,
    build_time_entry,
    build_title_entry,
    render_note,
)
from fimbench.report.tables.speed_tables import RANKED_TIME
from fimbench.report.tables.table import Record, Table, TableEntry
from fimbench.stats.estimates import Estimate


def build_workload_tables(context: ReportContext) -> list[Table]:
    if has_steps(context.results):
        return [_build_steps_table(context)]
    return [_build_scaling_table(context)] if context.workload == "scaling" else []


def _build_steps_table(context: ReportContext) -> Table:
    """Compare the algorithms that retain a structure with those that rebuild it at each step."""
    is_interactive = context.workload == "interactive"

    def build_record(ranking: CaseRanking, name: str) -> Record:
        first, *later = cells = [result.cells[name] for result in ranking.step_results]
        reference = next(iter(ranking.rebuilding_algorithms), None)
        speedup = None if name == reference else ranking.get_speedup(name, reference)
        node_count = get_tree_size(cells[-1])
        rescans = [cell.work["rescans"] for cell in later if "rescans" in cell.work]
        later_times = [cell.seconds.value * MS for cell in later if cell.seconds]
        query_columns: Record = {
            "First query (ms)": build_time_entry(first),
            "Later query (ms)": median(later_times) if later_times else None,
        }
        return {
            "Case": build_title_entry(context, ranking.step_results),
            "Algorithm": build_algorithm_entry(context, name, compact=False),
            "Structure": "retained" if first.retained else "afresh",
            **(query_columns if is_interactive else {"Base (ms)": build_time_entry(first)}),
            RANKED_TIME[context.workload]: ranking.seconds[name].scale(MS),
            "Speed-up": build_ratio_entry(speedup),
            "Last tree (nodes)": None if node_count is None else round(node_count),
            "Rescans": round(sum(rescans)) if rescans else None,
            "Peak (MiB)": build_max_peak_entry(ranking, name),
        }

    records = [build_record(r, name) for r in context.analysis.rankings for name in r.seconds]
    title = "A sequence of supports" if is_interactive else "Updating against rebuilding"
    return Table.from_records(context.workload, title, records, render_note(context, "steps"), 2)


def _build_scaling_table(context: ReportContext) -> Table:
    records: list[Record] = []
    for sweep, name in product(context.analysis.sweeps, context.algorithms):
        if cells := list(iter_reportable_cells(context.results, sweep, name)):
            largest, cell = max(cells, key=lambda pair: pair[0].step.n_rows)
            fit_metric = partial(fit_growth, context.results, sweep, name)
            records.append(
                {
                    "Case": build_title_entry(context, sweep),
                    "Algorithm": build_algorithm_entry(context, name, compact=False),
                    "Time exponent": _build_exponent_entry(fit_metric(TIME)),
                    "Memory exponent": _build_exponent_entry(fit_metric(PEAK_MEMORY)),
                    "Sizes fitted": sum(
                        not has_repeated_rows(context.results, r) for r, _ in cells
                    ),
                    "Most rows": largest.step.n_rows,
                    "Time there (ms)": build_time_entry(cell),
                    "Peak there (MiB)": build_metric_entry(cell, PEAK_MEMORY),
                }
            )
    note = render_note(context, "scaling", repeated_rows_note=format_repeated_rows_note(context))
    return Table.from_records("scaling", "Growth with the rows", records, note, key_count=2)


def format_repeated_rows_note(context: ReportContext) -> str:
    """Return a sentence with a leading space, or an empty string if no case repeats rows."""
    results, datasets = context.results, context.manifest.datasets
    names = [r.case.dataset for r in results.step_results if has_repeated_rows(results, r)]
    sizes = format_list(
        f"{datasets[name].rows:,} rows of {context.labels.format_dataset(name)}" for name in names
    )
    return f" Past {sizes} the rows repeat, and those sizes are not fitted." if sizes else ""


def _build_exponent_entry(exponent: Estimate | None) -> TableEntry | None:
    if exponent is None:
        return None
    bounds = "" if exponent.low is None else f"{exponent.low:z.2f} to {exponent.high:z.2f}"
    return TableEntry(f"{exponent.value:z.2f}", exponent, bounds)
