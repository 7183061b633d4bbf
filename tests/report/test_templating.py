import pytest
from jinja2 import UndefinedError

from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact


@pytest.mark.parametrize("name", ["two  spaces", ".hidden", "line\nbreak", "{{ 7 * 7 }}", "<b>"])
def test_values_are_inserted_verbatim(name):
    text = Fact("caveats.damaged", records=[name]).render()
    assert text == f"Damaged, and left out: {name}. --resume measures what is still missing."


@pytest.mark.parametrize(
    ("count", "reason", "expected"),
    [
        (3, "no licence", "a was skipped: no licence."),
        (1, "run: make", "a was skipped in 1 of 3 cases: run: make"),
    ],
)
def test_optional_clause_leaves_no_space_before_punctuation(factory, count, reason, expected):
    fact = Fact("caveats.skipped", algorithms=["a"], reason=reason, count=count, total=3)
    assert fact.render(ReportContext(factory.open(factory.build_run({"a": 0.01})))) == expected


def test_missing_value_is_an_error():
    with pytest.raises(UndefinedError, match="required_count"):
        Fact("caveats.few_rounds", counts=[3]).render()
