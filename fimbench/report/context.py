"""What every part of a report reads: the style, the selected results, their analysis and labels."""

from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Self

from fimbench.analysis.run import Run
from fimbench.analysis.run_analysis import RunAnalysis
from fimbench.report.labels import Labels
from fimbench.spec.style import Style, get_paper_layout, read_style
from fimbench.storage.styling import resolve_selection


class ReportContext:
    """`run` is the whole run. `results`, `analysis` and `labels` cover what the style selects."""

    def __init__(self, run: Run, style: Style | None = None) -> None:
        """If `style` is None, the `report:` section of the run's spec applies."""
        self.run, self.manifest, self.workload = run, run.results.manifest, run.manifest.workload
        self.style = style or read_style(self.manifest.spec.get("report", {}))
        self.paper = get_paper_layout(self.style.width)
        self.selection = resolve_selection(self.style, self.manifest)

        required = {self.selection.baseline, self.selection.proposed}
        superseded = set(run.results.superseded_algorithms) - required
        current = [name for name in run.results.algorithms if name not in superseded]
        self.algorithms = list(self.selection.algorithms) or current
        self.datasets = list(self.selection.datasets or self.manifest.datasets)
        self.results = replace(run.results, algorithms=self.algorithms, datasets=self.datasets)
        self.analysis = RunAnalysis(self.results)
        self.labels = Labels(self.analysis, self.style, self.selection.datasets)

    @cached_property
    def without_samples(self) -> Self:
        """The context of a table or figure with a row or panel for each case."""
        names = [name for name in self.datasets if not self.manifest.datasets[name].sample]
        if names == self.datasets:
            return self
        context = copy(self)
        context.datasets, context.results = names, replace(self.results, datasets=names)
        context.analysis = RunAnalysis(context.results)
        return context

    @property
    def requested_baseline(self) -> str:
        name = self.selection.baseline or self.results.baseline
        candidates = self.results.ranked_algorithms or self.algorithms
        return name if name in self.algorithms else candidates[0]

    @property
    def baseline(self) -> str:
        """`requested_baseline`, or the first ranked algorithm if that one has no rankable time."""
        name, ranked = self.requested_baseline, self.results.ranked_algorithms
        return name if name in ranked or not ranked else ranked[0]
