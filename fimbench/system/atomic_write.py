"""Write a file atomically, through a temporary file and a rename."""

import io
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

TEMPORARY_PREFIX = ".fimbench-draft-"
# Their default action ends the process without running `finally` blocks.
_TERMINATION_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGXCPU", "SIGBREAK")
    if hasattr(signal, name)
]

# The temporary files in progress. An entry precedes its file, so no signal can fall between them.
_temporary_files: dict[Path, io.BufferedWriter | None] = {}
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_temporary_files.clear)


@contextmanager
def open_atomic(path: Path, durable: bool = False) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete.

    With `durable`, call fsync before the rename. A pipe or a device is written to directly.
    """
    if path.exists() and not path.is_file():
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    temporary_path = target.with_name(TEMPORARY_PREFIX + os.urandom(6).hex())
    try:
        with _remove_on_exit(temporary_path):
            with temporary_path.open("xb") as file:
                _temporary_files[temporary_path] = file
                if target.exists():
                    target.open("ab").close()  # Raises if `target` is read-only.
                    shutil.copymode(target, temporary_path)
                yield file
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
            temporary_path.replace(target)
    except OSError as error:
        if error.filename == str(temporary_path):
            error.filename = str(path)
        raise


@contextmanager
def _remove_on_exit(temporary_path: Path) -> Iterator[None]:
    """Remove the file when the block ends, or when a signal ends the process.

    Signals that the program ignores or handles are unchanged. Only the main thread sets handlers.
    """
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [
        signal_number
        for signal_number in _TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(signal_number) is signal.SIG_DFL
    ]
    _temporary_files[temporary_path] = None
    try:
        for signal_number in signals:
            signal.signal(signal_number, _remove_files_and_terminate)
        yield
    finally:
        try:
            temporary_path.unlink(missing_ok=True)
        finally:
            _temporary_files.pop(temporary_path, None)
            for signal_number in signals:
                if signal.getsignal(signal_number) is _remove_files_and_terminate:
                    signal.signal(signal_number, signal.SIG_DFL)


def _remove_files_and_terminate(signal_number: int, _frame: object) -> None:
    for path, file in list(_temporary_files.items()):
        with suppress(OSError):
            if file:
                file.raw.close()  # Windows cannot remove an open file.
            path.unlink()
    signal.signal(signal_number, signal.SIG_DFL)
    signal.raise_signal(signal_number)
    os._exit(128 + signal_number)  # A container's first process ignores signals without a handler.
