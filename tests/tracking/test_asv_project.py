"""`fimbench init --asv` writes a suite that measures the commit that asv asks for."""

import json
import os
import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from fimbench.cli.init import init
from fimbench.errors import InputError
from fimbench.tracking import asv_project

SPEC = 'datasets: [chess]\nsupports: [0.98]\nalgorithms: [eclat, "my_miner.py:mine"]\n'


def commit_all(repository):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for arguments in ("add", "--all"), (*identity, "commit", "--quiet", "--message", "Change"):
        subprocess.run(["git", *arguments], cwd=repository, check=True)


@pytest.fixture
def repository(tmp_path):
    root = tmp_path / "library"
    init(root)
    (root / "spec.yaml").write_text(SPEC)
    subprocess.run(["git", "init", "--quiet", root], check=True)
    commit_all(root)
    return root


def test_the_suite_times_a_right_commit_and_fails_a_wrong_one(repository, monkeypatch):
    miner = repository / "my_miner.py"
    miner.write_text(miner.read_text().replace("item), len(rows)", "item), len(rows) + 1"))
    commit_all(repository)
    init(repository, asv=True)
    namespace = runpy.run_path(str(repository / "benchmarks/fimbench_mining.py"))
    suite = namespace["Mining"]()
    [[case]] = suite.params

    monkeypatch.setenv("ASV_COMMIT", "HEAD^")
    suite.setup(case)
    samples = list(suite.measurement.seconds)
    for _ in range(suite.repeat):
        suite.time_mine(case)
    assert suite.timer() == pytest.approx(sum(samples))
    assert suite.measurement.patterns == 21
    assert suite.track_peak_memory(case) >= namespace["MIN_PEAK_BYTES"]

    monkeypatch.setenv("ASV_COMMIT", "HEAD")
    namespace["measure_case"].cache_clear()
    with pytest.raises(RuntimeError, match="The answer is wrong"):
        suite.setup(case)


def test_nothing_is_overwritten(repository):
    (repository / "asv.conf.json").write_text("mine")
    with pytest.raises(InputError, match=r"asv\.conf\.json exists"):
        init(repository, asv=True)
    assert (repository / "asv.conf.json").read_text() == "mine"
    assert not (repository / "benchmarks").exists()


def test_an_entry_name_stays_text_in_the_workflow_and_the_module(repository):
    name = 'it\'s "$(mine)"'
    entry = json.dumps({"name": name, "python": "my_miner.py:mine"})
    (repository / "spec.yaml").write_text(SPEC.replace('"my_miner.py:mine"', entry))
    init(repository, asv=True)
    workflow = YAML().load(repository / ".github/workflows/fimbench.yml")
    step = workflow["jobs"]["gate"]["steps"][-1]
    assert step["env"]["ENTRY"] == name
    assert "mine" not in step["run"]
    assert runpy.run_path(str(repository / "benchmarks/fimbench_mining.py"))["ENTRY"] == name


@pytest.mark.skipif(sys.platform == "win32", reason="The workflow's script needs Bash.")
def test_the_workflow_fails_an_undecided_case_by_default(repository):
    init(repository, asv=True)
    workflow = YAML().load(repository / ".github/workflows/fimbench.yml")
    step = workflow["jobs"]["gate"]["steps"][-1]

    def run_step(status, **variables):
        script = f"fimbench() {{ return {status}; }}; git() {{ echo 0; }}\n{step['run']}"
        environment = {**os.environ, **step["env"], "GITHUB_STEP_SUMMARY": os.devnull, **variables}
        command = ["bash", "-e", "-c", script]
        return subprocess.run(command, env=environment, capture_output=True, check=False)

    assert [run_step(status).returncode for status in (0, 1, 2, 3)] == [0, 1, 2, 3]
    assert b"set ALLOW_UNDECIDED to true" in run_step(3).stdout
    assert [run_step(status, ALLOW_UNDECIDED="true").returncode for status in (1, 3)] == [1, 0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("[0.98]", "auto", "supports: auto"), (', "my_miner.py:mine"', "", "names no repository")],
)
def test_an_unsuitable_spec_is_refused(repository, old, new, message):
    (repository / "spec.yaml").write_text(SPEC.replace(old, new))
    with pytest.raises(InputError, match=message):
        init(repository, asv=True)


@pytest.mark.parametrize(
    ("origin", "expected"),
    [
        ({}, "fimbench-itemsets==1.2"),
        ({"url": "file:///src", "dir_info": {"editable": True}}, "-e file:///src"),
        (
            {"url": "https://token@example.org/f", "vcs_info": {"vcs": "git", "commit_id": "ab"}},
            "fimbench-itemsets @ git+https://example.org/f@ab",
        ),
    ],
)
def test_the_requirement_names_the_origin_of_this_installation(monkeypatch, origin, expected):
    installed = SimpleNamespace(version="1.2", read_text=lambda _: json.dumps(origin))
    monkeypatch.setattr(asv_project, "distribution", lambda _: installed)
    assert asv_project.find_requirement() == expected
