"""A run directory can be published: it holds no label, absolute path, credential or `env` value."""

import json
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

import fimbench
from fimbench.errors import InputError
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.origins import restore_spec, save_origin
from fimbench.runner.planning.plan import make_plan
from fimbench.spec.spec_files import read_spec
from fimbench.storage.store import read_run
from fimbench.system.cache_directory import get_cache_directory


def read_text_files(directory):
    files = (path for path in directory.rglob("*") if path.suffix not in (".png", ".pdf", ""))
    return "\n".join(path.read_text("utf-8") for path in files)


def test_labels_reach_the_terminal_and_not_the_run_directory(workspace, cli):
    (workspace.directory / "rows.dat").write_text("Zelda_Q Yorick_P\n" * 30)
    workspace.write_spec(
        workspace.build_entry("miscounts"), datasets={"path": "rows.dat", "format": "fimi"}
    )
    process = cli("run", workspace.spec_path, "--out", workspace.run_directory)
    assert "0 is 'Zelda_Q'" in process.stderr
    assert "miscounted" in read_text_files(workspace.run_directory)
    assert "Zelda" not in read_text_files(workspace.run_directory)


def test_no_path_is_stored_and_the_run_still_resumes_and_repeats(
    workspace, tmp_path_factory, monkeypatch
):
    monkeypatch.setenv(
        "USERPROFILE", str(workspace.directory / "home")
    )  # On Windows it holds all others.
    private_directory = tmp_path_factory.mktemp("elsewhere") / "Saint Elsewhere"
    private_directory.mkdir()
    for name in "rows.dat", "miners.py":
        shutil.move(workspace.directory / name, private_directory)
    script = f"import sys; print(sys.argv, sys.prefix); open({str(private_directory / 'absent')!r})"
    program = {"name": "program", "command": [sys.executable, "-c", script]}
    workspace.run(
        {"python": f"{private_directory}/miners.py:raises"},
        program,
        datasets=[f"{private_directory}/rows.dat"],
    )
    text = read_text_files(workspace.run_directory)
    assert "Traceback" in text and "absent" in text and "rows.dat" in text
    assert not re.findall("(?i)elsewhere", text)
    for directory in (
        workspace.directory,
        Path(sys.prefix),
        Path(sys.base_prefix),
        Path(fimbench.__file__).parent,
    ):
        assert str(directory) not in text
    workspace.spec_path.unlink()
    assert len(workspace.resume().trials) == 2
    repeated_run = fimbench.run(
        workspace.run_directory / "run.json", out=workspace.directory / "repeated_run"
    )
    assert "no such column" in repeated_run.summary["detail"][0]


MARKER = "zq7marker"
# Prints its arguments and environment, past the length at which output is cut, and then fails.
VERBOSE_PROGRAM = """
import os, sys
values = [*sys.argv, *(os.environ[name] for name in ("LICENCE", "TABLES", "CI_TOKEN"))]
print(os.environ, *values, sep="\\n")
print(*values * 400)
sys.exit(" ".join(values))
"""
VERBOSE_FUNCTION = """
from miners import right

def mine(transactions, min_count, **options):
    print(options, *options.values())
    if options["password"].endswith("3"):
        raise ValueError(f"{options['password']} was refused")
    return right(transactions, min_count)
"""


def find_marked_files(directory):
    files = [path for path in directory.rglob("*") if path.is_file()]
    assert {"report.html", "summary.csv", "section.tex"} <= {path.name for path in files}
    # Either half of the marker, in case a value was cut.
    pattern = re.compile(b"zq7ma|q7mark|7marker")
    return [path for path in files if pattern.search(bytes(path) + path.read_bytes())]


