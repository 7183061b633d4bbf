"""Memory over time, sampled from outside in an untimed run."""

from collections.abc import Sequence
from dataclasses import replace

from fimbench.measure.probes.base import Probe, TrialContext
from fimbench.model.trial_result import TrialResult

type Sample = tuple[float, int]  # Seconds and bytes.

_MAX_POINTS = 100


class MemoryProfileProbe(Probe):
    @classmethod
    def complete_trial(cls, steps: list[TrialResult], context: TrialContext) -> list[TrialResult]:
        call = context.run_untimed()
        profiles = (
            replace(end, samples=downsample(call.memory_samples.get(index, []), end.samples[0]))
            for index, end in enumerate(call.memory_profiles)
        )
        return [replace(step, memory_profile=each) for step, each in zip(steps, profiles)]


def downsample(samples: Sequence[Sample], final: Sample) -> list[Sample]:
    """Return the highest sample of each of `_MAX_POINTS` intervals before `final`, and `final`."""
    highest = {
        int(_MAX_POINTS * seconds / final[0]): (round(seconds, 6), size)
        for seconds, size in sorted(samples, key=lambda sample: sample[1])
        if seconds < final[0]
    }
    return [*sorted(highest.values()), final]
