import shutil
import sys

import pytest

from fimbench.conformance.miner_calls import run_miner
from fimbench.errors import MinerError
from fimbench.miners.contract import Trace
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

EXPECTED = [(("a",), 2), (("a", "b"), 2), (("b",), 3), (("b", "c"), 2), (("c",), 2)]


@pytest.mark.parametrize(
    "result",
    [
        "frequent(rows, k)",
        "{frozenset(items): n for items, n in frequent(rows, k)}",
        "dict(frequent(rows, k)).items()",
        "((iter(items), float(n)) for items, n in frequent(rows, k))",
        "[((), 4), *frequent(rows, k)]",
    ],
)
def test_a_function_gives_pairs_in_any_form(function_miner, db, result):
    assert (
        sorted(run_miner(function_miner(f"def mine(rows, k): return {result}"), db, Query(2)))
        == EXPECTED
    )


def test_a_generator_is_drained_by_mine_and_may_reuse_its_list(function_miner, db):
    source = """
        def mine(rows, k):
            path = []
            for path[:], n in frequent(rows, k):
                yield path, n
    """
    miner = function_miner(source)
    native = miner.mine(miner.prepare(db), Query(2), Trace())
    assert len(native) == 5
    assert sorted(miner.collect(native, db, Query(2))) == EXPECTED


def test_a_function_that_empties_its_input_affects_no_later_call(function_miner, db):
    miner = function_miner(
        "def mine(rows, k): result = frequent(rows, k); rows.clear(); return result"
    )
    prepared = miner.prepare(db)
    miner.settle(prepared, Query(2))
    assert [len(miner.mine(prepared, Query(2), Trace())) for _ in range(2)] == [5, 5]


def test_duplicates_and_wrong_counts_are_preserved(function_miner, db):
    miner = function_miner("def mine(rows, k): return [((0, 0), 2), ((1,), 9), ((1,), 9)]")
    assert list(run_miner(miner, db, Query(2))) == [(("a", "a"), 2), (("b",), 9), (("b",), 9)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ("None", "gave None"),
        ("[(0, 2)]", r"gave \(0, 2\)"),
        ("iter([(2, (0,))])", r"gave \(2, \(0,\)\)"),
        ("[(('1',), 2)]", "Expected"),
        ("[((1.5,), 2)]", "Expected"),
        ("[((2**40,), 2)]", "Expected"),
        ("[((0,), 2, 0.5)]", "Expected"),
        ("[((3,), 2)]", "item 3"),
        ("[((-1,), 2)]", "Expected"),
        ("[((0,), 0.5)]", "count 0.5"),
        ("[((0,), 2**32 + 2)]", "count"),
    ],
)
def test_output_that_is_not_itemsets_is_an_error(function_miner, db, result, message):
    with pytest.raises(MinerError, match=message):
        run_miner(function_miner(f"def mine(rows, k): return {result}"), db, Query(2))


def test_settings_go_to_a_function_that_names_them(function_miner, db):
    source = "def mine(rows, k, target, max_length, threads, depth): return [locals()]"
    miner = function_miner(source, depth=7)
    query = Query(2, "closed", "count", 3, 4)
    assert miner.skip_reason(query) is None
    [arguments] = miner.mine(miner.prepare(db), query, Trace())
    assert list(arguments.values())[1:] == [2, "closed", 3, 4, 7]


def test_a_function_is_skipped_for_settings_it_has_no_parameter_for(function_miner):
    source = "def mine(rows, k): ..."
    assert "`target` parameter" in function_miner(source).skip_reason(Query(1, "closed"))
    assert "`max_length` parameter" in function_miner(source).skip_reason(Query(1, max_length=2))
    assert "`depth` parameter" in function_miner(source, depth=1).skip_reason(Query(1))
    assert function_miner(source, target="closed").skip_reason(Query(1, "closed")) is None
    assert (
        function_miner(source, target="closed").skip_reason(Query(1))
        == "does not mine all itemsets"
    )


def test_a_misspelt_function_gets_a_hint(function_miner):
    with pytest.raises(MinerError, match="Did you mean 'miner'"):
        function_miner("def miner(rows, k): ...").load()


def test_a_file_named_like_a_library_module_leaves_that_module_alone(write_script, db, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    path = write_script("mine = frequent", "random.py")
    assert sorted(run_miner(make_miner(f"{path}:mine"), db, Query(2))) == EXPECTED
    assert hasattr(sys.modules["random"], "shuffle")


def test_siblings_are_imported_shipped_and_fingerprinted(
    function_miner, write_script, db, tmp_path
):
    write_script("from . import deep", "own_tools/__init__.py")
    deep, unused = write_script("", "own_tools/deep.py"), write_script("", "unused.py")
    miner = function_miner(
        "def mine(rows, k): import own_tools; return own_tools.deep.frequent(rows, k)"
    )
    files = miner.files()
    assert [path.name for path in files] == ["miner.py", "__init__.py", "deep.py"]
    assert sorted(run_miner(miner, db, Query(2))) == EXPECTED

    before = miner.version()
    unused.write_text("changed = True")
    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    assert make_miner("miner.py:mine", base_directory=moved).version() == before
    deep.write_text("changed = True")
    assert miner.version() != before
