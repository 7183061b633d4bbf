import csv
import gzip
import io
import random

import pytest

from fimbench.data.loading import load
from fimbench.data.readers import delimited_text, text_blocks
from fimbench.data.tables.grid import Grid
from fimbench.errors import InputError

RNG = random.Random(1)
PRODUCTS = ["whole milk", "NA", "007", "7", "tea", "crème", "rolls/buns", "salt, coarse", "jam"]
BASKETS = [RNG.sample(PRODUCTS, RNG.randint(1, 5)) for _ in range(60)]
SETS = list(map(set, BASKETS))
CATEGORY_ROWS = [
    [RNG.choice(values) for values in ("abc", "bcd", "efg", "abh", "ikm")] for _ in range(60)
]
CATEGORY_NAMES = ["cap", "gill", "odor", "ring", "root"]
LONG = [[100 + number, product] for number, basket in enumerate(BASKETS) for product in basket]


def to_one_hot(yes, no):
    return [[yes if product in basket else no for product in PRODUCTS] for basket in BASKETS]


def add_row_numbers(rows):
    return [[number, *row] for number, row in enumerate(rows)]


def make_categorical_rows(names):
    return [{f"{name}={value}" for name, value in zip(names, row)} for row in CATEGORY_ROWS]


POSITION_NAMES = [f"Item {position}" for position in range(1, 6)]
# The header, the rows and what they mean.
TABLES = {
    "baskets": (None, BASKETS, SETS),
    "padded": (POSITION_NAMES, [[*row, "", "", "", ""][:5] for row in BASKETS], SETS),
    "sized": (["n", *POSITION_NAMES], [[len(row), *row] for row in BASKETS], SETS),
    "named rows": (["TID", *POSITION_NAMES], add_row_numbers(BASKETS), SETS),
    "long": (["order_id", "product"], LONG, SETS),
    "long, item first": (["Item", "Transaction"], [row[::-1] for row in LONG], SETS),
    "true and false": (PRODUCTS, to_one_hot("TRUE", "false"), SETS),
    "indexed": (["", *PRODUCTS], add_row_numbers(to_one_hot(1, 0)), SETS),
    "as R writes": (PRODUCTS, add_row_numbers(to_one_hot("TRUE", "FALSE")), SETS),
    "floats": (PRODUCTS, to_one_hot("1.0", "0.0"), SETS),
    "crosses": (PRODUCTS, to_one_hot("x", ""), SETS),
    "categorical": (CATEGORY_NAMES, CATEGORY_ROWS, make_categorical_rows(CATEGORY_NAMES)),
    "categorical, no header": (None, CATEGORY_ROWS, make_categorical_rows(range(1, 6))),
}


def to_csv(header, rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header] * bool(header) + rows)
    return text.getvalue()


CSV_DIALECTS = {
    "plain": to_csv,
    "semicolons": lambda *table: to_csv(*table, delimiter=";"),
    "tabs": lambda *table: to_csv(*table, delimiter="\t"),
    "all quoted": lambda *table: to_csv(*table, quoting=csv.QUOTE_ALL),
    "BOM and CRLF": lambda *table: "\ufeff" + to_csv(*table, lineterminator="\r\n"),
    "blank lines": lambda *table: "\n" + to_csv(*table, lineterminator="\n \n\n"),
    "trailing separator": lambda *table: to_csv(*table, lineterminator="\n").replace("\n", ",\n"),
    "blanks": lambda header, rows: to_csv(header, [[f" {c} " for c in row] for row in rows]),
    "gzip": lambda *table: gzip.compress(to_csv(*table).encode()),
}


@pytest.mark.parametrize("dialect_name", CSV_DIALECTS)
@pytest.mark.parametrize("table", TABLES)
def test_plain_tables_need_no_option(table, dialect_name, read_rows):
    header, rows, expected = TABLES[table]
    assert read_rows(CSV_DIALECTS[dialect_name](header, rows)) == expected


