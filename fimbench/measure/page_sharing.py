"""Which resident pages a process shares with others, from Linux's /proc/PID/smaps."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fimbench.measure.memory_counters import read_file
from fimbench.model.grouping import group_pairs

_SMAPS_ENTRY = re.compile(
    rb"(\w+)-(\w+) ...([ps]) (\w+) (\S+ \d+).*\n(?:.*\n)*?"
    rb"Rss: *(\d+).*\nPss: *(\d+).*\n(?:.*\n)*?"
    rb"Shared_Clean: *(\d+).*\nShared_Dirty: *(\d+).*\n(?:.*\n)*?"
    rb"Anonymous: *(\d+).*\n(?:[A-Z].*\n)*"
)


class SharedMapping(NamedTuple):
    """A MAP_SHARED mapping, such as a SharedMemory block or a memory-mapped file."""

    file_id: bytes  # The device and the inode.
    start_offset: int
    end_offset: int
    resident_bytes: int
    proportional_bytes: int  # Each page is divided by the number of mappings that hold it.


class PageSharing(NamedTuple):
    inherited_bytes: int = 0  # Pages of private mappings that a parent or a library user holds too.
    private_file_bytes: int = 0  # File-backed pages of private mappings, which is mostly code.
    shared_mappings: tuple[SharedMapping, ...] = ()


def read_page_sharing(pid: int) -> PageSharing:
    """All figures come from one reading, since much may be freed between two."""
    inherited_bytes = private_file_bytes = 0
    shared_mappings = []
    entries = _SMAPS_ENTRY.findall(read_file(f"/proc/{pid}/smaps"))
    for start, end, mode, offset, file_id, *sizes_in_kib in entries:
        resident, proportional, clean, dirty, anonymous = (1024 * int(n) for n in sizes_in_kib)
        if mode == b"s":
            start_offset = int(offset, 16)
            end_offset = start_offset + int(end, 16) - int(start, 16)
            shared_mappings.append(
                SharedMapping(file_id, start_offset, end_offset, resident, proportional)
            )
        else:
            inherited_bytes += clean + dirty
            private_file_bytes += resident - anonymous
    return PageSharing(inherited_bytes, private_file_bytes, tuple(shared_mappings))


def count_distinct_bytes(mappings: Iterable[SharedMapping]) -> int:
    """Return the resident bytes of these mappings, with each page counted once.

    Proportional sizes add up to that, except that processes are read at different moments and that
    outside processes take a part. So the largest mapping and the mapped range bound the sum.
    """
    total = 0
    for group in group_pairs((mapping.file_id, mapping) for mapping in mappings).values():
        mapped_range = max(m.end_offset for m in group) - min(m.start_offset for m in group)
        proportional_bytes = sum(m.proportional_bytes for m in group)
        total += max(min(proportional_bytes, mapped_range), *(m.resident_bytes for m in group))
    return total
