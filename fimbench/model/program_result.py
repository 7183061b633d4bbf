"""What the operating system reports about a separate program that has exited."""

from typing import Any, NamedTuple


class ProgramResult(NamedTuple):
    exit_code: int  # Negative for a signal.
    seconds: float
    # From `os.wait4`. On Windows, it has only `ru_utime`, `ru_stime` and `ru_maxrss`.
    rusage: Any
    output: str = ""  # The start and the end of what it printed.
