import random
import signal
import sys
import threading
from math import comb

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fimbench.conformance.miner_calls import run_miner
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.data.loading import load
from fimbench.data.transactions import Transactions
from fimbench.itemsets import sink_driver
from fimbench.miners.contract import Trace
from fimbench.miners.hybrid import parallel_search, root_node, search_worker
from fimbench.miners.hybrid.hybrid_miner import Hybrid
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

GUARDED_MODULES = (
    "fimbench.miners.hybrid",
    "fimbench.itemsets.sink_driver",
    "fimbench.itemsets.itemset_lines",
    "fimbench.kernels.array_growth",
)
TARGETS = ["all", "closed", "maximal"]
VARIANTS = [
    Hybrid(),
    Hybrid(representation="lists"),
    Hybrid(representation="bitsets"),
    *(Hybrid(representation="masks", table_items=n) for n in (0, 1, 5, 15)),
]


def make_random_db(seed, n_rows, n_items, density):
    """Items of very different frequencies, so that one search uses several representations."""
    rng = np.random.default_rng(seed)
    is_present = rng.random((n_rows, n_items)) < density * 2 * rng.random(n_items) ** 2
    return Transactions.from_rows(np.flatnonzero(row).tolist() for row in is_present)


@pytest.fixture(autouse=True)
def guard_bytes(monkeypatch):
    """Kernels check no bounds, so surround each array with guard bytes and verify them."""
    empty, guarded, width = np.empty, [], 2048

    def add_guards(allocate):
        def allocate_guarded(shape, dtype=float, *arguments, **options):
            array = allocate(shape, dtype, *arguments, **options)
            frame = sys._getframe(1)
            caller = frame.f_globals["__name__"]
            # A view cannot be resized.
            is_resized = frame.f_code.co_qualname in ("_reserve_buffer", "GrowableArray.__init__")
            if is_resized or not caller.startswith(GUARDED_MODULES):
                return array
            memory = empty(array.nbytes + 2 * width, np.uint8)
            memory[:width] = memory[-width:] = 0xA5
            memory[width:-width] = 0x5A if allocate is empty else 0
            guarded.append((caller, memory))
            return memory[width:-width].view(array.dtype).reshape(array.shape)

        return allocate_guarded

    def check_guards():
        while guarded:
            caller, memory = guarded.pop()
            assert (memory[:width] == 0xA5).all() and (memory[-width:] == 0xA5).all(), caller

    def collect_and_check(*arguments, collect=Hybrid.collect):
        actual = collect(*arguments)
        check_guards()
        return actual

    monkeypatch.setattr(np, "empty", add_guards(np.empty))
    monkeypatch.setattr(np, "zeros", add_guards(np.zeros))
    monkeypatch.setattr(Hybrid, "collect", collect_and_check)


@pytest.fixture(autouse=True)
def eager_threads(monkeypatch):
    """Parallelize even the smallest search."""
    monkeypatch.setattr(parallel_search, "SEQUENTIAL_SECONDS", 0)
    monkeypatch.setattr(root_node, "MIN_PARTITION_SIZE", 1)
    monkeypatch.setattr(sink_driver, "_WORK_BETWEEN_PAUSES", 20_000)


@pytest.fixture
def minimal_buffers(monkeypatch):
    """Pause at every step, start with a one-word arena, and queue at most one part."""
    monkeypatch.setattr(sink_driver, "_WORK_BETWEEN_PAUSES", 1)
    monkeypatch.setattr(sink_driver, "_RECORD_SLOTS", 1)
    monkeypatch.setattr(sink_driver, "_BLOCK_ITEMS", 1)
    monkeypatch.setattr(search_worker, "INITIAL_ARENA_WORDS", 1)
    monkeypatch.setattr(parallel_search, "MAX_QUEUED_BYTES", 1)


@pytest.mark.parametrize("target", TARGETS)
@given(
    rows=st.lists(st.sets(st.integers(0, 11), max_size=9), max_size=14),
    min_count=st.integers(1, 4),
    max_length=st.none() | st.integers(1, 5),
    n_threads=st.integers(1, 3),
)
def test_matches_the_oracle(target, rows, min_count, max_length, n_threads):
    db = Transactions.from_rows(rows)
    query = Query(min_count, target, "itemsets", max_length, n_threads)
    expected = mine_by_brute_force(rows, query)
    for miner in VARIANTS:
        actual = run_miner(miner, db, query)
        assert len(actual) == len(expected)
        assert {frozenset(items): count for items, count in actual} == expected
        counts = run_miner(miner, db, Query(min_count, target, "count", max_length, n_threads))
        assert counts == actual.count_by_length()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("n_rows", "n_items", "density", "min_count"),
    [(2000, 400, 0.05, 3), (700, 64, 0.3, 20), (300, 45, 0.6, 40), (40, 150, 0.25, 4)],
)
def test_larger_data_matches_eclat_in_one_order(target, n_rows, n_items, density, min_count):
    db = make_random_db(n_rows, n_rows, n_items, density)
    expected = run_miner(make_miner("eclat"), db, Query(min_count, target))
    assert len(expected) > 100
    for miner in VARIANTS:
        actual = run_miner(miner, db, Query(min_count, target))
        assert actual.digest() == expected.digest()
        assert run_miner(miner, db, Query(min_count, target, "count")) == expected.count_by_length()
        threaded = run_miner(miner, db, Query(min_count, target, threads=3))
        assert np.array_equal(threaded.items, actual.items)
        assert np.array_equal(threaded.counts, actual.counts)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n_threads", [1, 2])
