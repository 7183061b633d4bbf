import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from fimbench.data.loading import load
from fimbench.errors import InputError

SETS = [{"a", "b"}, {"b"}, {"a", "b", "c"}]
FLAGS = pd.DataFrame([[1, 1, 0], [0, 1, 0], [1, 1, 1]], columns=list("abc"))
LONG = pd.DataFrame({"order": [5, 9, 5, 2, 2, 2], "item": list("abbabc")})
FRAMES = {
    "integers": FLAGS,
    "booleans": FLAGS.astype(bool),
    "nullable": FLAGS.astype("boolean").replace(False, pd.NA),
    "NaN": FLAGS.replace(0, np.nan),
    "with ids": FLAGS.assign(id=[7, 8, 9])[["id", *"abc"]],
    "long": LONG,
    "categories": LONG.astype("category"),
    "keyed by its index": LONG.set_index("order"),
    "padded": pd.DataFrame([["a", "b", None], [" b", "", None], ["a", "b", "c"]]),
    "lists": pd.DataFrame({"tid": [1, 2, 3], "items": list(map(sorted, SETS))}),
}


def load_sets(source, **options):
    return [set(row) for row in load(source, **options)]


@pytest.mark.parametrize("name", FRAMES)
def test_frames_and_parquet(name, tmp_path):
    assert load_sets(FRAMES[name]) == SETS
    FRAMES[name].to_parquet(tmp_path / "data.parquet")
    assert load_sets(tmp_path / "data.parquet") == SETS


def test_other_pandas_objects():
    assert load_sets(FLAGS.astype(pd.SparseDtype(bool, False))) == SETS
    assert load_sets(LONG.groupby("order", sort=False)["item"].apply(set)) == SETS
    assert list(load(pd.DataFrame([[10, 20], [20, None], [30, None]]))) == [[10, 20], [20], [30]]
    assert load_sets(FLAGS * 3, format="one-hot") == SETS
    wider = LONG.assign(price=range(6))
    with pytest.raises(InputError, match='basket="order", item="item"'):
        load(wider)
    assert load_sets(wider, basket="order", item="item") == SETS


def test_matrices():
    expected = [{0, 1}, {1}, {0, 1, 2}]
    assert (
        load_sets(FLAGS.to_numpy())
        == load_sets(FLAGS.values.tolist(), format="one-hot")
        == expected
    )
    for kind in (sparse.csr_array, sparse.csc_matrix, sparse.coo_array):
        assert load_sets(kind(FLAGS.to_numpy())) == expected
    stored_zero = sparse.csr_array(([0, 2], [1, 10**12], [0, 2, 2]), shape=(2, 10**13))
    assert load_sets(stored_zero) == [{10**12}, set()]
    assert stored_zero.nnz == 2


def test_numpy_scalars_are_plain_labels():
    db = load([np.array([3, 1]), [np.int32(1), 2], (x for x in [3, 3]), []])
    assert db.labels.dtype == np.int64 and list(db) == [[3, 1], [1, 2], [3], []]
    assert type(load([[np.str_("a")]]).labels[0]) is str


def test_sets_load_the_same_under_any_hash_seed():
    code = "from fimbench.data.loading import load; print(list(load([set('fedcba'), {'z', 1}])))"
    for seed in "12":
        env = os.environ | {"PYTHONHASHSEED": seed}
        printed = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
        assert printed == f"{[list('abcdef'), [1, 'z']]}\n"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (["a b", "c"], "Row 1 is 'a b'"),
        ([1, 2], "Row 1 is 1"),
        ([{"a": 0}], "Row 1"),
        ([["a"], ["b", None]], "Row 2 holds None"),
        ([[1.0, float("nan")]], "Row 1 holds nan"),
        ([[pd.NA]], "Row 1 holds <NA>"),
        ([[["a"]]], "hashable"),
        ({"order": [1], "item": ["a"]}, "dict"),
        ([[1, 0, 1], [0, 1, 1]], "one-hot"),
        (pd.DataFrame({"items": [["a"], 3]}), "Row 2 is 3"),
        (None, "NoneType"),
        (sparse.csr_array([[1, -1]]), "neither true, false nor a count"),
        (pd.DataFrame([[1, 1]], columns=["a", "a"]), "Two columns"),
    ],
)
def test_what_could_be_misread_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        load(source)
