"""Facts that are specific to the interactive, incremental and scaling workloads."""

from collections.abc import Iterable, Iterator

from fimbench.analysis.sweeps import GROWTH_METRICS, fit_growth, has_repeated_rows, has_steps
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact
from fimbench.report.tables.workload_tables import format_repeated_rows_note

_MAX_STATEMENTS = 4
_MAX_STABLE_COUNT_RATIO = 2  # A wider range of itemset counts distorts the fitted exponent.


def select_workload_facts(context: ReportContext) -> Iterable[Fact]:
    if has_steps(context.results):
        return _select_retention_speedups(context)
    return _select_growth_exponents(context) if context.workload == "scaling" else ()


def _select_retention_speedups(context: ReportContext) -> Iterator[Fact]:
    """Compare the fastest miner that retains its structure with the fastest that rebuilds it."""
    for ranking in context.analysis.rankings[:_MAX_STATEMENTS]:
        retaining, rebuilding = ranking.retaining_algorithms, ranking.rebuilding_algorithms
        if (
            retaining
            and rebuilding
            and (speedup := ranking.get_speedup(retaining[0], rebuilding[0]))
        ):
            yield Fact(
                "workloads.retention",
                title=context.labels.format_title(ranking.step_results),
                step_count=len(ranking.step_results),
                retaining=retaining[0],
                rebuilding=rebuilding[0],
                speedup=speedup,
            )


def _select_growth_exponents(context: ReportContext) -> Iterator[Fact]:
    for sweep in context.analysis.sweeps[:_MAX_STATEMENTS]:
        exponents = {
            cost: sorted(
                (exponent.value, name)
                for name in context.algorithms
                if (exponent := fit_growth(context.results, sweep, name, metric))
            )
            for cost, metric in GROWTH_METRICS.items()
        }
        counts = [
            result.answer.patterns
            for result in sweep
            if result.answer and not has_repeated_rows(context.results, result)
        ]
        if any(exponents.values()):
            is_varying = counts and max(counts) > _MAX_STABLE_COUNT_RATIO * min(counts)
            yield Fact(
                "workloads.growth",
                title=context.labels.format_title(sweep),
                exponents=exponents,
                varying_counts=counts if is_varying else [],
            )
    if note := format_repeated_rows_note(context):
        yield Fact("workloads.repeated_rows", note=note)
