"""Write everything that is derived from run directories."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from fimbench.analysis.run import Run, open_run
from fimbench.analysis.summary_table import build_summary_table
from fimbench.errors import InputError
from fimbench.report.contents import build_sections, has_content
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart import Chart
from fimbench.report.figures.parallel_drawing import start_rendering
from fimbench.report.narrative.methods import describe_methods
from fimbench.report.narrative.summary import build_summary
from fimbench.report.output_files import PAGE, write_report_files
from fimbench.report.page.page import render_page
from fimbench.report.paper.section import REPORT_FILES, PaperSection
from fimbench.report.paper.subsection import Subsection
from fimbench.report.saved_style import load_style, save_style
from fimbench.report.tables.latex_tables import PREAMBLE, escape_latex, to_latex
from fimbench.report.tables.table import Table, escape_markdown, format_csv, to_csv, to_markdown
from fimbench.spec.style import Style
from fimbench.storage import store
from fimbench.storage.joining import join_runs


def build_report(
    run_directories: Sequence[Path],
    style: Style | None = None,
    output_directory: Path | None = None,
    *,
    reuse_style: bool = False,
    notify: Callable[[str], None] = warnings.warn,
) -> ReportContext:
    """Write summary.csv, report.html, section.tex, figures/ and tables/ into the run.

    Several runs are joined into `output_directory`. For one run, it replaces the destination.
    `reuse_style` applies the style of the run's last report. `notify` receives a message about
    that, and about each file that was kept because the user modified it.
    """
    run = _open_joined_run(run_directories, output_directory)
    notices: list[str] = []
    if reuse_style:
        style, notices = load_style(run.directory, run.manifest)
    context = ReportContext(run, style)
    try:
        if run_directories[1:] and not (run.directory / store.MANIFEST).exists():
            store.require_unused(run.directory)
            store.write_run(run.directory, run.records)
        files = _render_files(context, notices)
        notices += write_report_files(run.directory, files)
        if (run.directory / store.MANIFEST).exists():
            save_style(run.directory, run.manifest, style)
    except OSError as error:
        raise InputError(
            f"Could not write the report into {run.directory}: {error.strerror or error}."
            " The trials are kept, and `fimbench report` tries again."
        ) from None
    for notice in notices:
        notify(notice)
    return context


def _open_joined_run(run_directories: Sequence[Path], output_directory: Path | None) -> Run:
    if run_directories[1:] and output_directory is None:
        raise InputError("To join several runs, name a new directory for them with --out.")
    runs = {str(directory): open_run(directory).records for directory in run_directories}
    if len(runs) < len(run_directories) or not runs:
        raise InputError("Name each run directory once.")
    run = Run(
        output_directory or run_directories[0],
        join_runs(runs) if run_directories[1:] else runs[str(run_directories[0])],
    )
    if (
        output_directory
        and (output_directory / store.MANIFEST).exists()
        and open_run(output_directory).records.trials != run.records.trials
    ):
        raise InputError(f"{output_directory} holds another run. Name a new directory.")
    return run


def _render_files(context: ReportContext, notices: list[str]) -> dict[str, str | bytes]:
    """A name in the style's `floats` that the run lacks is appended to `notices`."""
    sections = build_sections(context)
    blocks = [block for section in sections.values() for block in section if has_content(block)]
    charts = [block for block in blocks if isinstance(block, Chart)]
    with start_rendering(charts, context.paper.figure, context.style.split_panels) as finish:
        columns, rows = build_summary_table(context.run.results)
        summary_csv = format_csv([columns, *(map(row.get, columns) for row in rows)])
        summary, methods = build_summary(context), describe_methods(context)
        tables = _render_tables(context, [b for b in blocks if isinstance(b, Table)], methods)
        section = PaperSection([Subsection(context.run, context.style)], REPORT_FILES)
        figures = finish()
    notices += section.errors
    return {
        "summary.csv": summary_csv,
        **{f"tables/{name}": content for name, content in tables.items()},
        **{f"figures/{name}": content for name, content in figures.items()},
        **section.files,
        PAGE: render_page(context, sections, summary, methods, tables | figures),
    }


def _render_tables(
    context: ReportContext, tables: Sequence[Table], methods: Sequence[str]
) -> dict[str, bytes]:
    inputs = "".join(f"\\input{{{table.slug}}}\\clearpage\n" for table in tables)
    files = {
        "methods.md": "\n\n".join(map(escape_markdown, methods)) + "\n",
        "methods.tex": "\n\n".join(map(escape_latex, methods)) + "\n",
        "all.tex": f"\\documentclass{{article}}\n{PREAMBLE}\\usepackage[margin=1.5cm]{{geometry}}\n"
        f"\\begin{{document}}\n\\sloppy\\input{{methods}}\n\n{inputs}\\end{{document}}\n",
    }
    for table in tables:
        files[f"{table.slug}.csv"], files[f"{table.slug}.md"] = to_csv(table), to_markdown(table)
        files[f"{table.slug}.tex"] = to_latex(table, context.paper, context.style.label_prefix)
    return {name: text.encode() for name, text in files.items()}
