"""The ranking of one case: which algorithm is fastest, and by what factor."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from fimbench.analysis.cells import StepResult
from fimbench.stats.estimates import Estimate, Order, classify_speedup
from fimbench.stats.fit import Fit

type RankStatus = Literal["fastest", "equal", "undecided", "behind"]


class Speedup(NamedTuple):
    ratio: Estimate
    without_startup: Estimate | None = None  # After subtracting each side's start-up time.
    is_disturbed: bool = False  # Whether the timing of either side was.

    @property
    def order(self) -> Order:
        return "undecided" if self.is_explained_by_startup else classify_speedup(self.ratio)

    @property
    def is_explained_by_startup(self) -> bool:
        """Whether a significant difference changes its verdict without the start-up times."""
        order = classify_speedup(self.ratio)
        net_order = classify_speedup(self.without_startup or self.ratio)
        return order in ("faster", "slower") and net_order != order


@dataclass(frozen=True)
class CaseRanking:
    """Ranks by a static case's time, an interactive case's total, or the mean time per update.

    Only algorithms that finished this case without a wrong answer, and in its scope, are eligible.
    """

    step_results: Sequence[StepResult]
    fit: Fit  # Includes unselected algorithms, so that a selection changes no estimate.
    eligible: Collection[str]  # Includes unselected algorithms.
    startups: Mapping[str, float]
    _speedups: dict[tuple[str, str], Speedup | None] = field(default_factory=dict, init=False)

    @cached_property
    def algorithms(self) -> list[str]:
        """The eligible algorithms that are selected."""
        return [name for name in self.step_results[0].cells if name in self.eligible]

    @cached_property
    def seconds(self) -> dict[str, Estimate]:
        """The fitted times of `algorithms`, in ascending order."""
        names = sorted(self.algorithms, key=self.fit.seconds.__getitem__)
        return {name: self.fit.get_time(name) for name in names}

    @property
    def retaining_algorithms(self) -> list[str]:
        """The algorithms that retain their data structure between steps, fastest first."""
        return [name for name in self.seconds if self.step_results[0].cells[name].retained]

    @property
    def rebuilding_algorithms(self) -> list[str]:
        return [name for name in self.seconds if not self.step_results[0].cells[name].retained]

    @cached_property
    def _fit_without_startups(self) -> Fit:
        return self.fit.map_times(lambda name, seconds: seconds - self.startups.get(name, 0))

    def get_speedup(self, algorithm: str | None, over: str | None) -> Speedup | None:
        """Return None unless both are eligible and their times are comparable."""
        if not (algorithm and over and algorithm in self.eligible and over in self.eligible):
            return None
        if (algorithm, over) not in self._speedups:
            ratio = self.fit.get_speedup(algorithm, over)
            net = self._fit_without_startups.get_speedup(algorithm, over) if self.startups else None
            is_disturbed = algorithm != over and any(map(self.is_disturbed, (algorithm, over)))
            self._speedups[algorithm, over] = Speedup(ratio, net, is_disturbed) if ratio else None
        return self._speedups[algorithm, over]

    def is_disturbed(self, algorithm: str) -> bool:
        return any(result.all_cells[algorithm].disturbances for result in self.step_results)

    def find_fastest(self, predicate: Callable[[str], bool]) -> str | None:
        return next(filter(predicate, self.seconds), None)

    @property
    def best(self) -> str | None:
        return next(iter(self.seconds), None)

    @property
    def runner_up(self) -> str | None:
        return self.find_fastest(lambda name: name != self.best)

    @property
    def best_speedup(self) -> Speedup | None:
        return self.get_speedup(self.best, self.runner_up)

    @cached_property
    def tied_algorithms(self) -> list[str]:
        """The algorithms that are shown to be as fast as `best`."""
        return self._select_by_order("equal")

    @cached_property
    def undecided_algorithms(self) -> list[str]:
        """The algorithms that are shown neither to be as fast as `best` nor to be slower."""
        return self._select_by_order("undecided", "slower")

    def _select_by_order(self, *orders: Order) -> list[str]:
        speedups = {name: self.get_speedup(self.best, name) for name in list(self.seconds)[1:]}
        return [name for name, s in speedups.items() if (s.order if s else "undecided") in orders]

    def get_rank_status(self, algorithm: str) -> RankStatus:
        is_best = algorithm == self.best
        if algorithm in self.undecided_algorithms or (is_best and self.undecided_algorithms):
            return "undecided"
        if algorithm in self.tied_algorithms or (is_best and self.tied_algorithms):
            return "equal"
        return "fastest" if is_best else "behind"
