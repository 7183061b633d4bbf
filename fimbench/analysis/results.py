"""The cells of a run, or of a selection from it, and which of them may be reported or ranked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from fimbench.analysis.aggregation import build_step_results
from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import Cell, StepResult
from fimbench.storage.records import Check, Manifest, StoredRun
from fimbench.storage.revisions import list_superseded_names, select_effective_records


@dataclass(frozen=True, eq=False)
class RunResults:
    """`algorithms` and `datasets` are the selection, in display order."""

    records: StoredRun  # Without superseded checks and failures.
    all_step_results: Sequence[StepResult]  # Regardless of the selection.
    algorithms: list[str]
    datasets: list[str]
    _rankings: dict[tuple[int, int], CaseRanking] = field(default_factory=dict, init=False)

    @classmethod
    def from_records(cls, records: StoredRun) -> RunResults:
        """Select every algorithm and data set."""
        effective = select_effective_records(records)
        algorithms, datasets = effective.manifest.algorithms, effective.manifest.datasets
        return cls(effective, build_step_results(effective), list(algorithms), list(datasets))

    @property
    def manifest(self) -> Manifest:
        return self.records.manifest

    @cached_property
    def step_results(self) -> list[StepResult]:
        return [
            result.select_algorithms(self.algorithms)
            for dataset in self.datasets
            for result in self.all_step_results
            if result.case.dataset == dataset
        ]

    def iter_cells(self) -> Iterator[tuple[StepResult, Cell]]:
        return ((result, cell) for result in self.step_results for cell in result.cells.values())

    @cached_property
    def hidden_cells(self) -> list[tuple[StepResult, Cell]]:
        """The cells outside the selection, except those of unselected superseded versions."""
        return [
            (result, cell)
            for result in self.all_step_results
            for name, cell in result.cells.items()
            if name not in self.algorithms or result.case.dataset not in self.datasets
            if name in self.algorithms or name not in self.superseded_algorithms
        ]

    @cached_property
    def sort_keys(self) -> dict[tuple[int, int], int]:
        """The display index of each `StepResult.key`. Those outside the selection come last."""
        keys = dict.fromkeys(result.key for result in [*self.step_results, *self.all_step_results])
        return {key: index for index, key in enumerate(keys)}

    @cached_property
    def checks(self) -> dict[int, Check]:
        case_indices = {result.case_index for result in self.step_results}
        return {check.case: check for check in self.records.checks if check.case in case_indices}

    @cached_property
    def unfinished_cases(self) -> list[int]:
        """The indices of the cases that have no check from the last batch that planned them."""
        planned = {i: n for n, batch in enumerate(self.manifest.batches) for i in batch.cases}
        checked = {check.case: check.batch for check in self.records.checks}
        return [index for index, batch in planned.items() if checked.get(index, -1) < batch]

    @cached_property
    def superseded_algorithms(self) -> list[str]:
        """The earlier versions of algorithms, which an extension of the run replaced."""
        names = list_superseded_names(self.manifest)
        return [name for name in names if name in self.manifest.algorithms]

    @cached_property
    def wrong_algorithms(self) -> set[str]:
        """The algorithms proven wrong on any step, regardless of the selection."""
        cells = (cell for result in self.all_step_results for cell in result.cells.values())
        return {cell.algorithm for cell in cells if cell.agreement == "wrong"}

    @cached_property
    def started_algorithms(self) -> list[str]:
        names = {cell.algorithm for _, cell in self.iter_cells() if cell.status != "skipped"}
        return [name for name in self.algorithms if name in names]

    @cached_property
    def ranked_algorithms(self) -> list[str]:
        """The algorithms with at least one rankable time."""
        names = {c.algorithm for result, c in self.iter_cells() if self.is_rankable(result, c)}
        return [name for name in self.algorithms if name in names]

    @property
    def baseline(self) -> str:
        return self.manifest.baseline or next(iter(self.ranked_algorithms or self.algorithms), "")

    def is_reportable(self, cell: Cell) -> bool:
        """Whether a table or a figure may show the cell's measurements.

        An unverified answer is trusted only if its algorithm was not wrong on another step.
        """
        is_trusted = cell.agrees is None and cell.algorithm not in self.wrong_algorithms
        return cell.status == "ok" and (cell.agrees or is_trusted) and not cell.excess_cores

    def is_rankable(self, result: StepResult, cell: Cell) -> bool:
        """Whether the cell's time may also enter a ranking or a ratio."""
        return self.is_reportable(cell) and cell.scope == result.case.scope

    def get_ranking(self, result: StepResult) -> CaseRanking:
        """Return the ranking of one step. It is cached, because it caches its speed-ups."""
        if result.key not in self._rankings:
            cells = [cell for cell in result.all_cells.values() if self.is_rankable(result, cell)]
            eligible = {cell.algorithm for cell in cells}
            startups = {c.algorithm: c.startup_seconds or 0 for c in cells if c.scope == "file"}
            self._rankings[result.key] = CaseRanking([result], result.fit, eligible, startups)
        return self._rankings[result.key]

    def get_data_forms(self, cell: Cell) -> tuple[str, str]:
        """Return the input form and the output form. A function's are known only from a trial."""
        metadata = self.manifest.algorithms[cell.algorithm]
        observed = ((t.input_form, t.output_form) for t in cell.trials if t.input_form)
        return next(observed, (metadata.input_form, metadata.output_form))
