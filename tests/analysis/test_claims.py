"""Several claims, with several rivals, and without a published table."""

from collections import Counter

import pytest

from fimbench.errors import InputError
from fimbench.report.context import ReportContext
from fimbench.report.narrative.published import ClaimEvidence, select_claim_verdicts
from fimbench.report.tables.published_tables import build_claim_table
from fimbench.report.templating import render_macro
from fimbench.runner.planning.manifest import build_manifest
from fimbench.runner.planning.plan import make_plan
from fimbench.spec.spec_files import parse_spec_dict
from fimbench.storage.migrations import migrate_manifest
from fimbench.storage.records import Claim, Publication

SPEC = {"datasets": "chess", "supports": 0.9, "algorithms": ["eclat", "apriori", "fp-growth"]}


@pytest.mark.parametrize(
    ("claim", "expected_pairs"),
    [
        ({"faster": "eclat", "than": "apriori"}, [("eclat", "apriori")]),
        (
            [
                {"faster": "eclat", "than": ["apriori", "fp-growth"]},
                {"faster": "fp-growth", "than": "apriori"},
            ],
            [("eclat", "apriori"), ("eclat", "fp-growth"), ("fp-growth", "apriori")],
        ),
    ],
)
def test_each_rival_becomes_a_stored_claim(claim, expected_pairs):
    manifest = build_manifest(make_plan(parse_spec_dict(SPEC | {"published": {"claim": claim}})))
    assert manifest.published.claims == [Claim(*pair) for pair in expected_pairs]


@pytest.mark.parametrize(
    ("published", "message"),
    [
        ({"claim": [{"faster": "eclat", "than": ["apriori", "fp-grwth"]}]}, "fp-growth"),
        ({"claim": {"faster": "eclat", "than": "eclat"}}, "its own rival"),
        ({"source": "A paper"}, "a claim, tables or both"),
    ],
)
def test_invalid_claims_are_rejected(published, message):
    with pytest.raises(InputError, match=message):
        parse_spec_dict(SPEC | {"published": published})


@pytest.mark.parametrize("claim", [None, {"faster": "new", "than": "old"}])
def test_the_single_claim_of_format_2_is_migrated(claim):
    migrated = migrate_manifest({"format": 2, "cases": [], "published": {"claim": claim}})
    assert migrated["published"]["claims"] == ([claim] if claim else [])


def test_claims_without_a_table_are_judged_on_every_case(factory):
    published = Publication("", "", [], [Claim("new", "old"), Claim("new", "best")])
    cases = [factory.build_case(0.1, target=target) for target in ("all", "closed")]
    stored = factory.build_run({"new": 0.02, "old": 0.2, "best": 0.01}, cases, published=published)
    context = ReportContext(factory.open(stored))
    first, second = (fact.render(context) for fact in select_claim_verdicts(context))
    assert "faster than old holds: confirmed in 2 of 2" in first
    assert "faster than best does not hold: confirmed in 0 of 2" in second
    assert [row[0].text for row in build_claim_table(context).rows] == ["shop", "shop (closed)"] * 2


def test_a_verdict_names_every_setting_of_the_rival(factory):
    names = [f"old{number}" for number in range(8)]
    evidence = ClaimEvidence("holds", Counter(met=8), names, [])
    context = ReportContext(factory.open(factory.build_run(dict.fromkeys(names, 0.1))))
    text = render_macro("published", "verdict", context, evidence=evidence)
    assert text.endswith(f"only against {', '.join(names[:-1])} and old7.")
