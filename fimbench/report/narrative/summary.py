"""The statements that a report opens with."""

from collections.abc import Callable, Container, Iterable
from typing import Literal, NamedTuple

from fimbench.report.context import ReportContext
from fimbench.report.narrative import agreement, caveats, cross_case, published, speed, workloads
from fimbench.report.narrative.facts import Fact
from fimbench.report.narrative.history import select_history_facts
from fimbench.report.narrative.programs import select_conversions
from fimbench.report.narrative.samples import select_sample_comparisons

type Severity = Literal["", "warning", "bad"]
type Selector = Callable[[ReportContext], Iterable[Fact]]


class Statement(NamedTuple):
    topic: str
    text: str
    severity: Severity = ""


# In display order. Failures come first, because they qualify all other statements.
_TOPICS: list[tuple[str, Severity, Selector]] = [
    ("History", "", select_history_facts),
    ("Disagreement", "bad", agreement.select_disagreements),
    ("Referee", "bad", agreement.select_referee_errors),
    ("Errors", "bad", caveats.select_errors),
    ("", "", workloads.select_workload_facts),  # Its topic is the name of the workload.
    ("Published claim", "", published.select_claim_verdicts),
    ("Published counts", "", published.select_count_differences),
    ("Speed", "", speed.select_fastest_miners),
    ("Speed", "", speed.select_custom_miner_slowdowns),
    ("Across data sets", "", cross_case.select_mean_ranks),
    ("Sampled data", "", select_sample_comparisons),
    ("Settings", "", cross_case.select_option_effects),
    ("Agreement", "", agreement.select_confirmed_answers),
    ("Unverified", "warning", agreement.select_unverified_answers),
    ("Scope", "", caveats.select_scope_caveats),
    ("Forms", "", caveats.select_output_form_caveats),
    ("Simulated", "", caveats.select_simulation_caveats),
    ("Forms", "", select_conversions),
    ("Limits", "warning", caveats.select_exceeded_limits),
    ("Skipped", "warning", caveats.select_skips),
    ("Baseline", "warning", caveats.select_baseline_fallback),
    ("Incomplete", "warning", caveats.select_missing_records),
    ("Threads", "warning", caveats.select_thread_caveats),
    ("Unreliable", "warning", caveats.select_unreliable_measurements),
    ("Few rounds", "warning", caveats.select_round_count_caveats),
    ("Drift", "", caveats.select_batch_drifts),
]
# Commits are not ranked, and a bisection leaves most cells unmeasured on purpose.
_HISTORY_TOPICS = ("History", "Referee", "Errors", "Agreement", "Unverified", "Limits", "Threads")


def build_summary(context: ReportContext, topics: Container[str] | None = None) -> list[Statement]:
    return [
        Statement(topic or context.workload.capitalize(), fact.render(context), severity)
        for topic, severity, select_facts in _TOPICS
        if topic in _HISTORY_TOPICS or not context.manifest.history
        if topics is None or topic in topics
        for fact in select_facts(context)
    ]
