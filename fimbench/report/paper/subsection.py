"""One run as a subsection of a paper: its names, its cases in words, and the numbers it states."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import geometric_mean

from fimbench.analysis.cells import StepResult
from fimbench.analysis.run import Run
from fimbench.model.grouping import group_pairs
from fimbench.report.context import ReportContext
from fimbench.report.formatting import MIB, format_duration, format_full_list, format_ratio
from fimbench.report.labels import format_threshold
from fimbench.report.narrative.facts import Fact
from fimbench.report.paper.citations import KEY_PREFIX, format_published_name
from fimbench.report.paper.markup import format_marker, to_key
from fimbench.spec.style import Style

_MAX_NAMED_DATASETS = 8  # Above this, a sentence counts the data sets of its cases.
_FORMATTERS: dict[str, Callable[[float], str]] = {
    "ratio": format_ratio,
    "exponent": "{:z.2f}".format,
    "duration": lambda seconds: format_duration(seconds) if seconds >= 1e-4 else "under 0.1 ms",
    "size": lambda mebibytes: f"{mebibytes:,.{int(mebibytes < 10)}f}",
    "share": lambda share: f"{share:.0%}" if share >= 0.01 else "under 1%",
}
AUTHOR_SUFFIX = " (ours)"  # It suits a legend, but not each mention in a sentence.


class Subsection(ReportContext):
    """The `report` of the templates setup.j2 and results.j2.

    `key` tells the run from the paper's other runs, and is empty if there are none. `renames` are
    the display names that those runs give to miners.
    """

    def __init__(
        self, run: Run, style: Style, key: str = "", renames: Mapping[str, str] = frozendict()
    ) -> None:
        super().__init__(run, style)
        self.key, self.proposed = key, self.selection.proposed
        self.label_prefix = style.label_prefix + (key and f"{key}:")
        self.numbers: dict[str, str] = {}  # By key, the numbers that the text has stated.
        metadata = self.manifest.algorithms.values()
        names = {m.family: format_published_name(m.family) for m in metadata if m.family == m.use}
        names |= {**renames, **get_renames(style)}
        names |= {
            m.family: names[m.family].removesuffix(AUTHOR_SUFFIX)
            for m in metadata
            if m.swept and m.family in names
        }
        self.labels = replace(self.labels, style=style.model_copy(update={"algorithms": names}))

    @cached_property
    def families(self) -> dict[str, list[str]]:
        """The started algorithms, by their spec entry. The proposed miner's entry is first."""
        names = sorted(self.results.started_algorithms, key=lambda name: name != self.proposed)
        return group_pairs((self.manifest.algorithms[name].family, name) for name in names)

    @property
    def rivals(self) -> list[str]:
        """The started algorithms other than the proposed miner and its other settings."""
        others = (names for names in self.families.values() if self.proposed not in names)
        return [name for names in others for name in names]

    @property
    def requested_baseline(self) -> str:
        return self.proposed or super().requested_baseline

    @property
    def requested_floats(self) -> list[str] | None:
        """None selects the default floats."""
        floats = self.style.floats
        return floats.get(self.manifest.name) if isinstance(floats, dict) else floats

    @property
    def reference(self) -> str:
        return format_marker("ref", f"sec:{self.style.label_prefix}{self.key or 'results'}")

    def render(self, macro_name: str, /, **facts: object) -> str:
        """`macro_name` is TEMPLATE.MACRO."""
        return Fact(macro_name, **facts).render(self)

    def format_name(self, algorithm: str) -> str:
        return self.labels.format_algorithm(algorithm).replace(AUTHOR_SUFFIX, "")

    def format_names(self, algorithms: Iterable[str], conjunction: str = "and") -> str:
        return format_full_list(map(self.format_name, algorithms), conjunction)

    def format_family(self, family: str) -> str:
        return self.labels.format_family(family).removesuffix(AUTHOR_SUFFIX)

    @staticmethod
    def format_citation(key: str) -> str:
        """`key` is one of references.bib, or empty."""
        return key and format_marker("cite", KEY_PREFIX + key)

    def format_cases(self, results: Iterable[StepResult]) -> str:
        """Return text such as `on chess at every support and on retail at 1% and 0.5%`."""
        selected = self._group_by_dataset(results)
        if len(selected) > _MAX_NAMED_DATASETS:
            return f"in {sum(map(len, selected.values())):,} cases on {len(selected):,} data sets"
        available = self._group_by_dataset(self.results.step_results)
        if (
            self.workload == "scaling"
            and len(available) == 1
            and selected.keys() == available.keys()
        ):
            [cases], [all_cases] = selected.values(), available.values()
            return self._format_thresholds(cases, all_cases)  # The introduction names the data set.
        datasets_by_cases = group_pairs(
            (self._format_thresholds(cases, available.get(dataset, [])), dataset)
            for dataset, cases in selected.items()
        )
        phrases = [
            f"on {format_full_list(datasets)} {cases}".strip()
            for cases, datasets in datasets_by_cases.items()
        ]
        if any(" and " in phrase for phrase in phrases[:-1]):
            return f"{', '.join(phrases[:-1])}, and {phrases[-1]}"
        return format_full_list(phrases)

    def record_number(self, key: Sequence[str], text: str) -> str:
        """Store `text` for the macro \\fimbenchvalue, and return it."""
        self.numbers["/".join(map(to_key, filter(None, [self.key, *key])))] = text
        return text

    def record_range(
        self, key: Sequence[str], values: Sequence[float], quantity: str = "ratio"
    ) -> str:
        """Store the bounds of `values` under `key`, and return `MIN to MAX`."""
        bounds, format_value = {"min": min(values), "max": max(values)}, _FORMATTERS[quantity]
        texts = (self.record_number([*key, name], format_value(v)) for name, v in bounds.items())
        return " to ".join(dict.fromkeys(texts))

    def record_mean(self, key: Sequence[str], ratios: Sequence[float]) -> str:
        self.record_range(key, ratios)
        return self.record_number([*key, "mean"], format_ratio(geometric_mean(ratios)))

    def record_sizes(self, key: Sequence[str], byte_counts: Sequence[float]) -> str:
        """The stored numbers are in MiB, without the unit."""
        mebibytes = [max(size * MIB, 0.1) for size in byte_counts]
        return self.record_range(key, mebibytes, "size") + " MiB"

    def _group_by_dataset(self, results: Iterable[StepResult]) -> dict[str, list[StepResult]]:
        """Each case is represented once, whatever its number of steps."""
        cases = {result.case_index: result for result in results}.values()
        return group_pairs((self.labels.format_qualified_dataset(r), r) for r in cases)

    def _format_thresholds(self, cases: list[StepResult], available: list[StepResult]) -> str:
        thresholds = group_pairs((format_threshold(result), result) for result in cases)
        has_one_threshold = len(set(map(format_threshold, available))) == 1
        if self.workload == "interactive":
            return ""
        if len(cases) == len(available) > 1 and not has_one_threshold:
            return "at every support"
        if self.workload != "scaling":
            return f"at {format_full_list(thresholds)}"
        if len(cases) == len(available) > 1:
            return "at every size"
        return " and ".join(
            ("" if has_one_threshold else f"at {threshold} ")
            + f"with {format_full_list(f'{r.step.n_rows:,}' for r in sizes)} transactions"
            for threshold, sizes in thresholds.items()
        )


def get_renames(style: Style) -> dict[str, str]:
    """A list under `algorithms` selects without renaming."""
    return {name: label for name, label in (style.algorithms or {}).items() if name != label}
