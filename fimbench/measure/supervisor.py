"""The parent of a server process. No measured process may outlive the runner that started it."""

import os
import select
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from fimbench.measure.processes import become_subreaper, kill_current_descendants
from fimbench.measure.shared_blocks import remove_recorded_blocks

SIGNAL_EXIT_BASE = 128
_SUPERVISOR_POLL_MS = 200


def fork_under_supervisor(scratch_directory: Path) -> None:
    """Return in a child. The supervisor kills all descendants once that child or the runner exits.

    The runner holds the other end of stdin, which closes even if the runner gets SIGKILL.
    """
    runner_pid = os.getppid()
    become_subreaper()
    child_pid = os.fork()
    if child_pid == 0:
        return
    os.close(1)
    parent_pipe = select.poll()
    parent_pipe.register(0, select.POLLHUP)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    exit_code = 0
    try:
        while not parent_pipe.poll(_SUPERVISOR_POLL_MS) and os.getppid() == runner_pid:
            exited_pid, status = os.waitpid(child_pid, os.WNOHANG)
            if exited_pid:
                exit_code = os.waitstatus_to_exitcode(status)
                return
    finally:
        kill_current_descendants()
        remove_recorded_blocks(scratch_directory)
        if os.getppid() != runner_pid or parent_pipe.poll(0):
            shutil.rmtree(scratch_directory, ignore_errors=True)
        with suppress(OSError):
            os.killpg(child_pid, signal.SIGKILL)  # Reaches orphans on systems without subreapers.
        os._exit(exit_code if exit_code >= 0 else SIGNAL_EXIT_BASE - exit_code)
