"""Run directories of every released format must go on opening."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import fimbench
from fimbench.model.stops import Stop, StopReason
from fimbench.storage.store import append_trials, read_run, write_manifest

SAMPLE = Path(__file__).with_name("format-1")


@pytest.fixture
def stored(tmp_path):
    return Path(shutil.copytree(SAMPLE, tmp_path / "run"))


def test_format_1_opens_whole(stored):
    summary = fimbench.write_report(stored).summary.set_index("algorithm")
    assert summary["status"].to_dict() == {
        "shah-dhobi": "ok",
        "miscounts": "ok",
        "raises": "error",
        "hangs": "timeout",
    }
    assert summary.loc["shah-dhobi", ["patterns", "rounds", "agrees"]].tolist() == [5, 2, True]
    assert summary.loc["miscounts", "agreement"] == "wrong"
    assert "miscounted" in (stored / "report.html").read_text("utf-8")


def test_a_newer_format_is_refused(stored):
    manifest = json.loads((stored / "run.json").read_text())
    (stored / "run.json").write_text(json.dumps(manifest | {"format": 99}))
    with pytest.raises(fimbench.InputError, match="needs a newer fimbench"):
        fimbench.open_run(stored)


def test_a_damaged_line_costs_its_own_trial_and_is_named(stored):
    trials = stored / "trials.jsonl"
    lines = trials.read_text().splitlines(keepends=True)
    trials.write_text("".join([*lines[:3], lines[3][:40] + "\n", *lines[4:]]))
    assert len(fimbench.write_report(stored).records.trials) == len(lines) - 1
    assert "line 4 of trials.jsonl" in (stored / "report.html").read_text("utf-8")


def test_format_2_opens_whole(tmp_path):
    run = fimbench.write_report(shutil.copytree(SAMPLE.with_name("format-2"), tmp_path / "run"))
    rounds = run.summary.set_index("algorithm")["rounds"].to_dict()
    assert rounds == {"eclat": 4, "mine": 2, "mine (version 1)": 2}
    assert run.summary["agrees"].all() and set(run.summary["scope"]) == {"file"}


def test_the_messages_of_format_2_become_typed_stops():
    stored = read_run(SAMPLE.with_name("format-2-stops"))
    stops = {(trial.algorithm, trial.case, trial.round): trial.stop for trial in stored.trials}
    expected = {
        ("eclat", 0, 0): None,
        ("hangs", 0, 0): Stop(StopReason.TIME_LIMIT, 1, "timed"),
        ("hangs", 0, 1): Stop(StopReason.TIME_LIMIT, 1, "timed", "earlier_round"),
        ("hangs-in-warm-up", 0, 0): Stop(StopReason.TIME_LIMIT, 1, "untimed"),
        ("hangs-in-warm-up", 1, 0): Stop(StopReason.TIME_LIMIT, 1, "untimed", "easier_case"),
        ("allocates", 0, 0): Stop(StopReason.MEMORY_LIMIT, 64 << 20, "timed"),
        ("allocates", 1, 1): Stop(StopReason.MEMORY_LIMIT, 64 << 20, "timed", "easier_case"),
        ("raises", 0, 0): Stop(StopReason.ERROR),
        ("cantree", 0, 0): Stop(StopReason.UNSUPPORTED_QUERY),
        ("pami/FPGrowth", 0, 0): Stop(StopReason.MISSING_MINER, requirement="pami"),
    }
    assert (len(stored.trials), stored.damaged) == (28, [])
    assert {key: stops[key] for key in expected} == expected


def test_a_run_with_lines_of_two_formats_opens_whole(stored):
    """An extension appends lines of the current format, whose messages are never parsed."""
    old = read_run(stored)
    stop = Stop(StopReason.UNSUPPORTED_QUERY)
    skipped = next(trial for trial in old.trials if trial.status == "skipped")
    assert skipped.stop == Stop(StopReason.TIME_LIMIT, 0.5, "timed", "earlier_round")
    appended = replace(skipped, round=2, stop=stop)
    append_trials(stored, [appended])
    write_manifest(stored, old.manifest)
    assert read_run(stored) == replace(old, trials=[*old.trials, appended])


@pytest.mark.parametrize(
    "line", ["[]", "7", "{}", '{"status": "skipped", "detail": 1, "batch": 9}']
)
def test_a_line_that_cannot_be_migrated_is_damaged(stored, line):
    with (stored / "trials.jsonl").open("a") as trials:
        print(line, file=trials)
    assert read_run(stored).damaged == ["line 9 of trials.jsonl"]
