import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from fimbench.conformance import isolated_miner, verdicts
from fimbench.conformance.inputs import ConformanceInput, generate_inputs
from fimbench.conformance.verdict_text import format_failure, format_verdict
from fimbench.errors import MinerError
from fimbench.model.query import MiningTask, Query


def test_inputs_are_seeded():
    first, again, other = (list(generate_inputs(MiningTask(), 10, seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_pyfim_without_the_empty_row_is_detected(external_miner, function_miner, failure_finder):
    external_miner("pyfim/fpgrowth")
    source = """
        import fim
        def mine(rows, min_count):
            return fim.fpgrowth(rows, supp=-min_count, report="a")
    """
    failure = failure_finder(function_miner(source))
    assert failure.case.n_rows <= 3
    assert (failure.expected, failure.actual) == ([((0,), 1)], [])


def test_ruskets_lcm_is_detected(external_miner, function_miner, failure_finder):
    external_miner("rusket/fpgrowth")
    source = """
        import numpy as np
        from rusket._rusket import lcm_from_csr
        def mine(rows, min_count):
            starts = np.cumsum([0, *map(len, rows)]).astype(np.int32)
            flat = np.array([item for row in rows for item in row], np.int32)
            counts, ends, items = lcm_from_csr(starts, flat, int(flat.max()) + 1, min_count, None)
            return zip(np.split(items, ends[1:-1]), counts)
    """
    failure = failure_finder(function_miner(source, target="closed"))
    assert failure.case.n_rows <= 3
    assert failure.expected == [((0, 1), 1)]
    assert any(len(set(items)) < len(items) for items, _ in failure.actual)


@pytest.mark.parametrize(
    ("body", "runs"),
    [
        ("[p for p in frequent(rows, k) if len(p[0]) <= 4]", (((0, 1, 2, 3, 4), 1),)),
        ("[(items, n % 256) for items, n in frequent(rows, k)]", (((0,), 256),)),
        ("2 * frequent(rows, k)", (((0,), 1),)),
    ],
)
def test_a_failure_shrinks_to_the_smallest_input(function_miner, failure_finder, body, runs):
    failure = failure_finder(function_miner(f"def mine(rows, k): return {body}"))
    assert (failure.case.runs, failure.case.query.min_count, failure.is_minimal) == (runs, 1, True)


@pytest.mark.parametrize(
    ("rows", "name"),
    [
        ("[[item for item in row if item < 128] for row in rows]", "140 frequent items"),
        ("[row[:255] for row in rows]", "300 frequent items in one row"),
        ("[[item for item in row if item < 1024] for row in rows]", "1,040 frequent items"),
        ("[row[:999] for row in rows]", "rows of 1,000 items"),
        ("[{item % 2**16 for item in row} for row in rows]", "item numbers past 65,535"),
        ("rows[:8000]", "mushroom at 35%"),
    ],
)
def test_a_fixed_capacity_is_detected(function_miner, failure_finder, monkeypatch, rows, name):
    monkeypatch.setattr(verdicts, "_SHRINK_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(verdicts, "generate_inputs", lambda *_: [next(generate_inputs(*_))])
    source = f"""
        from fimbench.conformance.oracle import Query, mine_by_brute_force
        def mine(rows, k): return mine_by_brute_force({rows}, Query(k))
    """
    assert failure_finder(function_miner(source), large_inputs=[name]).kind == "wrong"


def test_a_slow_miner_skips_a_large_input(function_miner):
    source = """
        import time
        def mine(rows, k): return time.sleep(60) if len(rows[0]) > 999 else frequent(rows, k)
    """
    miner, names = function_miner(source), ["rows of 1,000 items"]
    verdict = list(verdicts.check_miner(miner, 0, time_limit=1, large_inputs=names))[-1]
    assert format_verdict(verdict) == "skipped  rows of 1,000 items: No answer within 1 s."


def test_a_long_failing_input_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    case = ConformanceInput(((tuple(range(100)), 2),), Query(3))
    lines = list(format_failure(verdicts.Failure(case, [], [((0,), 3)])))
    (path,) = tmp_path.glob("failing-*.dat")
    assert lines[2] == f"  The whole input, with 100 items, is in {path}"
    assert path.read_text() == (" ".join(map(str, range(100))) + "\n") * 2


def test_an_entry_is_checked_with_its_env_and_options(cli, write_script, tmp_path):
    write_script("""
        import os
        def mine(rows, k, offset): return frequent(rows, k + offset - int(os.environ["OFFSET"]))
    """)
    entry = "{name: own, python: 'miner.py:mine', env: {OFFSET: '1'}, options: {offset: [1, 2]}}"
    spec = f"datasets: [chess]\nsupports: [0.9]\nalgorithms: [eclat, {entry}]"
    (tmp_path / "race.yaml").write_text(spec)
    process = cli("check", "race.yaml", "--entry", "own", "--cases", "0", "--no-large")
    assert process.returncode == 1
    assert "All 20 answers are right.\nChecking own[offset=2]\nFAILED" in process.stdout
    assert "miners: eclat, own." in cli("check", "race.yaml").stderr


def test_a_threshold_that_goes_through_a_float_is_detected(function_miner, failure_finder):
    source = "def mine(rows, k): return frequent(rows, k / len(rows) * len(rows))"
    assert failure_finder(function_miner(source)).case.query.min_count == 7


def test_every_target_is_checked(function_miner, failure_finder):
    failure = failure_finder(function_miner("def mine(rows, k, target): return frequent(rows, k)"))
    assert (failure.case.query.target, failure.case.runs) == ("closed", (((0, 1), 1),))


@pytest.mark.parametrize(
    ("statement", "kind", "message"),
    [
        ("os.abort()", "crash", "status 3" if sys.platform == "win32" else "SIGABRT"),
        ("os._exit(0)", "crash", "status 0"),
        ("sys.exit(3)", "error", "SystemExit: 3"),
        ("input()", "error", "EOFError"),
        ("while True: print('flood' * 999)", "timeout", "No answer within 1 s"),
    ],
)
def test_an_exception_crash_or_timeout_is_a_failure(
    function_miner, failure_finder, statement, kind, message
):
    source = f"""
        import os, sys
        def mine(rows, k):
            if max(map(len, rows)) > 1:
                {statement}
            return frequent(rows, k)
    """
    failure = failure_finder(function_miner(source), time_limit=1 if kind == "timeout" else 10)
    assert (failure.kind, failure.case.runs) == (kind, (((0, 1), 1),))
    assert message in "\n".join(format_failure(failure))


def test_a_miner_over_the_memory_limit_is_stopped(function_miner, failure_finder, monkeypatch):
    monkeypatch.setattr(isolated_miner, "_MAX_BYTES", 300 << 20)
    source = "import time\ndef mine(rows, k): held = b'x' * (400 << 20); time.sleep(60)"
    assert failure_finder(function_miner(source)).kind == "memory"


def test_state_kept_between_calls_is_named(function_miner, failure_finder):
    source = "def mine(rows, k, result=[]): result += frequent(rows, k); return result"
    assert failure_finder(function_miner(source)).passes_in_new_process


def test_a_file_that_cannot_be_imported_shows_why(function_miner, failure_finder):
    with pytest.raises(MinerError, match=r"No module named .not_installed. .miner.py, line"):
        failure_finder(function_miner("import not_installed"))


def test_the_command_prints_both_answers_and_exits_1(cli, write_script):
    write_script("def mine(rows, k): print('noise'); return frequent(rows, k + 1)")
    process = cli("check", "miner.py:mine")
    assert (process.returncode, process.stderr) == (1, "")
    assert "  0\nExpected:\n  0 (1)\nActual:\n  (no itemsets)\nThe miner is right" in process.stdout


def test_a_program_that_writes_half_its_output_fails(cli, write_script):
    write_script("""
        import sys
        rows = [line.split() for line in open(sys.argv[1])]
        lines = [f"{' '.join(items)} ({n})\\n" for items, n in frequent(rows, int(sys.argv[2]))]
        open(sys.argv[3], "w").writelines(lines[: (len(lines) + 1) // 2])
    """)
    process = cli("check", "--command", f"'{sys.executable}' miner.py")
    assert process.returncode == 1
    assert "Missing:\n  0 1 (1)\n" in process.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give either"),
        (["eclatt"], "Did you mean 'eclat'"),
        (["absent.py:mine"], "there is no file"),
        (["absent.py"], "FILE.py:FUNCTION"),
        (["--command", "'unclosed"], "cannot be split"),
        (["eclat", "--option", "fast"], "KEY=VALUE"),
    ],
)
def test_bad_arguments_exit_2(cli, arguments, message):
    process = cli("check", *arguments)
    assert process.returncode == 2
    assert message in process.stderr


def test_killing_the_check_leaves_no_miner_behind(write_script, tmp_path):
    write_script("""
        import os, time
        def mine(rows, k):
            os.mkdir(f"pid-{os.getpid()}")
            time.sleep(60)
    """)
    command = [sys.executable, "-m", "fimbench", "check", "miner.py:mine"]
    with subprocess.Popen(command, cwd=tmp_path) as check:
        deadline = time.monotonic() + 120
        while not (pid_markers := list(tmp_path.glob("pid-*"))):
            assert check.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        miner = psutil.Process(int(pid_markers[0].name[4:]))
        check.kill()
    deadline = time.monotonic() + 20
    with suppress(psutil.NoSuchProcess):
        while miner.is_running() and miner.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)
