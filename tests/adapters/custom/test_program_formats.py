"""Made-up programs with the habits of published ones, each described by its entry alone."""

import re
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from fimbench.conformance.miner_calls import run_miner
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, MinerError
from fimbench.itemsets.flat_itemsets import UNKNOWN_LENGTH
from fimbench.miners.contract import Trace
from fimbench.model.query import Query
from fimbench.spec.spec_files import parse_spec_dict, read_spec
from fimbench.system.command_lines import quote_argument

DB = Transactions.from_rows([["a", "b", "c"], ["a", "b"], ["b", "c"], [], ["b", "d"]])
EXPECTED = [(("a",), 2), (("a", "b"), 2), (("b",), 4), (("b", "c"), 2), (("c",), 2)]
PYTHON = f"{quote_argument(sys.executable)} -S"
PRELUDE = """
import sys
from itertools import combinations

def read_rows():
    return [line.split() for line in open(sys.argv[1])]

def mine(rows, min_count):
    items = sorted(set().union(*rows))
    for itemset in (each for n in range(len(items)) for each in combinations(items, n + 1)):
        if (count := sum(set(itemset) <= set(row) for row in rows)) >= min_count:
            yield itemset, count

def print_itemsets(rows, min_count):
    for itemset, count in mine(rows, min_count):
        print(*itemset, f"({count})")
"""
EXPAND = """
def parse_result(path):
    for line in path.read_text().splitlines():
        items, count, extension = line.split(";")
        yield [*map(int, items.split())], int(count)
        if extension:
            yield [*map(int, items.split()), int(extension)], int(count)
"""


@pytest.fixture
def create_miner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def create(code="", arguments="{input} {min_count}", **keys):
        Path("program.py").write_text(PRELUDE + dedent(code))
        entry = {"name": "theirs", "command": f"{PYTHON} program.py {arguments}"} | keys
        spec = {"datasets": ["chess"], "supports": [0.9], "algorithms": [entry]}
        return parse_spec_dict(spec).miners["theirs"]

    return create


def mine_sorted(miner, query=Query(2)):  # noqa: B008
    return sorted(run_miner(miner, DB, query))


def mine_with_trace(miner, query):
    trace = Trace()
    return miner.collect(miner.mine(miner.prepare(DB), query, trace), DB, query), trace


@pytest.mark.parametrize(
    ("code", "arguments", "input_format"),
    [
        (
            "print_itemsets(read_rows(), int(float(sys.argv[2]) * int(sys.argv[3])))",
            "{input} {support} {rows}",
            {"support_rounding": "floor"},
        ),
        (
            "rows = read_rows(); print_itemsets(rows, float(sys.argv[2]) * len(rows) / 100)",
            "{input} {percent}",
            {"append_empty_row": True},
        ),
        (
            "print_itemsets([[i for i in row if i != '0'] for row in read_rows()], 2)",
            "{input} {min_count}",
            {"first_item": 1},
        ),
        (
            "print_itemsets([line.split(' ')[:-1] for line in open(sys.argv[1])], 2)",
            "{input} {min_count}",
            {"trailing_space": True},
        ),
        (
            "rows = read_rows()\nfor s, n in mine(rows, 2): n < len(rows) and print(*s, f'({n})')",
            "{input} {min_count}",
            {"append_empty_row": True},
        ),
    ],
    ids=["floor", "percent", "first_item", "trailing_space", "empty_row"],
)
def test_input_format_gives_the_expected_itemsets(create_miner, code, arguments, input_format):
    assert mine_sorted(create_miner(code, arguments, input_format=input_format)) == EXPECTED


def test_a_min_count_above_the_row_count_has_no_itemsets(create_miner):
    code = "assert float(sys.argv[2]) <= 1; print_itemsets(read_rows(), 4 * float(sys.argv[2]))"
    assert mine_sorted(create_miner(code, "{input} {support}"), Query(5)) == []


