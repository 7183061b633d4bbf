from functools import cache
from importlib import metadata

import numpy as np
import pytest

from fimbench.adapters.external.packaged_miner import PackagedMiner
from fimbench.adapters.external.spmf import Spmf
from fimbench.conformance.inputs import ConformanceInput, generate_inputs
from fimbench.conformance.miner_calls import run_miner
from fimbench.data.loading import load
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, MinerError
from fimbench.itemsets.flat_itemsets import Counts
from fimbench.miners.contract import Trace
from fimbench.mining import registry
from fimbench.mining.registry import EXTERNAL_MINERS, make_miner
from fimbench.model.query import Query

# These are slow on mushroom, or slow to start.
OWN_TESTS = ("spmf/SSFIM", "spmf/Relim", "spark/fpgrowth", "arules/eclat", "arules/apriori")


@cache
def load_mushroom():
    return load("mushroom")


PYTHON_MINERS = [n for n in EXTERNAL_MINERS if not n.startswith(("spmf/", "arules/", "spark/"))]


@pytest.mark.parametrize("name", [name for name in EXTERNAL_MINERS if name not in OWN_TESTS])
def test_external_miner_agrees_with_a_built_in_on_mushroom(external_miner, name):
    miner = external_miner(name)
    miner.load()
    for target in miner.targets:
        query = Query(2844, target)
        expected = sorted(run_miner(make_miner("eclat"), load_mushroom(), query))
        assert len(expected) > 20
        assert sorted(run_miner(miner, load_mushroom(), query)) == expected


@pytest.mark.parametrize("name", PYTHON_MINERS)
def test_external_miner_is_right_on_the_edge_cases(external_miner, name):
    miner = external_miner(name)
    queries = [Query(1, t, "itemsets", limit) for t in miner.targets for limit in (None, 2)]
    for query in filter(lambda query: not miner.skip_reason(query), queries):
        for case in generate_inputs(query, n_random=5, seed=0):
            if case.n_rows < 1000:
                result = run_miner(miner, case.to_transactions(), case.query)
                assert sorted(result) == sorted(case.compute_expected()), case


@pytest.mark.parametrize("algorithm", ["Apriori", "Apriori_TID", "HMine", "Eclat", "dEclat"])
def test_spmf_takes_a_max_length_and_an_exact_threshold(external_miner, algorithm):
    miner, trace = external_miner(f"spmf/{algorithm}"), Trace()
    db = Transactions.from_rows(["abc"] * 7 + ["d"] * 87 + ["e"] * 6 + [""] * 50)
    query = Query(7, max_length=2)
    result = miner.collect(miner.mine(miner.prepare(db), query, trace), db, query)
    assert sorted("".join(items) for items, _ in result) == ["a", "ab", "ac", "b", "bc", "c", "d"]
    assert 0 < trace.reported_seconds < trace.program.seconds


@pytest.mark.parametrize(
    ("algorithm", "is_ranked"), [("Eclat", False), ("LCM", False), ("FIN", True)]
)
def test_only_an_spmf_time_that_includes_reading_is_ranked(
    external_miner, db, algorithm, is_ranked
):
    miner, trace = external_miner(f"spmf/{algorithm}"), Trace()
    miner.mine(miner.prepare(db), Query(2), trace)
    assert trace.is_reported_time_comparable == is_ranked


@pytest.mark.parametrize(
    ("name", "query"),
    [
        ("spmf/SSFIM", Query(7)),
        ("spmf/Relim", Query(7)),
        ("spmf/AprioriClose", Query(101, "closed")),
        ("arules/eclat", Query(7, "closed")),
        ("arules/eclat", Query(101)),
        ("arules/apriori", Query(7, "maximal")),
        ("arules/apriori", Query(7, output="count", max_length=2)),
        ("spark/fpgrowth", Query(7)),
    ],
)
def test_a_program_handles_an_exact_threshold_and_long_itemsets(external_miner, name, query):
    runs = ((tuple(range(11)), 7), ((0, 11), 87), ((0, 12), 6))
    case, miner, trace = ConformanceInput(runs, query), external_miner(name), Trace()
    db = case.to_transactions()
    result = miner.collect(miner.mine(miner.prepare(db), query, trace), db, query)
    if query.output == "count":
        assert result == Counts({1: 12, 2: 56})
    else:
        assert sorted(result) == sorted(case.compute_expected())
    assert 0 < trace.reported_seconds < trace.program.seconds


def test_an_unlisted_spmf_miner_is_found_in_the_jar(external_miner, monkeypatch):
    listed = [external_miner(f"spmf/{name}") for name in ("HMine", "LCM", "FPMax")]
    monkeypatch.setattr(registry, "EXTERNAL_MINERS", {})
    assert [make_miner(f"spmf/{miner.algorithm}") for miner in listed] == listed
    for name in "Apriori_with_hash_tree", "AprioriRare", "FPGrowth_association_rules", "PrefixSpan":
        with pytest.raises(InputError, match="no miner"):
            make_miner(f"spmf/{name}")


def test_every_packaged_miner_names_the_module_that_its_version_covers():
    miners = [
        miner for miner in map(make_miner, EXTERNAL_MINERS) if isinstance(miner, PackagedMiner)
    ]
    assert {"fim", "pyspark"} <= {miner.module for miner in miners}


def test_spmf_failing_with_status_0_is_an_error(external_miner, db):
    external_miner("spmf/Eclat")
    with pytest.raises(MinerError, match="SPMF failed"):
        run_miner(Spmf("NoSuchAlgorithm"), db, Query(1))


@pytest.mark.parametrize("options", [{}, {"mode": "xl"}, {"algo": "b"}])
def test_pyfim_counts_without_listing(external_miner, db, options):
    miner = external_miner("pyfim/eclat", **options)
    assert run_miner(miner, db, Query(2, output="count")) == Counts({1: 3, 2: 2})
    assert run_miner(miner, db, Query(5, output="count")) == Counts({})


@pytest.mark.parametrize("options", [{"mode": "q"}, {"algo": "z"}, {"algo": "bits"}, {"zmax": 2}])
def test_a_mistyped_option_is_rejected(options):
    with pytest.raises(InputError, match=next(iter(options))):
        make_miner("pyfim/eclat", options)


def test_rusket_gets_sparse_data_in_its_sparse_form(external_miner):
    miner, db = (
        external_miner("rusket/fpgrowth"),
        Transactions.from_rows(np.arange(2000).reshape(-1, 2)),
    )
    assert miner.input_bytes(miner.prepare(db)) == 4 * (1001 + 2000)


def test_a_missing_package_names_its_install_command(monkeypatch):
    def raise_not_found(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "version", raise_not_found)
    monkeypatch.delenv("SPMF_JAR", raising=False)
    assert make_miner("rusket/fin").missing().endswith("pip install rusket==0.1.101")
    assert "export SPMF_JAR=" in make_miner("spmf/FIN").missing()
    monkeypatch.setattr(metadata, "version", lambda name: "9.0")
    assert make_miner("rusket/fin").missing().endswith("pip install rusket==0.1.101")


@pytest.mark.parametrize("name", ["rusket/lcm", "spmf/Apriori_with_hash_tree", "spmf/NAFCP"])
def test_faulty_miners_are_not_offered(name):
    with pytest.raises(InputError, match="no miner"):
        make_miner(name)
