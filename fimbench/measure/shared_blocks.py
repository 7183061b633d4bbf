"""Remove the POSIX shared memory blocks that measured code leaves behind on Linux.

A block outlives its creator, and Python's resource tracker is killed together with the miner. So
the name and the inode number of each block are recorded in the scratch directory:

- The server process and its forks record a block as they create it.
- The runner records a block that is new in this call and that any other descendant has mapped.

A recorded block is removed only if its inode is unchanged and no surviving process maps it.
"""

import os
import re
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from fimbench.measure.memory_counters import read_file
from fimbench.measure.processes import list_process_tree

if sys.platform == "linux":
    import _posixshmem  # type: ignore[import-not-found]

_BLOCK_DIRECTORY = Path("/dev/shm")
_RECORD_DIRECTORY = "shared-blocks"
_MAPPED_INODE = re.compile(rb" (\d+) +/dev/shm/")  # In a line of /proc/PID/maps.


def record_created_blocks(scratch_directory: Path) -> None:
    """From now on, record each block that this process or a fork creates through SharedMemory."""
    if sys.platform != "linux":
        return

    shm_open = _posixshmem.shm_open

    def open_and_record(path: str, flags: int, mode: int = 0o777) -> int:
        descriptor: int = shm_open(path, flags, mode)
        if flags & os.O_CREAT and flags & os.O_EXCL:
            _record_block(scratch_directory, path.lstrip("/"), os.fstat(descriptor).st_ino)
        return descriptor

    _posixshmem.shm_open = open_and_record


class BlockObserver:
    """Records the blocks that appear during one call and that its process tree maps."""

    def __init__(self, scratch_directory: Path) -> None:
        self._scratch_directory = scratch_directory
        self._preexisting = self._examined = self._previous = _list_names(_BLOCK_DIRECTORY)

    def poll(self, pid: int) -> None:
        """Examine a new block in two successive polls, as it may not be mapped yet in the first."""
        names = _list_names(_BLOCK_DIRECTORY)
        self._record_mapped_blocks(pid, names - self._examined - self._preexisting)
        self._examined, self._previous = self._previous & names, names

    def record_all(self, pid: int) -> None:
        """Call this before killing the process tree of `pid`."""
        self._record_mapped_blocks(pid, _list_names(_BLOCK_DIRECTORY) - self._preexisting)

    def _record_mapped_blocks(self, pid: int, names: set[str]) -> None:
        names = names and names - list_recorded_blocks(self._scratch_directory)
        if not names:
            return
        mapped_inodes = _read_mapped_inodes(process.pid for process in list_process_tree(pid))
        for name in names:
            if (inode := _read_inode(name)) in mapped_inodes:
                _record_block(self._scratch_directory, name, inode)


def list_recorded_blocks(scratch_directory: Path) -> set[str]:
    return _list_names(scratch_directory / _RECORD_DIRECTORY)


def remove_recorded_blocks(scratch_directory: Path, exclude: Collection[str] = ()) -> None:
    """Call this once the processes that recorded them have ended."""
    leaked_inodes = {}
    for name in list_recorded_blocks(scratch_directory).difference(exclude):
        record = scratch_directory / _RECORD_DIRECTORY / name
        with suppress(OSError, ValueError):
            inode = int(record.read_bytes())
            record.unlink()
            if inode == _read_inode(name):
                leaked_inodes[name] = inode
    mapped_inodes = _read_mapped_inodes(psutil.pids()) if leaked_inodes else set()
    for name, inode in leaked_inodes.items():
        if inode not in mapped_inodes:
            with suppress(OSError):
                (_BLOCK_DIRECTORY / name).unlink()


def _record_block(scratch_directory: Path, name: str, inode: int) -> None:
    with suppress(OSError):
        (scratch_directory / _RECORD_DIRECTORY).mkdir(exist_ok=True)
        (scratch_directory / _RECORD_DIRECTORY / name).write_bytes(b"%d" % inode)


def _list_names(directory: Path) -> set[str]:
    if sys.platform == "linux":  # Elsewhere, a directory named /dev/shm holds no blocks.
        with suppress(OSError):
            return set(os.listdir(directory))  # noqa: PTH208
    return set()


def _read_inode(name: str) -> int | None:
    """Return None if the block does not exist or belongs to another user."""
    with suppress(OSError):
        status = (_BLOCK_DIRECTORY / name).lstat()
        return status.st_ino if status.st_uid == os.geteuid() else None
    return None


def _read_mapped_inodes(pids: Iterable[int]) -> set[int]:
    inodes: set[int] = set()
    for pid in pids:
        with suppress(OSError):
            inodes.update(map(int, _MAPPED_INODE.findall(read_file(f"/proc/{pid}/maps"))))
    return inodes
