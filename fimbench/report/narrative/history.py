"""What a history found. The last statement is its conclusion."""

from collections.abc import Iterator

from fimbench.model.metric import METRICS
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.report.tables.comparison_table import format_verdict
from fimbench.storage.history_records import Finding


def format_finding_verdict(finding: Finding) -> str:
    if finding.verdict == "changed result":
        return "wrong answer" if finding.reason.endswith("is wrong") else finding.verdict
    return format_verdict(finding.verdict, METRICS.get(finding.metric or ""))


def format_finding_task(context: ReportContext, finding: Finding) -> str:
    """Return an empty string if the style hides the finding's data set."""
    results = (r for r in context.results.step_results if r.key == (finding.case, finding.step))
    return next(map(context.labels.format_step, results), "")


def select_history_facts(context: ReportContext) -> Iterator[Fact]:
    if not (history := context.manifest.history):
        return
    names = map(history.get_algorithm, range(len(history.commits)))
    measured_count = sum(name in context.manifest.algorithms for name in names)
    yield Fact("history.range", history=history, measured_count=measured_count)
    if unbuilt := [commit.short_hash for commit in history.commits if commit.build_error]:
        yield Fact("history.unbuilt", hashes=unbuilt)
    if finding := history.first_regression:
        yield Fact(
            "history.regression",
            history=history,
            finding=finding,
            verdict=format_finding_verdict(finding),
            task=format_finding_task(context, finding),
        )
    yield Fact("history.conclusion", history=history)
