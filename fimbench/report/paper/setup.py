"""The Setup subsection, which all runs share. templates/setup.j2 puts the facts into words.

Each statement is rendered for each run. It appears once if it is the same for all the runs to which
it applies, and otherwise once for each variant, with the subsections that the variant describes.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from fimbench.analysis.dataset_groups import is_generated, iter_spec_entries
from fimbench.model.grouping import group_pairs
from fimbench.report.formatting import format_full_list
from fimbench.report.narrative.methods import select_methods
from fimbench.report.narrative.programs import select_conversions
from fimbench.report.paper import citations
from fimbench.report.paper.markup import format_marker
from fimbench.report.paper.subsection import Subsection
from fimbench.report.templating import render_macro
from fimbench.storage.records import AlgorithmMetadata, BuildMetadata

type Runs = Sequence[Subsection]

_VARIES = "\ufdd4"  # As in setup.j2.
_DEFINITIONS = {
    *("rounding", "startup", "program_memory", "library_memory"),
    *("order", "estimates", "intervals", "verdicts"),
}
_PACKAGE_LANGUAGE = re.compile(r"\((.+)\)")  # In a source such as "PyFIM (C)".
_PACKAGE_VERSION = re.compile(r"(?<= )\d+\.[\w.-]+")  # In a version such as "pyfim 6.28".
_GCC_BANNER = re.compile(r"^(?:c\+\+|cc|g\+\+|gcc)\S* \(.*?\)")  # As in "c++ (Debian 12.2.0-14)".
_OPTIMIZATION_FLAG = re.compile(r"(?<![\w-])(?:-O\w+|-march=[\w-]+|-flto|-fopenmp|--release)")


def describe_setup(runs: Runs, datasets_reference: str) -> list[list[str]]:
    """Return the sentences of each paragraph. `datasets_reference` is empty without that table."""
    runs = [run for run in runs if run.results.started_algorithms]
    # The report's Methods has the same facts.
    methods = {
        run: {fact.name: fact.values for facts in select_methods(run) for fact in facts}
        for run in runs
    }

    def describe(macros: str) -> Iterator[str]:
        for macro in macros.split():
            statements = {run: run.render(f"setup.{macro}", methods=methods[run]) for run in runs}
            yield from _merge_variants(statements, macro in _DEFINITIONS)

    return [
        [*describe("machine harness"), *_describe_miners(runs), *_describe_configurations(runs)],
        [*_describe_techniques(runs)],
        [*_describe_datasets(runs, datasets_reference), *describe("samples task rounding case")],
        [
            *describe("isolation threads time_limits memory_limits timed_scope startup"),
            *dict.fromkeys(fact.render(run) for run in runs for fact in select_conversions(run)),
            *describe("program_memory library_memory"),
        ],
        [
            *describe("rounds adaptive_rounds order batches estimates intervals verdicts"),
            *describe("disturbances verification"),
        ],
    ]


def _format_sections(runs: Iterable[Subsection]) -> str:
    references = list(dict.fromkeys(run.reference for run in runs))
    return f"Section{'s' * (len(references) > 1)} {format_full_list(references)}"


def _merge_variants(statements: Mapping[Subsection, str], is_definition: bool) -> list[str]:
    """A definition needs no sections if it has one variant, even if some runs do not use it."""
    variants = group_pairs((text, run) for run, text in statements.items() if text)
    if len(variants) == 1 and (is_definition or all(statements.values())):
        return [text.replace(_VARIES, "") for text in variants]
    stems = {text.partition(_VARIES)[0] for text in variants}
    if len(stems) == 1 < len(variants):
        *others, last = (
            f"{text.partition(_VARIES)[2].removesuffix('.')} in {_format_sections(runs)}"
            for text, runs in variants.items()
        )
        return [f"{stems.pop()}{', '.join(others)}, and {last}."]
    return [
        f"In {_format_sections(runs)}, {text[0].lower()}{text[1:].replace(_VARIES, '')}"
        for text, runs in variants.items()
    ]


def _qualify_names[Key](named: Iterable[tuple[str, Key, Subsection]]) -> dict[Key, list[str]]:
    """From (name, key, run), return names by key. A name with several keys gets its sections."""
    groups = group_pairs(((name, key), run) for name, key, run in named)
    keys_by_name = group_pairs(groups.keys())
    return group_pairs(
        (key, f"{name} in {_format_sections(runs)}" if keys_by_name[name][1:] else name)
        for (name, key), runs in groups.items()
    )


def _iter_families(runs: Runs) -> Iterator[tuple[Subsection, list[str], AlgorithmMetadata]]:
    """Yield each spec entry's run, algorithms and first algorithm's metadata."""
    for run in runs:
        for names in run.families.values():
            yield run, names, run.manifest.algorithms[names[0]]


def _describe_miners(runs: Runs) -> Iterator[str]:
    """Miners with the same kind of implementation share a sentence."""
    cite_keys = {m.family: m.cite for _, _, m in _iter_families(runs) if m.cite}
    proposed = {m.family for run, names, m in _iter_families(runs) if run.proposed in names}

    def format_cited_name(run: Subsection, metadata: AlgorithmMetadata) -> str:
        name = run.format_family(metadata.family)
        if metadata.family in cite_keys:
            name += format_marker("cite", cite_keys[metadata.family])
        else:
            name += run.format_citation(citations.get_algorithm_citation(metadata.use or "").key)
        return f"{name}, the proposed miner," if metadata.family in proposed else name

    def describe_implementation(run: Subsection, metadata: AlgorithmMetadata) -> tuple[str, str]:
        """Return the sentence's predicate in the singular and in the plural."""
        language = _PACKAGE_LANGUAGE.search(metadata.source)
        version = _PACKAGE_VERSION.search(metadata.version)
        build = metadata.build or BuildMetadata("")
        flags = _OPTIMIZATION_FLAG.findall(" ".join(build.commands))
        singular, plural = (
            run.render(
                "setup.implementation",
                metadata=metadata,
                is_plural=is_plural,
                is_built_in=metadata.runtime == "fimbench",
                package=citations.get_package_citation(metadata.use or ""),
                package_language=language and language[1],
                package_version=version and version[0],
                compilers=[_GCC_BANNER.sub("GCC", compiler) for compiler in build.compilers],
                flags=[format_marker("code", flag) for flag in dict.fromkeys(flags)],
            )
            for is_plural in (False, True)
        )
        return singular, plural

    groups = _qualify_names(
        (format_cited_name(run, metadata), describe_implementation(run, metadata), run)
        for run, _, metadata in _iter_families(runs)
    )
    for (singular, plural), labels in groups.items():
        subject = format_full_list(labels).replace(",,", ",")
        yield f"{subject} {plural if labels[1:] else singular}"


