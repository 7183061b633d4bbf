"""Match the cells of two runs, or of two algorithms in one run, and judge each pair."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fimbench.analysis.cells import Cell, StepResult
from fimbench.analysis.metrics import TIME, list_secondary_metrics
from fimbench.analysis.results import RunResults
from fimbench.analysis.run import Run
from fimbench.analysis.time_ratios import CellPair, estimate_time_ratios, has_paired_rounds
from fimbench.analysis.verdicts import (
    Change,
    find_incomparability,
    judge_metric,
    judge_outcome,
    judge_time,
)
from fimbench.errors import InputError, suggest_close_match
from fimbench.model.metric import SIMULATED_METRICS, Metric
from fimbench.model.stops import StopReason
from fimbench.storage.history_records import REGRESSION_VERDICTS
from fimbench.storage.records import Manifest


class UnmatchedCell(NamedTuple):
    side: Literal["old", "new"]  # The only run that has the cell.
    result: StepResult
    cell: Cell


@dataclass(frozen=True)
class Comparison:
    old: Run
    new: Run
    metrics: Sequence[Metric]  # Those that were judged. `Change.ratio` is of the first.
    threshold: float
    changes: list[Change]
    unmatched: Sequence[UnmatchedCell]
    notes: list[str]

    @property
    def has_regression(self) -> bool:
        return any(change.verdict in REGRESSION_VERDICTS for change in self.changes)

    @property
    def unjudged_count(self) -> int:
        """The number of cells in which a regression could be undetected."""
        return len(self.unmatched) + sum(c.verdict == "inconclusive" for c in self.changes)


def compare_runs(
    old: Run,
    new: Run,
    threshold: float | None = None,
    noise: float | None = None,
    metric_name: str | None = None,
) -> Comparison:
    """Compare the cells that two runs share.

    `threshold` is the smallest relative worsening that fails, by default that of the metric.
    `noise` overrides the standard deviation of a log time ratio between equal runs. `metric_name`
    selects the only metric to judge; by default, all that both runs measured are judged.
    """
    old_cells, new_cells = _index_cells(old.results), _index_cells(new.results)
    pairs = [
        CellPair(old_cells[key][0], result, old_cells[key][1], cell)
        for key, (result, cell) in new_cells.items()
        if key in old_cells
    ]
    unmatched = [
        *(UnmatchedCell("old", *old_cells[key]) for key in old_cells if key not in new_cells),
        *(UnmatchedCell("new", *new_cells[key]) for key in new_cells if key not in old_cells),
    ]
    return _judge_pairs(old, new, pairs, unmatched, threshold, noise, metric_name)


def compare_entries(
    run: Run,
    old: str,
    new: str,
    threshold: float | None = None,
    metric_name: str | None = None,
) -> Comparison:
    """Compare two algorithms of one run, such as two versions of a package, in paired rounds."""
    names = run.results.algorithms
    for name in old, new:
        if name not in names:
            hint = suggest_close_match(name, names) or f" It has {', '.join(names)}."
            raise InputError(f"The run has no miner '{name}'.{hint}")
    if old == new:
        raise InputError(f"--old and --new are both '{old}'; expected two different miners.")
    miners = {run.results.manifest.algorithms[name].use for name in (old, new)}
    if metric_name in SIMULATED_METRICS and len(miners - {None}) > 1:
        raise InputError(
            f"--metric {metric_name} compares versions of one miner, and cannot tell which of"
            f" {old} and {new} is faster. Compare them without --metric."
        )
    pairs = [CellPair(r, r, r.cells[old], r.cells[new]) for r in run.results.step_results]
    return _judge_pairs(run, run, pairs, [], threshold, None, metric_name)


def _judge_pairs(
    old: Run,
    new: Run,
    pairs: list[CellPair],
    unmatched: list[UnmatchedCell],
    threshold: float | None,
    noise: float | None,
    metric_name: str | None,
) -> Comparison:
    metrics = select_metrics(old.manifest, new.manifest, metric_name)
    threshold = threshold or metrics[0].threshold
    notes = _list_differences(old.manifest, new.manifest)
    pairs = [pair for pair in pairs if is_supported(pair.old) or is_supported(pair.new)]
    if not pairs:
        reason = "The runs share no cell that ran with the same miner, data and query."
        raise InputError(" ".join([reason, *notes]))

    is_timed = metrics[0] == TIME
    timed = {i: pair for i, pair in enumerate(pairs) if is_timed and not find_incomparability(pair)}
    # The reference workload runs in the kernel, so its cost is not comparable across kernels.
    use_reference = old.manifest.environment.os == new.manifest.environment.os
    ratios = dict(zip(timed, estimate_time_ratios([*timed.values()], noise, use_reference)))
    if any(ratios[i].machine_ratio is None and not has_paired_rounds(timed[i]) for i in timed):
        notes.append(
            "Times are not adjusted for the machine's speed. That needs two runs that were"
            " measured by fimbench 0.3 or later, on the same system."
        )

    def judge_cost(index: int, pair: CellPair) -> Change:
        if is_timed:
            return judge_time(pair, ratios.get(index), metrics[1:], threshold)
        return judge_metric(pair, metrics[0], threshold)

    changes = [
        judge_outcome(pair, new.results, threshold) or judge_cost(index, pair)
        for index, pair in enumerate(pairs)
    ]
    unmatched = [each for each in unmatched if is_supported(each.cell)]
    return Comparison(old, new, metrics, threshold, changes, unmatched, notes)


def select_metrics(old: Manifest, new: Manifest, name: str | None) -> list[Metric]:
    shared = [TIME, *(m for m in list_secondary_metrics(old) if m in list_secondary_metrics(new))]
    selected = [metric for metric in shared if name in (None, metric.name)]
    if not selected:
        raise InputError(
            f"Cannot compare by --metric '{name}'; expected one that both sides measured:"
            f" {', '.join(metric.name for metric in shared)}. A spec's `metrics` key adds others."
        )
    return selected


def is_supported(cell: Cell) -> bool:
    """False if the miner does not implement the query, which leaves nothing to compare."""
    return cell.stop is None or cell.stop.reason is not StopReason.UNSUPPORTED_QUERY


def _index_cells(results: RunResults) -> dict[Hashable, tuple[StepResult, Cell]]:
    """Key the cells by what was mined, regardless of the data set's name and the case's index."""
    cells: dict[Hashable, tuple[StepResult, Cell]] = {}
    occurrences: Counter[Hashable] = Counter()
    history = 0  # A hash of the case's steps so far, on which the cost of a step depends.
    for result in results.step_results:
        case, step = result.case, result.step
        history = hash((history if result.step_index else 0, step.start, step.stop, step.min_count))
        key = results.manifest.datasets[case.dataset].checksum, case.scope, case.task, history
        occurrences[key] += 1
        cells |= {
            (key, occurrences[key], name): (result, cell)
            for name, cell in result.cells.items()
            if name not in results.superseded_algorithms
        }
    return cells


def _list_differences(old: Manifest, new: Manifest) -> list[str]:
    old_metadata = _get_metadata(old)
    return [
        f"{subject} differs: {old_metadata[subject]} before, {value} now."
        for subject, value in _get_metadata(new).items()
        if old_metadata.get(subject, value) != value
    ]


def _get_metadata(manifest: Manifest) -> dict[str, object]:
    machine = manifest.environment
    return {
        "Hardware": "; ".join(sorted({m.hardware for m in manifest.workers or [machine]})),
        "The system": machine.os,
        "Python": machine.python,
        "The list of metrics": sorted(manifest.metrics),
        **{f"Package {name}": version for name, version in machine.packages.items()},
        **{f"The data of {name}": d.checksum[:12] for name, d in manifest.datasets.items()},
        **{
            f"The setting of {name}": {"threads": algorithm.threads, **algorithm.options}
            for name, algorithm in manifest.algorithms.items()
        },
    }