def test_an_input_is_converted_once_into_files_of_one_prefix(create_miner):
    Path("pack.py").write_text(
        "import marshal, sys; open('calls', 'a').write('x')\n"
        "marshal.dump([*map(str.split, open(sys.argv[1]))], open(sys.argv[2] + '.bin', 'wb'))"
    )
    miner = create_miner(
        "import marshal; print_itemsets(marshal.load(open(sys.argv[1] + '.bin', 'rb')), 2)",
        input_format={"convert": PYTHON + " pack.py {input} {converted}"},
    )
    prepared = miner.prepare(DB)
    for _ in range(2):
        call = miner.mine(prepared, Query(2), Trace())
        assert sorted(miner.collect(call, DB, Query(2))) == EXPECTED
    assert Path("calls").read_text() == "x"
    assert miner.input_form == "converted file"
    assert [path.name for path in miner.files()] == ["program.py", "pack.py"]


@pytest.mark.parametrize(
    ("code", "message"), [("exit('no disk')", "status 1. no disk"), ("pass", "did not write")]
)
def test_a_failed_input_conversion_names_its_cause(create_miner, code, message):
    Path("pack.py").write_text(f"from sys import exit; {code}")
    miner = create_miner(input_format={"convert": PYTHON + " pack.py {input} {converted}"})
    with pytest.raises(MinerError, match=message):
        miner.prepare(DB)


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("f'{' '.join(s)} #SUP: {n}'", r"(?P<items>.*) #SUP: (?P<count>\d+)"),
        ("f'\\33[1m{n}\\33[0m: {{{','.join(s)}}}'", r"(?P<count>\d+): (?P<items>\{.*)"),
    ],
)
def test_a_pattern_skips_banners(create_miner, line, pattern):
    code = f"print('Miner 2 (1999)')\nfor s, n in mine(read_rows(), 2): print({line}, end='\\r\\n')"
    miner = create_miner(code, output_format={"pattern": pattern})
    assert mine_sorted(miner) == EXPECTED
    assert len(mine_with_trace(miner, Query(2, output="count"))[0]) == len(EXPECTED)


def test_a_pattern_that_matches_nothing_shows_the_result(create_miner):
    output_format = {"pattern": r"(?P<items>.*):(?P<count>\d+)"}
    miner = create_miner("print_itemsets(read_rows(), 2)", output_format=output_format)
    with pytest.raises(MinerError, match=r"(?s)matches no line.*0 1 \(2\)"):
        mine_sorted(miner)


@pytest.mark.parametrize(
    ("file", "name"), [("r.txt", "'r.txt'"), ("{input}.r", "sys.argv[1]+'.r'")]
)
def test_a_fixed_result_file_is_private_to_each_call(create_miner, tmp_path, file, name):
    code = f"sys.stdout = open({name}, 'a'); print_itemsets(read_rows(), 2)"
    miner = create_miner(code, output_format={"file": file})
    assert mine_sorted(miner) == mine_sorted(miner) == EXPECTED
    assert [path.name for path in tmp_path.iterdir()] == ["program.py"]


@pytest.mark.parametrize(
    ("lines", "output_form"),
    [("1;2;2 2;4; 3;2;2", "compressed file"), ("1;2; 2;4; 3;2; 1_2;2; 2_3;2;", None)],
)
def test_a_converted_result_is_compressed_if_it_has_fewer_lines(create_miner, lines, output_form):
    Path("expand.py").write_text(EXPAND)
    miner = create_miner(
        f"for line in {lines!r}.split(): print(line.replace('_', ' '))",
        input_format={"first_item": 1},
        output_format={"convert": "expand.py:parse_result"},
    )
    itemsets, trace = mine_with_trace(miner, Query(2))
    assert (sorted(itemsets), trace.output_form) == (EXPECTED, output_form)
    version = miner.version()
    Path("expand.py").write_text(EXPAND + "\n")
    assert miner.version() != version


def test_a_converter_may_return_any_mapping(create_miner):
    Path("expand.py").write_text(
        "from types import MappingProxyType\n"
        "def parse_result(path): return MappingProxyType({(0, 1): 2})"
    )
    miner = create_miner("print(1)", output_format={"convert": "expand.py:parse_result"})
    assert mine_sorted(miner) == [(("a", "b"), 2)]


def test_a_converter_that_returns_no_pairs_is_a_miner_error(create_miner):
    Path("expand.py").write_text("def parse_result(path): pass")
    miner = create_miner("print(1)", output_format={"convert": "expand.py:parse_result"})
    with pytest.raises(MinerError, match=r"gave None\. Expected \(items, count\) pairs"):
        mine_sorted(miner)


