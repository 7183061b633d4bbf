"""The verdict on a rerun of an artifact."""

from collections import Counter

from fimbench.analysis.reproduction import combine_findings
from fimbench.analysis.rerun import Reproduction, Rerun
from fimbench.report.narrative.published import ClaimEvidence
from fimbench.report.narrative.summary import Severity, Statement
from fimbench.report.templating import render_macro


def describe_verdict(reproduction: Reproduction) -> str:
    status, is_quick = reproduction.exit_status, reproduction.is_quick
    return render_macro("rerun", "verdict", exit_status=status, is_quick=is_quick)


def describe_findings(rerun: Rerun, factor: float) -> list[Statement]:
    statements = []
    for kind, findings in rerun.group_findings().items():
        evidence = ClaimEvidence(combine_findings(findings), Counter(findings), [], [])
        text = render_macro("rerun", "findings", kind=kind, factor=factor, evidence=evidence)
        severity: Severity = (
            "bad" if "missed" in findings else "warning" if {*findings} - {"met"} else ""
        )
        statements.append(Statement(kind.capitalize(), text, severity))
    return statements
