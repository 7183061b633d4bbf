import pytest

from fimbench.data.loading import load
from fimbench.errors import InputError

DENSE = """% A comment
@RELATION shop
@attribute 'whole milk' {t}
@attribute\ttea,\t{ t }
@attribute total {low, 'very high', '?'} % a note
@data
t,?,low
?\tt\t'very high' % another
?,?,'?', {2}
"""
SPARSE = """@relation shop
@attribute tea numeric
@attribute jam {0,1}
@attribute day {mon,tue}
@data
{0 1, 2 tue}
{1 1}, {1}
{}
"""


def test_dense_rows_with_tabs_comments_and_weights(read_rows, tmp_path):
    expected = [{"whole milk", "total=low"}, {"tea", "total=very high"}, {"total=?"}]
    assert read_rows(DENSE) == [*expected, {"total=?"}]
    assert load(tmp_path / "data.csv").reading.left_out == ["1 comment line"]
    assert read_rows(DENSE.replace("{2}", "{0.5}"), drop="instance weight") == expected


def test_keel_declarations_and_null_values(read_rows):
    text = "@relation r\n@attribute a{p, q}\n@attribute b integer[0, 1]\n@inputs a\n@outputs b\n"
    rows = read_rows(text + "@data\np, 1\n<null>, 0\n")
    assert rows == [{"a=p", "b=1"}, {"b=0"}]


def test_the_first_offer_keeps_no_votes(read_offers):
    header = "@relation r\n@attribute a {n,y}\n@attribute b {n,y}\n@attribute c {p,q}\n@data\n"
    assert read_offers(header + "n,y,p\n?,n,q\n")[0] == [{"a=n", "b=y", "c=p"}, {"b=n", "c=q"}]


def test_an_empty_value_is_unknown(read_rows):
    assert read_rows(DENSE + "t,,low\n")[-1] == {"whole milk", "total=low"}


def test_sparse_rows_and_counts(read_rows, read_offers):
    expected = [{"tea", "day=tue"}, {"jam", "day=mon"}, {"day=mon"}]
    assert read_rows(SPARSE) == expected
    counts = SPARSE.replace("{0 1,", "{0 4,").replace("{1 1}", "{0 -2, 1 1}")
    assert expected in read_offers(counts)
    assert read_rows(counts, format="one-hot", drop="day") == [{"tea"}, {"jam"}, set()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (DENSE + "t,t\n", "Line 10 .* 2 values for 3 attributes"),
        (DENSE + "t,t,'low\n", "quote is not closed"),
        (DENSE + "t,t,high\n", "total does not allow 'high'"),
        (DENSE + "t,t,low,{0.5}\n", 'drop="instance weight"'),
        (DENSE + "t,t,low,{1e12}\n", "add at most"),
        (SPARSE + "{3 1}\n", "positions 0 to 2"),
        (SPARSE + "{0}\n", "pairs"),
        (SPARSE.replace("numeric", "relational"), "the type"),
        ("@relation r\n@attribute a {t}\n", "@data"),
    ],
    ids=range(9),
)
def test_errors_name_the_cause(text, message, read_rows):
    with pytest.raises(InputError, match=message):
        read_rows(text)
