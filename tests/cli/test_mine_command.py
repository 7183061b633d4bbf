import signal
import subprocess
import sys
import time

import pytest

import fimbench
from fimbench.data.transactions import Transactions
from fimbench.itemsets.itemset_lines import format_labels, format_lines
from fimbench.mining.jobs import plan_job
from fimbench.mining.registry import make_miner
from fimbench.model.query import Question

ROWS = "10 2 3\n2 10\n3\n"
LINES = ["10 (2)", "2 (2)", "2 10 (2)", "3 (2)"]


@pytest.fixture
def rows(tmp_path):
    (tmp_path / "rows.dat").write_text(ROWS)
    return tmp_path / "rows.dat"


@pytest.fixture
def long_running_command(tmp_path):
    """Start a command that would write billions of lines."""
    (tmp_path / "long.dat").write_text(" ".join(map(str, range(34))) + "\n0 50\n")

    def start(*arguments):
        command = [sys.executable, "-m", "fimbench", "mine", "long.dat", "--min-count", "1"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([*command, *arguments], cwd=tmp_path, **pipes)

    return start


def test_labels_stay_unambiguous():
    db = Transactions.from_rows([["whole milk", "(1)", 'a"b', "\x1b[0m", "é", "", "x" * 200]] * 120)
    parts = plan_job(
        db, Question(min_count=1, target="closed"), make_miner("hybrid")
    ).stream_parts()
    expected = f'"" "\\u001b[0m" "(1)" "a\\"b" "whole milk" {"x" * 200} é (120)\n'
    assert b"".join(format_lines(parts, db.labels)).decode() == expected


def test_persian_words_and_joined_emoji_are_not_escaped():
    labels = ["\u0645\u06cc\u200c\u0631\u0648\u0645", "\U0001f469\u200d\U0001f373", "é\u202e\x7f"]
    assert format_labels(labels) == [*labels[:2], '"é\\u202e\\u007f"']


def test_top_needs_no_threshold(cli, rows):
    assert cli("mine", rows, "--top", 1, "--min-length", 2).stdout == "2 10 (2)\n"
    assert "No threshold is given. Give --support 1%" in cli("mine", rows).stderr


def test_a_fimi_file_is_mined_without_heavy_libraries(cli, rows):
    process = cli("mine", rows, "--top", 1, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    # Typer itself imports pydantic, so the spec stands for our own use of it.
    heavy = {"pandas", "pyarrow", "matplotlib", "fimbench.spec"}
    assert "numba" in imported and not imported & heavy


def test_lines_and_count(cli, rows):
    assert sorted(cli("mine", rows, "--min-count", 2).stdout.splitlines()) == LINES
    counted = cli("mine", rows, "--support", "60%", "--count", "--option", "table_items=0")
    assert counted.stdout == "4\n"


def test_output_never_replaces_the_input(cli, rows, tmp_path):
    link = tmp_path / "link"
    (link.hardlink_to if sys.platform == "win32" else link.symlink_to)(rows)
    result = cli("mine", rows, "--min-count", 2, "--output", "link")
    assert result.returncode == 2 and "dataset itself" in result.stderr
    assert rows.read_text() == ROWS


def test_only_a_complete_file_replaces_the_old_one(cli, rows, tmp_path):
    out = tmp_path / "out.txt"
    out.write_text("good")
    assert cli("mine", "absent.dat", "--min-count", 2, "--output", out).returncode == 2
    assert out.read_text() == "good"
    assert cli("mine", rows, "--min-count", 2, "--output", out).returncode == 0
    assert sorted(out.read_text().splitlines()) == LINES
    assert sorted(tmp_path.iterdir()) == [out, rows]


def test_a_closed_pipe_ends_quietly(long_running_command):
    with long_running_command("--threads", "2") as process:
        assert process.stdout.readline().endswith(b")\n")
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_file(long_running_command, tmp_path):
    with long_running_command("--output", "out.txt") as process:
        deadline = time.monotonic() + 120
        while len(list(tmp_path.iterdir())) < 2 and time.monotonic() < deadline:
            assert process.poll() is None
            time.sleep(0.01)
        has_temporary_file = len(list(tmp_path.iterdir())) == 2
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == -signal.SIGINT
    assert has_temporary_file
    assert [path.name for path in tmp_path.iterdir()] == ["long.dat"]


def test_commands_share_the_query_options(cli, rows, tmp_path):
    (tmp_path / "own.py").write_text("def mine(rows, k, n): return [((0,), n * k)]")
    arguments = "--support", "50%", "--rounding", "floor", "--algorithm", "own.py:mine"
    assert cli("mine", rows, *arguments, "--option", "n=3").stdout == "10 (3)\n"
    options = "--option", "table_items=0", "-o", "rules.csv"
    assert cli("rules", rows, "--min-count", 2, "--confidence", 1, *options).returncode == 0
    assert len((tmp_path / "rules.csv").read_text().splitlines()) == 3
    assert cli("check", "own.py:mine", "--time-limit", "1min", "--option", "n=1").returncode == 1
    assert cli("--version").stdout == f"fimbench {fimbench.__version__}\n"