def test_result_is_independent_of_buffer_sizes(minimal_buffers, target, n_threads):
    db = make_random_db(1, 90, 70, 0.2)
    query = Query(3, target, threads=n_threads)
    expected = run_miner(make_miner("eclat"), db, query)
    for miner in VARIANTS:
        assert run_miner(miner, db, query).digest() == expected.digest()


def test_representation_depends_on_the_shape():
    def count_work(db, min_count):
        trace = Trace()
        Hybrid().mine(db, Query(min_count, output="count"), trace)
        return trace.work

    dense = count_work(make_random_db(0, 500, 40, 0.8), 100)
    assert dense["mask_projections"] and dense["tables"] and not dense["list_projections"]
    assert count_work(make_random_db(0, 3000, 900, 0.01), 3)["list_projections"]
    wide = count_work(make_random_db(0, 60, 500, 0.3), 20)
    assert wide["bitset_projections"] and not wide["list_projections"]


def test_row_of_100000_items():
    db = Transactions.from_rows([range(100_000), [0, 1], *([n, n + 1] for n in range(-900, -1))])
    assert len(run_miner(Hybrid(), db, Query(1, "maximal"))) == 900
    assert run_miner(Hybrid(), db, Query(1, "closed", "count")).by_length[100_000] == 1
    single_row = Transactions.from_rows([range(100_000)])
    counts = run_miner(Hybrid(), single_row, Query(1, output="count", max_length=3))
    assert counts.by_length == {k: comb(100_000, k) for k in (1, 2, 3)}


def test_large_families_are_listed_completely():
    db = Transactions.from_rows([range(30), range(12, 30), range(12, 29), [99]])
    for max_length in (None, 4):
        query = Query(2, max_length=max_length)
        actual = run_miner(Hybrid(), db, query)
        assert len(np.unique(actual.compute_hashes())) == len(actual)
        assert actual.count_by_length().by_length == {
            k: comb(18, k) for k in range(1, (max_length or 18) + 1)
        }


@pytest.mark.parametrize("target", TARGETS)
def test_warm_up_compiles_every_kernel(target):
    kernels = [
        search_worker._search,
        root_node._write_index,
        root_node._write_stream if target == "all" else root_node._write_unsorted_stream,
        root_node._write_bitsets,
    ]
    Hybrid().warm_up(Query(1, target, max_length=1))
    assert all(len(kernel.signatures) == 1 for kernel in kernels)
    for miner in VARIANTS:
        run_miner(miner, make_random_db(0, 200, 30, 0.3), Query(9, target))
    assert all(len(kernel.signatures) == 1 for kernel in [*kernels, root_node._write_plane])


@pytest.mark.parametrize("n_threads", [1, 2])
def test_ctrl_c_ends_an_endless_search_and_its_threads(n_threads):
    rng = random.Random(0)
    db = Transactions.from_rows(rng.sample(range(60), 55) for _ in range(500))
    query = Query(2, output="count", threads=n_threads)
    Hybrid().warm_up(query)
    before = threading.active_count()
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            timer.start()
            run_miner(Hybrid(), db, query)
    finally:
        signal.signal(signal.SIGINT, previous)
    timer.join()
    assert threading.active_count() == before


@pytest.mark.parametrize(
    ("name", "min_count", "totals"),
    [
        ("mushroom", 650, (658_107, 6_749, 841)),
        ("chess", 1918, (254_944, 98_392, 3_323)),
        ("connect", 60_802, (27_127, 3_486, 222)),
        ("retail", 89, (7_589, 7_572, 3_452)),
        ("T10I4D100K", 50, (53_385, 46_993, 12_062)),
    ],
)
def test_known_counts(fimi_directory, name, min_count, totals):
    db = load(name)
    actual = [
        run_miner(Hybrid(), db, Query(min_count, target, "count")).total for target in TARGETS
    ]
    assert tuple(actual) == totals
