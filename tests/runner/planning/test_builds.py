import os
import shutil
import subprocess
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.model.stops import StopReason
from fimbench.runner.execution import RunRequest, prepare_run
from fimbench.runner.planning import builds, sources
from fimbench.runner.planning.builds import build_sources
from fimbench.runner.planning.planned_miners import plan_miners
from fimbench.runner.planning.sources import fetch_source
from fimbench.runner.run_state import Observer

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the builds use a POSIX shell")
needs_compiler = pytest.mark.skipif(
    not all(map(shutil.which, ("make", "cc", "c++"))), reason="needs make, cc and c++"
)
OLDMINE = Path(__file__).parents[3] / "docs/examples/oldmine"


@pytest.fixture
def source_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("FIMBENCH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "src").mkdir()
    (tmp_path / "src/miner.sh").write_text("#!/bin/sh\n")
    return tmp_path / "src"


def plan_miner(source_directory, build=("cp miner.sh miner", "chmod +x miner"), **source):
    config = MinerConfig(
        "theirs", "theirs", command=["./miner"], source=source or {"path": "src"}, build=[*build]
    )
    return plan_miners([config], source_directory.parent)[0]


def commit_all(directory):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    for arguments in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Change"]):
        subprocess.run(["git", *arguments], cwd=directory, check=True)
    return sources.run_git(directory, "rev-parse", "HEAD")


def read_tree(directory):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in directory.rglob("*")
    }


def list_members(snapshot):
    with tarfile.open(snapshot.archive) as archive:
        return archive.getnames()


def test_concurrent_plans_build_once_and_leave_the_source_unchanged(source_directory, tmp_path):
    before, calls_path = read_tree(source_directory), tmp_path / "calls"
    config = MinerConfig("a", "a", source={"path": "src"}, build=[f"echo >> {calls_path}; touch b"])
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(build_sources, [[config]] * 3, [tmp_path] * 3))
    [directory] = {built_config.built.directory for [built_config] in results}
    assert Path(directory, "b").is_file()
    assert calls_path.read_text() == "\n"
    assert read_tree(source_directory) == before


def test_the_version_follows_the_source_and_the_commands_but_not_the_binary(source_directory):
    build = ["echo $$ > miner; chmod +x miner"]
    first = plan_miner(source_directory, build)
    shutil.rmtree(first.config.built.directory)
    os.utime(source_directory / "miner.sh")
    assert plan_miner(source_directory, build).metadata.version == first.metadata.version
    assert plan_miner(source_directory).metadata.version != first.metadata.version
    (source_directory / "notes.txt").write_text("changed")
    assert plan_miner(source_directory, build).metadata.version != first.metadata.version


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_commit_is_built_without_touching_the_repository(source_directory, is_remote):
    commit = commit_all(source_directory)
    sources.run_git(source_directory, "tag", "v1")
    (source_directory / "miner.sh").write_text("#!/usr/bin/python3\n")
    head = commit_all(source_directory)
    (source_directory / "miner.sh").write_text("uncommitted")
    address = source_directory.as_uri() if is_remote else "src"
    before = read_tree(source_directory)
    pinned, latest = (
        plan_miner(source_directory, git=address, **pin) for pin in ({"commit": "v1"}, {})
    )
    assert Path(pinned.config.built.directory, "miner").read_text() == "#!/bin/sh\n"
    assert (pinned.metadata.build.commit, latest.metadata.build.commit) == (commit, head)
    assert (pinned.metadata.language, latest.metadata.language) == ("", "Python")
    assert read_tree(source_directory) == before
    with pytest.raises(InputError, match=r"source of theirs.* no commit 'v2'"):
        plan_miner(source_directory, git=address, commit="v2")
    if is_remote:
        shutil.rmtree(source_directory / ".git")
        assert plan_miner(source_directory, git=address, commit=commit).missing_reason is None


