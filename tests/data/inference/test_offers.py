"""Ambiguous files, and the readings that the error offers."""

import csv
import random

import pytest

import fimbench
from fimbench.data.inference.choice import AmbiguousInputError
from fimbench.data.loading import read_source
from fimbench.data.read_options import ReadOptions
from fimbench.model.option_syntax import format_error

RNG = random.Random(3)
PRODUCTS = ["ham", "egg", "fig", "oats", "rye", "soap"]
SHORT = [RNG.sample(PRODUCTS, RNG.randint(1, 2)) for _ in range(80)]
VISITS = [(RNG.choice("ABCDEFGHIJKLMNOP"), RNG.choice(PRODUCTS)) for _ in range(300)]
THREE_BASKETS = [{"ham", "egg"}, {"ham"}, {"fig", "ham", "egg"}]


def group_by_key(pairs):
    baskets = {}
    for key, item in pairs:
        baskets.setdefault(key, set()).add(item)
    return list(baskets.values())


@pytest.mark.parametrize(
    "text",
    [
        'no,what\n1,"ham,egg"\n2,ham\n3,"fig,ham,egg"\n',
        'T1,"{ham, egg}"\nT2,{ham}\nT3,"{fig, ham, egg}"\n',
        "('ham', 'egg')\n('ham',)\n('fig', 'ham', 'egg')\n",
        "T1: ham, egg\nT2: ham\nT3: fig, ham, egg\n",
        "[ham, egg]\n[ham]\n[fig, ham, egg]\n",
        "ham\uff0cegg\nham\nfig\uff0cham\uff0cegg\n",
        "'ham', 'egg'\n'ham'\n'fig', 'ham', 'egg'\n",
        'order,goods\n1,"ham\negg"\n2,ham\n3,"fig\nham\negg"\n',
        "ham::egg\nham\nfig::ham::egg\n",
    ],
)
def test_lists_are_split(text, read_rows):
    assert read_rows(text) == THREE_BASKETS


FIRST_OFFERS = {
    "a list among columns": (
        "id;day;got;pay\n1;mon;['ham', 'egg'];cash\n2;mon;['ham'];card\n"
        "3;tue;['fig', 'ham', 'egg'];cash\n",
        THREE_BASKETS,
    ),
    "words in a cell": ("T1,ham egg\nT2,ham\nT3,fig ham egg\n", THREE_BASKETS),
    "an unquoted list": ("T1,{ham,egg}\nT2,{ham}\nT3,{fig,ham,egg}\n", THREE_BASKETS),
    "padding": ("Item1,Item2,Item3\nham,egg,-\nham,-,-\nfig,ham,egg\n", THREE_BASKETS),
    "words that name columns": (
        "cart,item\n" + "".join(",".join(row) + "\n" for row in SHORT),
        [{"cart", "item"}, *map(set, SHORT)],
    ),
    "few keys": (
        "who,drug,dose\n" + "".join(f"{a},{b},{RNG.randint(1, 3)}\n" for a, b in VISITS),
        group_by_key(VISITS),
    ),
    "quantities": (
        "visit,time,ham,egg,fig\n7,09:00,2,1,0\n8,09:05,3,0,0\n9,09:30,1,1,1\n",
        THREE_BASKETS,
    ),
    "quantities with few zeros": (
        "ham,egg,fig\n2,1,0\n3,0,4\n1,1,1\n2,5,2\n",
        [{"ham", "egg"}, {"ham", "fig"}, {"ham", "egg", "fig"}, {"ham", "egg", "fig"}],
    ),
    "named values and a class after a bar": (
        "".join(f"a={row % 7},b={row % 5},c={row % 4}|k{row % 2}\n" for row in range(30)),
        [{f"a={row % 7}", f"b={row % 5}", f"c={row % 4}", f"k{row % 2}"} for row in range(30)],
    ),
    "an Orange table with a continuous column": (
        "a\tb\tc\nd\tc\td\n\t\tclass\np\t0\t0\nq\t1.5\t1\nr\t2\t1\n",
        [{"a=p", "b=0", "c=0"}, {"a=q", "b=1.5", "c=1"}, {"a=r", "b=2", "c=1"}],
    ),
    "a length column after two keys": (
        "1 10 2 5 6\n1 17 1 5\n2 12 3 5 6 9\n2 30 2 6 9\n",
        [{5, 6}, {5}, {5, 6, 9}, {6, 9}],
    ),
    "single quotes": ("order,item\n1,'ham'\n1,'egg'\n2,'ham'\n", THREE_BASKETS[:2]),
    "numbers for names": (
        "0,1,2\nR0,am,ham\nR0,am,egg\nR1,am,ham\nR2,pm,fig\nR2,pm,ham\nR2,pm,egg\n",
        THREE_BASKETS,
    ),
    "ratings": (
        "userId,movieId,rating,timestamp\n1,5,2.5,901\n1,6,3,902\n2,5,4,907\n3,6,3.5,910\n",
        [{5, 6}, {5}, {6}],
    ),
    "several item columns": (
        "order,first,second\n1,ham,egg\n2,ham,\n3,fig,ham\n3,egg,fig\n",
        THREE_BASKETS,
    ),
}