@pytest.mark.parametrize(
    "title", ["Sales\n", "Sales by day\nMade on 2024-01-31\n\n", "Sales,\n,\n"]
)
@pytest.mark.parametrize("table", [name for name, (header, *_) in TABLES.items() if header])
def test_a_title_above_the_header_changes_nothing(table, title, read_rows):
    header, rows, expected = TABLES[table]
    assert read_rows(title + to_csv(header, rows)) == expected


@pytest.mark.parametrize("table", ["long", "categorical"])
def test_a_repeated_header_is_not_a_row(table, read_rows):
    header, rows, expected = TABLES[table]
    assert read_rows(to_csv(header, rows[:30]) + to_csv(header, rows[30:])) == expected


WITH_DAYS = [[order, f"2024-01-{order % 9 + 1:02}", product] for order, product in LONG]
NUMBERS = [{PRODUCTS.index(product) for product in basket} for basket in BASKETS]
AMBIGUOUS = {
    "three columns": (
        to_csv(["order", "day", "item"], WITH_DAYS),
        {"basket": "order", "item": "item"},
        SETS,
    ),
    "three columns, no header": (
        to_csv(None, WITH_DAYS),
        {"basket": [1, 2], "item": 3},
        SETS,
    ),
    "integer pairs": (
        "".join(f"{order} {PRODUCTS.index(product)}\n" for order, product in LONG),
        {"basket": 1, "item": 2},
        NUMBERS,
    ),
    "numbered FIMI lines": (
        to_csv(None, add_row_numbers(NUMBERS), delimiter=" "),
        {"format": "baskets", "drop": 1},
        NUMBERS,
    ),
    "a day before the items": (
        to_csv(None, [[f"2024-01-0{len(row)}", *row] for row in BASKETS]),
        {"drop": 1},
        SETS,
    ),
    "a 0/1 matrix with blanks": ("1 0 1\n0 1 1\n", {"format": "one-hot"}, [{1, 3}, {2, 3}]),
    "amounts": (to_csv(PRODUCTS, to_one_hot(3, 0)), {"format": "one-hot"}, SETS),
    "one-hot and a class": (
        to_csv([*PRODUCTS, "class"], [[*row, RNG.choice("pq")] for row in to_one_hot(1, 0)]),
        {"drop": "class"},
        SETS,
    ),
    "a lone first row": (
        to_csv(["caviar"], BASKETS),
        {"header": False},
        [{"caviar"}, *SETS],
    ),
    "an index and a class": (
        to_csv(
            ["", *PRODUCTS, "class"], add_row_numbers([[*row, "p"] for row in to_one_hot(1, 0)])
        ),
        {"format": "one-hot", "drop": 11},
        SETS,
    ),
    "a footer below integers": (
        to_csv(None, [*NUMBERS, ["end"]], delimiter=" "),
        {"format": "baskets"},
        [*({str(number) for number in row} for row in NUMBERS), {"end"}],
    ),
    "one label to a line": (
        "whole milk\nbread\nwhole milk\n",
        {"format": "baskets", "separator": "comma"},
        [{"whole milk"}, {"bread"}, {"whole milk"}],
    ),
}


@pytest.mark.parametrize("case", AMBIGUOUS)
def test_an_ambiguous_file_is_offered_its_reading(case, read_rows, read_offers):
    text, options, expected = AMBIGUOUS[case]
    assert expected in read_offers(text)[:2]
    assert read_rows(text, **options) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,0,1\n0,0,0\n0,1,1\n", [{1, 3}, set(), {2, 3}]),
        ("tea,jam\n1,\n,\n1,1\n", [{"tea"}, set(), {"tea", "jam"}]),
        ("tea,jam\nTrue,True\n,\nFalse,False\n", [{"tea", "jam"}, set()]),
        ("a b c\nb c\n", [set("abc"), set("bc")]),
        ("a,b\nb,c\na,c\n", [set("ab"), set("bc"), set("ac")]),
        ("1,2.0,3.0\n2,3.0,\n3,,\n", [{1, 2, 3}, {2, 3}, {3}]),
        ("cafe\u0301,tea\ncaf\xe9\n", [{"caf\xe9", "tea"}, {"caf\xe9"}]),
        ("1,2,3\n2,3\n", [{1, 2, 3}, {2, 3}]),
        ("T1,a,b\nT2,b\nT3,a,c\n", [set("ab"), set("b"), set("ac")]),
        ("order,item\n1,a\n2,\n1,b\n", [set("ab"), set()]),
    ],
)
def test_small_files(text, expected, read_rows):
    assert read_rows(text) == expected


