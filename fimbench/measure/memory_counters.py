"""Read this process's resident memory and its high-water mark, on each operating system."""

import ctypes
import os
import re
import sys
from contextlib import suppress
from typing import NamedTuple

import psutil

if sys.platform != "win32":
    import resource

_PR_SET_THP_DISABLE = 41
_STATUS_FIELDS = re.compile(rb"^(?:VmHWM|VmRSS|RssAnon):\s*(\d+)", re.MULTILINE)
# A line of /proc/self/maps that names a file other than a library: its start, mode and path.
_MAPPED_FILE = re.compile(rb"\n(?!.*\.so\b)(\w++)-\w++ (\S++) [^/\n]*+(/.*)")


class MemorySizes(NamedTuple):
    high_water: int
    resident: int
    anonymous: int  # Not file-backed. It equals `resident` on systems that do not report it.


def read_file(path: str) -> bytes:
    # Path.read_bytes would touch, and so copy, many more pages of a forked process.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return b"".join(iter(lambda: os.read(descriptor, 8192), b""))
    finally:
        os.close(descriptor)


def _clear_high_water() -> bool:
    with suppress(OSError):
        descriptor = os.open("/proc/self/clear_refs", os.O_WRONLY)
        try:
            return os.write(descriptor, b"5") == 1
        finally:
            os.close(descriptor)
    return False


METHOD = "peak_wset" if os.name == "nt" else "VmHWM" if _clear_high_water() else "ru_maxrss"
C_LIBRARY = ctypes.CDLL("ucrtbase" if os.name == "nt" else None)


def read_memory_sizes(process: int | str = "self") -> MemorySizes:
    """`process` may be the PID of another process only on Linux."""
    if METHOD == "VmHWM":
        sizes_in_kib = _STATUS_FIELDS.findall(read_file(f"/proc/{process}/status"))
        return MemorySizes(*[int(kib) * 1024 for kib in sizes_in_kib or (0, 0, 0)])
    info = psutil.Process().memory_info()
    if sys.platform == "win32":
        return MemorySizes(info.peak_wset, info.rss, info.rss)
    return MemorySizes(
        maxrss_to_bytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss), *[info.rss] * 2
    )


def maxrss_to_bytes(ru_maxrss: int) -> int:
    return ru_maxrss * (1 if sys.platform in ("darwin", "win32") else 1024)


def reset_high_water() -> bytes:
    """Make the high-water mark equal the resident size, while the result is referenced.

    Only Linux can lower the mark. Elsewhere the returned padding raises the resident size to it.
    """
    if METHOD == "VmHWM" and _clear_high_water():
        return b""
    sizes = read_memory_sizes()
    return b"x" * max(0, sizes.high_water - sizes.resident)


def release_free_memory() -> None:
    """Return freed heap to the system, so that reusing it increases the resident size."""
    if sys.platform == "darwin":
        C_LIBRARY.malloc_zone_pressure_relief(None, ctypes.c_size_t(0))
    elif sys.platform == "win32":
        C_LIBRARY._heapmin()
    elif hasattr(C_LIBRARY, "malloc_trim"):
        C_LIBRARY.malloc_trim(0)


def disable_huge_pages() -> None:
    """Disable transparent huge pages for this process and its descendants.

    Whether an array gets huge pages depends on its address, which is the same in all forks of
    one process. That would bias the time and the memory of all rounds of a run alike.
    """
    if sys.platform == "linux":
        C_LIBRARY.prctl(_PR_SET_THP_DISABLE, 1, 0, 0, 0)


class MappedFiles:
    """The files, other than libraries, that are memory-mapped after this object is created."""

    def __init__(self) -> None:
        self._initial_mappings: set[tuple[bytes, bytes, bytes]] = set()
        self._initial_mappings = self._list_new_mappings()

    def _list_new_mappings(self) -> set[tuple[bytes, bytes, bytes]]:
        if METHOD != "VmHWM":
            return set()
        return (
            set(_MAPPED_FILE.findall(b"\n" + read_file("/proc/self/maps"))) - self._initial_mappings
        )

    def read_resident_bytes(self) -> int:
        if not (mappings := self._list_new_mappings()):
            return 0
        text, total = b"\n" + read_file("/proc/self/smaps"), 0
        for start, _, _ in mappings:
            # Pages of a private mapping that were written to count as anonymous already.
            entry = rb"(?s)\n%b-.*?Rss: *(\d+).*?Anonymous: *(\d+)" % start
            if match := re.search(entry, text):
                total += (int(match[1]) - int(match[2])) * 1024
        return total

    def has_shared_writable_mapping(self) -> bool:
        return any(mode.endswith(b"s") and b"w" in mode for _, mode, _ in self._list_new_mappings())
