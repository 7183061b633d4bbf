"""Format verdicts and failures for the terminal."""

import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import fields

from fimbench.conformance.comparison import Failure
from fimbench.conformance.inputs import ConformanceInput
from fimbench.conformance.isolated_miner import MinerOutput, MinerProcessError
from fimbench.conformance.verdicts import Verdict
from fimbench.itemsets.rules.flat_rules import format_encoded_items
from fimbench.model.query import MiningTask
from fimbench.model.text import format_count

_MAX_SECTION_LINES = 16
_MAX_ROW_WIDTH = 80


def format_verdict(verdict: Verdict) -> str:
    label = verdict.subject
    if isinstance(label, MiningTask):
        kind = "rules" if label.confidence else f"{label.target} {label.output}"
        label = ", ".join([kind, *_get_optional_settings(label)])
    if verdict.failure:
        return f"FAILED   {label}"
    if verdict.limit_error:
        return f"skipped  {label}: {verdict.limit_error}"
    return f"ok       {label}: {format_count(verdict.n_passed, 'case')}"


def format_failure(failure: Failure) -> Iterator[str]:
    case, query = failure.case, failure.case.query
    values = {"min_count": query.min_count, "target": query.target, **_get_optional_settings(query)}
    settings = ", ".join(f"{name} {value}" for name, value in values.items())
    title = "Smallest failing input" if failure.is_minimal else "Failing input, partly shrunk"
    yield f"{title} ({format_count(case.n_rows, 'row')}, {settings}):"
    for row, repeat_count in case.runs[:_MAX_SECTION_LINES]:
        suffix = f"   ({repeat_count:,} times)" if repeat_count > 1 else ""
        text = textwrap.shorten(format_encoded_items(row), _MAX_ROW_WIDTH, placeholder=" ...")
        yield f"  {text or '(empty row)'}{suffix}"
    if len(case.runs) > _MAX_SECTION_LINES or max(len(row) for row, _ in case.runs) > 12:
        item_count = format_count(len(case.items), "item")
        yield f"  The whole input, with {item_count}, is in {_save_input(case)}"
    yield from _format_section("Expected", failure.expected)
    yield from _format_section("Actual", failure.actual)
    if isinstance(failure.actual, list) and isinstance(failure.expected, list):
        expected, actual = Counter(failure.expected), Counter(failure.actual)
        for name, difference in (("Missing", expected - actual), ("Extra", actual - expected)):
            if difference and expected and actual:
                yield from _format_section(name, list(difference.elements()))
    if failure.remedy:
        yield f"The miner is right on this input and the others of its kind {failure.remedy}."
    if failure.passes_in_new_process:
        yield (
            "In a fresh process the miner gets this input right: "
            "it keeps state between calls, or it is not deterministic."
        )


def _save_input(case: ConformanceInput) -> str:
    with tempfile.NamedTemporaryFile("w", prefix="failing-", suffix=".dat", delete=False) as file:
        file.writelines(
            f"{format_encoded_items(row)}\n" * repeat_count for row, repeat_count in case.runs
        )
    return file.name


def _get_optional_settings(task: MiningTask) -> dict[str, object]:
    """Return the other fields than min_count, target and output that differ from their defaults."""
    return {
        field.name: getattr(task, field.name)
        for field in fields(task)
        if field.name not in ("min_count", "target", "output")
        and getattr(task, field.name) != field.default
    }


def _format_section(name: str, output: MinerOutput | MinerProcessError) -> list[str]:
    if isinstance(output, MinerProcessError):
        return [f"{name}:", *(f"  {line}" for line in str(output).splitlines())]
    if isinstance(output, list):
        itemsets = sorted(output, key=lambda pair: (len(pair[0]), pair))
        lines = [f"{format_encoded_items(items)} ({count})" for items, count in itemsets]
    else:
        lines = [
            f"{count:,} of length {length}" if length else f"{count:,} in all"
            for length, count in sorted(output.items())
        ]
    if len(lines) > _MAX_SECTION_LINES:
        lines[_MAX_SECTION_LINES:] = [f"... and {len(lines) - _MAX_SECTION_LINES:,} more"]
    return [f"{name}:", *(f"  {line}" for line in lines or ["(no itemsets)"])]
