import os

import pytest

from fimbench.report import output_files
from fimbench.report.output_files import INDEX, write_report_files

NAMES = ["report.html", "section.tex", "tables/time.tex", "figures/time.pdf"]


@pytest.fixture
def run_directory(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    return tmp_path


def write_version(directory, content, names=NAMES):
    return write_report_files(directory, dict.fromkeys(names, content))


def read_files(directory):
    paths = (p for p in directory.rglob("*") if p.is_file() and p.name not in (INDEX, "run.json"))
    return {path.relative_to(directory).as_posix(): path.read_text() for path in paths}


def test_unmodified_files_are_replaced_or_deleted_silently(run_directory):
    write_version(run_directory, "old")
    assert write_version(run_directory, "new", NAMES[:2]) == []
    assert read_files(run_directory) == dict.fromkeys(NAMES[:2], "new")


@pytest.mark.parametrize("name", NAMES)
def test_modified_file_is_kept_until_the_user_deletes_it(run_directory, name):
    write_version(run_directory, "old")
    (run_directory / name).write_text("edited")
    new_name = name.replace(".", ".new.")
    for version in "second", "third":
        [notice] = write_version(run_directory, version)
        assert str(run_directory / name) in notice and str(run_directory / new_name) in notice
        expected = dict.fromkeys([*NAMES, new_name], version) | {name: "edited"}
        assert read_files(run_directory) == expected
    (run_directory / name).unlink()
    assert write_version(run_directory, "last") == []
    assert read_files(run_directory) == dict.fromkeys(NAMES, "last")


def test_modified_new_version_is_kept_too(run_directory):
    for name in "section.tex", "section.new.tex":
        write_version(run_directory, "old", ["section.tex"])
        (run_directory / name).write_text("edited")
    write_version(run_directory, "new", ["section.tex"])
    expected = {"section.tex": "edited", "section.new.tex": "edited", "section.new-2.tex": "new"}
    assert read_files(run_directory) == expected


def test_new_version_can_be_renamed_over_the_modified_file(run_directory):
    write_version(run_directory, "old")
    (run_directory / "section.tex").write_text("edited")
    write_version(run_directory, "second")
    (run_directory / "section.new.tex").replace(run_directory / "section.tex")
    assert write_version(run_directory, "third") == []
    assert read_files(run_directory) == dict.fromkeys(NAMES, "third")


def test_modified_obsolete_file_is_not_deleted(run_directory):
    write_version(run_directory, "old")
    (run_directory / "tables/time.tex").write_text("edited")
    [notice] = write_version(run_directory, "new", NAMES[:1])
    assert "tables/time.tex" in notice
    assert read_files(run_directory) == {"report.html": "new", "tables/time.tex": "edited"}


def test_users_file_in_a_run_directory_is_kept(run_directory):
    (run_directory / "section.tex").write_text("mine")
    for _ in range(2):
        write_version(run_directory, "new", ["section.tex"])
        assert read_files(run_directory) == {"section.tex": "mine", "section.new.tex": "new"}


@pytest.mark.parametrize("has_index", [True, False])
def test_report_without_digests_loses_nothing(run_directory, has_index):
    write_version(run_directory, "old")
    (run_directory / INDEX).write_text("\n".join(NAMES))
    if not has_index:
        (run_directory / INDEX).unlink()
    edited = run_directory / "tables/time.tex"
    edited.write_text("edited")
    os.utime(edited, (edited.stat().st_mtime + 60,) * 2)
    for version, notice_count in ("second", 3), ("third", 2):
        assert len(write_version(run_directory, version)) == notice_count
        written = ["report.html", "figures/time.pdf", "section.new.tex", "tables/time.new.tex"]
        assert read_files(run_directory) == dict.fromkeys(written, version) | {
            "section.tex": "old",
            "tables/time.tex": "edited",
            "previous-report/report.html": "old",
            "previous-report/figures/time.pdf": "old",
        }


def test_interrupted_report_is_not_mistaken_for_edits(run_directory, monkeypatch):
    write_version(run_directory, "old")
    write_bytes = output_files._write_bytes

    def fail_on_table(path, content):
        if path.name == "time.tex":
            raise KeyboardInterrupt
        write_bytes(path, content)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(output_files, "_write_bytes", fail_on_table)
        write_version(run_directory, "second")
    assert write_version(run_directory, "third") == []
    assert read_files(run_directory) == dict.fromkeys(NAMES, "third")


def test_index_cannot_name_records_or_outside_files(tmp_path):
    (tmp_path / "run").mkdir()
    paths = [tmp_path / "outside.txt", tmp_path / "run/run.json"]
    for path in paths:
        path.write_text("{}")
    (tmp_path / "run" / INDEX).write_text("../outside.txt\nrun.json")
    assert write_version(tmp_path / "run", "new") == []
    assert all(path.exists() for path in paths)
