"""`fimbench compare`: detect performance regressions and changed results."""

import re
from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.report import print_report_table
from fimbench.cli.terminal import print_result
from fimbench.errors import InputError
lazy from fimbench.analysis.comparison import compare_entries, compare_runs
lazy from fimbench.analysis.run import open_run
lazy from fimbench.report.tables.comparison_table import (
    build_changes_table,
    format_headline,
    format_markdown,
)

_MAX_ROWS = 1000


def compare(
    old: Annotated[Path, typer.Argument(help="The run directory to compare against.")],
    new: Annotated[Path | None, typer.Argument(help="The run directory to judge.")] = None,
    old_entry: Annotated[
        str | None,
        typer.Option("--old", metavar="NAME", help="In one run: the miner to compare against."),
    ] = None,
    new_entry: Annotated[
        str | None,
        typer.Option("--new", metavar="NAME", help="In one run: the miner to judge."),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(help="Fail on a slowdown above this. [default: 10%, or 2% of instructions]"),
    ] = None,
    noise: Annotated[
        str | None,
        typer.Option(
            help="For two runs: the standard deviation of their drift. [default: measured]"
        ),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Judge only this metric, such as seconds or instructions. [default: all measured]",
        ),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
) -> None:
    """Compare two runs, or two miners of one run.

    Exit 1 on a changed result or a regression, and otherwise 3 if a cell could not be judged.
    """
    min_slowdown = None if threshold is None else parse_share_option(threshold, "--threshold")
    drift = None if noise is None else parse_share_option(noise, "--noise")
    if new and not (old_entry or new_entry):
        comparison = compare_runs(open_run(old), open_run(new), min_slowdown, drift, metric)
    elif old_entry and new_entry and not new:
        comparison = compare_entries(open_run(old), old_entry, new_entry, min_slowdown, metric)
    else:
        raise InputError("Give two run directories, or one with --old NAME and --new NAME.")
    if markdown:
        print_result(format_markdown(comparison).rstrip())
    else:
        for line in [format_headline(comparison), *comparison.notes]:
            print_result(line)
        print_report_table(build_changes_table(comparison, _MAX_ROWS), _MAX_ROWS)
    if comparison.has_regression:
        raise typer.Exit(1)
    raise typer.Exit(3 if comparison.unjudged_count else 0)


def parse_share_option(text: str, option: str) -> float:
    """Reject a bare 10, which as a factor of ten would pass every regression."""
    if match := re.fullmatch(r"(\d{1,4}(?:\.\d+)?)%|(0?\.\d+)", text.strip()):
        share = float(match[1]) / 100 if match[1] else float(match[2])
        if share > 0:
            return share
    raise InputError(f"{option} must be a share above 0, such as 10% or 0.1, not {text!r}.")
