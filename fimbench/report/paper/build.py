"""Write the directory of `fimbench paper`: a section about several runs, and a document for it."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from fimbench.analysis.run import Run, open_runs
from fimbench.errors import InputError
from fimbench.report.output_files import PAGE, write_report_files
from fimbench.report.paper.markup import to_key
from fimbench.report.paper.section import PAPER_FILES, PaperSection
from fimbench.report.paper.subsection import Subsection, get_renames
from fimbench.report.tables.latex_tables import PREAMBLE
from fimbench.spec.style import Style, read_style
from fimbench.storage import store
from fimbench.storage.styling import restrict_style, split_style

MAIN = "main.tex"
_RESERVED_KEYS = {"", "experiments", "setup"}
_SHARED_KEYS = ("proposed", "width", "label_prefix")
# By the first word of the style's width: the preamble's first line and the bibliography style.
_TEMPLATES = {
    "ieee": (r"\documentclass[conference]{IEEEtran}", "IEEEtran"),
    "acm": (
        r"\PassOptionsToPackage{expansion=false}{microtype}"
        r"\documentclass[sigconf,nonacm,balance=false]{acmart}",  # Balancing overfills a last page.
        "ACM-Reference-Format",
    ),
    "lncs": (r"\documentclass{llncs}", "splncs04"),
    "": (r"\documentclass{article}", "plain"),
}


def build_paper(
    run_directories: Sequence[Path],
    output_directory: Path,
    style: Style | None = None,
    notify: Callable[[str], None] = warnings.warn,
) -> None:
    """`notify` receives a message about each file that was kept because the user modified it."""
    if any((output_directory / name).exists() for name in (store.MANIFEST, PAGE)):
        raise InputError(f"{output_directory} holds a run or its report. Name another directory.")
    runs = open_runs(run_directories)
    manifests = [run.results.manifest for run in runs]
    styles = split_style(style, manifests) if style else _merge_spec_styles(runs)
    renames = {name: label for each in styles for name, label in get_renames(each).items()}
    subsections = [
        Subsection(*arguments, renames) for arguments in zip(runs, styles, _choose_keys(runs))
    ]
    section = PaperSection(subsections, PAPER_FILES)
    if section.errors:
        raise InputError(section.errors[0])
    main = _format_main(styles[0], has_citations=bool(section.files[PAPER_FILES.bibliography]))
    for notice in write_report_files(output_directory, section.files | {MAIN: main}):
        notify(notice)


def _merge_spec_styles(runs: Sequence[Run]) -> list[Style]:
    """Each run keeps its spec's style, but the first value of a shared key holds for all runs."""
    styles = [read_style(run.manifest.spec.get("report") or {}) for run in runs]
    shared = Style.model_validate(
        {key: value for s in reversed(styles) for key in _SHARED_KEYS if (value := getattr(s, key))}
    )
    restrictions = [restrict_style(shared, run.results.manifest) for run in runs]
    return [
        style.model_copy(
            update=restricted.model_dump(include=set(_SHARED_KEYS))
            | {"proposed": style.proposed or restricted.proposed}
        )
        for style, restricted in zip(styles, restrictions)
    ]


def _choose_keys(runs: Sequence[Run]) -> list[str]:
    """Prefer the specs' names, which stay the same when an experiment is run again."""
    if len(runs) == 1:
        return [""]
    for names in (
        [run.manifest.name for run in runs],
        [run.directory.resolve().name for run in runs],
    ):
        keys = [to_key(name)[:40] for name in names]
        if len(set(keys) - _RESERVED_KEYS) == len(runs):
            return keys
    return [f"run-{number}" for number in range(1, len(runs) + 1)]


def _format_main(style: Style, has_citations: bool) -> str:
    venue = (style.width or "").lower().partition("-")[0]
    document_class, bibliography_style = _TEMPLATES.get(venue, _TEMPLATES[""])
    lines = [
        "% pdflatex main && bibtex main && pdflatex main && pdflatex main",
        document_class,
        PREAMBLE + r"\input{numbers}",
        r"\begin{document}",
        r"\title{Experimental Evaluation}\author{Anonymous}\maketitle",
        r"\input{section}",
        "% Add your own bibliography, as in {references,mine}, for the `cite` keys of your specs.",
        ("" if has_citations else "% ")
        + rf"\bibliographystyle{{{bibliography_style}}}\bibliography{{references}}",
        r"\end{document}",
    ]
    return "\n".join(lines) + "\n"
