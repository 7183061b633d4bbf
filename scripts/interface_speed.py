"""Time fimbench beside its peers, from the user's input to the user's result.

python -m scripts.interface_speed [--lcm3 PROGRAM] [TABLE...]

It prints tables of docs/performance.md. PROGRAM is LCM 3's `fim_all`.
"""

import argparse
import gc
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np

import fimbench
from benchmarks.experiments import write_fimi
from benchmarks.shapes import SHAPES, to_lists, to_one_hot
from scripts.speed_tables import print_table

Job = Callable[[], object]
Row = list[str]

# The peers have one thread, and so has fimbench outside the table of threads.
mine, count = partial(fimbench.mine, threads=1), partial(fimbench.count, threads=1)

# Jobs of 10 to 300 ms for the table of threads: the data set, min_count and target.
COUNTING_JOBS = [
    ("mushroom", 17, "all"),
    ("chess", 640, "all"),
    ("connect", 27023, "all"),
    ("retail", 5, "all"),
    ("T10I4D100K", 5, "all"),
    ("BMS-WebView-1", 33, "all"),
    ("mushroom", 17, "closed"),
    ("chess", 1100, "closed"),
    ("connect", 13512, "closed"),
    ("retail", 3, "closed"),
    ("T10I4D100K", 5, "closed"),
    ("BMS-WebView-1", 30, "closed"),
]
ONE_KERNEL_SCRIPT = """
import numba

@numba.njit(cache=True)
def increment(value):
    return value + 1

increment(1)
"""
MAX_ROUNDS, MIN_ROUNDS, SECONDS_PER_ROW = 21, 3, 3.0

_TMPFS = Path("/dev/shm")
temporary_directory = tempfile.TemporaryDirectory(dir=_TMPFS if _TMPFS.is_dir() else None)


def measure_milliseconds(*jobs: Job) -> list[float]:
    """Medians of rounds in which the jobs take turns. Freeing a result is not timed."""
    rounds: list[list[float]] = []
    while len(rounds) <= MIN_ROUNDS or (
        len(rounds) <= MAX_ROUNDS and np.sum(rounds[1:]) < SECONDS_PER_ROW
    ):
        rounds.append([])
        for job in jobs:
            start = perf_counter()
            result = job()
            rounds[-1].append(perf_counter() - start)
            del result
    return [1e3 * median(times) for times in zip(*rounds[1:])]


def format_row(job: str, peer: str, ours: float, peer_ms: float) -> Row:
    return [job, f"{ours:.1f}", peer, f"{peer_ms:.1f}", f"{peer_ms / ours:.2f}"]


def compare_with_peers(job: str, ours: Job, peers: dict[str, Job]) -> Row:
    our_ms, *peer_times = measure_milliseconds(ours, *peers.values())
    peer_ms, peer = min(zip(peer_times, peers))
    return format_row(job, peer, our_ms, peer_ms)


@cache
def write_dataset(name: str) -> str:
    path = Path(temporary_directory.name, f"{name}.dat")
    write_fimi(SHAPES[name].generate() if name in SHAPES else fimbench.load(name), path)
    return str(path)


def make_program_job(*command: object) -> Job:
    return partial(subprocess.run, [*map(str, command)], check=True, capture_output=True)


def measure_python_objects() -> Iterator[Row]:
    os.environ["RAYON_NUM_THREADS"] = "1"
    import fim
    import rusket

    def measure_lists(name: str, support: float, label: type[int] | type[str]) -> Row:
        rows = to_lists(fimbench.load(name), label)
        gc.freeze()  # Neither side should pay for searching the input for garbage.
        peers = {
            f"pyfim {name}": partial(getattr(fim, name), rows, supp=100 * support, report="a")
            for name in ("fpgrowth", "eclat")
        }
        job = f"{name} {support}, lists of `{label.__name__}` to tuples"
        return compare_with_peers(job, lambda: list(mine(rows, support)), peers)

    def measure_one_hot(name: str, support: float) -> Row:
        frame = to_one_hot(fimbench.load(name))
        peers = {"rusket": partial(rusket.fpgrowth, frame, support)}
        job = f"{name} {support}, one-hot frame to Arrow lists"
        return compare_with_peers(job, lambda: mine(frame, support).to_arrow(), peers)

    yield from (measure_lists("retail", 0.01, int), measure_lists("retail", 0.001, str))
    yield from (measure_one_hot("connect", 0.9), measure_one_hot("chess", 0.6))


