"""Files that look like one layout and have another."""

import random

import pytest

from fimbench import PatternTree
from fimbench.data.loading import load
from fimbench.errors import InputError

RNG = random.Random(2)
PRODUCTS = ["tea", "jam", "milk", "eggs", "ham", "oats"]
BASKETS = [RNG.sample(PRODUCTS, RNG.randint(1, 4)) for _ in range(40)]
NUMBERS = [RNG.sample(range(1, 30), RNG.randint(1, 5)) for _ in range(60)]
PAIRS = [[1000 + 3 * order, item] for order, row in enumerate(NUMBERS) for item in row]
BITS = [[int(product in basket) for product in PRODUCTS] for basket in BASKETS]
PADDED = [["V1", "V2", "V3", "V4"], *([*basket, "NA", "NA", "NA"][:4] for basket in BASKETS)]


def to_text(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (to_text([[40, 6], *BITS]), "a.txt", "skip=1"),
        (to_text([[60], *NUMBERS]), "a.dat", "skip=1"),
        (
            to_text([[*pair, 2][: 2 + (index % 20 == 5)] for index, pair in enumerate(PAIRS)]),
            "a",
            "has 3 cells",
        ),
        (to_text(RNG.sample(PAIRS, len(PAIRS))), "a.dat", "basket=1, item=2"),
        (
            to_text([[1000 + 3 * index, *row] for index, row in enumerate(NUMBERS)]),
            "a.dat",
            "drop=1",
        ),
        (to_text(PAIRS, "::"), "a.dat", "basket=1, item=2"),
        (to_text(PADDED, ","), "a.csv", 'missing="NA"'),
        (
            to_text([PADDED[0], *(RNG.sample(PRODUCTS, 4) for _ in range(40))], ","),
            "a.csv",
            "baskets",
        ),
        (to_text([*BASKETS, ["Total", 96]], ","), "a.csv", "footer"),
        (to_text([*BASKETS[:9], ["# store 2"], *BASKETS[9:]], ","), "a.csv", "comment"),
        (to_text([["order", "item"], *PAIRS, ["NA", 3], *PAIRS], ","), "a.csv", "no basket"),
        (
            to_text([["order", "item"], *(["1.23457E+12", g] for g in PRODUCTS)], ","),
            "a.csv",
            "rounded",
        ),
    ],
    ids=range(12),
)
def test_it_is_refused_with_the_cause(read_rows, content, name, message):
    with pytest.raises(InputError, match=message):
        read_rows(content, name)


def test_short_keys_with_an_exponent_have_lost_nothing(read_rows):
    assert read_rows("order,item\n1.0E+01,tea\n1.0E+01,jam\n1.1E+01,tea\n") == [
        {"tea", "jam"},
        {"tea"},
    ]


def test_a_word_can_stand_for_an_empty_cell(read_rows):
    assert read_rows(to_text(PADDED, ","), missing="NA") == list(map(set, BASKETS))


@pytest.mark.parametrize("words", [("nein", "ja"), ("non", "oui"), ("FALSO", "VERO")])
def test_truth_values_in_other_languages(read_rows, words):
    table = [PRODUCTS, *([words[bit] for bit in row] for row in BITS)]
    assert read_rows(to_text(table, ";")) == list(map(set, BASKETS))


def test_pairs_from_a_query_are_not_taken_for_baskets():
    pairs = [(order, product) for order, basket in enumerate(BASKETS) for product in basket]
    with pytest.raises(InputError, match="basket=1, item=2"):
        load(pairs)
    assert list(map(set, load(pairs, basket=1, item=2))) == list(map(set, BASKETS))


def test_a_tree_does_not_split_a_label_that_two_files_type_differently():
    tree = PatternTree()
    tree.insert(load([["007", "7"]]))
    with pytest.raises(InputError, match="the label 7, and the tree has '7'"):
        tree.insert(load([[7, 8]]))
    assert len(tree) == 1
