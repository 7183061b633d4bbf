"""Public files as their authors saved them, in `user-files` beside the FIMBENCH_DATA directory."""

import pytest

import fimbench
from fimbench.data.inference.choice import AmbiguousInputError

FILES = [
    ("groceries.csv", {}, 9_835, 169, 0.01, 333),
    ("groceries - groceries.csv", {}, 9_835, 169, 0.01, 333),
    ("Market_Basket_Optimisation.csv", {}, 7_501, 119, 0.01, 257),
    ("BreadBasket_DMS.csv", {"basket": 3, "item": 4}, 9_531, 95, 0.01, 63),
    ("Groceries_dataset.csv", {"basket": [1, 2], "item": 3}, 14_963, 167, 0.001, 750),
    ("basket_analysis.csv", {}, 999, 16, 0.1, 169),
    ("mushrooms.csv", {}, 8_124, 119, 0.35, 1_189),
    ("agaricus-lepiota.data", {}, 8_124, 119, 0.35, 1_189),
    ("supermarket.arff", {}, 4_627, 124, 0.3, 114),
    ("medical.arff", {}, 1_954, 1_954, 0.05, 423),
    ("fruithut_original.txt", {}, 181_970, 1_265, 0.005, 281),
    ("mushrooms_spmf.txt", {}, 8_416, 119, 0.35, 1_121),
    ("BMS1_commas.txt", {}, 59_602, 497, 0.001, 3_991),
    ("cp4im_dl85_zoo-1.txt", {"format": "one-hot"}, 101, 37, 0.5, 168),
]


@pytest.mark.parametrize(("name", "options", "rows", "items", "support", "itemsets"), FILES)
def test_row_item_and_itemset_counts(fimi_directory, name, options, rows, items, support, itemsets):
    path = fimi_directory.parent / "user-files" / name
    if not path.exists():
        pytest.skip(f"{path} is absent")
    if options:
        with pytest.raises(AmbiguousInputError):
            fimbench.load(path)
    db = fimbench.load(path, **options)
    assert (db.n_rows, db.n_items) == (rows, items)
    assert fimbench.count(db, support=support) == itemsets