@pytest.mark.parametrize(
    ("text", "output_format", "by_length"),
    [
        ("7 sets\\rdone: 1,205 sets", {"count_pattern": r"([\d,]+) sets"}, {UNKNOWN_LENGTH: 1205}),
        ("6", {"count_pattern": "(6)", "count_includes_empty_set": True}, {UNKNOWN_LENGTH: 5}),
        ("3\\n2", {"count_pattern": r"^(\d+)$", "first_length": 1}, {1: 3, 2: 2}),
    ],
)
def test_counts_are_found_in_a_sentence_and_no_file_is_written(
    create_miner, text, output_format, by_length
):
    code = f"assert len(sys.argv) == 3; print('{text}', file=sys.stderr)"
    miner = create_miner(code, "{input} {min_count} {output}", output_format=output_format)
    counts, trace = mine_with_trace(miner, Query(2, output="count"))
    assert (counts.by_length, trace.output_form) == (by_length, "counts")


def test_a_count_pattern_that_matches_nothing_is_an_error(create_miner):
    miner = create_miner("print('5 patterns')", output_format={"count_pattern": r"(\d+) sets"})
    with pytest.raises(MinerError, match=r"(?s)count_pattern matches nothing.*5 patterns"):
        mine_with_trace(miner, Query(2, output="count"))


@pytest.mark.parametrize(
    ("text", "reports"),
    [
        (r"99%\r\33[32mfimbench: seconds=0.25\33[0m", None),
        (r"99%\rtook \33[1m250\33[0m ms\r", {"ms": r"^took (\d+) ms$"}),
    ],
)
def test_a_reported_time_is_found_after_terminal_codes(create_miner, text, reports):
    output_format = {"pattern": r"(?P<items>.*)\((?P<count>\d+)"}
    code = f"print_itemsets(read_rows(), 2); print('{text}')"
    miner = create_miner(code, reports=reports, output_format=output_format)
    assert mine_with_trace(miner, Query(2))[1].reported_seconds == 0.25


def test_each_target_has_its_own_command(create_miner):
    Path("maximal.py").write_text("print('0 1 (2)')")
    arguments = "{input} {min_count}"
    command = {
        "maximal": f"{PYTHON} maximal.py {arguments}",
        "all": f"{PYTHON} program.py {arguments}",
    }
    miner = create_miner("print_itemsets(read_rows(), 2)", command=command)
    assert mine_sorted(miner) == EXPECTED
    assert mine_sorted(miner, Query(2, "maximal")) == [(("a", "b"), 2)]
    assert [miner.skip_reason(Query(2, target)) for target in ("all", "closed", "maximal")] == [
        None,
        "does not mine closed itemsets",
        None,
    ]
    assert {path.name for path in miner.files()} == {"maximal.py", "program.py"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("command: {closd: cat}, name: a", "Did you mean 'closed'"),
        ("command: {all: cat}", "needs a `name`"),
        ("command: {all: cat, closed: ./absent}, name: a", "no program ./absent"),
        ("command: 'cat {input}'", "no {min_count}, {support} or {percent}"),
        ("use: eclat, input_format: {first_item: 1}", "Only a command has `input_format`"),
        ("command: cat, input_format: {first_itme: 1}", "Did you mean 'first_item'"),
        ("command: cat, input_format: {first_item: -1}", "first_item must be 0 to"),
        ("command: cat, input_format: {convert: 'pack {input}'}", "no {converted}"),
        ("command: cat, output_format: {file: ../result}", "in the working directory"),
        ("command: cat, output_format: {pattern: '(.*) (.*)'}", "groups items and count"),
        ("command: cat, output_format: {count_pattern: '('}", "not a regular expression"),
        ("command: cat, output_format: {convert: 'absent.py:parse'}", "no file"),
        ("command: cat, build: make", "needs a `source`"),
        ("use: eclat, source: {path: .}", "needs `command` or `python`"),
        ("command: cat, source: {path: ., commit: 12}", "`commit` needs `git`"),
    ],
)
def test_an_invalid_entry_is_refused(tmp_path, keys, message):
    path = tmp_path / "spec.yaml"
    keys = keys.replace("cat", Path(sys.executable).as_posix())
    path.write_text(f"datasets: [chess]\nsupports: [0.9]\nalgorithms: [{{{keys}}}]")
    with pytest.raises(InputError, match=re.escape(message)):
        read_spec(path)
