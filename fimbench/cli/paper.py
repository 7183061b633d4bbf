"""`fimbench paper`."""

from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.terminal import print_result
lazy from fimbench.report.paper.build import MAIN, build_paper
lazy from fimbench.spec.style import read_style


def write_paper(
    run_directories: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="A run directory for each subsection.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The output directory.")] = Path("paper"),
    style: Annotated[
        Path | None, typer.Option(metavar="FILE", help="YAML with the keys of a spec's `report:`.")
    ] = None,
) -> None:
    """Write a paper's experimental section from runs, with its floats and bibliography."""
    build_paper(run_directories, out, read_style(style) if style else None, notify=print_result)
    print_result(f"Paper: {out / MAIN}")
    print_result(
        "Compile it there with: pdflatex main && bibtex main && pdflatex main && pdflatex main"
    )
