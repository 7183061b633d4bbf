import random

import numpy as np
import pytest

from fimbench.data.transactions import to_label_array
from fimbench.itemsets.blocks import Block
from fimbench.itemsets.itemset_lines import format_lines


def format_itemsets(itemsets, labels):
    items = np.array([item for itemset in itemsets for item in itemset], np.int32)
    lengths = np.array([len(itemset) for itemset in itemsets], np.int32)
    block = Block.from_itemsets(items, lengths, np.ones_like(lengths))
    return b"".join(format_lines([block], to_label_array(labels))).decode()


@pytest.mark.parametrize(("length", "itemset_count"), [(200_000, 1), (600, 500)])
def test_repeated_items_of_a_wrong_miner_fit_the_buffer(length, itemset_count):
    text = format_itemsets([[0] * length] * itemset_count, [1, 2])
    assert text == ("1 " * length + "(1)\n") * itemset_count


def test_labels_of_any_width_are_copied_whole():
    labels, rng = ["a" * width for width in range(1, 70)], random.Random(0)
    itemsets = [rng.sample(range(len(labels)), rng.randint(1, 20)) for _ in range(100)]
    expected = [" ".join(labels[item] for item in sorted(each)) + " (1)" for each in itemsets]
    assert format_itemsets(itemsets, labels).splitlines() == expected
