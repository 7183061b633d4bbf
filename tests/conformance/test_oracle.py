from collections import Counter
from itertools import combinations

from fimbench.conformance.inputs import ConformanceInput, generate_inputs
from fimbench.conformance.large_inputs import LARGE_INPUTS
from fimbench.model.query import MiningTask, Query


def test_the_oracle_equals_counting_every_subset_of_every_row():
    for case in generate_inputs(MiningTask(), n_random=40, seed=0):
        counts = Counter()
        for row, repeat_count in case.runs:
            for length in range(1, len(row) + 1):
                counts.update(dict.fromkeys(combinations(row, length), repeat_count))
        expected = [pair for pair in counts.items() if pair[1] >= case.query.min_count]
        assert sorted(case.compute_expected()) == sorted(expected)


def test_large_inputs_have_the_sizes_that_their_names_state():
    sizes = []
    for build_input in LARGE_INPUTS.values():
        runs, min_count = build_input()
        case = ConformanceInput(runs, Query(min_count))
        frequent_item_count = sum(len(items) == 1 for items, _ in case.compute_expected())
        sizes.append((frequent_item_count, max(len(row) for row, _ in runs)))
    assert sizes == [(140, 5), (300, 300), (1040, 5), (5, 1003), (6, 4), (24, 23)]
    assert len(case.compute_expected()) == 1189  # The published count for mushroom.
