import signal
import sys

import pytest

from fimbench.cli import main
from fimbench.data import loading


def test_lack_of_memory_is_one_line_with_status_2(monkeypatch, capsys):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(loading, "read_file", raise_memory_error)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(main, "configure_gc", lambda: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    monkeypatch.setattr(sys, "argv", ["fimbench", "info", "chess"])
    with pytest.raises(SystemExit, match="2"):
        main.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert "Out of memory" in line
