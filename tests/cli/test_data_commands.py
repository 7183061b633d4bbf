import sys

import pytest


def test_info_takes_reading_options_and_says_how_it_read(cli, tmp_path):
    (tmp_path / "sales.csv").write_text("day,till,good\n1,1,tea\n1,1,[b]jam\n1,2,tea\n2,1,tea\n")
    rejected = cli("info", "sales.csv")
    assert rejected.returncode == 2 and "--basket day,till --item good" in rejected.stderr
    process = cli("info", "sales.csv", "--basket", "day,till", "--item", "good")
    assert "as a long table" in process.stderr and "3 rows, 2 items" in process.stderr
    assert "1 to 2, mean 1.33" in process.stdout
    assert process.stdout.splitlines()[-1].split() == ["[b]jam", "1", "33.33%"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs /dev/stdin")
def test_a_pipe_can_be_read(cli):
    process = cli("info", "/dev/stdin", input="tea,jam,egg\n1,0,1\n0,1,1\n")
    assert "one-hot" in process.stderr and "2 rows, 3 items" in process.stderr


def test_datasets_lists_the_catalog(cli):
    lines = cli("datasets", env={"FIMBENCH_DATA": ""}).stdout.splitlines()
    assert ["mushroom", "8,124", "119", "bundled"] in [line.split()[:4] for line in lines]


def test_a_mistyped_name_gets_a_hint(cli):
    for command in ("info", "fetch"):
        process = cli(command, "mushrom")
        assert process.returncode == 2 and "Did you mean 'mushroom'?" in process.stderr


def test_generate_replaces_a_file_only_with_force(cli, tmp_path):
    (path := tmp_path / "out.dat").write_text("1 2\n")
    rejected = cli("generate", "out.dat", "--rows", 10)
    assert rejected.stderr == "Error: out.dat exists. --force replaces it.\n"
    assert path.read_text() == "1 2\n"
    assert cli("generate", "out.dat", "--rows", 10, "--force").returncode == 0
    assert len(path.read_text().splitlines()) == 10
