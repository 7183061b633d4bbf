"""An entry's version covers the code that it runs, and two versions are never pooled."""

import os
import shutil
import subprocess
import sys

import pytest

from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.plan import make_plan
from fimbench.runner.planning.planned_miners import plan_miners
from fimbench.spec.spec_files import read_spec
from fimbench.storage.joining import join_runs
from fimbench.storage.records import StoredRun
from fimbench.storage.revisions import VersionChange, find_change


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def resolve_config(config, directory):
    [miner] = plan_miners([config], directory)
    return miner.config


def get_version(directory, **entry):
    config = resolve_config(MinerConfig("a", "a", **entry), directory)
    return config.get_version(config.create_miner(directory))


def describe_entry(workspace, entry):
    workspace.write_spec(entry)
    return build_manifest(make_plan(read_spec(workspace.spec_path)))


def test_extend_keeps_two_python_paths_that_end_alike_apart(workspace, tmp_path_factory):
    (workspace.directory / "entry.py").write_text("from zlibrary import right as mine\n")
    entries = []
    for comment in "# fast", "# slow":
        library = tmp_path_factory.mktemp("checkout") / "lib"
        write_files(
            library, {"zlibrary.py": (workspace.directory / "miners.py").read_text() + comment}
        )
        entries.append({"python": "entry.py:mine", "env": {"PYTHONPATH": str(library)}})
    workspace.run(entries[0])
    assert not workspace.extend(entries[0]).manifest.retired
    extended = workspace.extend(entries[1])
    assert [retired.name for retired in extended.manifest.retired] == ["entry"]
    assert [trial.status for trial in extended.trials] == ["ok", "ok"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"options": {"table": "/mnt/a/lib"}}, {"options": {"table": "/mnt/b/lib"}}),
        ({"options": {"token": "first"}}, {"options": {"token": "second"}}),
        ({"options": {"url": "http://h/?v=1"}}, {"options": {"url": "http://h/?v=2"}}),
        ({"env": {"TABLES": "/mnt/a/lib"}}, {"env": {"TABLES": "/mnt/b/lib"}}),
    ],
)
def test_values_that_redact_alike_are_different_versions(workspace, first, second):
    old, same, new = (
        describe_entry(workspace, workspace.build_entry("right") | keys)
        for keys in (first, first, second)
    )
    assert find_change(old.algorithms["right"], same.algorithms["right"]) is None
    assert find_change(old.algorithms["right"], new.algorithms["right"]) is VersionChange.ENTRY
    both = join_runs({"old": StoredRun(old, [], []), "new": StoredRun(new, [], [])})
    assert list(both.manifest.algorithms) == ["right", "right (run 2)"]


def test_another_key_affects_only_entries_with_masked_values(workspace, monkeypatch):
    entries = workspace.build_entry("right") | {"env": {"MODE": "fast"}}, "eclat"
    monkeypatch.setenv("FIMBENCH_KEY", "one machine")
    workspace.run(*entries)
    monkeypatch.setenv("FIMBENCH_KEY", "another machine")
    with pytest.raises(InputError, match="right: its masked values cannot be compared"):
        workspace.resume()
    assert [retired.name for retired in workspace.extend(*entries).manifest.retired] == ["right"]


@pytest.mark.parametrize(
    "entry",
    [{"python": "main.py:mine"}, {"command": [sys.executable, "main.py"]}],
    ids=["function", "program"],
)
def test_version_covers_imports(tmp_path, monkeypatch, entry):
    site = "venv/site-packages"
    files = {
        "spec/main.py": "import helper",
        "spec/helper.py": "def mine(): import zlocal",
        "lib/zlocal/__init__.py": "import importlib; importlib.import_module('zinstalled')",
        "lib/zlocal/plugin.py": "",
        f"{site}/zinstalled/__init__.py": "",
        f"{site}/zinstalled-1.dist-info/RECORD": "zinstalled/__init__.py,,\n",
        f"{site}/zinstalled-1.dist-info/METADATA": "Name: zinstalled\nRequires-Dist: zbase>0\n",
        f"{site}/zbase-1.dist-info/METADATA": "Name: zbase\nVersion: 1\n",
    }
    write_files(tmp_path, files)
    search_path = f"{tmp_path / 'lib'}{os.pathsep}{tmp_path / site}"
    monkeypatch.setenv("PYTHONPATH", search_path)
    versions = [get_version(tmp_path / "spec", **entry)]
    for name, text in {
        "lib/zlocal/plugin.py": "# edited",
        f"{site}/zinstalled/__init__.py": "# edited",
        f"{site}/zbase-1.dist-info/METADATA": "Name: zbase\nVersion: 2\n",
    }.items():
        write_files(tmp_path, {name: text})
        versions.append(get_version(tmp_path / "spec", **entry))
    assert len(set(versions)) == 4
    write_files(tmp_path, {"lib/unused.py": "", "spec/other.py": ""})
    assert get_version(tmp_path / "spec", **entry) == versions[-1]


def test_version_covers_the_code_that_env_names_and_is_rechecked(tmp_path):
    write_files(tmp_path, {"main.py": "", "plugins/a.jar": "1", "plugins/log.txt": ""})
    env = {"PLUGINS": "plugins", "LOG": "plugins/log.txt"}
    config = resolve_config(MinerConfig("a", "a", python="main.py:f", env=env), tmp_path)
    miner = config.create_miner(tmp_path)
    before = config.get_version(miner)
    write_files(tmp_path, {"plugins/log.txt": "written by the miner", "plugins/a.jar": "1"})
    assert config.get_version(miner) == before
    write_files(tmp_path, {"plugins/a.jar": "22"})
    assert config.get_version(miner) != before


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs cc on Linux")
def test_version_covers_shared_libraries_but_not_the_systems(tmp_path):
    def compile_source(source, *arguments):
        command = ["cc", "-xc", "-", *arguments]
        subprocess.run(command, input=source, text=True, cwd=tmp_path, check=True)

    (tmp_path / "lib").mkdir()
    library = "-shared", "-fPIC", "-o", "lib/libsearch.so"
    compile_source("int search(void) { return 1; }", *library)
    main = "int search(void); int main(void) { return search(); }"
    compile_source(main, "-o", "miner", "-Llib", "-lsearch", "-Wl,-rpath,$ORIGIN/lib")
    config = resolve_config(MinerConfig("a", "a", command=["./miner"]), tmp_path)
    assert config.dependencies.files == [str(tmp_path / "lib" / "libsearch.so")]
    before = get_version(tmp_path, command=["./miner"])
    compile_source("int search(void) { return 2; }", *library)
    assert get_version(tmp_path, command=["./miner"]) != before
