"""Facts about where an algorithm wins and loses among the sampled data sets."""

from collections.abc import Iterator, Mapping

from fimbench.analysis.data_properties import PROPERTY_UNITS, compare_on_samples
from fimbench.report.context import ReportContext
from fimbench.report.narrative.facts import Fact

_MAX_PAIRS = 6  # Without a proposed miner, whose losses are never left out.


def select_sample_comparisons(context: ReportContext) -> Iterator[Fact]:
    """Compare the proposed miner with each other one, or else each one with the baseline."""
    proposed, manifest = context.selection.proposed, context.manifest
    others = [n for n in context.results.started_algorithms if n != (proposed or context.baseline)]
    pairs = [(proposed, name) if proposed else (name, context.baseline) for name in others]
    for kind, rankings in context.analysis.rankings_by_kind.items():
        for algorithm, rival in pairs if proposed else pairs[:_MAX_PAIRS]:
            comparison = compare_on_samples(manifest, rankings, algorithm, rival)
            if comparison.outcomes:
                parameters = manifest.datasets[comparison.worst.result.case.dataset].sample
                yield Fact(
                    "samples.comparison",
                    kind=kind,
                    algorithm=algorithm,
                    rival=rival,
                    comparison=comparison,
                    units=PROPERTY_UNITS,
                    command=format_generate_command(parameters),
                )


def format_generate_command(parameters: Mapping[str, float]) -> str:
    options = (f"--{key.replace('_', '-')} {value}" for key, value in parameters.items())
    return " ".join(["fimbench generate", *options])
