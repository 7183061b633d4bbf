"""Run a separate program, and read its resource usage from the operating system."""

import os
import re
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from fimbench.measure.processes import is_subreaper
from fimbench.measure.windows import read_rusage
from fimbench.model.program_result import ProgramResult

_END_BYTES = 1 << 16  # Kept from each end of the program's output.
_DRAIN_TIMEOUT_SECONDS = 0.2  # A child that outlives the program may hold its output open.
_JAVA_NOTICE = re.compile(rb"Picked up JAVA_TOOL_OPTIONS: .*\n")
# On Linux a process inherits its parent's `ru_maxrss`, so a small shell is the parent. It prints
# its child's PID and exits. The child is reparented to this process, and executes the program once
# it has read a line.
_LAUNCHER_SCRIPT = 'exec 3<&0; { read go <&3 && exec "$@" 3<&-; } & echo $! >&3'

launcher: list[str] = []  # A prefix of every command line, which a probe sets during a step.


def run_program(
    arguments: Sequence[str],
    working_directory: Path,
    environment: Mapping[str, str],
    stdout_path: Path | None,
) -> ProgramResult:
    """Forward and return the program's stderr, and its stdout too if `stdout_path` is None."""
    arguments = [*launcher, *arguments]
    read_end, write_end = os.pipe()
    output = bytearray()
    reader = threading.Thread(target=_forward_output, args=(read_end, output), daemon=True)
    reader.start()
    with ExitStack() as stack:
        stack.callback(os.close, write_end)
        stdout = stack.enter_context(stdout_path.open("wb")) if stdout_path else write_end
        run = _run_reparented if is_subreaper() else _run_directly
        result = run(
            arguments, cwd=working_directory, env=environment, stdout=stdout, stderr=write_end
        )
    reader.join(_DRAIN_TIMEOUT_SECONDS)
    return result._replace(output=output.decode(errors="replace"))


def _run_reparented(arguments: Sequence[str], **popen_options: Any) -> ProgramResult:
    parent_socket, child_socket = socket.socketpair()
    with parent_socket, child_socket:
        shell = ["/bin/sh", "-c", _LAUNCHER_SCRIPT, "sh", *arguments]
        subprocess.run(shell, stdin=child_socket.fileno(), check=True, **popen_options)
        pid, start = int(parent_socket.recv(32)), time.perf_counter()
        parent_socket.send(b"\n")
        return _wait_for_exit(pid, start)


def _run_directly(arguments: Sequence[str], **popen_options: Any) -> ProgramResult:
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, **popen_options)
    if sys.platform == "win32":
        initial = read_rusage(process)  # Near zero, but Wine returns the caller's times.
        exit_code, seconds = process.wait(), time.perf_counter() - start
        rusage = read_rusage(process)
        rusage.ru_utime -= initial.ru_utime
        rusage.ru_stime -= initial.ru_stime
        return ProgramResult(exit_code, seconds, rusage)
    result = _wait_for_exit(process.pid, start)
    process.returncode = result.exit_code
    return result


def _wait_for_exit(pid: int, start: float) -> ProgramResult:
    _, status, rusage = os.wait4(pid, 0)
    return ProgramResult(os.waitstatus_to_exitcode(status), time.perf_counter() - start, rusage)


def _forward_output(descriptor: int, output: bytearray) -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        while chunk := pipe.read(_END_BYTES):
            chunk = _JAVA_NOTICE.sub(b"", chunk)
            output += chunk
            del output[_END_BYTES:-_END_BYTES]
            with suppress(OSError):
                os.write(2, chunk)
