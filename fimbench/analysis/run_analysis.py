"""The groupings and rankings that span the cases of a selection, each computed once."""

import re
from dataclasses import dataclass
from functools import cached_property

from fimbench.analysis.across_datasets import CrossDatasetRanking, rank_across_datasets
from fimbench.analysis.case_ranking import CaseRanking
from fimbench.analysis.cells import StepResult
from fimbench.analysis.metrics import list_secondary_metrics
from fimbench.analysis.rankings import rank_cases
from fimbench.analysis.results import RunResults
from fimbench.analysis.sweeps import Sweep, group_sweeps
from fimbench.model.grouping import group_pairs
from fimbench.model.metric import Metric
from fimbench.model.query import MiningTask

_EMPTY_RESULT = "none frequent"


@dataclass(frozen=True, eq=False)
class RunAnalysis:
    results: RunResults

    @property
    def metrics(self) -> list[Metric]:
        """The metrics besides time that the report shows."""
        return list_secondary_metrics(self.results.manifest)

    @cached_property
    def round_counts(self) -> list[int]:
        """The distinct numbers of rounds in the finished cells, in ascending order."""
        cells = (cell for _, cell in self.results.iter_cells() if cell.status == "ok")
        return sorted({len(cell.trials) for cell in cells})

    @property
    def has_intervals(self) -> bool:
        """A confidence interval needs more than one round."""
        return max(self.round_counts, default=1) > 1

    @cached_property
    def has_disturbances(self) -> bool:
        return any(cell.disturbances for _, cell in self.results.iter_cells())

    @cached_property
    def tasks(self) -> set[MiningTask]:
        return {result.case.task for result in self.results.step_results}

    @cached_property
    def outputs(self) -> set[str]:
        return {task.output for task in self.tasks}

    @cached_property
    def scopes(self) -> set[str]:
        return {result.case.scope for result in self.results.step_results}

    @cached_property
    def process_timed_algorithms(self) -> list[str]:
        """The programs timed as a whole process in a case of another scope, and so not ranked."""
        cells = (cell for _, cell in self.results.iter_cells() if cell.scope == "process")
        return list(dict.fromkeys(cell.algorithm for cell in cells if cell.status == "ok"))

    @cached_property
    def sweeps(self) -> list[Sweep]:
        return group_sweeps(self.results)

    @cached_property
    def rankings(self) -> list[CaseRanking]:
        return rank_cases(self.results)

    @cached_property
    def rankings_by_kind(self) -> dict[str, list[CaseRanking]]:
        """Grouped by the kind of task, so that counting is never averaged with listing."""
        return group_pairs((self._get_kind(ranking), ranking) for ranking in self.rankings)

    def _get_kind(self, ranking: CaseRanking) -> str:
        qualifiers = self.list_qualifiers(ranking.step_results[0])
        if ranking.step_results[0].case.task.top:
            qualifiers.insert(0, "top-k")
        # With no frequent itemset, a time measures only the reading of the rows.
        if all(result.answer and not result.answer.patterns for result in ranking.step_results):
            qualifiers.append(_EMPTY_RESULT)
        return ", ".join(qualifiers) or "all"

    @cached_property
    def cross_dataset_rankings(self) -> dict[str, CrossDatasetRanking]:
        """By the keys of `rankings_by_kind`, for the kinds that have enough data."""
        by_kind = {
            kind: rank_across_datasets(self.results, rankings)
            for kind, rankings in self.rankings_by_kind.items()
            if _EMPTY_RESULT not in kind
        }
        return {kind: ranking for kind, ranking in by_kind.items() if ranking}

    def list_qualifiers(self, result: StepResult) -> list[str]:
        """Return what distinguishes the step's task from plain mining and from the other cases."""
        qualifiers = result.case.task.format_qualifiers(len(self.outputs) > 1)
        return [*qualifiers, f"scope {result.case.scope}"] if len(self.scopes) > 1 else qualifiers

    def list_techniques(self, algorithm: str) -> list[str]:
        """Return its techniques, without those that serve only a target that no case has."""
        targets = {task.target for task in self.tasks}

        def is_applicable(technique: str) -> bool:
            required_targets = re.findall("closed|maximal", technique.rpartition(" for ")[2])
            return not required_targets or not targets.isdisjoint(required_targets)

        return list(filter(is_applicable, self.results.manifest.algorithms[algorithm].techniques))
