"""Peak resident memory. This module alone decides which source gives `peak_bytes`.

| The miner               | `peak_bytes` is                                              |
|-------------------------|--------------------------------------------------------------|
| Runs in one process     | That process's high-water mark, minus its baseline and code  |
| Starts child processes  | At least the sampled peak of the tree in an untimed run      |
|                         | and the `ru_maxrss` of a reaped child, less what it inherits |
| Is a separate program   | Its `ru_maxrss`, or the sampled peak of its tree if higher   |
"""

from fimbench.measure.memory_counters import (
    METHOD,
    maxrss_to_bytes,
    read_memory_sizes,
    release_free_memory,
    reset_high_water,
)
from fimbench.measure.probes.base import Probe, StepContext, TrialContext
from fimbench.measure.processes import read_reaped_cpu_seconds, read_reaped_max_bytes
from fimbench.model.trial_result import TrialResult

TREE_METHOD = "process tree"
_PROGRAM_METHOD = "wait4"


class PeakMemoryProbe(Probe):
    read_order = 3

    def __init__(self, context: StepContext) -> None:
        super().__init__(context)
        self._reaped_seconds_before = read_reaped_cpu_seconds()
        self._reaped_bytes_before = read_reaped_max_bytes()
        release_free_memory()
        self._padding = reset_high_water()
        self._baseline_bytes = context.account.baseline_bytes + len(self._padding)
        sizes = read_memory_sizes()
        context.state.baseline_bytes = self._baseline_bytes + sizes.resident - sizes.anonymous

    def stop(self) -> None:
        self._sizes = read_memory_sizes()

    def compute_value(self) -> int:
        context, sizes = self.context, self._sizes
        if context.program:
            context.memory_method = _PROGRAM_METHOD
            return maxrss_to_bytes(context.program.rusage.ru_maxrss)
        if context.descendants or read_reaped_cpu_seconds() != self._reaped_seconds_before:
            context.memory_method = TREE_METHOD
        code_bytes = sizes.resident - sizes.anonymous - context.mapped_files.read_resident_bytes()
        # Sampling can miss the peak of a short-lived child, which inherits at most `high_water`.
        reaped_bytes = read_reaped_max_bytes()
        child_bytes = (
            reaped_bytes - sizes.high_water if reaped_bytes > self._reaped_bytes_before else 0
        )
        return max(0, sizes.high_water - code_bytes - self._baseline_bytes, child_bytes)

    @classmethod
    def complete_trial(cls, steps: list[TrialResult], context: TrialContext) -> list[TrialResult]:
        if context.memory_method == METHOD:
            return steps
        call = context.run_untimed() if context.memory_method == TREE_METHOD else context.call
        return [
            step.with_metrics(peak_bytes=max(step.peak_bytes, call.sampled_peaks.get(index, 0)))
            for index, step in enumerate(steps)
        ]
