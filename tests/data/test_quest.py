import numpy as np
import pytest

import fimbench
from fimbench.data import quest_rows
from fimbench.data.loading import load
from fimbench.data.quest import Quest
from fimbench.errors import InputError


def test_the_seed_fixes_the_rows_and_fewer_rows_are_a_prefix():
    rows = list(Quest(rows=500).generate())
    assert list(Quest(rows=200).generate()) == rows[:200]
    assert list(Quest(rows=200, seed=1).generate()) != rows[:200]


@pytest.mark.parametrize(("row_length", "pattern_length"), [(5, 2), (10, 4), (40, 10)])
def test_rows_have_the_mean_length_asked_for(row_length, pattern_length):
    db = Quest(5_000, row_length, pattern_length).generate()
    assert db.n_rows == 5_000 and db.lengths.min() >= 1
    assert db.lengths.mean() == pytest.approx(row_length, rel=0.05)
    assert 0 <= db.labels.min() <= db.labels.max() < 1_000


def test_batches_change_nothing(monkeypatch):
    rows = list(Quest(rows=300).generate())
    monkeypatch.setattr(quest_rows, "_BATCH_CELLS", 1)
    assert list(Quest(rows=300).generate()) == rows


def test_the_defaults_give_data_like_that_of_ibms_program():
    """The expected figures are those of that program's T10I4D100K, with 2,000 patterns."""
    statistics = []
    for seed in range(5):
        db = Quest(seed=seed).generate()
        counts = [fimbench.count(db, support) for support in ("1%", "0.5%", "0.1%", "0.01%")]
        statistics.append([db.n_items, db.lengths.mean(), *counts])
    n_items, length, *counts = np.median(statistics, axis=0)
    assert n_items == pytest.approx(841, rel=0.05)
    assert length == pytest.approx(10.13, rel=0.01)
    for count, expected in zip(counts, [396, 2_153, 32_816, 508_453], strict=True):
        assert expected / 1.5 <= count <= expected * 1.5


def test_generation_terminates_when_row_length_equals_item_count():
    db = Quest(rows=20, row_length=1_000, patterns=20_000).generate()
    assert db.n_rows == 20 and 800 < db.lengths.min() <= db.lengths.max() <= 1_000


def test_rows_come_from_the_patterns():
    assert Quest(rows=2_000, items=100_000, patterns=10).generate().n_items < 80
    assert list(Quest(3, 1, 1, 1, 1).generate()) == [[0]] * 3


@pytest.mark.parametrize(
    "fields",
    [{"rows": 0}, {"rows": 1.5}, {"seed": -1}, {"row_length": float("nan")}, {"rows": 10**9}],
)
def test_bad_fields_are_named(fields):
    with pytest.raises(InputError, match=next(iter(fields))):
        Quest(**fields)


def test_generate_writes_the_same_rows_and_replaces_no_file(cli, tmp_path):
    assert "T10I4D1K" in cli("generate", "out.dat", "-D", 1000, "--seed", 3).stderr
    assert cli("generate", "out.dat").returncode == 2
    expected = Quest(rows=1000, seed=3).generate()
    assert load(tmp_path / "out.dat").checksum() == expected.checksum()
