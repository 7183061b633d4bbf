"""Print the tables of docs/performance.md from runs of the three speed specs.

python scripts/speed_tables.py RUN_DIRECTORY...
"""

import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from statistics import geometric_mean

import pandas as pd

import fimbench

CELL = ["dataset", "min_count"]
PYFIM_DEFAULTS = {
    "fp-growth": "pyfim/fpgrowth",
    "eclat": "pyfim/eclat",
    "apriori": "pyfim/apriori",
    "apriori-prefix-tree": "pyfim/apriori",
    "apriori-tid": "pyfim/apriori",
    "prepost+": "pyfim/fpgrowth",
}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()


def select_fastest(cells: pd.DataFrame, names: str) -> pd.DataFrame:
    """For each cell, the row of the fastest correct miner whose name matches."""
    matching = cells[cells["algorithm"].str.fullmatch(names)]
    return matching.sort_values("seconds").drop_duplicates(CELL).set_index(CELL)


def join_rivals(cells: pd.DataFrame, ours: str, rivals: str) -> pd.DataFrame:
    our_cells = cells[cells["algorithm"] == ours].set_index(CELL)
    joined = our_cells.join(
        select_fastest(cells, rivals).add_suffix("_rival"), how="inner"
    ).reset_index()
    return joined.assign(ratio=joined["seconds_rival"] / joined["seconds"]).sort_values("case")


def summarize_ratios(ratios: pd.Series) -> list[str]:
    if ratios.empty:
        return ["0", "", ""]
    return [str(len(ratios)), f"{geometric_mean(ratios):.2f}", f"{ratios.min():.2f}"]


def print_speed(cells: pd.DataFrame) -> None:
    is_floor = cells["dataset"].str.endswith("-floor")
    floors = cells[is_floor].set_index(["dataset", "algorithm"])["seconds"]
    grid = join_rivals(cells[~is_floor], "hybrid", "(pyfim|rusket)/.*")
    rows = []
    for cell in grid.to_dict("records"):
        name, peer = cell["dataset"].removesuffix("-count"), cell["algorithm_rival"]
        rows.append(
            [
                f"{name} {cell['support']:.5f}".rstrip("0"),
                cell["output"],
                f"{cell['seconds'] * 1e3:.1f}",
                peer,
                f"{cell['seconds_rival'] * 1e3:.0f}",
                f"{floors[f'{name}-floor', peer] * 1e3:.1f}",
                f"{cell['ratio']:.1f}",
                f"{cell['peak_bytes'] / 2**20:.1f} / {cell['peak_bytes_rival'] / 2**20:.1f}",
            ]
        )
    header = "Cell|Output|`hybrid` ms|Fastest peer|Its ms|Its floor|Ratio|Peak MiB, ours / its"
    print_table(header.split("|"), rows)
    print_means(grid, "output")


def print_means(grid: pd.DataFrame, by: str) -> None:
    rows = [[key, *summarize_ratios(group["ratio"])] for key, group in grid.groupby(by)]
    print_table([by.title(), "Cases", "Geometric mean", "Worst case"], rows)


def summarize_classic(cells: pd.DataFrame, ours: str, rivals: str) -> list[str]:
    """The last figure counts the cases that only a rival finished, which no ratio includes."""
    ratios = join_rivals(cells, ours, rivals)["ratio"]
    return [*summarize_ratios(ratios), str(len(select_fastest(cells, rivals)) - len(ratios))]


def print_classics(cells: pd.DataFrame) -> None:
    means = ["Cases", "Geometric mean", "Worst case", "Only the rival finishes"]
    same_techniques = {name: name.replace("+", "[+]") + " vs .*" for name in PYFIM_DEFAULTS}
    for rivals in same_techniques, PYFIM_DEFAULTS:
        rows = ([f"`{name}`", *summarize_classic(cells, name, rivals[name])] for name in rivals)
        print_table(["Ours", *means], rows)


def print_run(run_directory: str) -> None:
    run = fimbench.open_run(run_directory)
    correct_cells = run.summary[
        (run.summary["status"] == "ok") & run.summary["agrees"].fillna(False)
    ]
    if run.manifest.name == "speed":
        print_speed(correct_cells)
    elif run.manifest.name == "speed-closed":
        print_means(join_rivals(correct_cells, "hybrid", "pyfim/.*"), "target")
    else:
        print_classics(correct_cells)


if __name__ == "__main__":
    for run_directory in sys.argv[1:]:
        print_run(run_directory)
