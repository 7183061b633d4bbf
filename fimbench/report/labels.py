"""The display names of a report's algorithms, data sets and cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from fimbench.analysis.cells import StepResult
from fimbench.analysis.run_analysis import RunAnalysis
from fimbench.analysis.sweeps import has_steps
from fimbench.report.formatting import format_count, format_list, format_percent
from fimbench.spec.style import Style
from fimbench.storage.records import Manifest


def format_threshold(result: StepResult) -> str:
    if top := result.case.task.top:
        return f"top {top:,}"
    support = result.step.support
    return format_percent(support) if support else f"count {result.step.min_count:,}"


def format_setting(key: str, value: object, compact: bool = False) -> str:
    """Format one swept option: `no diffsets`, `2 threads`, `depth 3`, or `3` if `compact`."""
    if isinstance(value, bool):
        return key if value else f"no {key}"
    if key == "threads" and isinstance(value, int):
        return format_count(value, "thread")
    return str(value) if compact else f"{key} {value}"


@dataclass(frozen=True, eq=False)
class Labels:
    analysis: RunAnalysis
    style: Style
    dataset_keys: Mapping[str, str]  # For each data set, the key of the style that selected it.

    @property
    def _manifest(self) -> Manifest:
        return self.analysis.results.manifest

    @cached_property
    def machine_names(self) -> dict[str, str]:
        """A short name for each kind of hardware. Empty unless the run used several."""
        results = self.analysis.results.step_results
        kinds = dict.fromkeys(result.hardware for result in results if result.hardware)
        return {kind: f"machine {n}" for n, kind in enumerate(kinds, 1)} if len(kinds) > 1 else {}

    @property
    def threshold_title(self) -> str:
        return "Threshold" if any(task.top for task in self.analysis.tasks) else "Support"

    @property
    def pattern_noun(self) -> str:
        """What the run's answers consist of, in the singular."""
        nouns = {"rule" if task.confidence else "itemset" for task in self.analysis.tasks}
        return "pattern" if len(nouns) > 1 else next(iter(nouns), "itemset")

    @property
    def pattern_title(self) -> str:
        return f"{self.pattern_noun.capitalize()}s"

    def format_family(self, family: str) -> str:
        return (self.style.algorithms or {}).get(family, family)

    def format_algorithm(self, algorithm: str, compact: bool = False) -> str:
        """If `compact`, a sweep of one option omits that option's name."""
        metadata = self._manifest.algorithms.get(algorithm)
        if metadata is None:
            return algorithm
        label = self.format_family(algorithm)
        if label == algorithm and metadata.swept:
            omits_key = compact and len(metadata.swept) == 1
            settings = (format_setting(*item, omits_key) for item in metadata.swept.items())
            version_suffix = algorithm.rpartition("]")[2]
            label = f"{self.format_family(metadata.family)} ({', '.join(settings)}){version_suffix}"
        is_process_timed = algorithm in self.analysis.process_timed_algorithms
        return f"{label} (process)" if is_process_timed else label

    def format_algorithms(self, algorithms: Iterable[str]) -> str:
        return format_list(map(self.format_algorithm, algorithms))

    def format_heading(self, algorithm: str) -> str:
        return self.format_algorithm(algorithm, compact=True)

    def format_heading_note(self, algorithms: Iterable[str]) -> str:
        """Name the options that `format_heading` omits, in a sentence with a leading space."""
        options = format_list(
            key
            for name in algorithms
            if self.format_heading(name) != self.format_algorithm(name)
            for key in self._manifest.algorithms[name].swept
        )
        return f" The value in brackets is {options}." if options else ""

    def format_dataset(self, dataset: str) -> str:
        key = self.dataset_keys.get(dataset, dataset)
        renamed = (self.style.datasets or {}).get(key, key)
        return renamed + dataset.removeprefix(key) if dataset.startswith(key) else dataset

    def format_qualifiers(self, result: StepResult) -> str:
        """Return a suffix such as ` (closed, machine 2)`, or an empty string."""
        qualifiers = self.analysis.list_qualifiers(result)
        if result.hardware in self.machine_names:
            qualifiers.append(self.machine_names[result.hardware])
        return f" ({', '.join(qualifiers)})" if qualifiers else ""

    def format_qualified_dataset(self, result: StepResult) -> str:
        return self.format_dataset(result.case.dataset) + self.format_qualifiers(result)

    def format_title(self, results: Sequence[StepResult]) -> str:
        """Name a sweep or a case by what its steps have in common."""
        first, workload = results[0], self._manifest.workload
        title = self.format_qualified_dataset(first)
        if workload != "interactive" and len(set(map(format_threshold, results))) == 1:
            title += f" at {format_threshold(first)}"
        if workload == "scaling" and len(results) == 1:
            title = f"{format_count(first.step.n_rows, 'row')} of {title}"
        return title

    def format_case(self, result: StepResult) -> str:
        return self.format_title([result])

    def format_step(self, result: StepResult) -> str:
        if not has_steps(self.analysis.results):
            return self.format_case(result)
        dataset = self.format_qualified_dataset(result)
        return f"{dataset} at {format_threshold(result)}, step {result.step_index}"
