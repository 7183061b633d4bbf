"""Sweeps, which are the step results that one curve may connect, and statistics over them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import PEAK_MEMORY, TIME
from fimbench.analysis.results import RunResults
from fimbench.model.grouping import group_pairs
from fimbench.model.metric import Metric
from fimbench.stats.estimates import Estimate, fit_exponent

type Sweep = Sequence[StepResult]

GROWTH_METRICS = frozendict({"time": TIME, "memory": PEAK_MEMORY})  # By their name in a sentence.
_MIN_FITTED_BYTES = 2**18  # Smaller peaks are dominated by the counter's resolution.


def has_steps(results: RunResults) -> bool:
    return results.manifest.workload in ("interactive", "incremental")


def group_sweeps(results: RunResults) -> list[Sweep]:
    """Group the measured step results that differ only in threshold, step or row count."""
    measured = (result for result in results.step_results if result.hardware)
    return list(group_pairs((_get_sweep_key(results, r), r) for r in measured).values())


def _get_sweep_key(results: RunResults, result: StepResult) -> Hashable:
    if has_steps(results):
        return result.case_index
    case, step = result.case, result.step
    key = case.dataset, replace(case.task, top=None), case.scope, result.hardware
    if results.manifest.workload == "scaling":
        return key, case.task.top, step.support or -step.min_count
    return key, case.task.top is None, step.support is None


def has_repeated_rows(results: RunResults, result: StepResult) -> bool:
    return result.step.stop > results.manifest.datasets[result.case.dataset].rows


def iter_reportable_cells(
    results: RunResults, sweep: Sweep, algorithm: str
) -> Iterator[tuple[StepResult, Cell]]:
    cells = ((result, result.all_cells[algorithm]) for result in sweep)
    return ((result, cell) for result, cell in cells if results.is_reportable(cell))


def is_reportable_throughout(results: RunResults, sweep: Sweep, algorithm: str) -> bool:
    return all(results.is_reportable(result.all_cells[algorithm]) for result in sweep)


def fit_growth(
    results: RunResults, sweep: Sweep, algorithm: str, metric: Metric
) -> Estimate | None:
    """Return the exponent b of `metric` = a * rows**b.

    Row counts beyond the data set's are excluded, because a tree merges repeated rows.
    """
    points = [
        (result.step.n_rows, cell.metrics[metric.name].value)
        for result, cell in iter_reportable_cells(results, sweep, algorithm)
        if metric.name in cell.metrics and not has_repeated_rows(results, result)
    ]
    min_value = _MIN_FITTED_BYTES if metric == PEAK_MEMORY else 0
    return fit_exponent([(rows, value) for rows, value in points if value >= min_value])


def get_tree_size(cell: Cell) -> float | None:
    """Return the nodes of the tree retained between steps, or else of the largest tree."""
    work = cell.work
    return work.get("kept_nodes", work.get("peak_nodes", work.get("tree_nodes")))
