"""Assemble section.tex, its floats, its bibliography and the macros of its numbers."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from fimbench.errors import suggest_close_match
from fimbench.model.grouping import group_pairs
from fimbench.report.contents import Block, list_figure_names
from fimbench.report.figures.chart import Chart
from fimbench.report.formatting import format_list
from fimbench.report.output_files import SECTION
from fimbench.report.paper import floats
from fimbench.report.paper.citations import format_bibliography
from fimbench.report.paper.findings import describe_results
from fimbench.report.paper.markup import convert_markup, format_marker, list_cited_keys
from fimbench.report.paper.setup import describe_setup, label_datasets
from fimbench.report.paper.subsection import AUTHOR_SUFFIX, Subsection
from fimbench.report.tables.latex_tables import PREAMBLE, escape_latex, to_latex
lazy from fimbench.report.figures.drawing import render_charts

_MAX_DATASETS_WITHOUT_TABLE = 3
_HEADER = r"""% To use this in a paper, name its directory and input it:
%   \newcommand{\fimbenchdir}{DIRECTORY}\input{DIRECTORY/section}
% The preamble needs PACKAGES.
% Add DIRECTORY/BIBLIOGRAPHY to \bibliography. A citation appears once BibTeX has found its key.
\providecommand{\fimbenchdir}{.}
\makeatletter
\providecommand{\fimbenchcite}[1]{%
  \ifdefined\addbibresource~\cite{#1}\else\ifcsname b@#1\endcsname~\cite{#1}\else
    \if@filesw\immediate\write\@auxout{\string\citation{#1}}\fi
    \PackageWarningNoLine{fimbench}{The bibliography has no entry #1}\fi\fi}
\makeatother
""".replace("PACKAGES", " and ".join(PREAMBLE.split()))
_NUMBERS_HEADER = r"""% Input this file in the preamble, and write \fimbenchvalue{KEY} for a number.
\providecommand{\fimbenchvalue}[1]{\ifcsname fimbench/#1\endcsname\csname fimbench/#1\endcsname
  \else\textbf{??}\PackageWarning{fimbench}{There is no number #1}\fi}
\providecommand{\fimbenchset}[2]{\expandafter\gdef\csname fimbench/#1\endcsname{#2}}
"""


class FileNames(NamedTuple):
    float_prefix: str
    bibliography: str
    numbers: str


PAPER_FILES = FileNames("", "references.bib", "numbers.tex")
# A report has floats of the same slugs, and its `--out` may be the directory of a user's paper.
REPORT_FILES = FileNames("section-", "section.bib", "section-numbers.tex")


class PaperSection:
    """`files` holds the content by path. `errors` has a message for each unavailable float."""

    def __init__(self, runs: Sequence[Subsection], names: FileNames) -> None:
        self.files: dict[str, str | bytes] = {}
        self._runs, self._names, self._cited_keys = runs, names, set[str]()
        self._floats = {run: floats.build_floats(run) for run in runs}
        self.errors = list(dict.fromkeys(self._check_requested_floats()))

        parts = [
            _HEADER.replace("BIBLIOGRAPHY", names.bibliography.removesuffix(".bib")),
            f"\\section{{Experiments}}\n\\label{{sec:{runs[0].style.label_prefix}experiments}}",
            "\\suppressfloats[t]",
            *self._render_setup(),
            *(part for run in runs for part in self._render_results(run)),
        ]
        self.files[SECTION] = "\n\n".join(parts) + "\n"
        self.files[names.bibliography] = format_bibliography(self._cited_keys)
        self.files[names.numbers] = _NUMBERS_HEADER + "".join(
            f"\\fimbenchset{{{key}}}{{{convert_markup(text)}}}\n"
            for run in runs
            for key, text in sorted(run.numbers.items())
        )

    def _check_requested_floats(self) -> Iterator[str]:
        """A name that several runs request is an error only if none of them has it."""
        run_names = [run.manifest.name for run in self._runs]
        for run in self._runs:
            for name in run.style.floats if isinstance(run.style.floats, dict) else ():
                if name not in run_names:
                    hint = (
                        suggest_close_match(name, run_names) or f" It has {format_list(run_names)}."
                    )
                    yield f"`floats` names the run '{name}', which the section lacks.{hint}"
        requests = group_pairs((n, run) for run in self._runs for n in run.requested_floats or [])
        for name, runs in requests.items():
            available = [float_name for run in runs for float_name in self._floats[run]]
            if name not in available:
                slugs = dict.fromkeys(float_name.rpartition(":")[2] for float_name in available)
                hint = suggest_close_match(name, available) or f" It can be {', '.join(slugs)}."
                yield f"`floats` names '{name}', which is no figure or table of the results.{hint}"

    @property
    def _has_datasets_table(self) -> bool:
        requests = [run.requested_floats for run in self._runs]
        if None in requests and len(label_datasets(self._runs)) > _MAX_DATASETS_WITHOUT_TABLE:
            return True
        return any(
            n.removeprefix("tab:") == floats.DATASETS for each in requests for n in each or []
        )

    def _render_setup(self) -> Iterator[str]:
        first, reference = self._runs[0], ""
        prefix = first.style.label_prefix
        yield f"\\subsection{{Setup}}\n\\label{{sec:{prefix}setup}}"
        if self._has_datasets_table:
            yield from self._place_float(first, floats.build_datasets_table(self._runs), "")
            reference = format_marker("ref", f"tab:{prefix}{floats.DATASETS}")
        yield from self._format_paragraphs(describe_setup(self._runs, reference))

    def _render_results(self, run: Subsection) -> Iterator[str]:
        available, names = self._floats[run], run.requested_floats
        if names is None:
            # The table of the data sets counts against the first run, if it is the only one.
            max_count = floats.MAX_DEFAULT_FLOATS - (self._has_datasets_table and not run.key)
            names = floats.list_default_floats(run, available, max_count)
        blocks = {
            floats.get_float_name(available[n]): available[n] for n in names if n in available
        }
        blocks.pop(f"tab:{floats.DATASETS}", None)

        titles = [other.render("floats.title") for other in self._runs]
        title = run.render("floats.title")
        title += f" ({run.key})" if titles.count(title) > 1 else ""
        label = f"sec:{run.style.label_prefix}{run.key or 'results'}"
        yield f"\\subsection{{{escape_latex(title)}}}\n\\label{{{label}}}"
        references = []
        for name, block in blocks.items():
            yield from self._place_float(run, block, run.key)
            kind = name.partition(":")[0]
            marker = format_marker("ref", f"{kind}:{run.label_prefix}{block.slug}")
            references.append((kind, marker, block))
        introduction = run.render("floats.references", references=references)
        yield from self._format_paragraphs(describe_results(run, introduction))

    def _format_paragraphs(self, paragraphs: Iterable[Iterable[str]]) -> Iterator[str]:
        """sloppypar keeps long names from overflowing a narrow column."""
        for sentences in paragraphs:
            if text := " ".join(filter(None, sentences)).replace(AUTHOR_SUFFIX, ""):
                self._cited_keys.update(list_cited_keys(text))
                yield f"\\begin{{sloppypar}}\n{convert_markup(text)}\n\\end{{sloppypar}}"

    def _place_float(self, run: Subsection, block: Block, key: str) -> Iterator[str]:
        """Store the float's files, and yield the LaTeX that places it."""
        file_prefix = self._names.float_prefix + (key and f"{key}-")
        label_prefix = run.style.label_prefix + (key and f"{key}:")
        if not isinstance(block, Chart):
            path = f"tables/{file_prefix}{block.slug}"
            self.files[f"{path}.tex"] = to_latex(block, run.paper, label_prefix)
            yield f"\\input{{\\fimbenchdir/{path}}}"
            return
        figures = render_charts([block], run.paper.figure, split_panels=False, formats=["pdf"])
        environment = "figure*" if run.paper.figures_span_columns else "figure"
        width = f"{run.paper.figure:.3f}in"
        for name in list_figure_names(block, figures):
            path = f"figures/{file_prefix}{name}.pdf"
            self.files[path] = figures[f"{name}.pdf"]
            caption = block.caption if name == block.slug else f"{block.title} (continued)."
            yield (
                f"\\begin{{{environment}}}[tp]\n\\centering\n"
                f"\\includegraphics[width=\\ifdim{width}>\\linewidth\\linewidth\\else{width}\\fi]"
                f"{{\\fimbenchdir/{path}}}\n"
                f"\\caption{{{escape_latex(caption)}}}\n"
                f"\\label{{fig:{label_prefix}{name}}}\n"
                f"\\ifdefined\\Description\\Description{{{escape_latex(block.title)}}}\\fi\n"
                f"\\end{{{environment}}}"
            )
