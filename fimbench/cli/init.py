"""`fimbench init`: a spec and a miner to start from, or the files for asv."""

from pathlib import Path
from typing import Annotated

import typer

from fimbench.cli.terminal import print_result
from fimbench.errors import InputError
lazy from fimbench.system.command_lines import quote_argument
lazy from fimbench.tracking.asv_project import REQUIREMENTS, find_requirement, render_asv_project

_EXAMPLE_SPEC = """\
name: my-experiment
datasets:
  - mushroom  # A name from `fimbench datasets`, or {path: baskets.csv}
supports: [0.3, 0.2]  # Or min_counts: [2500, 1600]
algorithms:  # `fimbench algorithms` lists the names.
  - fp-growth
  - eclat
  - {name: mine, python: "my_miner.py:mine"}
baseline: fp-growth
limits: {time: 60s, memory: 4GiB}
"""

_EXAMPLE_MINER = '''\
def mine(transactions, min_count):
    """Eclat on sets of row numbers. Yields an (items, count) pair for each frequent itemset."""
    tidsets = {}
    for row, items in enumerate(transactions):
        for item in items:
            tidsets.setdefault(item, set()).add(row)
    stack = [((), list(tidsets.items()))]
    while stack:
        prefix, candidates = stack.pop()
        frequent = [(item, rows) for item, rows in candidates if len(rows) >= min_count]
        frequent.sort(key=lambda pair: len(pair[1]))
        for index, (item, rows) in enumerate(frequent):
            yield (*prefix, item), len(rows)
            stack.append(((*prefix, item), [(i, rows & tids) for i, tids in frequent[index + 1 :]]))
'''


def init(
    directory: Annotated[
        Path, typer.Argument(metavar="[DIR]", help="The output directory, created if missing.")
    ] = Path(),
    asv: Annotated[
        bool,
        typer.Option("--asv", help="Write asv benchmarks and a GitHub workflow for your spec."),
    ] = False,
    spec_file: Annotated[
        Path | None,
        typer.Option(
            "--spec", metavar="FILE", help="With --asv: the spec. [default: DIR/spec.yaml]"
        ),
    ] = None,
    entry: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --asv: the miner of the spec to track."),
    ] = None,
) -> None:
    """Write a working spec and an example miner. No file is ever replaced."""
    spec, miner = directory / "spec.yaml", directory / "my_miner.py"
    if asv:
        _init_asv(directory, spec_file or spec, entry)
        return
    if spec_file or entry:
        raise InputError("--spec and --entry need --asv.")
    _create_files({spec: _EXAMPLE_SPEC, miner: _EXAMPLE_MINER}, "Name another directory.")
    print_result(f"Wrote {spec} and {miner}. Next:")
    print_result(f"  fimbench check {quote_argument(f'{miner}:mine')}")
    print_result(f"  fimbench run {quote_argument(spec)}")


def _init_asv(directory: Path, spec: Path, entry: str | None) -> None:
    texts = render_asv_project(directory, spec, entry)
    _create_files(texts, "Move it away, and merge the two afterwards.")
    print_result("\n  ".join(["Wrote:", *map(str, texts)]))
    if "file:" in find_requirement():
        print_result(
            f"{REQUIREMENTS} names a path on this machine. For GitHub, replace it with fimbench's"
            " git+https address."
        )
    print_result("Commit these files. Next:\n  pip install asv virtualenv\n  asv run HEAD^!")


def _create_files(texts: dict[Path, str], hint: str) -> None:
    for path in texts:
        if path.exists(follow_symlinks=False):
            raise InputError(f"{path} exists, so nothing was written. {hint}")
    for path in texts:
        path.parent.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
