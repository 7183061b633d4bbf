"""The memory that this process can still allocate."""

lazy import psutil

from fimbench.system.control_groups import read_memory_headrooms


def get_available_memory() -> int:
    """Return the bytes available on the host, or under a cgroup's limit if that is less."""
    return max(0, min([psutil.virtual_memory().available, *read_memory_headrooms()]))
