"""The server process of a `ForkServer`. It runs each call in itself or in a new fork."""

import gc
import mmap
import os
import pickle
import shutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from fimbench.errors import MinerError
from fimbench.measure.calls import CallRequest, CallResult
from fimbench.measure.memory_counters import MappedFiles, disable_huge_pages, release_free_memory
from fimbench.measure.meter import DiskFullError, LimitExceededError, Meter
from fimbench.measure.processes import (
    become_subreaper,
    describe_exit,
    kill_current_descendants,
)
from fimbench.measure.shared_blocks import (
    list_recorded_blocks,
    record_created_blocks,
    remove_recorded_blocks,
)
from fimbench.measure.shared_state import open_shared_state
from fimbench.measure.supervisor import fork_under_supervisor

TEMPORARY_DIRECTORY = "tmp"  # In the scratch directory. It is the measured code's TMPDIR.
_MINER_ERROR_PREFIX = f"{MinerError.__module__}.{MinerError.__name__}: "
_RESULT_BUFFER_BYTES = 1 << 28  # Address space only: pages are allocated when they are written.


class _Server:
    def __init__(self, scratch_directory: Path) -> None:
        # Measured code must not reach the pipes: its stdin is empty, and its stdout is the log.
        self._requests, self._results = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self._scratch_directory = scratch_directory
        self._temporary_directory = scratch_directory / TEMPORARY_DIRECTORY
        self._state = open_shared_state(scratch_directory)
        self._result_buffer = mmap.mmap(-1, _RESULT_BUFFER_BYTES if hasattr(os, "fork") else 1)
        self._mapped_files = MappedFiles()

    def serve_requests(self) -> None:
        while self._requests.peek(1):
            gc.disable()  # The first request imports many modules, and creates no garbage.
            request: CallRequest = pickle.load(self._requests)
            gc.freeze()
            gc.enable()
            cpu_seconds_before = sum(os.times()[:4])
            if request.fork:
                pickled_result = self._call_in_fork(request)
            else:
                pickled_result = pickle.dumps(self._call(request))
                gc.freeze()  # A fork's collector would otherwise copy every page of old objects.
                release_free_memory()
            self._state.cpu_seconds = sum(os.times()[:4]) - cpu_seconds_before
            self._results.write(pickled_result)
            self._results.flush()

    def _call(self, request: CallRequest) -> CallResult:
        self._state.pid = os.getpid()
        meter = Meter(self._state, request.limits, self._scratch_directory, self._mapped_files)
        try:
            try:
                value = request.function(meter, *request.arguments)
                return CallResult("ok", value, memory_profiles=meter.memory_profiles)
            except LimitExceededError, MemoryError, DiskFullError:
                raise
            except Exception:
                meter.require_disk_space()
                raise
        except LimitExceededError as error:
            return CallResult(error.status, "")
        except MemoryError:
            return CallResult("memory", "could not allocate memory")
        except DiskFullError as error:
            return CallResult("error", error)  # The `ForkServer` raises it.
        except BaseException as error:
            with suppress(OSError):
                traceback.print_exc()
            return CallResult("error", _describe_error(error))
        finally:
            for stream in sys.stdout, sys.stderr:
                with suppress(OSError, ValueError):
                    stream.flush()

    def _call_in_fork(self, request: CallRequest) -> bytes:
        """Return the pickled result, and remove the fork's processes, files and shared blocks."""
        server_blocks = list_recorded_blocks(self._scratch_directory)
        if (child_pid := os.fork()) == 0:
            try:
                for pipe in self._requests, self._results:
                    os.close(pipe.fileno())
                become_subreaper()
                pickle.dump(self._call(request), self._result_buffer)
                self._state.result_bytes = self._result_buffer.tell()
            finally:
                os._exit(0)
        exit_code = os.waitstatus_to_exitcode(os.waitpid(child_pid, 0)[1])
        kill_current_descendants()
        remove_recorded_blocks(self._scratch_directory, exclude=server_blocks)
        with suppress(OSError):  # The miner has removed it.
            if os.listdir(self._temporary_directory):  # noqa: PTH208
                shutil.rmtree(self._temporary_directory, ignore_errors=True)
        self._temporary_directory.mkdir(exist_ok=True)
        if exit_code or not self._state.result_bytes:
            message = f"{describe_exit(exit_code)} and gave no result"
            return pickle.dumps(CallResult("error", message))
        return self._result_buffer[: self._state.result_bytes]


def _describe_error(error: BaseException) -> str:
    """Return the message, with the innermost frame outside fimbench and the Python installation."""
    library_prefixes = str(Path(__file__).parents[1]), sys.prefix, sys.base_prefix, "<"
    message = "".join(traceback.format_exception_only(error)).strip()
    message = message.removeprefix(_MINER_ERROR_PREFIX)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(library_prefixes):
            return f"{message} ({Path(frame.filename).name}, line {frame.lineno})"
    return message


def serve(scratch_directory: Path) -> None:
    if hasattr(os, "fork"):
        fork_under_supervisor(scratch_directory)
        os.setpgid(0, 0)
        become_subreaper()
    disable_huge_pages()
    record_created_blocks(scratch_directory)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")  # The OOM killer takes this one first.
    _Server(scratch_directory).serve_requests()
