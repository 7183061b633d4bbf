"""Ranges in `generate`, and `samples`."""

import pytest

from fimbench.errors import InputError
from fimbench.spec.spec_files import parse_spec_dict

LENGTHS = {"row_length": {"from": 4, "to": 64}}


def parse_entry(entry, **keys):
    return parse_spec_dict({"datasets": [entry], "algorithms": "eclat", **keys})


def list_quests(spec):
    return [config.quest for config in spec.experiment.dataset_configs]


def test_samples_are_seeded_and_cover_the_range_evenly():
    spec = parse_entry({"generate": LENGTHS, "samples": 16})
    quests = list_quests(spec)
    for low in 4, 8, 16, 32:
        assert sum(low <= quest.row_length < 2 * low for quest in quests) == 4
    assert len({quest.seed for quest in quests}) == 16
    assert list_quests(parse_spec_dict(spec.to_json())) == quests
    assert list_quests(parse_entry({"generate": LENGTHS, "samples": 5})) == quests[:5]
    reseeded = list_quests(parse_entry({"generate": LENGTHS | {"seed": 1}, "samples": 16}))
    assert [quest.row_length for quest in reseeded] != [quest.row_length for quest in quests]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"generate": LENGTHS}, "need each other"),
        ({"use": "chess", "samples": 4}, "need each other"),
        ({"generate": {"rows": {"from": 9, "to": 3}}, "samples": 4}, r"from \(9\) must be less"),
        ({"generate": {"rows": {"form": 1, "to": 3}}, "samples": 4}, "Did you mean 'from'"),
        ({"generate": LENGTHS | {"rows": [5, 6]}, "samples": 4}, "one value or a range"),
        ({"generate": LENGTHS | {"items": {"from": 60, "to": 9000}}, "samples": 1}, "1 to 60"),
        ({"generate": LENGTHS, "samples": 4, "shuffle": 1}, "already in random order"),
    ],
)
def test_invalid_entry(entry, message):
    with pytest.raises(InputError, match=message):
        parse_entry(entry)
