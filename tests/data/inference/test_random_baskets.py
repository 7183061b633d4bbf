"""Random baskets in every layout come back the same, or are refused with an offer that is right."""

import csv
import io
import json
import random
import re

import pytest

from fimbench.data.inference.choice import AmbiguousInputError
from fimbench.data.loading import load

AMBIGUOUS_LABELS = [
    "cart",
    "id",
    "1",
    "item",
    "order",
    "0",
    "2",
    "total",
    "x",
    "yes",
    "NA",
    "TID",
    "items",
]
ORDINARY_LABELS = [
    "tea",
    "jam",
    "whole milk",
    "crème",
    "ham",
    "oats",
    "rolls/buns",
    "007",
    "B12",
    "egg",
]


def make_random_baskets(rng):
    labels = rng.sample(AMBIGUOUS_LABELS, rng.randint(1, 6)) + rng.sample(
        ORDINARY_LABELS, rng.randint(3, 8)
    )
    if rng.random() < 0.2:
        labels = list(map(str, rng.sample(range(rng.choice([12, 1000])), 10)))
    shortest, longest = rng.choice([(1, 2), (1, 4), (1, 4), (2, 4), (2, 2), (3, 3)])
    n_baskets = rng.choice([8, 15, 40, 150])
    baskets = [rng.sample(labels, rng.randint(shortest, longest)) for _ in range(n_baskets)]
    baskets[-1] = rng.sample(labels, longest)
    # A first basket of words that occur nowhere else. Above numbers alone it would be a header.
    if rng.random() < 0.3 and not "".join(labels).isdigit():
        baskets[0] = rng.sample(["user", "product", "basket", "rope"], len(baskets[0]))
    return baskets


def to_csv(rng, rows):
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",,,;\t|"), lineterminator="\n").writerows(rows)
    return text.getvalue()


def make_keys(rng):
    form, first = rng.choice([("{}", 1), ("{}", 5001), ("T{}", 1)])
    return [form.format(first + number) for number in range(200)]


def pad_rows(baskets, filler=""):
    width = max(map(len, baskets))
    return [[*basket, *[filler] * (width - len(basket))] for basket in baskets]


def make_position_names(rng, baskets):
    form = rng.choice(["Item {}", "V{}", "item_{}"])
    return [form.format(position + 1) for position in range(max(map(len, baskets)))]


def make_pairs(rng, baskets):
    return [[key, label] for key, basket in zip(make_keys(rng), baskets) for label in basket]


def make_long_header(rng):
    return rng.choice([["order", "item"], ["id", "product"], ["cart", "what"], ["a", "b"]])


def to_one_hot(rng, baskets):
    labels = sorted({label for basket in baskets for label in basket})
    rng.shuffle(labels)
    no, yes = rng.choice([("0", "1"), ("False", "True"), ("", "x"), ("n", "y")])
    return [labels, *([yes if label in basket else no for label in labels] for basket in baskets)]


def make_list_rows(rng, baskets):
    write = rng.choice([",".join, "; ".join, "|".join, str, json.dumps, lambda b: str(tuple(b))])
    return [[key, write(basket)] for key, basket in zip(make_keys(rng), baskets)]


def replace_spaces(baskets):
    return [[re.sub(" ", "_", label) for label in basket] for basket in baskets]


def to_arff(rng, baskets):
    labels = sorted({label for basket in baskets for label in basket})
    rows = [[("?", "t")[label in basket] for label in labels] for basket in baskets]
    head = "".join(f"@attribute '{label}' {{t}}\n" for label in labels)
    return f"@relation r\n{head}@data\n" + "".join(rng.choice(",\t").join(r) + "\n" for r in rows)


LAYOUTS = {
    "ragged": to_csv,
    "blanks": lambda rng, b: "".join(" ".join(basket) + "\n" for basket in replace_spaces(b)),
    "padded": lambda rng, b: to_csv(rng, pad_rows(b)),
    "padded with a word": lambda rng, b: to_csv(rng, pad_rows(b, rng.choice(["-", "?", "nan"]))),
    "headed": lambda rng, b: to_csv(rng, [make_position_names(rng, b), *pad_rows(b)]),
    "keyed": lambda rng, b: to_csv(rng, [[key, *row] for key, row in zip(make_keys(rng), b)]),
    "keyed and headed": lambda rng, b: to_csv(
        rng,
        [
            ["id", *make_position_names(rng, b)],
            *([key, *row] for key, row in zip(make_keys(rng), pad_rows(b))),
        ],
    ),
    "long": lambda rng, b: to_csv(rng, [make_long_header(rng), *make_pairs(rng, b)]),
    "long, bare": lambda rng, b: to_csv(rng, make_pairs(rng, b)),
    "long, wider": lambda rng, b: to_csv(
        rng,
        [
            [*make_long_header(rng), "n"],
            *([*pair, rng.randint(1, 3)] for pair in make_pairs(rng, b)),
        ],
    ),
    "one-hot": lambda rng, b: to_csv(rng, to_one_hot(rng, b)),
    "one-hot, indexed": lambda rng, b: to_csv(
        rng, [[key, *row] for key, row in zip(["", *make_keys(rng)], to_one_hot(rng, b))]
    ),
    "lists": lambda rng, b: to_csv(rng, [["id", "items"], *make_list_rows(rng, b)]),
    "lists, bare": lambda rng, b: to_csv(rng, make_list_rows(rng, b)),
    "printed lists": lambda rng, b: "".join(f"{basket}\n" for basket in b),
    "JSON": lambda rng, b: json.dumps(b, indent=rng.choice([None, 1])),
    "JSON lines": lambda rng, b: "".join(
        json.dumps({"id": key, "items": basket}) + "\n" for key, basket in zip(make_keys(rng), b)
    ),
    "ARFF": to_arff,
}


def generate_file(layout, seed):
    """The text of a file, and the baskets in it."""
    rng = random.Random(f"{layout}/{seed}")
    baskets = make_random_baskets(rng)
    expected = replace_spaces(baskets) if layout == "blanks" else baskets
    return LAYOUTS[layout](rng, baskets), list(map(set, expected))


def load_baskets(path, **options):
    return [set(map(str, row)) for row in load(path, **options)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_baskets_round_trip_or_are_offered(layout, tmp_path):
    path, n_read = tmp_path / "data.txt", 0
    for seed in range(25):
        text, expected = generate_file(layout, seed)
        path.write_text(text, encoding="utf-8")
        try:
            assert load_baskets(path) == expected, text
            n_read += 1
        except AmbiguousInputError as error:
            results = [load_baskets(path, **offer) for offer in error.offers]
            assert expected in results, f"{text}\n{error}"
            reported_sizes = re.findall(r"(\d+) baskets?, (\d+) items?", str(error))
            assert reported_sizes == [(str(len(r)), str(len(set().union(*r)))) for r in results]
    assert n_read >= 8 or layout in ("padded with a word", "long, wider")
