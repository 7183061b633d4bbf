import signal
import subprocess
import sys

import pytest

from fimbench.system.atomic_write import open_atomic

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")

WRITER = """
import resource, signal, sys
from pathlib import Path
from fimbench.system.atomic_write import open_atomic

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
number = signal.Signals[sys.argv[1]]
signal.signal(number, signal.Handlers[sys.argv[2]])
with open_atomic(Path("outer.txt")) as outer, open_atomic(Path("inner.txt")):
    outer.write(b"new")
    signal.raise_signal(number)
"""


def run_writer(directory, signal_name, handler_name):
    (directory / "outer.txt").write_text("old")
    command = [sys.executable, "-c", WRITER, signal_name, handler_name]
    exit_code = subprocess.run(command, cwd=directory, timeout=60).returncode
    return exit_code, {path.name: path.read_text() for path in directory.iterdir()}


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGXCPU"])
def test_a_termination_signal_leaves_only_the_old_file(tmp_path, name):
    assert run_writer(tmp_path, name, "SIG_DFL") == (-signal.Signals[name], {"outer.txt": "old"})


def test_an_ignored_signal_stays_ignored(tmp_path):
    assert run_writer(tmp_path, "SIGHUP", "SIG_IGN") == (0, {"outer.txt": "new", "inner.txt": ""})


def test_handlers_are_restored(tmp_path):
    handler = signal.getsignal(signal.SIGQUIT)
    with open_atomic(tmp_path / "file"):
        pass
    assert signal.getsignal(signal.SIGQUIT) is handler