def test_a_commit_has_no_file_from_outside_its_repository(source_directory, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    (source_directory / "link").symlink_to(tmp_path / "private.txt")
    commit_all(source_directory)
    assert list_members(fetch_source({"git": "src"}, tmp_path)) == ["miner.sh"]


def test_a_snapshot_omits_runs_and_cycles_and_equals_that_of_its_archive(
    source_directory, tmp_path
):
    for name in ("results/run/run.json", "venv/pyvenv.cfg", ".git/config"):
        (source_directory / name).parent.mkdir(parents=True)
        (source_directory / name).touch()
    (source_directory / "objects").mkdir()
    (source_directory / "cycle").symlink_to(".")
    snapshot = fetch_source({"path": "src"}, tmp_path)
    assert list_members(snapshot) == ["miner.sh", "objects"]
    assert fetch_source({"path": str(snapshot.archive)}, tmp_path).digest == snapshot.digest


def test_an_unreadable_or_oversized_source_is_refused(source_directory, monkeypatch):
    with pytest.raises(InputError, match="no directory or archive"):
        plan_miner(source_directory, path="absent")
    with pytest.raises(InputError, match="a tar file or a zip file"):
        plan_miner(source_directory, path="src/miner.sh")
    monkeypatch.setattr(sources, "_MAX_BYTES", 1)
    with pytest.raises(InputError, match="only the miner's code"):
        plan_miner(source_directory)


def test_a_zip_source_keeps_the_executable_bit(source_directory, tmp_path):
    (source_directory / "miner.sh").chmod(0o755)
    path = shutil.make_archive(tmp_path / "source", "zip", source_directory)
    assert plan_miner(source_directory, ["./miner.sh"], path=path).config.built.error == ""


def test_a_truncated_archive_is_refused(source_directory, tmp_path):
    (source_directory / "random.bin").write_bytes(os.urandom(1 << 18))
    path = Path(shutil.make_archive(tmp_path / "source", "gztar", source_directory))
    os.truncate(path, 1 << 17)
    with pytest.raises(InputError, match="a tar file or a zip file"):
        plan_miner(source_directory, path=str(path))


def test_a_build_that_exceeds_the_timeout_fails(source_directory, monkeypatch):
    monkeypatch.setattr(builds, "_TIMEOUT_SECONDS", 0.2)
    reason = plan_miner(source_directory, ["sleep 600; true"]).missing_reason
    assert "`sleep 600; true` exceeded the build timeout of 0.2 s" in reason


def test_only_an_extension_follows_a_moved_branch(workspace):
    repository, directory = workspace.directory / "lib", workspace.run_directory
    repository.mkdir()
    shutil.move(workspace.directory / "miners.py", repository)
    recorded_commit = commit_all(repository)
    workspace.run(workspace.build_entry("right") | {"source": {"git": "lib"}})
    (repository / "notes.txt").touch()
    new_commit = commit_all(repository)
    requests = (
        RunRequest(directory / "run.json"),
        RunRequest(resume=directory),
        RunRequest(extend=directory),
    )
    plans = [prepare_run(request, Observer()).plan for request in requests]
    commits = [plan.miners["right"].metadata.build.commit for plan in plans]
    assert commits == [recorded_commit, recorded_commit, new_commit]


def test_a_build_that_makes_no_program_is_reported(source_directory):
    reason = plan_miner(source_directory, ["true"]).missing_reason
    assert reason == "in its built source, there is no program ./miner"


@needs_compiler
@pytest.mark.parametrize(("prefix", "language"), [("", "C"), ("@", "")])
def test_make_replaces_a_stale_binary_and_its_compiler_is_recorded(
    source_directory, prefix, language
):
    (source_directory / "miner.c").write_text("int main() { return 0; }")
    (source_directory / "Makefile").write_text(f"miner: miner.c\n\t{prefix}cc -o miner miner.c\n")
    (source_directory / "miner").write_bytes(b"\x7fELF stale")
    miner = plan_miner(source_directory, ["make"])
    assert subprocess.run([Path(miner.config.built.directory, "miner")]).returncode == 0
    version = subprocess.check_output(["cc", "-dumpversion"], text=True).strip()
    if language or sys.platform == "linux":
        assert any(version in compiler for compiler in miner.metadata.build.compilers)
    assert miner.metadata.language == language


def test_a_worker_builds_the_same_version_from_the_bundle(source_directory, tmp_path, monkeypatch):
    on_worker = pytest.importorskip("fimbench.runner.cluster.on_worker")
    commit_all(source_directory)
    miner = plan_miner(source_directory, git="src")
    bundle = on_worker.FileBundle.from_configs([miner.config], tmp_path)
    shutil.rmtree(source_directory)
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.setenv("FIMBENCH_CACHE", str(tmp_path / "worker"))
    info = on_worker.inspect_worker([miner.config], bundle)
    assert info.versions == {"theirs": miner.metadata.version}


@needs_compiler
def test_a_failed_build_stops_only_its_miner(workspace, caplog):
    shutil.copytree(OLDMINE, workspace.directory / "oldmine")
    (workspace.directory / "lib").mkdir()
    shutil.move(workspace.directory / "miners.py", workspace.directory / "lib/template.py")
    program = {
        "name": "oldmine",
        "source": {"path": "oldmine"},
        "build": "c++ -o oldmine oldmine.cpp",
        "command": "./oldmine {input} {support}",
        "input_format": {"trailing_space": True, "support_rounding": "floor"},
        "output_format": {"file": "patterns.txt", "pattern": r"(?P<items>.*)#SUP: (?P<count>\d+)"},
        "cite": "old1999",
    }
    broken = program | {"name": "broken", "build": 'echo "in $PWD: $TOKEN"; exit 3'}
    function = workspace.build_entry("right") | {"source": {"path": "lib"}}
    stored = workspace.run(
        program,
        broken | {"env": {"TOKEN": "private-value"}},
        function | {"build": "mv *.py miners.py"},
    )
    trials, [check] = {trial.algorithm: trial for trial in stored.trials}, stored.checks
    for name in ("oldmine", "right"):
        assert trials[name].steps[0].digest == check.steps[0].digest
    metadata = stored.manifest.algorithms["oldmine"]
    assert (metadata.language, metadata.cite) == ("C++", "old1999")
    assert metadata.build.commands == [program["build"]]
    assert trials["broken"].stop.reason is StopReason.BUILD_FAILED
    assert "exited with status 3" in trials["broken"].detail
    log = (workspace.run_directory / "logs/broken.log").read_text()
    assert "tree: <masked>" in log
    assert "private-value" not in trials["broken"].detail + caplog.text