def test_baskets_as_pandas_writes_them(read_rows):
    padded = [[*row, "", "", "", ""][:5] for row in BASKETS]
    assert read_rows(to_csv(["", *range(5)], add_row_numbers(padded))) == SETS


@pytest.mark.parametrize(
    "text",
    [
        to_csv(["", *PRODUCTS], [*add_row_numbers(to_one_hot(1, 0)), ["Source: the shop"]]),
        to_csv(["", *PRODUCTS], [["(units)", *[""] * 9], *add_row_numbers(to_one_hot(1, 0))]),
        to_csv(None, [[*row, -1] for row in NUMBERS], delimiter=" "),
        "".join(f"{''.join(row)}\n" for row in to_one_hot("1", "0")),
    ],
    ids=["footer", "units", "end mark", "bits"],
)
def test_non_data_rows_are_rejected(text, read_rows):
    with pytest.raises(InputError):
        read_rows(text)


def test_an_encoding_can_be_named(read_rows):
    for encoding in ("cp1252", "utf-16"):
        assert read_rows(to_csv(None, BASKETS).encode(encoding), encoding=encoding) == SETS


def test_a_row_of_100000_cells(read_rows):
    wide = [f"sku{number}" for number in range(100_000)]
    assert read_rows(to_csv(None, [["sku1"], ["sku2", "sku1"]] * 5_000 + [wide]))[-1] == set(wide)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("Total,60\n", "footer"),
        ("161\n", "cut short"),
        ("n/a,tea\n161,tea\n", "is n/a on line"),
        ("161,salt, coarse\n161,tea\n", "has 3 cells"),
        (",tea\n161,tea\n", "belongs to no basket"),
        ('161,"5 nails\n162,tea\n163,"jam\n', f"quote that opens on line {len(LONG) + 2}"),
    ],
)
def test_a_damaged_table_is_refused(ending, message, read_rows):
    with pytest.raises(InputError, match=message):
        read_rows(to_csv(["order", "item"], LONG) + ending, basket=1, item=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"basket": "ordr", "item": 2}, "Did you mean 'order'"),
        ({"basket": 0, "item": 2}, "columns are 1 to 2"),
        ({"basket": 2, "item": 2}, "only one of"),
        ({"format": "onehot"}, "Did you mean 'one-hot'"),
        ({"format": "fimi", "drop": 1}, "does not apply"),
        ({"encoding": "zlib"}, "not a text encoding"),
    ],
)
def test_bad_options_are_named(options, message, read_rows):
    with pytest.raises(InputError, match=message):
        read_rows(to_csv(["order", "item"], LONG), **options)


@pytest.mark.parametrize("dialect_name", ["plain", "all quoted", "blanks", "BOM and CRLF"])
def test_chunks_give_the_same_result(dialect_name, tmp_path, monkeypatch):
    path, with_notes = tmp_path / "data.csv", [[*row, 'a "b",\nc'] for row in WITH_DAYS]
    cases = [(*TABLES[name][:2], {}) for name in ("baskets", "long", "indexed", "categorical")]
    for options in (
        {"basket": [1, 2], "item": 3},
        {"basket": 1, "item": [2, 3], "format": "categorical"},
    ):
        rows = random.Random(0).sample(with_notes, len(with_notes))
        cases.append((["order", "day", "item", "note"], rows, options))
    for header, rows, options in cases:
        path.write_text(CSV_DIALECTS[dialect_name](header, rows), encoding="utf-8", newline="")
        expected = load(path, **options)
        with monkeypatch.context() as patch:
            patch.setattr(text_blocks, "_BLOCK_BYTES", 61)
            patch.setattr(delimited_text, "_MIN_ARROW_BYTES", 0)
            actual = load(path, **options)
        assert (actual.checksum(), str(actual.reading)) == (
            expected.checksum(),
            str(expected.reading),
        )