def _get_fixed_options(run: Subsection, metadata: AlgorithmMetadata) -> dict[str, object]:
    """`metadata.options` also has the defaults, and only the spec tells the two apart."""
    return {
        key: metadata.options[key]
        for entry in iter_spec_entries(run.manifest, "algorithms")
        if entry.get("name", entry.get("use")) == metadata.family
        for key in entry.get("options") or {}
        if key in metadata.options and key not in metadata.swept
    }


def _describe_configurations(runs: Runs) -> Iterator[str]:
    """State the options that a spec fixes, and whether a miner's code differs between runs."""
    options = _qualify_names(
        (
            run.format_family(m.family),
            run.render("setup.fixed_options", options=_get_fixed_options(run, m)),
            run,
        )
        for run, _, m in _iter_families(runs)
    )
    for text, labels in options.items():
        if text:
            yield render_macro("setup", "options", labels=labels, options=text)
    versions = group_pairs(
        (run.format_family(m.family), (m.version, run)) for run, _, m in _iter_families(runs)
    )
    for label, pairs in versions.items():
        if len(groups := group_pairs(pairs)) > 1 and len(runs) > 1:
            sections = list(map(_format_sections, groups.values()))
            yield render_macro("setup", "versions", label=label, sections=sections)


def _describe_techniques(runs: Runs) -> Iterator[str]:
    """A sweep is described by its first setting, since the results compare the others with it."""
    for is_published in False, True:
        users = _qualify_names(
            (run.format_family(m.family), tuple(run.analysis.list_techniques(names[0])), run)
            for run, names, m in _iter_families(runs)
            if is_published == (bool(m.use) and m.source != "fimbench")
        )
        users.pop((), None)
        yield render_macro("setup", "techniques", users=users, is_published=is_published)


def _describe_datasets(runs: Runs, table_reference: str) -> Iterator[str]:
    def describe_origin(run: Subsection, name: str) -> tuple[str, str]:
        if citation := citations.find_dataset_citation(run.manifest, name):
            return "catalog", run.format_citation(citation.key)
        return "generated" if is_generated(run.manifest, name) else "other", ""

    datasets = [
        (label, *describe_origin(run, name), run.manifest.datasets[name])
        for label, (run, name) in label_datasets(runs).items()
    ]
    if datasets:
        yield runs[0].render(
            "setup.datasets",
            by_origin=group_pairs(
                (origin, (label, cite, m)) for label, origin, cite, m in datasets
            ),
            table_reference=table_reference,
        )


def label_datasets(runs: Runs) -> dict[str, tuple[Subsection, str]]:
    """Return each distinct data set by label. Other data of the same name gets its run's key."""
    by_label = group_pairs(
        (run.labels.format_dataset(name), (run, name))
        for run in runs
        for name in run.without_samples.datasets
    )
    labelled = {}
    for label, uses in by_label.items():
        variants = group_pairs((run.manifest.datasets[n].checksum, (run, n)) for run, n in uses)
        for group in variants.values():
            keys = ", ".join(run.key for run, _ in group)
            labelled[f"{label} ({keys})" if len(variants) > 1 else label] = group[0]
    return labelled
