"""User and system time of all threads and descendants."""

import time

from fimbench.measure.probes.base import CounterProbe
from fimbench.measure.processes import read_reaped_cpu_seconds, sum_cpu_seconds


class CpuTimeProbe(CounterProbe):
    read_order = 0

    def read_process_counter(self) -> float:
        return time.process_time()

    def read_children_counter(self) -> float:
        return read_reaped_cpu_seconds() + sum_cpu_seconds(self.context.descendants)

    def compute_value(self) -> float:
        if program := self.context.program:
            return float(program.rusage.ru_utime + program.rusage.ru_stime)
        return super().compute_value()
