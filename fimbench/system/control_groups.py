"""Read the cgroup limits of this process, which containers and batch systems set and psutil omits.

A host may use cgroup v1 for some controllers and v2 for others.
"""

from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path

_MEMBERSHIP, _HIERARCHY = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For v2 and v1: the limit file, the usage file, and the memory.stat keys of reclaimable page cache.
_MEMORY_FILES = [
    ("memory.max", "memory.current", "inactive_file", "active_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file", "total_active_file"),
]
_QUOTA_FILES = [["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]]
_NO_LIMIT = 2**60


def _list_group_directories(controller: str) -> list[Path]:
    """List this process's cgroup and its ancestors. In a container only the root may exist."""
    directories = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text("utf-8").splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                path = Path(group.lstrip("/"))
                directories += [_HIERARCHY / controllers / part for part in (path, *path.parents)]
    return directories


def _read_fields(directory: Path, *names: str) -> list[str]:
    return [field for name in names for field in (directory / name).read_text("ascii").split()]


def read_memory_headrooms() -> list[int]:
    """Return the bytes that can still be allocated under each memory limit."""
    headrooms = []
    for directory, files in product(_list_group_directories("memory"), _MEMORY_FILES):
        limit_file, usage_file, *cache_keys = files
        with suppress(OSError, ValueError):  # The other cgroup version, or the limit "max".
            if (limit := int((directory / limit_file).read_bytes())) < _NO_LIMIT:
                usage, *fields = _read_fields(directory, usage_file, "memory.stat")
                statistics = dict(zip(fields[::2], fields[1::2]))
                reclaimable = sum(int(statistics.get(key, 0)) for key in cache_keys)
                headrooms.append(limit - int(usage) + reclaimable)
    return headrooms


@cache
def _find_quota_files() -> list[tuple[Path, list[str]]]:
    """Cached, because a run reads the quotas before and after each trial."""
    candidates = product(_list_group_directories("cpu"), _QUOTA_FILES)
    return [
        (directory, names) for directory, names in candidates if (directory / names[0]).exists()
    ]


def _read_quotas() -> dict[Path, float]:
    quotas = {}
    for directory, names in _find_quota_files():
        with suppress(OSError, ValueError):
            quota, period = map(int, _read_fields(directory, *names))
            if quota > 0:
                quotas[directory] = quota / period
    return quotas


def read_cpu_quotas() -> list[float]:
    """Return each CPU quota, in cores."""
    return list(_read_quotas().values())


def read_quota_usage() -> tuple[float, float] | None:
    """Return the smallest CPU quota in cores, and the CPU seconds that its group has used."""
    if not (quotas := _read_quotas()):
        return None
    directory = min(quotas, key=quotas.__getitem__)
    with suppress(OSError, ValueError):
        fields = _read_fields(directory, "cpu.stat")
        return quotas[directory], int(fields[fields.index("usage_usec") + 1]) / 1e6
    # Version 1 counts in the controller cpuacct, which is a link if it is mounted with cpu.
    group = Path(*directory.relative_to(_HIERARCHY).parts[1:])
    for accounting_directory in directory, _HIERARCHY / "cpuacct" / group:
        with suppress(OSError, ValueError):
            return quotas[directory], int(
                _read_fields(accounting_directory, "cpuacct.usage")[0]
            ) / 1e9
    return None
