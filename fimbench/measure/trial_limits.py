"""The limits on the time and the memory of one measured call."""

from typing import NamedTuple

from fimbench.system.free_memory import get_available_memory

_AVAILABLE_MEMORY_FRACTION = 0.75
_UNTIMED_EXTRA_BYTES = 1 << 30


class Limits(NamedTuple):
    """`seconds` and `bytes` apply to timed code. `untimed_bytes` is a looser bound for the rest."""

    seconds: float
    bytes: int
    untimed_bytes: int
    # Added to each timed step's deadline, for a program that reports the time of its mining alone.
    startup_seconds: float = 0.0


def resolve_limits(seconds: float, memory_bytes: int | None) -> Limits:
    """Without `memory_bytes`, the limit is a fraction of the memory that is available now."""
    default_bytes = int(_AVAILABLE_MEMORY_FRACTION * get_available_memory())
    max_bytes = memory_bytes or default_bytes
    untimed_bytes = min(default_bytes, 2 * max_bytes + _UNTIMED_EXTRA_BYTES)
    return Limits(seconds, max_bytes, max(max_bytes, untimed_bytes))
