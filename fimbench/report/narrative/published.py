"""Facts about a publication: why its counts differ from the run's, and whether its claims hold."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import NamedTuple

from fimbench.analysis.reproduction import (
    ClaimComparison,
    ClaimFinding,
    combine_findings,
    compare_claims,
    explain_counts,
    match_published_rows,
)
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact

_MIN_DECISIVE_FACTOR = 1.5  # Between the mean ratios of two settings.


class ClaimEvidence(NamedTuple):
    verdict: str
    counts: Counter[ClaimFinding]
    confirmed_only_against: list[str]  # Empty unless some competitor has no confirmed comparison.
    always_holds_against: list[str]  # Empty unless it fails to hold against another competitor.


def select_count_differences(context: ReportContext) -> list[Fact]:
    """Return one fact if one convention fits the whole publication, else one for each table."""
    tables = match_published_rows(context.results)
    joint = explain_counts(context.results, [row for rows in tables for row in rows])
    if joint.conventions or len(tables) < 2:
        explanations = [("", joint)]
    else:
        explanations = [
            (rows[0].table.title or rows[0].table.dataset, explain_counts(context.results, rows))
            for rows in tables
        ]
    return [
        Fact("published.counts", title=title, rounding=context.manifest.rounding, **each._asdict())
        for title, each in explanations
        if each.published_count
    ]


def select_claim_verdicts(context: ReportContext) -> Iterator[Fact]:
    total_counts = Counter(comparison.claim for comparison in compare_claims(context.run.results))
    by_claim = group_pairs((each.claim, each) for each in compare_claims(context.results))
    for claim, comparisons in by_claim.items():
        yield from _select_verdict(context, comparisons, total_counts[claim] - len(comparisons))


def _select_verdict(
    context: ReportContext, comparisons: Sequence[ClaimComparison], hidden_count: int
) -> Iterator[Fact]:
    claim = comparisons[0].claim
    factors = [comparison.published for comparison in comparisons if comparison.published]
    yield Fact(
        "published.claim",
        faster=claim.faster,
        than=claim.than,
        evidence=_collect_evidence([(c.than, c.speedup_finding) for c in comparisons]),
        ratios=[c.measured.ratio.value for c in comparisons if c.measured],
        hidden_count=0 if factors else hidden_count,
    )
    if factors:
        findings = [(c.than, c.factor_finding) for c in comparisons if c.factor_finding]
        yield Fact(
            "published.claimed_factor",
            factors=factors,
            evidence=_collect_evidence(findings),
            hidden_count=hidden_count,
        )
    for side in ("than", "faster") if factors else ():
        yield from _select_unstated_setting(context, comparisons, side)


def _select_unstated_setting(
    context: ReportContext, comparisons: Sequence[ClaimComparison], side: str
) -> Iterator[Fact]:
    """Applies if the run tried several settings of the algorithm on one `side` of the claim."""
    metadata = context.manifest.algorithms
    ratios = group_pairs(
        (getattr(c, side), c.measured.ratio.value) for c in comparisons if c.measured
    )
    families = {metadata[name].family for name in ratios}
    option_names = [key for name in ratios for key in metadata[name].swept]
    is_stated = any(key in ratios for c in comparisons for key in c.row.published.ms)
    if len(ratios) > 1 and len(families) == 1 and option_names and not is_stated:
        means = [geometric_mean(each) for each in ratios.values()]
        yield Fact(
            "published.unstated_setting",
            family=families.pop(),
            option_names=option_names,
            is_decisive=max(means) > _MIN_DECISIVE_FACTOR * min(means),
            faster=metadata[comparisons[0].faster].family,
            than=metadata[comparisons[0].than].family,
            speedups=[(metadata[name].swept, each) for name, each in ratios.items()],
        )


def _collect_evidence(findings: Sequence[tuple[str, ClaimFinding]]) -> ClaimEvidence:
    """`findings` holds (competitor, finding) for each comparison."""
    counts = Counter(finding for _, finding in findings)
    confirmed = [name for name, finding in findings if finding == "met"]
    unconfirmed = {name for name, finding in findings if finding != "met"}
    return ClaimEvidence(
        combine_findings(counts.elements()),
        counts,
        confirmed if unconfirmed - set(confirmed) else [],
        [name for name in confirmed if name not in unconfirmed] if unconfirmed else [],
    )
