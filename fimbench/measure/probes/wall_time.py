"""Elapsed time. The meter reads the clock itself, so that no probe runs inside the timer."""

from fimbench.measure.probes.base import Probe


class WallTimeProbe(Probe):
    def compute_value(self) -> float:
        program = self.context.program
        return program.seconds if program else self.context.wall_seconds
