"""`fimbench history` on a real repository. Only answers and memory are judged, never times."""

import pytest

import fimbench

MINER = """
from collections import Counter

def mine(transactions, min_count):
    counts = Counter(item for row in transactions for item in row)
    return [((item,), count + {error}) for item, count in counts.items() if count >= min_count]
"""
SPEC = """
datasets: [rows.dat]
min_counts: [2]
algorithms: [eclat, {name: lib, python: "miner.py:mine"}]
"""
SUBJECT = r"<b>Count</b> $x_1$ & 100% \more"


def test_a_bisection_names_the_wrong_commit_and_a_scan_reuses_its_trials(repository, cli, tmp_path):
    files = {"miner.py": MINER.format(error=0), "rows.dat": "1 2\n1 3\n4 5\n", "spec.yaml": SPEC}
    base = repository.commit("base", files)
    repository.run_git("rm", "miner.py")
    repository.commit("remove the miner")
    repository.commit("restore the miner", files)
    culprit = repository.commit(SUBJECT, {"miner.py": MINER.format(error=1)})
    (repository.directory / "miner.py").write_text(MINER.format(error="0  "), "utf-8")
    files_before = {path: path.stat().st_mtime_ns for path in repository.directory.rglob("*")}
    arguments = "history", repository.directory / "spec.yaml", "--entry", "lib", "--out", "out"
    arguments += "--commits", f"{base}..main", "--metric", "peak_bytes"

    bisection = cli(*arguments, "--bisect")
    assert bisection.returncode == 1, bisection.stderr
    assert bisection.stdout.endswith(f"The first bad commit is {culprit[:8]}: {SUBJECT}\n")
    trials = fimbench.open_run(tmp_path / "out").records.trials

    scan = cli(*arguments, "--markdown")
    assert scan.returncode == 1, scan.stderr
    assert "Skipped, because the build failed" in scan.stdout and "<b>" not in scan.stdout
    run = fimbench.open_run(tmp_path / "out")
    assert run.records.trials == trials
    assert run.manifest.history.first_bad_commit.hash == culprit
    assert "&lt;b&gt;Count" in (tmp_path / "out/report.html").read_text("utf-8")
    assert (tmp_path / "out/figures/history-time.png").is_file()
    assert str(tmp_path) not in (tmp_path / "out/run.json").read_text("utf-8")
    assert files_before == {p: p.stat().st_mtime_ns for p in repository.directory.rglob("*")}


def test_a_query_that_no_commit_supports_is_an_error_and_not_a_pass(repository, tmp_path):
    repository.commit("base", {"miner.py": MINER.format(error=0)})
    repository.commit("next")
    entry = {"python": "miner.py:mine", "source": {"git": repository.directory}}
    spec = {"datasets": ["chess"], "supports": [0.99], "target": "closed", "algorithms": [entry]}
    with pytest.raises(fimbench.InputError, match="Nothing was measured"):
        fimbench.history(spec, "main~1..main", out=tmp_path / "out")
