import csv
import io
import math
from dataclasses import replace
from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fimbench
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.data.loading import load
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, TooManyItemsetsError
from fimbench.itemsets.stored_itemsets import Itemsets
from fimbench.miners.rules import derive_rules
from fimbench.model.query import Query

MEASURES = ["support", "confidence", "lift", "leverage", "conviction"]


def mine_itemsets(rows, min_count=1, **query):
    db = Transactions.from_rows(rows)
    return Itemsets.from_pairs(
        mine_by_brute_force(db.to_lists(), Query(min_count, **query)).items(), db
    )


def enumerate_rules(itemsets, threshold):
    share = {items: Fraction(count, itemsets.n_rows) for items, count in itemsets}
    for union, both in share.items():
        for left in (s for k in range(1, len(union)) for s in combinations(union, k)):
            right = tuple(item for item in union if item not in left)
            confidence = both / share[left]
            conviction = (1 - share[right]) / (1 - confidence) if confidence < 1 else math.inf
            lift, leverage = confidence / share[right], both - share[left] * share[right]
            if confidence >= threshold:
                yield left, right, *map(float, (both, confidence, lift, leverage, conviction))


@given(
    st.lists(st.sets(st.integers(0, 7)), max_size=14),
    st.integers(1, 3),
    st.fractions(Fraction(1, 12), 1, max_denominator=12),
    st.sampled_from([None, 1, 2, 3]),
)
def test_rules_meet_their_definition_in_order(rows, min_count, confidence, max_length):
    itemsets = mine_itemsets(rows, min_count, max_length=max_length)
    rules = list(derive_rules(itemsets, confidence))
    assert sorted(rules) == sorted(enumerate_rules(itemsets, confidence))
    keys = [(rule.confidence, rule.support) for rule in rules]
    assert keys == sorted(keys, reverse=True)


def is_redundant(rule, all_rules):
    return any(
        set(other[0]) < set(rule[0]) and other[1] == rule[1] and other[3] >= rule[3]
        for other in all_rules
    )


@given(
    st.lists(st.sets(st.integers(0, 5), min_size=1), min_size=1, max_size=14),
    st.sampled_from([None, Fraction(1, 2)]),
    st.sampled_from([None, 1, Fraction(7, 6)]),
    st.booleans(),
    st.sampled_from(MEASURES),
    st.data(),
)
def test_filtered_rules_match_their_definition(rows, confidence, lift, non_redundant, sort, data):
    itemsets, labels = mine_itemsets(rows), st.sampled_from(sorted(set().union(*rows)))
    left, right = (data.draw(st.lists(labels, max_size=max_size)) for max_size in (1, 2))
    all_rules = list(enumerate_rules(itemsets, 0))
    expected = [
        rule
        for rule in all_rules
        if set(left) <= set(rule[0])
        and set(right) <= set(rule[1])
        and rule[3] >= float(confidence or 0)
        and rule[4] >= float(lift or 0)
        and not (non_redundant and is_redundant(rule, all_rules))
    ]
    options = {"antecedent": left, "consequent": right, "min_lift": lift, "sort": sort}
    rules = list(itemsets.rules(confidence, non_redundant=non_redundant, **options))
    assert sorted(rules) == sorted(expected)
    keys = [(getattr(rule, sort), rule.confidence, rule.support) for rule in rules]
    assert keys == sorted(keys, reverse=True)
    first = itemsets.rules(confidence, non_redundant=non_redundant, top=3, **options)
    assert list(first) == rules[:3] and first.n_found == len(rules)


def test_only_rules_that_pass_the_filters_count_towards_the_budget():
    itemsets = mine_itemsets([range(11), range(6), range(3, 9)])
    with pytest.raises(TooManyItemsetsError):
        itemsets.rules(memory_budget="1MiB")
    first = itemsets.rules(sort="lift", top=50, memory_budget="1MiB")
    assert list(first) == list(itemsets.rules(sort="lift")[:50])
    assert len(itemsets.rules(non_redundant=True, consequent=[0, 1, 2], memory_budget="1MiB")) > 0


def test_the_lift_is_the_decimal_as_written():
    itemsets = mine_itemsets(["ab"] * 10 + ["c"])
    assert [len(itemsets.rules(min_lift=x)) for x in (1.1, "1.10000000000000000001")] == [2, 0]


def test_a_misspelt_item_gets_a_hint_and_a_rare_one_no_rules():
    itemsets = mine_itemsets([["whole milk", "yogurt"]] * 3 + [["caviar"]], min_count=2)
    for misspelled, suggestion in ("yoghurt", "yogurt"), ("Milk", "whole milk"):
        with pytest.raises(InputError, match=f"Did you mean '{suggestion}'"):
            itemsets.rules(consequent=misspelled)
    assert len(itemsets.rules(antecedent="caviar")) == 0


def test_itemsets_with_min_length_are_rejected():
    with pytest.raises(InputError, match="without min_length"):
        fimbench.mine([[1, 2]], 1, min_length=2).rules(0.5)


def test_arrow_has_the_same_rules():
    rules = mine_itemsets(["abc", "ab", "c"]).rules()
    table = rules.to_arrow()
    table.validate(full=True)
    rows = [(tuple(a), tuple(c), *rest) for a, c, *rest in map(dict.values, table.to_pylist())]
    assert rows == list(rules) and table.column_names == list(rules.to_frame())


