"""format-1.zip is a real artifact of format 1, without its wheel."""

import json
import stat
import warnings
import zipfile
from pathlib import Path

import pytest

import fimbench
from fimbench.analysis.rerun import list_claims
from fimbench.artifact import archive

SAMPLE = Path(__file__).with_name("format-1.zip")
MINER = "experiments/race/seteclat.py"


def test_format_1_opens_with_its_claims(tmp_path):
    with archive.open_archive(SAMPLE) as (root, index):
        archive.unpack_archive(root, index, tmp_path / "files")
    [run] = index.runs
    results = fimbench.open_run(tmp_path / "files/runs" / run.name).results
    claims = list_claims(results, run.cases, run.algorithms, index.factor)
    assert len(claims.answers) == 4
    assert [round(pair.ratio.value, 1) for pair in claims.pairs] == [9.8, 31.9]
    with archive.open_archive(tmp_path / "files") as (_, directory_index):
        assert directory_index == index


def test_dry_run_lists_the_commands_and_writes_nothing(cli, tmp_path):
    process = cli("reproduce", SAMPLE, "--out", "out", "--dry-run")
    assert process.returncode == 0 and list(tmp_path.iterdir()) == []
    for command in "make zmine", "./zmine", "seteclat.py:mine":
        assert command in process.stderr


def build_link(name):
    info = zipfile.ZipInfo(name)
    info.external_attr = (stat.S_IFLNK | 0o777) << 16
    return info


def edit_index(**changes):
    index = json.loads(zipfile.Path(SAMPLE, archive.INDEX).read_bytes())
    return {archive.INDEX: json.dumps(index | changes)}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({MINER: "edited"}, "seteclat.py fails its checksum"),
        ({MINER: None}, "seteclat.py fails its checksum"),
        ({archive.INDEX: None}, "has no artifact.json"),
        ({archive.INDEX: "[]"}, "artifact.json is damaged"),
        ({"extra.py": ""}, "does not list"),
        ({"../escaped": ""}, "outside the output directory"),
        ({"/escaped": ""}, "outside the output directory"),
        ({"C:/escaped": ""}, "outside the output directory"),
        ({"a\\..\\..\\escaped": ""}, "outside the output directory"),
        ({MINER: None, build_link(MINER): ".."}, "is a link"),
        ({zipfile.ZipInfo(MINER): "second"}, "two files of the same name"),
        (edit_index(directories=["../escaped"]), "outside the output directory"),
        (edit_index(executables=["../escaped"]), "artifact.json is damaged"),
        (edit_index(format=2), "needs a newer fimbench"),
    ],
)
def test_unsafe_archive_is_refused_before_anything_is_written(tmp_path, changes, message):
    with zipfile.ZipFile(SAMPLE) as sample:
        members = {name: sample.read(name) for name in sample.namelist()} | changes
    path = tmp_path / "bad.zip"
    with zipfile.ZipFile(path, "w") as bad, warnings.catch_warnings(action="ignore"):
        for name in (name for name in members if members[name] is not None):
            bad.writestr(name, members[name])
    with pytest.raises(fimbench.InputError, match=message):
        fimbench.reproduce(path, out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]


def test_truncated_or_corrupted_archive_is_refused(tmp_path):
    content, path = SAMPLE.read_bytes(), tmp_path / "bad.zip"
    middle = len(content) // 2
    for damaged in b"", content[:middle], content[:middle] + bytes(99) + content[middle + 99 :]:
        path.write_bytes(damaged)
        with pytest.raises(fimbench.InputError, match="is damaged"):
            fimbench.reproduce(path, out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FILE_COUNT"])
def test_oversized_archive_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 5)
    with pytest.raises(fimbench.InputError, match="An artifact may hold"):
        fimbench.reproduce(SAMPLE, out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_directory_in_use_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(fimbench.InputError, match="not an empty directory"):
        fimbench.reproduce(SAMPLE, out=tmp_path)
