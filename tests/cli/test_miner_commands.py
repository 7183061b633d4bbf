from fimbench.mining.registry import list_miner_names
from fimbench.spec.spec_files import read_spec


def test_init_writes_a_short_miner_that_passes_its_check(cli, tmp_path):
    assert cli("init", "new").returncode == 0
    assert len((tmp_path / "new/my_miner.py").read_text().splitlines()) <= 15
    process = cli("check", "new/my_miner.py:mine")
    assert (process.returncode, process.stdout.endswith("answers are right.\n")) == (0, True)
    assert sorted(path.name for path in (tmp_path / "new").iterdir()) == [
        "my_miner.py",
        "spec.yaml",
    ]


def test_init_writes_a_valid_spec_that_names_the_miner(cli, tmp_path):
    cli("init")
    assert read_spec(tmp_path / "spec.yaml").experiment.algorithms[-1].python == "my_miner.py:mine"


def test_init_overwrites_nothing(cli, tmp_path):
    (tmp_path / "my_miner.py").write_text("a week's work")
    assert cli("init").returncode == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["a week's work"]


def test_algorithms_lists_every_miner_and_how_to_install_the_rest(cli):
    listing = cli("algorithms", env={"SPMF_JAR": ""}).stdout
    rows = {line.split()[0]: line for line in listing.splitlines() if line.strip()}
    assert set(list_miner_names()) <= set(rows)
    assert rows["eclat"].split()[-4:] == ["all", "closed", "maximal", "yes"]
    assert rows["spmf/FPMax"].split()[-2:] == ["maximal", "no"]
    assert "pyfim/eclat" in rows["mode:"]
    assert "export SPMF_JAR=" in listing