def measure_lower_bounds() -> Iterator[Row]:
    """Against what no miner could avoid."""
    db = fimbench.load("chess")
    itemsets = fimbench.mine(db, 0.5)
    size = itemsets.offsets.nbytes + itemsets.items.nbytes + itemsets.counts.nbytes
    lower_bound = {"Count, and fill that memory": lambda: (count(db, 0.5), np.ones(size // 8))}
    yield compare_with_peers("chess 0.5, listed in memory", partial(mine, db, 0.5), lower_bound)
    tuples = [items for items, _ in itemsets]
    gc.freeze()

    def build_sets(collect: bool) -> object:
        gc.disable()  # As `to_frame` does.
        sets = list(map(frozenset, tuples))
        gc.enable()
        if collect:  # The next allocation would start this, and within `to_frame` one does.
            gc.collect(0)
        return sets

    jobs = itemsets.to_frame, partial(build_sets, True), partial(build_sets, False)
    ours, collected, bare = measure_milliseconds(*jobs)
    yield format_row("The same, `to_frame()`", "Sets of ready tuples", ours, collected)
    yield format_row("The same", "Those, before garbage collection", ours, bare)


def measure_file_output() -> Iterator[Row]:
    chess, out = write_dataset("chess"), Path(temporary_directory.name, "out")
    command = sys.executable, "-m", "fimbench", "mine", chess, "-o", out, "--threads", 1

    def with_new_output_file(job: Job) -> Job:
        """The old file is freed when the result is, which is not timed."""
        return lambda: (job(), out.open("rb"), out.unlink())

    jobs = (
        make_program_job(*command, "--min-count", 1279),
        make_program_job(*command, "--min-count", 3196),
        make_program_job(options.lcm3, chess, 1279, out),
    )
    total_ms, startup_ms, peer_ms = measure_milliseconds(*map(with_new_output_file, jobs))
    yield format_row("`mine chess --support 0.4 -o FILE`", "LCM 3", total_ms, peer_ms)
    yield format_row("The same, less its start-up", "LCM 3", total_ms - startup_ms, peer_ms)


def measure_reading() -> Iterator[Row]:
    for name in [*dict.fromkeys(cell[0] for cell in COUNTING_JOBS), *SHAPES]:
        [elapsed_ms] = measure_milliseconds(partial(fimbench.load, write_dataset(name)))
        speed = Path(write_dataset(name)).stat().st_size / elapsed_ms / 1e3
        yield [f"Read {name}", f"{elapsed_ms:.1f}", "", "", f"{speed:.0f} MB/s"]


def measure_threads() -> Iterator[Row]:
    cells = [(name, {"support": shape.support}) for name, shape in SHAPES.items()]
    cells += [(name, {"min_count": n, "target": target}) for name, n, target in COUNTING_JOBS]
    cells += [("chess", {"support": 0.9}), ("retail", {"support": 0.01})]
    for name, question in cells:
        call = partial(count, fimbench.load(write_dataset(name)), **question)
        job = " ".join(map(str, [name, *question.values()]))
        yield compare_with_peers(job, partial(call, threads=2), {"One thread": call})
    for name, shape in SHAPES.items():
        call = partial(count, write_dataset(name), shape.support)
        job = f"{name} {shape.support}, from its file"
        yield compare_with_peers(job, partial(call, threads=2), {"One thread": call})


def measure_start_up() -> Iterator[Row]:
    script = Path(temporary_directory.name, "one_kernel.py")
    script.write_text(ONE_KERNEL_SCRIPT, "utf-8")
    command = "-m", "fimbench", "mine", write_dataset("chess"), "--support", 0.95
    peers = {
        "One cached kernel": make_program_job(sys.executable, script),
        "`import numba`": make_program_job(sys.executable, "-c", "import numba"),
    }
    our_ms, *peer_times = measure_milliseconds(
        make_program_job(sys.executable, *command), *peers.values()
    )
    for peer, peer_ms in zip(peers, peer_times):
        yield format_row("`mine chess --support 0.95`", peer, our_ms, peer_ms)


TABLES = {
    table.__name__.removeprefix("measure_"): table
    for table in (
        measure_python_objects,
        measure_lower_bounds,
        measure_file_output,
        measure_start_up,
        measure_reading,
        measure_threads,
    )
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
parser.add_argument("--lcm3", type=Path)
options = parser.parse_args()
with temporary_directory:
    for table in options.tables:
        print_table(["Job", "fimbench, ms", "Against", "Its ms", "Ratio"], TABLES[table]())
