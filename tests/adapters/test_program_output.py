import pytest

from fimbench.adapters.program_output import parse_itemsets
from fimbench.errors import MinerError


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (b"", []),
        (b" (4)\r\n\r\n1\t0( 2 )\r\n2 (2)", [(("a", "b"), 2), (("c",), 2)]),
        (b"0 (2)\n0 1 (2", [(("a",), 2)]),
    ],
)
def test_output_files_are_read(db, text, expected):
    assert list(parse_itemsets(text, db)) == expected


@pytest.mark.parametrize(
    "line", ["0 1", "0 (2", "0 ()", "0 (0.5)", "0 (2) 1", "0 (2 3)", "-1 (2)", "9" * 30, "(((", "é"]
)
def test_a_bad_output_line_is_named(db, line):
    with pytest.raises(MinerError, match="Line 2 of"):
        parse_itemsets(f"0 (2)\n{line}\n".encode(), db)
