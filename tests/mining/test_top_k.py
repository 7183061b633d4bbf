import pytest
from hypothesis import given
from hypothesis import strategies as st

import fimbench
from fimbench.conformance.oracle import mine_by_brute_force
from fimbench.data.transactions import Transactions
from fimbench.miners import top_k
from fimbench.model.query import Query


def select_top(listing, top):
    """The first `top` by count, length and labels, with any that tie with the last."""
    ordered = sorted(listing, key=lambda pair: (-pair[1], len(pair[0]), pair[0]))
    return [pair for pair in ordered if pair[1] >= ordered[:top][-1][1]]


@given(
    st.lists(st.sets(st.integers(0, 7)), min_size=1, max_size=20),
    st.integers(1, 40),
    st.sampled_from(["all", "closed", "maximal"]),
    st.sampled_from([None, 1, 3]),
    st.integers(1, 3),
    st.sampled_from([None, 3]),
)
def test_top_is_the_head_of_a_full_listing(rows, top, target, min_count, min_length, max_length):
    min_count = min_count or (1 if target == "maximal" else None)
    oracle_counts = mine_by_brute_force(rows, Query(min_count or 1, target, max_length=max_length))
    listing = [
        (tuple(sorted(items)), n) for items, n in oracle_counts.items() if len(items) >= min_length
    ]
    arguments = {"target": target, "min_length": min_length, "max_length": max_length}
    db = Transactions.from_rows(rows)
    assert sorted(fimbench.mine(db, min_count=min_count or 1, **arguments)) == sorted(listing)
    assert fimbench.count(db, min_count=min_count or 1, **arguments) == len(listing)
    head = select_top(listing, top)
    assert list(fimbench.mine(db, min_count=min_count, top=top, **arguments)) == head
    assert fimbench.count(db, min_count=min_count, top=top, **arguments) == len(head)


@pytest.mark.parametrize(("top", "min_length"), [(1, 1), (300, 1), (15, 8)])
def test_top_stops_its_probes_early(top, min_length, monkeypatch):
    monkeypatch.setattr(top_k, "_MAX_EXTRA_ITEMSETS", 0)
    listing = list(fimbench.mine("chess", 0.85, min_length=min_length))
    assert len(listing) > top
    assert list(fimbench.mine("chess", top=top, min_length=min_length)) == select_top(listing, top)
