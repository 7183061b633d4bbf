from pathlib import Path

import pytest

from fimbench.measure import output_log
from fimbench.measure.output_log import OutputLog
from fimbench.system.redaction import TRUNCATION_MARKER, Redactor

FIRST_HALF, SECOND_HALF = "hunter2-", "Zq81xk"
FILLER = b"a line of output\n" * 20_000


@pytest.fixture
def log(tmp_path):
    log = OutputLog(tmp_path / "log")
    with log.file:
        yield log


def write_after_next_read(log, monkeypatch, data):
    """Simulate a writer that runs between the log's reading and its truncation."""
    read, pending = log._read, [data]

    def read_and_write(start, size):
        text = read(start, size)
        log.file.write(pending.pop() if pending else b"")
        return text

    monkeypatch.setattr(log, "_read", read_and_write)


def redact(text):
    entry = {"env": {"API_TOKEN": FIRST_HALF + SECOND_HALF}}
    return Redactor.from_entry(entry, Path.cwd()).redact_output(text)


def test_long_output_keeps_its_start_and_its_end(log):
    log.file.write(b"first\n" + FILLER)
    log.limit_size()
    log.file.write(FILLER + b"last\n")
    text = log.take_text()
    assert text.startswith("first\n") and "last\n" in text and len(text) < len(FILLER) / 4
    assert log.take_text() == ""


def test_a_write_during_truncation_leaves_no_fragment_of_a_secret(log, monkeypatch):
    log.file.write(FILLER)
    write_after_next_read(log, monkeypatch, FIRST_HALF.encode())
    log.limit_size()
    log.file.write(f"{SECOND_HALF}\nlast\n".encode())
    text = redact(log.take_text())
    assert SECOND_HALF not in text and text.endswith("last\n")


def test_a_write_during_taking_is_not_lost(log, monkeypatch):
    log.file.write(b"first\n")
    write_after_next_read(log, monkeypatch, b"second\n")
    assert [log.take_text(), log.take_text()] == ["first\n", "second\n"]


def test_many_short_outputs_do_not_fill_the_disk(log, monkeypatch, tmp_path):
    monkeypatch.setattr(output_log, "_MAX_FILE_BYTES", 10)
    log.file.write(b"more than ten bytes\n")
    assert log.take_text() == "more than ten bytes\n"
    assert (tmp_path / "log").stat().st_size == 0
    assert log.take_text() == TRUNCATION_MARKER
