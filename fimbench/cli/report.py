"""`fimbench report`, and a run's results in the terminal."""

import shutil
import sys
import textwrap
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from fimbench.cli.terminal import print_result, print_table
lazy from fimbench.analysis.sweeps import has_steps
lazy from fimbench.report.build import build_report
lazy from fimbench.report.context import ReportContext
lazy from fimbench.report.narrative.problems import list_problems
lazy from fimbench.report.narrative.summary import build_summary
lazy from fimbench.report.output_files import PAGE
lazy from fimbench.report.tables import agreement_tables, metadata_tables
lazy from fimbench.report.tables.published_tables import (
    build_published_tables,
    build_verdicts_table,
)
lazy from fimbench.report.tables.samples_table import build_samples_table
lazy from fimbench.report.tables.table import Table
lazy from fimbench.report.tables.workload_tables import build_workload_tables
lazy from fimbench.spec.style import read_style

_MAX_ROWS = 200
_MAX_PROBLEMS = 20


def report(
    run_directories: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="A run directory, or several to join.")
    ],
    style: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with the keys of a spec's `report:`.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to write [default: the run directory]")
    ] = None,
) -> None:
    """Write a run's summary, page, figures and tables again, or join several runs."""
    write_and_print_report(run_directories, style, out)


def write_and_print_report(
    run_directories: list[Path],
    style_path: Path | None = None,
    output_directory: Path | None = None,
    reuse_style: bool = False,
) -> NoReturn:
    """Exit with 1 if a miner failed or gave a wrong answer."""
    style = read_style(style_path) if style_path else None
    notices: list[str] = []
    context = build_report(
        run_directories, style, output_directory, reuse_style=reuse_style, notify=notices.append
    )
    print_results(context)
    for notice in notices:
        _print_wrapped(notice)
    raise typer.Exit(0 if context.run.ok else 1)


def print_results(context: ReportContext) -> None:
    """Print the summary last, so that it stays on the screen."""
    tables = (
        []
        if has_steps(context.results)
        else [metadata_tables.build_cells_table(context.without_samples, compact=True)]
    )
    tables += [build_samples_table(context), *build_workload_tables(context)]
    # A column for each of a few supports is narrower than one for each long name.
    tables += [
        table.transpose() if len(table.items) <= len(table.header) else table
        for table in build_published_tables(context)
    ]
    for table in [*tables, build_verdicts_table(context)]:
        print_report_table(table, _MAX_ROWS)

    problems = list_problems(context)
    for title, detail in problems[:_MAX_PROBLEMS]:
        print_result()
        _print_wrapped(title)
        if detail:
            print_result(textwrap.indent(detail.rstrip(), "  "))
    if len(problems) > _MAX_PROBLEMS:
        print_result(
            f"\n{len(problems) - _MAX_PROBLEMS:,} more are in summary.csv and checks.jsonl."
        )
    print_report_table(agreement_tables.build_mismatches_table(context), _MAX_ROWS)

    print_result()
    for topic, text, _ in build_summary(context):
        _print_wrapped(f"{topic}: {text}")
    if (context.run.directory / PAGE).exists():
        print_result(f"\nReport: {context.run.directory / PAGE}")


def print_report_table(table: Table, max_rows: int) -> None:
    if table.items:
        table = table.drop_redundant_columns()
        print_table(
            [heading.text for heading in table.headings],
            table.rows[:max_rows],
            table.title,
            table.numeric,
        )
        if len(table.rows) > max_rows:
            print_result(
                f"{len(table.rows) - max_rows:,} more rows are in tables/{table.slug}.csv."
            )
        if table.note:
            _print_wrapped(table.note)


def _print_wrapped(text: str) -> None:
    """Wrap only on a terminal, so that piped output can be searched by line."""
    if sys.stdout.isatty():
        width = min(shutil.get_terminal_size().columns, 110)
        text = textwrap.fill(text, width, subsequent_indent="  ", break_on_hyphens=False)
    print_result(text)
