"""The data set commands: fetch, datasets, info and generate."""

import sys
from pathlib import Path
from typing import Annotated

import typer
lazy import numpy as np

from fimbench.cli.dataset_argument import DatasetArgument, parse_dataset_options
from fimbench.cli.option_groups import add_option_groups
from fimbench.cli.terminal import print_result, print_status, print_table
from fimbench.data.catalog import BUNDLED_DIRECTORY, CATALOG, CatalogEntry, get_catalog_entry
from fimbench.data.quest import Quest
from fimbench.errors import InputError
lazy from fimbench.data.download import download_dataset, locate_or_download
lazy from fimbench.data.readers.fimi_files import format_fimi_blocks, write_fimi
lazy from fimbench.data.transactions import rank_labels


def fetch(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME...", help="Names from `fimbench datasets`.")
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Download even a set that is here or is bundled.")
    ] = False,
) -> None:
    """Download data sets of the catalog, check them, and print their paths."""
    entries = [get_catalog_entry(name) for name in names]
    for entry in entries:
        print_result((download_dataset if force else locate_or_download)(entry, progress=True))
        print_status(f"Credit for {entry.name}: {entry.credit}.")


def list_datasets() -> None:
    """List the catalog, and where each set is."""
    rows = [
        (name, f"{entry.rows:,}", f"{entry.items:,}", _describe_location(entry), entry.description)
        for name, entry in CATALOG.items()
    ]
    print_table(("name", "rows", "items", "where", "about"), rows, right_aligned=(1, 2))


def _describe_location(entry: CatalogEntry) -> str:
    if (path := entry.find_local_copy()) is None:
        return "to download"
    locations = {BUNDLED_DIRECTORY: "bundled", entry.cache_path.parent: "cache"}
    return locations.get(path.parent, "FIMBENCH_DATA")


@add_option_groups(parse_dataset_options)
def describe_dataset(
    source: DatasetArgument,
    top: Annotated[
        int, typer.Option(min=0, metavar="N", help="How many of the commonest items to list.")
    ] = 10,
) -> None:
    """Describe a data set: its size, its density and its commonest items."""
    db = source.read()
    lengths = db.lengths
    counts = db.item_counts()
    statistics = {
        "rows": f"{db.n_rows:,}",
        "items": f"{db.n_items:,}",
        "row length": f"{lengths.min():,} to {lengths.max():,}, mean {lengths.mean():,.2f}",
        "empty rows": f"{np.count_nonzero(lengths == 0):,}",
        "density": f"{100 * len(db.items) / (db.n_rows * db.n_items):.3g}%",
    }
    for name, value in statistics.items():
        print_result(f"{name:<12}{value}")
    if top:
        top_items = np.lexsort((rank_labels(db.labels), -counts))[:top]
        rows = [(db.labels[i], f"{counts[i]:,}", f"{counts[i] / db.n_rows:.2%}") for i in top_items]
        print_result()
        print_table(("item", "rows", "support"), rows, right_aligned=(1, 2))


def generate(
    out: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Where to write; .gz compresses. Default: stdout."),
    ] = None,
    rows: Annotated[int, typer.Option("--rows", "-D", help="Number of rows.")] = Quest.rows,
    row_length: Annotated[
        float, typer.Option("--row-length", "-T", help="Mean items in a row.")
    ] = Quest.row_length,
    pattern_length: Annotated[
        float, typer.Option("--pattern-length", "-I", help="Mean items in a pattern.")
    ] = Quest.pattern_length,
    items: Annotated[int, typer.Option("--items", "-N", help="Number of items.")] = Quest.items,
    patterns: Annotated[
        int, typer.Option("--patterns", "-L", help="Number of patterns.")
    ] = Quest.patterns,
    seed: Annotated[int, typer.Option(help="The same seed gives the same rows.")] = Quest.seed,
    force: Annotated[bool, typer.Option("--force", help="Replace FILE if it exists.")] = False,
) -> None:
    """Write synthetic baskets after the Quest model, as FIMI lines."""
    quest = Quest(rows, row_length, pattern_length, items, patterns, seed)
    if out and out.is_file() and not force:
        raise InputError(f"{out} exists. --force replaces it.")

    db = quest.generate()
    if out is None or str(out) == "-":
        sys.stdout.buffer.writelines(format_fimi_blocks(db))
        sys.stdout.flush()
    else:
        write_fimi(db, out)
    print_status(f"Generated {quest.name}: {db.n_rows:,} rows, {db.n_items:,} items.")