@pytest.mark.skipif(sys.platform == "win32", reason="uses a shell script and POSIX paths")
def test_no_file_of_a_run_holds_a_private_value(workspace, tmp_path_factory, monkeypatch):
    outside = tmp_path_factory.mktemp("outside")
    jar = outside / f"a {MARKER} b" / "spmf.jar"
    jar.parent.mkdir()
    zipfile.ZipFile(jar, "w").close()
    (outside / "java").write_text('#!/bin/sh\nfor i in 1 2 3; do echo "failed: $@"; done\n')
    (outside / "java").chmod(0o755)
    monkeypatch.setenv("FIMBENCH_CACHE", str(get_cache_directory()))
    monkeypatch.setenv("PATH", str(outside), prepend=":")
    monkeypatch.setenv("SPMF_JAR", str(jar))
    monkeypatch.setenv("HOME", str(outside / MARKER))
    monkeypatch.setenv("CI_TOKEN", f"inherited-{MARKER}")
    (workspace.directory / "program.py").write_text(VERBOSE_PROGRAM)
    (workspace.directory / "function.py").write_text(VERBOSE_FUNCTION)
    arguments = [
        *(f"--token=a-{MARKER}", "--api-key", f"b {MARKER}", f"-Dpassword=c-{MARKER}"),
        *(f"https://d{MARKER}:e{MARKER}@example.org/x?signature=f{MARKER}", f"g{MARKER}@{MARKER}"),
        *(f"-I{Path.home()}/include", f"-L/opt/{MARKER}/lib", "--secret", "{login}"),
    ]
    program = {
        "name": "program",
        "command": [sys.executable, "program.py", *arguments],
        "options": {"login": [f"h-{MARKER}", f"i-{MARKER}"]},
        "env": {"LICENCE": f'j "{MARKER}"\nk/{MARKER}', "TABLES": f"/opt/{MARKER}"},
    }
    options = {
        "password": [f"{MARKER}-{number}" for number in (1, 2, 3)],
        "server": {"url": f"https://example.org/?key=l{MARKER}", "token": f"m-{MARKER}"},
    }
    function = {"python": "function.py:mine", "options": options}
    description = "Rows of /data/shop/2026, from https://example.org/?id=7, for ann@example.org"
    workspace.write_spec(program, function, "spmf/Eclat", description=description, scope="call")
    fimbench.run(workspace.spec_path, out=workspace.run_directory)

    stored = read_run(workspace.run_directory)
    details = {trial.algorithm: trial.detail for trial in stored.trials}
    assert details["function[password=<masked> #1]"] == ""
    assert "<masked> was refused" in details["function[password=<masked> #3]"]
    assert "--token=<masked>" in details["program[login=<masked> #1]"]
    assert "-jar spmf.jar" in details["spmf/Eclat"]
    assert "[output cut]" in read_text_files(workspace.run_directory / "logs")
    assert stored.manifest.description == stored.manifest.spec["description"] == description
    assert find_marked_files(workspace.run_directory) == []


def test_a_rerun_takes_masked_values_from_the_spec_or_the_environment(workspace, monkeypatch):
    def restore_entry():
        spec = restore_spec(manifest, workspace.run_directory / "run.json")
        return spec.experiment.algorithms[0]

    entry = workspace.build_entry("right", token="abcdef") | {
        "env": {"API_TOKEN": "ghijkl", "MODE": "fast"}
    }
    workspace.write_spec(entry)
    spec = read_spec(workspace.spec_path)
    manifest = build_manifest(make_plan(spec))
    save_origin(manifest, spec)
    assert (restore_entry().options, restore_entry().env) == (entry["options"], entry["env"])

    workspace.spec_path.unlink()
    with pytest.raises(InputError, match=r"(?s)env\.API_TOKEN of right.*options\.token of right"):
        restore_entry()

    manifest.spec["algorithms"][0]["options"]["token"] = "edited"
    monkeypatch.setenv("API_TOKEN", "one")
    monkeypatch.setenv("MODE", "two")
    assert restore_entry().env == {"API_TOKEN": "one", "MODE": "two"}
    assert restore_entry().options == {"token": "edited"}


def test_a_report_copies_no_private_value_from_an_earlier_format(tmp_path):
    source = shutil.copytree(Path(__file__).parents[1] / "storage" / "format-2", tmp_path / "old")
    manifest = json.loads((source / "run.json").read_text())
    old_name = manifest["baseline"] or next(iter(manifest["algorithms"]))
    entry = {"command": ["./miner", f"--token=a{MARKER}"], "env": {"LICENCE": f"b{MARKER}"}}
    options = {"password": f"c{MARKER}"}
    manifest["algorithms"][old_name] |= {"invoked_as": entry, "options": options, "swept": options}
    manifest["algorithms"][old_name]["family"] = "miner"
    manifest["spec"]["algorithms"].append(entry | {"options": options})
    (source / "run.json").write_text(json.dumps(manifest))
    trials = [json.loads(line) for line in (source / "trials.jsonl").read_text().splitlines()]
    for trial in trials:
        if trial["algorithm"] == old_name and trial["case"] == 0:
            trial.update(status="error", detail=f"bad licence b{MARKER}", steps=[])
    (source / "trials.jsonl").write_text("".join(json.dumps(trial) + "\n" for trial in trials))
    for path in source.iterdir():
        path.write_text(path.read_text().replace(f'"{old_name}"', f'"miner[password=c{MARKER}]"'))

    fimbench.write_report(source, out=tmp_path / "report")
    assert find_marked_files(tmp_path / "report") == []
    assert "bad licence" in read_text_files(tmp_path / "report")
    assert len(fimbench.open_run(source).records.trials) == len(trials)
