import bz2
import gzip
import hashlib
import lzma
import random
import subprocess
import sys
from compression import zstd

import pytest

from fimbench.data import size_limits
from fimbench.data.catalog import BUNDLED_DIRECTORY, CATALOG
from fimbench.data.loading import load
from fimbench.data.readers import fimi_files, text_blocks
from fimbench.data.readers.fimi_files import write_fimi
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError


@pytest.mark.parametrize("name", ["mushroom", "chess"])
def test_bundled_sets_are_the_catalogs(name, monkeypatch):
    monkeypatch.delenv("FIMBENCH_DATA", raising=False)
    entry = CATALOG[name]
    content = gzip.decompress((BUNDLED_DIRECTORY / f"{name}.dat.gz").read_bytes())
    assert hashlib.sha256(content).hexdigest() == entry.sha256
    db = load(name)
    assert (db.n_rows, db.n_items) == (entry.rows, entry.items)


def test_fimi_files_need_no_heavy_library():
    code = (
        "import sys; from fimbench.data.loading import load; load('chess');"
        f"load({str(BUNDLED_DIRECTORY / 'mushroom.dat.gz')!r});"
        "print({'pandas', 'pyarrow', 'requests'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("seed", range(40))
def test_tokenizer_agrees_with_split(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(text_blocks, "_BLOCK_BYTES", rng.choice([7, 64, 4096]))
    pool = [str(rng.randrange(10 ** rng.randint(1, 18))) for _ in range(rng.choice([5, 2000]))]
    if seed % 2:
        pool += ["007", "7", "0", "00", "-7", "7x", "é", "NA", "9" * 19, str(2**64 + 7)] * 20
    rows = [rng.choices(pool, k=rng.choice([0, 1, 3, 16, 17, 40, 250])) for _ in range(30)]
    lines = (rng.choice([" ", "\t", "  "]).join(row) + rng.choice(["", " "]) for row in rows)
    path = tmp_path / "rows.dat"
    path.write_bytes(rng.choice(["\n", "\r\n", "\r"]).join(lines).encode())
    expected = Transactions.from_rows(map(str if seed % 2 else int, row) for row in rows if row)
    assert load(path, format="fimi").checksum() == expected.checksum()


def test_zero_padded_and_huge_ids_are_distinct_items(read_rows):
    assert read_rows(f"7 007\n{2**64 + 7} 7 7 0\n") == [{"7", "007"}, {str(2**64 + 7), "7", "0"}]


def test_a_row_of_100000_items(read_rows):
    row = random.Random(0).sample(range(10**12), 100_000)
    assert read_rows(f"{row[-1]}\n{' '.join(map(str, row))}\n") == [{row[-1]}, set(row)]


def test_spmf_names_and_comments(read_rows):
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=whole milk\n@ITEM=2=tea\n@ITEM=3=tea\n# a\n1 2\n%b\n3 4 1"
    assert read_rows(text) == [{"whole milk", "tea [2]"}, {"tea [3]", "4", "whole milk"}]


@pytest.mark.parametrize("name", ["out.dat", "out.dat.gz"])
def test_written_files_load_the_same(name, tmp_path, monkeypatch):
    monkeypatch.setattr(fimi_files, "_WRITE_BYTES", 1_000)
    db = load("chess")
    write_fimi(db, tmp_path / name, numbers=False)
    assert load(tmp_path / name).checksum() == db.checksum()


def test_labels_with_blanks_are_written_only_as_numbers(tmp_path):
    db, path = load([["whole milk", "tea"], ["tea"]]), tmp_path / "out.dat"
    with pytest.raises(InputError, match="whole milk"):
        write_fimi(db, path, numbers=False)
    assert not path.exists()
    write_fimi(db, path, numbers=True)
    assert path.read_text() == "1 2\n2\n"


def test_an_empty_row_is_not_written(tmp_path):
    with pytest.raises(InputError, match="row 2, which is empty"):
        write_fimi(load([[1, 2], [], [2]]), tmp_path / "out.dat")


@pytest.mark.parametrize("codec", [gzip, bz2, lzma, zstd])
def test_compressed_files(codec, read_rows):
    content = codec.compress(b"1 2\n2 1 1\n3\n")
    assert read_rows(content) == [{1, 2}, {1, 2}, {3}]
    with pytest.raises(InputError, match="cut short"):
        read_rows(content[:-6])


def make_integer_rows(rng):
    """Return random rows, often in the shape of a table, with keys, lengths or a numeric header."""
    pool = rng.choice([range(2), range(1, 4), range(12), range(-2, 9), range(1000)])
    width = rng.choice([None, None, 1, 2, 3, 8])
    rows = [
        rng.choices(pool, k=width or rng.randint(1, 5)) for _ in range(rng.choice([2, 4, 9, 40]))
    ]
    prefix = rng.choice([None, None, None, "index", "group", "length"])
    for index, row in enumerate(rows):
        row[:0] = {"index": [index], "group": [index // 3], "length": [len(row)]}.get(prefix, [])
    return rng.choice([[], [], [list(range(len(rows[0])))], [[len(rows)]]]) + rows


@pytest.mark.parametrize("seed", range(4))
def test_blank_separated_integers_are_fimi_lines_or_refused(seed, read_rows):
    rng, read_count = random.Random(seed), 0
    for _ in range(50):
        rows, blank = make_integer_rows(rng), rng.choice([" ", " ", "\t", "  "])
        text = "".join(blank.join(map(str, row)) + "\n" for row in rows)
        try:
            result = read_rows(text, rng.choice(["a.dat", "a.txt"]))
        except InputError:
            continue
        assert [set(map(int, row)) for row in result] == list(map(set, rows)), text
        read_count += 1
    assert read_count >= 5


@pytest.mark.parametrize(
    ("limit", "message"),
    [
        ("MAX_LINE_BYTES", "line is longer"),
        ("MAX_DECOMPRESSED_BYTES", "unpacks to more than"),
        ("RATIO_EXEMPT_BYTES", "500 times its size"),
    ],
)
def test_limits(limit, message, read_rows, monkeypatch):
    monkeypatch.setattr(size_limits, limit, 200_000)
    with pytest.raises(InputError, match=message):
        read_rows(gzip.compress(b"1 " * 4_000_000))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no transactions"),
        (b"\n \n", "no transactions"),
        (gzip.compress(b"1 2 3\n" * 99)[:-9], "cut short"),
        ("café,tea\ntea\n".encode("cp1252"), 'encoding="cp1252"'),
        ("1 2\n3\n".encode("utf-16-le"), 'encoding="cp1252"'),
        (b"PK\x03\x04....", "zip archive or workbook"),
        (b'[["a", "b"], ["a"', "not valid JSON"),
        (b"<html>\n<p>a, b</p>", "HTML"),
        (b"1 -1 2 3 -1 -2\n", "sequence format"),
        (b"1 2:30:10 20\n", "utility format"),
        (b"a b c:7:2 3 2\nb:5:5\n", "utility format"),
        (b"PAR1\x15....", "Parquet"),
    ],
)
def test_other_files_are_refused_by_name(content, message, read_rows):
    with pytest.raises(InputError, match=message):
        read_rows(content)


@pytest.mark.parametrize("text", ["1 2\n" * 6, "1 2\n1 2\n1 3\n", "1 2\n" * 30])
def test_the_item_1_in_pairs_is_not_a_length_column(text, read_rows):
    assert read_rows(text, "pairs.dat") == [
        set(map(int, line.split())) for line in text.splitlines()
    ]
