"""Race `hybrid` against programs, from a FIMI file to a file of itemsets. It runs on Linux only.

python -m scripts.file_race --program TARGET COMMAND [--program ...] [--only PATTERN]

A COMMAND has the placeholders {input}, {min_count} and {output}. Without {output}, its stdout is
the result. {padded_input} is the input with an empty row appended, which Borgelt's programs need.
"""

import argparse
import gc
import os
import re
import shlex
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter
from typing import NamedTuple

import fimbench
from benchmarks.shapes import SHAPES
from fimbench.adapters.file_input import CallDirectory, InputFile
from fimbench.adapters.file_to_file import FileToFile
from fimbench.errors import MinerError
from fimbench.measure.memory_counters import disable_huge_pages, release_free_memory
from fimbench.measure.processes import become_subreaper
from fimbench.measure.programs import run_program
from fimbench.miners.contract import Trace
from fimbench.miners.hybrid.hybrid_miner import Hybrid
from fimbench.model.program_formats import InputFormat
from fimbench.model.query import Query, Target
from scripts.speed_tables import print_table

TARGETS: tuple[Target, ...] = ("all", "closed", "maximal")
# For each data set, the values of min_count for all itemsets, and for closed and maximal ones.
GRID = {
    "chess": ((2557, 1598), (2238, 1279)),
    "mushroom": ((2031, 488), (813, 17)),
    "connect": ((64180, 52695), (54046, 20268)),
    "retail": ((441, 9), (441, 9)),
    "T10I4D100K": ((500, 10), (500, 10)),
    "BMS-WebView-1": ((120, 36), (120, 36)),
    "BMS-WebView-2": ((156, 16), (156, 16)),
    "a9a": ((1629, 33), (1629, 33)),
}
SHAPE_GRID = {"survey": ((400,),) * 2, "clicks": ((3000,),) * 2, "documents": ((12000,),) * 2}
MIN_ROUNDS, MAX_ROUNDS, SECONDS_PER_CELL = 3, 21, 0.8
MAX_RIVAL_SLOWDOWN = 1.5  # After the first round, slower programs leave the race.

MINER = FileToFile(Hybrid())


class Cell(NamedTuple):
    target: Target
    dataset: str
    min_count: int


class Result(NamedTuple):
    seconds: float
    rival: str
    rival_seconds: float


class Run(NamedTuple):
    seconds: float
    digest: int | None  # None if it was not requested, or if the output is invalid.


def list_cells() -> Iterator[Cell]:
    for dataset, min_counts in (GRID | SHAPE_GRID).items():
        for target in TARGETS:
            yield from (Cell(target, dataset, count) for count in min_counts[target != "all"])


@cache
def write_input(dataset: str, is_padded: bool) -> InputFile:
    db = SHAPES[dataset].generate() if dataset in SHAPES else fimbench.load(dataset)
    return InputFile(db, InputFormat(append_empty_row=is_padded))


def compute_digest(call: CallDirectory, input_file: InputFile) -> int | None:
    with suppress(MinerError, FileNotFoundError):
        return sum(int(piece.digest(), 16) for piece in call.read_itemsets(input_file.db)) % 2**64
    return None


def time_hybrid(cell: Cell, should_digest: bool) -> Run:
    """Take the steps of a trial with `scope: file`."""
    input_file, query = write_input(cell.dataset, False), Query(cell.min_count, cell.target)
    MINER.settle(input_file, query)
    release_free_memory()
    start = perf_counter()
    call = MINER.mine(input_file, query, Trace())
    return Run(perf_counter() - start, compute_digest(call, input_file) if should_digest else None)


def run_hybrid(cell: Cell, should_digest: bool) -> Run:
    """Run in a new fork, so that page faults count as they do for a program."""
    write_input(cell.dataset, False)
    gc.freeze()
    with ProcessPoolExecutor(1, get_context("fork")) as executor:
        return executor.submit(time_hybrid, cell, should_digest).result()


def run_command(command: str, cell: Cell, should_digest: bool) -> Run:
    input_file = write_input(cell.dataset, "{padded_input}" in command)
    call = CallDirectory(input_file)
    paths = {"input": call.input_path, "padded_input": call.input_path, "output": call.output_path}
    arguments = [word.format(min_count=cell.min_count, **paths) for word in shlex.split(command)]
    stdout_path = Path(os.devnull) if "{output}" in command else call.output_path
    seconds = run_program(arguments, call.path, os.environ, stdout_path).seconds
    return Run(seconds, compute_digest(call, input_file) if should_digest else None)


def race(cell: Cell, commands: Sequence[str]) -> Result:
    """Return the medians of `hybrid` and of the fastest program with the same itemsets."""
    expected = run_hybrid(cell, True).digest
    first_runs = {command: run_command(command, cell, True) for command in commands}
    right = {command: run.seconds for command, run in first_runs.items() if run.digest == expected}
    if not right:
        raise SystemExit(f"No program agrees with hybrid on {cell}.")
    max_seconds = MAX_RIVAL_SLOWDOWN * min(right.values())
    rivals = [command for command, seconds in right.items() if seconds <= max_seconds]
    jobs = [run_hybrid, *(partial(run_command, command) for command in rivals)]
    n_rounds = min(max(round(SECONDS_PER_CELL / min(right.values())), MIN_ROUNDS), MAX_ROUNDS)
    rounds = [[job(cell, False).seconds for job in jobs] for _ in range(n_rounds)]
    seconds, *rival_times = map(median, zip(*rounds))
    rival_seconds, rival = min(zip(rival_times, rivals))
    return Result(seconds, Path(shlex.split(rival)[0]).name, rival_seconds)


def race_cells(cells: Iterable[Cell], get_commands: Callable[[Cell], Sequence[str]]) -> None:
    """Print a row for each cell, and then a summary for each target."""
    tempfile.tempdir = "/dev/shm"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Cores can differ in speed.
    disable_huge_pages()
    become_subreaper()
    ratios: dict[tuple[str, Target], list[float]] = {}

    def format_row(cell: Cell) -> list[object]:
        MINER.warm_up(Query(1, cell.target))
        seconds, rival, rival_seconds = race(cell, get_commands(cell))
        group, ratio = "grid" if cell.dataset in GRID else "shapes", rival_seconds / seconds
        ratios.setdefault((group, cell.target), []).append(ratio)
        return [*cell, f"{1e3 * seconds:.1f}", rival, f"{1e3 * rival_seconds:.1f}", f"{ratio:.2f}"]

    header = ["Target", "Data", "min_count", "hybrid, ms", "Fastest program", "Its ms", "Ratio"]
    print_table(header, map(format_row, cells))
    print_table(
        ["Data", "Target", "Geometric mean", "Worst cell"],
        (
            [*key, f"{geometric_mean(values):.2f}", f"{min(values):.2f}"]
            for key, values in ratios.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--program", nargs=2, action="append", required=True, metavar=("TARGET", "COMMAND")
    )
    parser.add_argument("--only", default="", help="A pattern for `TARGET DATASET MIN_COUNT`.")
    options = parser.parse_args()
    commands: dict[str, list[str]] = {}
    for target, command in options.program:
        if target not in TARGETS:
            parser.error(f"TARGET must be one of {', '.join(TARGETS)}, not {target!r}.")
        commands.setdefault(target, []).append(command)
    cells = [
        cell
        for cell in list_cells()
        if cell.target in commands and re.search(options.only, " ".join(map(str, cell)))
    ]
    race_cells(cells, lambda cell: commands[cell.target])


if __name__ == "__main__":
    main()
