"""What each miner says that it uses beyond its paper."""

import zipfile

import pytest

from fimbench.miners.shared.techniques import MERGED_ROWS
from fimbench.mining.registry import BUILT_INS, make_miner


@pytest.mark.parametrize("name", BUILT_INS)
def test_each_built_in_gives_phrases_that_fit_into_a_list(name):
    phrases = make_miner(name).techniques()
    assert phrases and len(set(phrases)) == len(phrases)
    assert all(text[0].islower() and not {",", "."} & set(text) for text in phrases)


def test_a_prefix_tree_is_named_exactly_where_it_is_built(classic_miner, mine_rows):
    if not hasattr(classic_miner, "pruning"):  # PrePost's tree is its paper's.
        is_built = "tree_nodes" in mine_rows(classic_miner, ["abc", "ab"], 1)[1].work
        assert (MERGED_ROWS in classic_miner.techniques()) == is_built


@pytest.mark.parametrize(
    ("name", "options", "word", "by_default"),
    [
        ("eclat", {"perfect_extensions": True}, "perfect-extension", False),
        ("afpim", {"pre_frequent": "100%"}, "larger tree", True),
        ("hybrid", {"table_items": 0}, "table", True),
        ("hybrid", {"representation": "lists"}, "masks", True),
    ],
)
def test_techniques_depend_on_the_options(name, options, word, by_default):
    assert (word in str(make_miner(name).techniques())) == by_default
    assert (word in str(make_miner(name, options).techniques())) != by_default


@pytest.mark.parametrize(
    ("classes", "optimised_names"),
    [
        (["AlgoApriori"], []),
        (["AlgoApriori", "AlgoAprioriFAST"], ["Apriori"]),
        (["AlgoApriori", "AlgoAprioriFAST", "AlgoAprioriTID_FAST"], ["Apriori", "Apriori_TID"]),
    ],
)
def test_spmf_says_which_apriori_its_jar_runs(tmp_path, monkeypatch, classes, optimised_names):
    monkeypatch.setenv("SPMF_JAR", str(tmp_path / "spmf.jar"))
    assert make_miner("spmf/Apriori").techniques() == []
    with zipfile.ZipFile(tmp_path / "spmf.jar", "w") as jar:
        for name in classes:
            jar.writestr(f"ca/pfv/spmf/{name}.class", "")
    for name in ("Apriori", "Apriori_TID"):
        phrases = make_miner(f"spmf/{name}").techniques()
        assert phrases and ("optimised" in str(phrases)) == (name in optimised_names)
    assert make_miner("spmf/Eclat").techniques() == []
