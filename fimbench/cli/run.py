"""`fimbench run` and `fimbench schema`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.report import write_and_print_report
lazy from fimbench.cli.progress import TerminalObserver, print_plan
lazy from fimbench.runner.execution import RunRequest, execute_run, prepare_run
lazy from fimbench.spec.experiment import Experiment


def run(
    spec: Annotated[
        str | None,
        typer.Argument(help="A YAML spec, a shipped one such as mushroom, or a run's run.json."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new directory [default: results/NAME/TIME]"),
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Finish the interrupted run in DIR.")
    ] = None,
    extend: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Measure into DIR only what the spec has and DIR lacks."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the plan and stop.")] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the run over a Dask cluster.")
    ] = None,
) -> None:
    """Run an experiment, check that the miners agree, and write its report."""
    request, observer = RunRequest(spec, out, resume, extend, scheduler), TerminalObserver()
    if dry_run:
        print_plan(prepare_run(request, observer))
    else:
        write_and_print_report([execute_run(request, observer)], reuse_style=True)


def print_schema() -> None:
    """Print the JSON Schema of a spec, for editors."""
    print(json.dumps(Experiment.model_json_schema(), indent=1))
