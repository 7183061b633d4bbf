"""What the SPMF adapter reads from a jar, shown on a jar of stub class files."""

import zipfile

import pytest

from fimbench.errors import InputError
from fimbench.mining.registry import make_miner


def encode_constants(*strings):
    return b"".join(b"\x01" + len(text).to_bytes(2) + text.encode() for text in strings)


@pytest.fixture
def jar_path(tmp_path, monkeypatch):
    path = tmp_path / "spmf.jar"
    description = encode_constants(
        "NewMiner", "Simple transaction database", "Minsup (%)", "Frequent closed itemsets"
    )
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("ca/pfv/spmf/gui/Main.class", encode_constants("2.59"))
        jar.writestr("ca/pfv/spmf/algorithmmanager/descriptions/NewMiner.class", description)
    monkeypatch.setenv("SPMF_JAR", str(path))
    return path


def test_the_version_and_the_target_come_from_the_jar(jar_path):
    miner = make_miner("spmf/NewMiner")
    assert miner.targets == ("closed",)
    assert miner.version().startswith("SPMF 2.59 ")


def test_a_corrupt_jar_has_no_version_number_and_no_unlisted_miner(jar_path):
    jar_path.write_bytes(b"not a jar")
    assert len(make_miner("spmf/FIN").version().split()) == 2
    with pytest.raises(InputError, match="There is no miner 'spmf/NewMiner'"):
        make_miner("spmf/NewMiner")
