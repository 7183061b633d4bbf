"""The model from which every time and ratio of a case is estimated.

The model is log(seconds) = algorithm effect + round effect + error. The round effect absorbs the
drift of the machine, so algorithms that ran in different rounds stay comparable. A speed-up is
always the quotient of two fitted times.

Intervals come from the samples themselves, not from the residuals: algorithms differ in their
noise, and most have too few rounds for an asymptotic standard error.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import csgraph
lazy from scipy.special import stdtrit

from fimbench.stats.estimates import (
    BETWEEN_INVOCATIONS,
    BETWEEN_RUNS,
    CLOCK_TICK,
    CONFIDENCE,
    Estimate,
    Round,
    Samples,
    estimate_median,
)

_HUBER_CONSTANT = 1.345  # In standard deviations: 95% efficiency under normal errors.
_MAD_TO_DEVIATION = 1.4826
_MIN_DEVIATION = 1e-3  # Of log times. Keeps the weights positive when most residuals are 0.
_TOLERANCE = 2e-4  # The change in any residual at which the iteration stops.
_MAX_ITERATIONS = 100

type StepSamples = Mapping[Round, Sequence[float]]  # Each round's seconds, one value per step.


@dataclass(frozen=True, eq=False)
class Fit:
    """The fitted times of one step, or of a sum of steps, with the samples behind them."""

    samples: Mapping[str, Samples]
    seconds: Mapping[str, float]
    # The algorithms that a chain of shared rounds connects with each one, most rounds first.
    components: Mapping[str, Sequence[str]]

    def __add__(self, other: Fit) -> Fit:
        """The total of two steps of one case."""
        samples = {
            name: {key: value + other.samples[name][key] for key, value in rounds.items()}
            for name, rounds in self.samples.items()
        }
        seconds = {name: value + other.seconds[name] for name, value in self.seconds.items()}
        return Fit(samples, seconds, self.components)

    def map_times(self, convert: Callable[[str, float], float]) -> Fit:
        """Apply `convert(name, seconds)` to every sample and every fitted time."""
        samples = {
            name: {key: max(convert(name, value), CLOCK_TICK) for key, value in rounds.items()}
            for name, rounds in self.samples.items()
        }
        seconds = {name: max(convert(name, self.seconds[name]), CLOCK_TICK) for name in samples}
        return Fit(samples, seconds, self.components)

    def get_time(self, name: str) -> Estimate:
        """Return the time in a typical round of the case. A single round gives no interval."""
        reference = self.components[name][0]
        bounds = estimate_median(self.samples[name].values())
        if len(self.samples[name]) < len(self.samples[reference]):
            # The rounds that `name` missed are known only through the reference.
            ratio = self._get_paired_ratio(name, reference)
            if ratio.low is not None:
                bounds = estimate_median(self.samples[reference].values()).multiply(ratio)
        return bounds.recenter(self.seconds[name])

    def get_speedup(self, name: str, over: str) -> Estimate | None:
        """Return the time of `over` divided by that of `name`.

        Returns None if either has no samples, or if no rounds connect them and their hardware
        differs.
        """
        if name not in self.seconds or over not in self.seconds:
            return None
        if self.components[name] is self.components[over]:
            bounds = self._get_paired_ratio(over, name).widen(BETWEEN_RUNS, BETWEEN_RUNS)
        elif len({key[0] for key in [*self.samples[name], *self.samples[over]]}) == 1:
            unpaired = self.get_time(over).multiply(self.get_time(name).invert())
            bounds = unpaired.widen(BETWEEN_INVOCATIONS, BETWEEN_INVOCATIONS)
        else:
            return None
        return bounds.recenter(self.seconds[over] / self.seconds[name])

    def _get_paired_ratio(self, numerator: str, denominator: str) -> Estimate:
        """Return the product of the median paired ratios along the path between the two."""
        ratio = Estimate(1.0, 1.0, 1.0)
        for upper, lower in pairwise(self._find_path(numerator, denominator)):
            uppers, lowers = self.samples[upper], self.samples[lower]
            shared_rounds = uppers.keys() & lowers.keys()
            if len(shared_rounds) < 2:
                return Estimate(self.seconds[numerator] / self.seconds[denominator])
            ratio = ratio.multiply(
                estimate_median(uppers[key] / lowers[key] for key in shared_rounds)
            )
        return ratio

    def _find_path(self, start: str, end: str) -> list[str]:
        """Return the path through the algorithms that share the most rounds, or the direct link.

        It depends on round counts alone. Choosing by observed spread would lower the coverage.
        """
        rounds, other_rounds = self.samples[start].keys(), self.samples[end].keys()
        if rounds <= other_rounds or other_rounds <= rounds:
            return [start, end]
        names = list(self.samples)
        predecessors = self._predecessors[names.index(end)]
        path = [names.index(start)]
        while predecessors[path[-1]] >= 0:
            path.append(predecessors[path[-1]])
        return [names[index] for index in path] if path[1:] else [start, end]

    @cached_property
    def _predecessors(self) -> NDArray[np.int32]:
        """All shortest paths. A link costs the squared width of its t interval at unit noise."""
        present = _build_presence_matrix(list(self.samples.values()))[1].astype(float)
        shared_counts = present @ present.T
        counts = np.maximum(shared_counts, 2)
        costs = stdtrit(counts - 1, (1 + CONFIDENCE) / 2) ** 2 / counts
        graph = np.where(shared_counts >= 2, costs, 0)  # To csgraph, 0 is no edge.
        return np.asarray(csgraph.shortest_path(graph, return_predecessors=True)[1])


def fit_case(samples: Mapping[str, StepSamples], step_count: int) -> list[Fit]:
    """Fit each step of a case. Algorithms without samples are omitted."""
    samples = {name: rounds for name, rounds in samples.items() if rounds}
    components = _find_components(samples)
    seconds: dict[str, list[float]] = {}
    for component in components:
        log_times = _fit_component([samples[name] for name in component], step_count)
        seconds |= zip(component, np.exp(log_times).T.tolist())
    component_by_name = {name: component for component in components for name in component}
    return [
        Fit(
            {
                name: {key: max(steps[step], CLOCK_TICK) for key, steps in rounds.items()}
                for name, rounds in samples.items()
            },
            {name: seconds[name][step] for name in samples},
            component_by_name,
        )
        for step in range(step_count)
    ]


def _find_components(samples: Mapping[str, StepSamples]) -> list[list[str]]:
    """Group the algorithms that shared rounds connect, each group with the most rounds first."""
    groups: list[tuple[list[str], set[Round]]] = []
    for name, rounds in samples.items():
        names, keys = [name], set(rounds)
        for group in [group for group in groups if not group[1].isdisjoint(rounds)]:
            groups.remove(group)
            names += group[0]
            keys |= group[1]
        groups.append((names, keys))
    return [sorted(names, key=lambda name: (-len(samples[name]), name)) for names, _ in groups]


def _build_presence_matrix(
    samples: Sequence[Mapping[Round, object]],
) -> tuple[list[Round], NDArray[np.bool_]]:
    """Return the rounds, and a matrix that is true where an algorithm ran in a round."""
    keys = sorted({key for rounds in samples for key in rounds})
    return keys, np.array([[key in rounds for key in keys] for rounds in samples])


def _fit_component(samples: Sequence[StepSamples], step_count: int) -> NDArray[np.float64]:
    """Huber's M-estimate by iteratively reweighted least squares: log times by step and algorithm.

    Median polish would treat the one algorithm that links two batches as an outlier.
    """
    keys, present = _build_presence_matrix(samples)
    absent = [1.0] * step_count
    times = np.array([[rounds.get(key, absent) for key in keys] for rounds in samples])
    logs = np.log(np.maximum(times, CLOCK_TICK)).transpose(2, 0, 1)  # Step, algorithm, round.

    # The residual of an algorithm's only round, or of a round's only algorithm, is always 0.
    informative = present & (present.sum(axis=0) > 1) & (present.sum(axis=1, keepdims=True) > 1)
    degrees_of_freedom = present.sum() - sum(present.shape) + 1
    effects, residuals = _solve_least_squares(logs, np.ones_like(logs) * present)
    for _ in range(_MAX_ITERATIONS if degrees_of_freedom else 0):
        magnitudes = np.abs(residuals)
        deviation = _MAD_TO_DEVIATION * np.median(magnitudes[:, informative], axis=1)
        deviation *= math.sqrt(informative.sum() / degrees_of_freedom)
        cutoff = _HUBER_CONSTANT * np.maximum(deviation, _MIN_DEVIATION)[:, None, None]
        previous_residuals = residuals
        effects, residuals = _solve_least_squares(
            logs, present * cutoff / np.maximum(magnitudes, cutoff)
        )
        if np.abs(residuals - previous_residuals)[:, present].max() < _TOLERANCE:
            break

    # The model fixes only differences. Set the level so that half of all samples lie below it.
    level = np.median((logs - effects[:, :, None])[:, present], axis=1)
    return np.asarray(effects + level[:, None])


def _solve_least_squares(
    logs: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the algorithm effects, which sum to 0, and the residuals of a weighted two-way fit.

    Round effects are eliminated first, which leaves one equation per algorithm.
    """
    round_shares = weights / weights.sum(axis=1, keepdims=True)

    def subtract_round_means(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray(values - (round_shares * values).sum(axis=1, keepdims=True))

    diagonal = np.eye(logs.shape[1]) * weights.sum(axis=2, keepdims=True)
    laplacian = diagonal - weights @ round_shares.transpose(0, 2, 1)
    totals = (weights * subtract_round_means(logs)).sum(axis=2, keepdims=True)
    effects = np.linalg.solve(laplacian + 1, totals)  # Adding 1 imposes the zero sum.
    return effects[:, :, 0], subtract_round_means(logs - effects)
