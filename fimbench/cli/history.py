"""`fimbench history`: measure a miner over a range of commits."""

from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.compare import parse_share_option
from fimbench.cli.report import print_report_table
from fimbench.cli.terminal import print_result, print_status
lazy from fimbench.cli.progress import TerminalObserver, install_stop_handler
lazy from fimbench.report.build import build_report
lazy from fimbench.report.history import build_changes_table, format_markdown
lazy from fimbench.report.narrative.history import select_history_facts
lazy from fimbench.report.output_files import PAGE
lazy from fimbench.tracking.execution import execute_history

_MAX_ROWS = 200


def history(
    spec: Annotated[str, typer.Argument(help="A YAML spec.")],
    commits: Annotated[
        str, typer.Option(metavar="OLD..NEW", help="The range, such as v1.0..main.")
    ],
    entry: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The miner to build. [default: the spec's only one]"),
    ] = None,
    bisect: Annotated[
        bool, typer.Option("--bisect", help="Find the first bad commit in about log2(n) builds.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="A new run directory, or one to continue. [default: results/NAME/history-MINER]",
        ),
    ] = None,
    threshold: Annotated[
        str | None,
        typer.Option(help="Fail on a slowdown above this. [default: 10%, or 2% of instructions]"),
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Judge only this metric. [default: all measured]"),
    ] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print Markdown, for a pull request.")
    ] = False,
) -> None:
    """Measure a miner at each commit of a range, and name the commits that changed its results.

    Exit 1 on a regression or a wrong answer, and 3 if that could not be judged or located.
    """
    min_slowdown = None if threshold is None else parse_share_option(threshold, "--threshold")
    install_stop_handler("Finished trials are kept, and the same command continues.")
    directory = execute_history(
        spec, entry, commits, bisect, out, min_slowdown, metric, TerminalObserver()
    )
    context = build_report([directory], reuse_style=True, notify=print_status)
    if markdown:
        print_result(format_markdown(context).rstrip())
    else:
        print_report_table(build_changes_table(context), _MAX_ROWS)
        print_result(f"\nReport: {directory / PAGE}")
        for fact in select_history_facts(context):
            print_result(fact.render(context))
    assert context.manifest.history
    raise typer.Exit(context.manifest.history.exit_status)