def test_the_confidence_is_the_decimal_as_written():
    itemsets = mine_itemsets(["ab"] * 7 + ["a"] * 93)
    assert [len(itemsets.rules(c)) for c in (0.07, "7%", "0.07000000000000000001")] == [2, 2, 1]


def test_ties_do_not_depend_on_the_order_of_the_itemsets():
    rows = ["abc", "abd", "bcd", "abcd"]
    assert list(mine_itemsets(rows).rules(0.1)) == list(mine_itemsets(rows[::-1]).rules(0.1))


def test_no_rule_is_lost_between_batches():
    assert len(set(mine_itemsets([range(11)]).rules(1))) == 3**11 - 2**12 + 1


def test_rules_match_mlxtends_on_mushroom(external_miner):
    external_miner("mlxtend/fpgrowth")
    from mlxtend.frequent_patterns import association_rules

    itemsets = fimbench.mine(load("mushroom"), 0.3, algorithm="eclat")
    actual = itemsets.rules(0.8).to_frame()
    expected = association_rules(itemsets.to_frame(), min_threshold=0.8, return_metrics=MEASURES)
    both = actual.merge(expected, on=["antecedents", "consequents"], validate="1:1")
    assert len(both) == len(actual) == len(expected) == 43_558
    for name in MEASURES:
        np.testing.assert_allclose(both[f"{name}_x"], both[f"{name}_y"], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("target", ["closed", "maximal"])
def test_condensed_itemsets_are_refused_even_when_unmarked(target):
    itemsets = mine_itemsets(["abc", "ab", "a"], target=target)
    for candidate in (itemsets, replace(itemsets, target=target)):
        with pytest.raises(InputError, match=target):
            derive_rules(candidate, 0.5)


@pytest.mark.parametrize(
    "invalid", [[[0], [0]], [[0], [0, 0]], [[0], [0, 1]], [[0], [1], [2], [0, 1], [0, 1, 2]]]
)
def test_duplicate_or_missing_itemsets_are_rejected(db, invalid):
    with pytest.raises(InputError, match="every frequent itemset once"):
        derive_rules(Itemsets.from_pairs([(items, 1) for items in invalid], db), 0.5)


def test_memory_budget_is_enforced():
    itemsets = mine_itemsets([range(11)])
    with pytest.raises(TooManyItemsetsError, match="rules, and storing"):
        derive_rules(itemsets, 1, memory_budget=1 << 20)
    with pytest.raises(TooManyItemsetsError, match="2,047 itemsets"):
        derive_rules(itemsets, 1, memory_budget=1000)
    with pytest.raises(TooManyItemsetsError):
        derive_rules(itemsets, 1).to_frame(memory_budget=1 << 20)


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("whole milk", "{whole milk}"),
        ("crème", "{crème}"),
        ("=1+1", "{=1+1}"),
        ("a, b", '{"a, b"}'),
        ('"a"', r'{"\"a\""}'),
        ("a;=1", r'{"a\u003b=1"}'),
        ("\x1b[2J\n", r'{"\u001b[2J\n"}'),
        (" a", '{" a"}'),
        ("007", "{007}"),
        ("7", '{"7"}'),
    ],
)
def test_csv_labels_are_unambiguous_and_never_start_a_cell(label, cell):
    file = io.StringIO()
    mine_itemsets([[7, label]]).rules(1).to_csv(file)
    header, *rows = csv.reader(io.StringIO(file.getvalue()))
    assert header == ["antecedents", "consequents", *MEASURES]
    assert [row[:2] for row in rows] == [[cell, "{7}"], ["{7}", cell]]


def test_no_rules_still_have_their_columns(tmp_path):
    rules = mine_itemsets(["a", "b"], min_count=2).rules(0.5)
    rules.to_csv(tmp_path / "rules.csv")
    assert (tmp_path / "rules.csv").read_text() == ",".join(rules.to_frame().columns) + "\n"


def test_the_command_writes_csv(cli, tmp_path):
    (tmp_path / "rows.dat").write_text("1 2\n1 2\n1\n3\n")
    process = cli("rules", "rows.dat", "--support", "50%", "--confidence", "0.6", "--top", 1)
    assert process.stdout.splitlines()[1:] == ['"{2}","{1}",0.5,1,1.3333333333333333,0.125,inf']
    assert "2 rules" in process.stderr
    failed_process = cli("rules", "rows.dat", "--support", "50%", "--confidence", "60")
    assert failed_process.returncode == 2
    assert '"60%"' in failed_process.stderr


def test_command_matches_the_python_api(cli, tmp_path):
    options = "--support 0.3 --confidence 0.6 --min-lift 1.1 --non-redundant --sort lift --top 7"
    sides = "--consequent", 2, "--antecedent", 28
    process = cli("rules", "mushroom", *options.split(), *sides, "--plot", "rules.svg")
    filters = {"consequent": 2, "antecedent": 28, "non_redundant": True}
    rules = fimbench.mine("mushroom", 0.3).rules(0.6, min_lift=1.1, sort="lift", top=7, **filters)
    rules.to_csv(expected := io.StringIO())
    assert len(rules) == 7 and process.stdout == expected.getvalue()
    assert "The top 7 rules by lift" in (tmp_path / "rules.svg").read_text(encoding="utf-8")