@pytest.mark.parametrize("case", FIRST_OFFERS)
def test_the_right_reading_is_offered_first(case, read_offers):
    text, expected = FIRST_OFFERS[case]
    assert read_offers(text)[0] == expected


def test_an_offer_that_keeps_all_columns_comes_first(read_offers):
    first, *others = read_offers("V1,V2,ham,egg,fig\nham,egg,1,1,0\nham,,1,0,0\nfig,ham,1,1,1\n")
    assert first[1] == {"V1=ham", "ham=1", "egg=0", "fig=0"}
    assert THREE_BASKETS in others


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("BEGIN\nham\negg\nEND\nBEGIN\nham\nEND\n", "no pair to mine"),
        ("1\n2\n1\n", "no pair to mine"),
        ("ham,egg\n(ham,egg),fig\negg\nfig,ham\n", "unbalanced brackets"),
        ("ham -1 egg -1 -2\negg -1 -2\n", "sequence format"),
        ("1 2 -1 3 -1\n2 -1\n4 -1 1 -1\n", "sequence marker"),
    ],
)
def test_implausible_results_are_refused(text, cause, read_rows):
    with pytest.raises(fimbench.InputError, match=cause):
        read_rows(text)
    assert len(read_rows(text, format="baskets", header=False)) == text.count("\n")


def test_several_item_columns_may_keep_their_names(read_rows):
    text = "order,size,colour\n1,1,1\n1,2,1\n2,1,2\n"
    options = {"basket": "order", "item": ["size", "colour"], "format": "categorical"}
    assert read_rows(text, **options) == [{"size=1", "size=2", "colour=1"}, {"size=1", "colour=2"}]


def test_options_override_inference(read_rows):
    assert read_rows("1,a,b\n2,b\n3,a\n", format="baskets", drop=[])[0] == {"1", "a", "b"}
    assert read_rows('id,item\n1,"a,b"\n2,"b,a"\n', split="none") == [{"a,b"}, {"b,a"}]
    assert read_rows(",0,1\nx,1,2\ny,2,\n", header=True, drop="#1", format="baskets") == [
        {1, 2},
        {2},
    ]
    assert read_rows("ham,egg\n2,0\n-1,5\n", format="one-hot") == [{"ham"}, {"egg"}]


def test_empty_strings_are_padding():
    db = fimbench.load(csv.reader(["a,b,c", "a,,", "b,a, "]))
    assert list(map(set, db)) == [set("abc"), {"a"}, set("ab")]
    assert db.reading.left_out == ["3 empty strings"]


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        (
            "Sales\n\nid,V1,V2\n1,a,b\n\n2,b,\n,,\n3,a,\n",
            "1 top line; column 1 (id); 3 blank lines",
        ),
        ("# made by hand\n1 2\n\n2 3 4\n\n", "1 comment line; 2 blank lines"),
    ],
)
def test_the_reading_says_what_was_left_out_and_can_be_repeated(text, left_out, tmp_path):
    (path := tmp_path / "data.txt").write_text(text, encoding="utf-8")
    db = fimbench.load(path)
    assert str(db.reading).endswith(f"items. Left out: {left_out}.")
    assert fimbench.load(path, **db.reading.options).checksum() == db.checksum()


@pytest.mark.parametrize(
    ("interface", "offer"),
    [
        ("python", 'basket=["no", "the day"], item="good"'),
        ("spec", 'basket: ["no", "the day"], item: good'),
        ("command", '--basket "no,the day" --item good'),
    ],
)
def test_offers_use_the_syntax_of_each_interface(interface, offer, tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("no,the day,good\n1,1,tea\n1,1,jam\n1,2,tea\n2,1,tea\n", encoding="utf-8")
    with pytest.raises(AmbiguousInputError) as error_info:
        read_source(path, ReadOptions())
    assert f"  {offer}\n      long: 3 baskets, 2 items; basket 1 is 'tea', 'jam'" in format_error(
        error_info.value, interface
    )
