"""`fimbench export` and `fimbench reproduce`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.report import print_report_table
from fimbench.cli.terminal import print_result, print_status, print_table
lazy from fimbench.artifact.export import export_runs
lazy from fimbench.artifact.reproduce import reproduce_artifact
lazy from fimbench.cli.progress import TerminalObserver
lazy from fimbench.report.context import ReportContext
lazy from fimbench.report.narrative.problems import list_problems
lazy from fimbench.report.narrative.rerun import describe_findings, describe_verdict
lazy from fimbench.report.output_files import PAGE
lazy from fimbench.report.tables.rerun_tables import build_answers_table, build_pairs_table

_MAX_ROWS = 40


def export(
    run_directories: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Finished runs.")],
    out: Annotated[Path, typer.Option(metavar="FILE.zip", help="The artifact to write.")],
    include_data: Annotated[
        bool, typer.Option("--include-data", help="Pack your data files, not only their checksums.")
    ] = False,
    keep_names: Annotated[
        bool, typer.Option("--keep-names", help="Keep your names and paths in the miners' files.")
    ] = False,
    factor: Annotated[
        float, typer.Option(help="How far a ratio of two times may differ in a reproduction.")
    ] = 2,
) -> None:
    """Pack runs into an anonymous artifact that `fimbench reproduce` reruns elsewhere."""
    notices: list[str] = []
    sizes = export_runs(run_directories, out, include_data, keep_names, factor, notices.append)
    print_table(("file", "bytes"), ((name, f"{size:,}") for name, size in sizes.items()), None, [1])
    for notice in notices:
        print_status(notice)
    print_result(f"\nPacked {len(sizes):,} files into {out}.")


def reproduce(
    artifact: Annotated[
        Path, typer.Argument(metavar="FILE.zip", help="An artifact, or the directory of its files.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new directory, or one to resume.")],
    quick: Annotated[
        bool, typer.Option("--quick", help="Take only cases that fit in a few minutes.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Verify the artifact, list its commands and stop.")
    ] = False,
) -> None:
    """Build and rerun an artifact, and judge its claims on this machine.

    Exit 1 if a claim is refuted, and otherwise 3 if one could not be judged.
    """
    observer = TerminalObserver(resume_hint="Run the same command to continue.")
    reproduction = reproduce_artifact(artifact, out, quick, dry_run, observer)
    if reproduction is None:
        return
    for rerun in reproduction.reruns:
        context = ReportContext(rerun.original)
        print_result(f"\nExperiment {rerun.name}")
        answers = build_answers_table(context, rerun)
        for table in answers, build_pairs_table(context, rerun, reproduction.factor):
            print_report_table(replace(table, items=table.items[:_MAX_ROWS]), _MAX_ROWS)
            if len(table.items) > _MAX_ROWS:
                print_result(f"{len(table.items) - _MAX_ROWS:,} more rows are in the report.")
        print_result()
        problems = list_problems(ReportContext(rerun.measured)) if rerun.measured else []
        for problem in problems[:_MAX_ROWS]:
            print_result(f"{problem.title} {problem.detail}".strip())
        for topic, text, _ in describe_findings(rerun, reproduction.factor):
            print_result(f"{topic}: {text}")
    print_result()
    for line in *reproduction.notes, describe_verdict(reproduction), f"Report: {out / PAGE}":
        print_result(line)
    raise typer.Exit(reproduction.exit_status)
