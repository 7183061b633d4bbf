import gzip
import os
import random
import threading
from functools import partial

import numpy as np
import pytest

import fimbench
from fimbench.data.loading import read_for_mining
from fimbench.data.read_options import ReadOptions
from fimbench.data.readers import format_detection, integer_lines
from fimbench.data.readers.integer_lines import read_integer_lines
from fimbench.data.unsorted_transactions import UnsortedTransactions
from fimbench.errors import InputError

FUZZ_CASE_COUNT = int(os.environ.get("FIMBENCH_FUZZ_CASES", "150"))
UNUSUAL_TOKENS = [
    *(b"007", b"00", b"-1", b"+1", b"1.5", b"1,2", b"x", b"/", b":", b"#", b"\r", b"\0", b"\x0b"),
    *(b"\x1f", b"\xff", "é".encode(), b"10000000", b"100000001", b"9999999", b"1" * 30),
]


def make_plain_text(rng):
    max_value = rng.choice([2, 10, 256, 300, 10_000, 10_010, 1_000_000])
    lengths = rng.choice([[0, 1, 2], [0, 1, 3, 16, 17, 40], [400]])
    choose = rng.choices if rng.random() < 0.3 else rng.sample
    is_sorted, lines = rng.random() < 0.5, []
    for _ in range(rng.choice([0, 1, 2, 12])):
        row = choose(range(max_value), k=min(rng.choice(lengths), max_value))
        row = sorted(row) if is_sorted else row
        blank = rng.choice([" ", " ", "\t", "  "])
        line = blank * rng.randrange(2) + blank.join(map(str, row)) + blank * rng.randrange(2)
        lines.append(line + rng.choice(["\n", "\r\n"]))
    return "".join(lines).encode()[: rng.choice([None, -1, -3])]


def load_or_describe_error(path, **options):
    try:
        db = fimbench.load(path, **options)
    except InputError as error:
        return str(error)
    return db.checksum(), db.items.dtype, repr(db.reading), db.reading.options


def test_fuzzed_files_match_the_general_reader(tmp_path, monkeypatch):
    path = tmp_path / "rows.dat"
    for seed in range(FUZZ_CASE_COUNT):
        rng = random.Random(seed)
        text, is_plain = make_plain_text(rng), seed % 3 > 0
        if not is_plain:
            index = rng.randint(0, len(text))
            token = rng.choice([*UNUSUAL_TOKENS, rng.randbytes(1)])
            text = text[:index] + rng.choice([b"", b" "]) + token + text[index:]
        path.write_bytes(gzip.compress(text) if seed % 7 == 0 else text)
        options = {} if seed % 10 == 0 else {"format": "fimi"}
        with monkeypatch.context() as patch:
            block_size = rng.choice([1, 7, 63, 64, 65, 1000, 1 << 15])
            patch.setattr(integer_lines, "_MIN_BLOCK_BYTES", block_size)
            patch.setattr(integer_lines, "_MAX_BLOCK_BYTES", block_size)
            patch.setattr(integer_lines, "MIN_THREADED_BYTES", 0)
            threads = rng.choice([1, 2])
            read = partial(read_integer_lines, path, threads)
            patch.setattr(format_detection, "read_integer_lines", lambda *_, read=read: read())
            tokens, actual = read(), load_or_describe_error(path, **options)
            patch.setattr(format_detection, "read_integer_lines", lambda *_: None)
            assert actual == load_or_describe_error(path, **options), seed
        assert tokens is not None or not is_plain, seed
        if tokens is not None:
            rows = [line.split() for line in text.splitlines()]
            has_repeats = any(len(set(row)) < len(row) for row in rows)
            assert (tokens.counts is None) == has_repeats, seed
            assert has_repeats or np.array_equal(tokens.counts, np.bincount(tokens.items)), seed


@pytest.mark.parametrize(
    ("n_items", "dtype"),
    [(256, np.uint8), (257, np.uint16), (65_536, np.uint16), (65_537, np.int32)],
)
def test_mining_a_path_equals_mining_its_rows(tmp_path, monkeypatch, n_items, dtype):
    monkeypatch.setattr("fimbench.miners.hybrid.root_node.MIN_PARTITION_SIZE", 1)
    rng = random.Random(n_items)
    rows = [[*range(start, min(start + 40, n_items))] for start in range(0, n_items, 40)]
    rows += [rng.sample(range(n_items - 30, n_items), rng.randint(1, 20)) for _ in range(200)]
    path = tmp_path / "rows.dat"
    path.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    db = read_for_mining(path, ReadOptions("fimi"))
    assert isinstance(db, UnsortedTransactions) and db.unordered_items.dtype == dtype
    assert not isinstance(fimbench.load(path, format="fimi"), UnsortedTransactions)
    expected = list(fimbench.mine(rows, min_count=25, algorithm="eclat"))
    assert len(expected) > 100
    for representation in ("lists", "bitsets", "masks"):
        for threads in (1, 2):
            options = {"representation": representation}
            actual = fimbench.mine(db, min_count=25, options=options, threads=threads)
            assert sorted(actual) == sorted(expected)
    assert db.unordered_items.dtype == dtype
    assert sorted(fimbench.mine(db, min_count=25, algorithm="eclat")) == sorted(expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_mining_calls_read_with_their_threads(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(integer_lines, "MIN_THREADED_BYTES", 0)
    parse_block, thread_ids = integer_lines._parse_block, set()

    def record_thread(*arguments):
        thread_ids.add(threading.get_ident())
        return parse_block(*arguments)

    monkeypatch.setattr(integer_lines, "_parse_block", record_thread)
    path = tmp_path / "rows.dat"
    path.write_text("1 2 3\n1 2\n2 4\n")
    assert fimbench.count(path, min_count=2, threads=threads) == 3
    assert len(fimbench.mine(path, min_count=2, threads=threads)) == 3
    assert (threading.get_ident() in thread_ids) == (threads == 1)