@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_the_parser_agrees_with_the_csv_module(separator):
    rng = random.Random(separator)
    pieces = ["a", "é", " ", '"', "\n", separator]
    rows = [
        [f"x{''.join(rng.choices(pieces, k=rng.randint(0, 4)))}y" for _ in range(rng.randint(1, 5))]
        for _ in range(300)
    ]
    lines = to_csv(None, rows, delimiter=separator).encode().splitlines(keepends=True)
    grid = Grid.from_chunks(delimited_text.parse_chunks(lines, separator))
    assert [list(grid.get_row(index).values()) for index in range(grid.n_rows)] == rows


@pytest.mark.parametrize("seed", range(4))
def test_rectangular_and_ragged_parsers_agree(seed, monkeypatch):
    def parse_rows(text):
        try:
            grid = Grid.from_chunks(delimited_text.parse_chunks([text.encode()], ",", [1]))
        except InputError as error:
            return str(error)
        rows = list(map(grid.get_row, range(grid.n_rows)))
        return rows, grid.lines.tolist(), grid.widths.tolist(), grid.n_blank_lines

    rng = random.Random(seed)
    cells = ["a", " é ", "", '"b"', '"c,d"', '5" x'] * 6 + [' "e"', '"f\ng"', '"h', "\n", ","]
    for _ in range(100):
        text = "".join(",".join(rng.choices(cells, k=3)) + "\n" for _ in range(4))
        expected = parse_rows(text)
        with monkeypatch.context() as patch:
            patch.setattr(delimited_text, "_MIN_ARROW_BYTES", 0)
            assert parse_rows(text) == expected, text


def test_a_total_row_can_be_left_out(read_rows):
    text = to_csv(["order", "item"], LONG) + "Total,60\n,\n"
    with pytest.raises(InputError, match="skip_footer=1"):
        read_rows(text)
    assert read_rows(text, skip_footer=1) == SETS


ARFF = "@relation r\n@attribute tea {t}\n@attribute 'a b' {x,y}\n@data\nt,x\n?,'y'\n{0 t, 1 y}\n"
JSON = '{"sales": [{"id": 1, "items": ["a", "b"]}, {"id": 2, "items": [{"sku": 3}]}]}'
ORANGE = "a\tb\tc\nd\tc\ts\nclass\t\tmeta\nx\t1\tp\ny\t2\tq\n"
PIECES = [*"01,,;\t\n\n\n  \"'{}[]?%#@=|-.\\\r\0é", "true", "item", "order", "@ITEM=", "@data\n"]
OPTIONS = [{}] * 8 + [
    *({"format": name} for name in ("fimi", "baskets", "long", "one-hot", "categorical", "arff")),
    {"basket": 1, "item": 2},
    {"item": 1},
    {"header": True},
    {"header": False},
    {"drop": 1},
    {"skip": 1},
    {"split": ";"},
]


@pytest.mark.parametrize("seed", range(8))
def test_damaged_text_gives_a_result_or_a_clear_error(seed, read_rows):
    rng = random.Random(seed)
    texts = [to_csv(header, rows[:6]) for header, rows, _ in TABLES.values()]
    texts += [
        ARFF,
        JSON,
        ORANGE,
        "[[1, 2], [2]]",
        "@ITEM=1=a\n1 2\n2 3 4\n",
        "1 2 3\n4 5\n",
        "",
        "",
        "",
    ]
    n_read = 0
    for _ in range(80):
        text = rng.choice(texts)
        for _ in range(rng.randint(1, 8)):
            index = rng.randint(0, len(text))
            text = text[:index] + rng.choice(PIECES) + text[index + rng.choice([0, 0, 1, 30]) :]
        options = rng.choice(OPTIONS)
        try:
            rows = read_rows(text, **options)
        except InputError:
            continue
        assert any(rows), (text, options)
        n_read += 1
    assert n_read > 8
