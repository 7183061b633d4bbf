"""Seeded data of shapes that the FIMI sets lack, and the forms in which users hold data."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fimbench import Transactions
from fimbench.data.quest import Quest


def _generate_zipf_rows(lengths: NDArray[np.int64], item_count: int) -> Transactions:
    """The labels are shuffled, so that frequent items do not have the short ones."""
    random = np.random.default_rng(1)
    weights = 1 / np.arange(1, item_count + 1)
    items = random.choice(item_count, lengths.sum(), p=weights / weights.sum())
    rows = np.split(random.permutation(item_count)[items], np.cumsum(lengths)[:-1])
    return Transactions.from_rows(row.tolist() for row in rows)


def generate_documents() -> Transactions:
    """60,000 rows of about 150 different words."""
    return _generate_zipf_rows(np.random.default_rng(2).poisson(215, 60_000), 10_000)


def generate_clicks() -> Transactions:
    """Half a million visits, most of one or two pages and some of thousands."""
    return _generate_zipf_rows(
        np.minimum(np.random.default_rng(3).zipf(1.8, 500_000), 3_000), 200_000
    )


def generate_genes() -> Transactions:
    """100 rows over 5,000 correlated items."""
    normal = np.random.default_rng(4).normal
    levels = normal(size=(100, 5)) @ normal(size=(5, 5_000)) + 2 * normal(size=(100, 5_000))
    return Transactions.from_rows(np.flatnonzero(row > 2.5).tolist() for row in levels)


def generate_baskets() -> Transactions:
    """A million sparse rows."""
    return Quest(rows=1_000_000).generate()


def generate_survey() -> Transactions:
    """400,000 short dense rows: twelve questions of two to six answers, in six groups of people."""
    random = np.random.default_rng(5)
    groups, columns, first_item = random.integers(0, 6, 400_000), [], 0
    for question in range(12):
        answer_count = 2 + question % 5
        thresholds = random.dirichlet(np.full(answer_count, 0.7), 6).cumsum(axis=1)[groups, :-1]
        columns.append(first_item + (random.random((len(groups), 1)) > thresholds).sum(axis=1))
        first_item += answer_count
    return Transactions.from_rows(np.column_stack(columns).tolist())


class Shape(NamedTuple):
    generate: Callable[[], Transactions]
    support: float


SHAPES = {
    "documents": Shape(generate_documents, 0.2),
    "clicks": Shape(generate_clicks, 0.006),
    "survey": Shape(generate_survey, 0.001),
    "genes": Shape(generate_genes, 0.17),
    "baskets": Shape(generate_baskets, 0.001),
}


def to_lists(db: Transactions, label_type: type[int] | type[str]) -> list[list[int | str]]:
    """Each cell is a separate object, as it is after reading a file in Python."""
    return [[label_type(str(item)) for item in row] for row in db]


def to_one_hot(db: Transactions) -> pd.DataFrame:
    flags = np.zeros((db.n_rows, db.n_items), np.bool_)
    flags[np.repeat(np.arange(db.n_rows), db.lengths), db.items] = True
    return pd.DataFrame(flags, columns=db.labels.astype(str))
