"""The DATASET argument and the reading options, for every command that reads data."""

from typing import Annotated, Any, NamedTuple

import typer

from fimbench.cli.terminal import print_status
from fimbench.data.read_options import FORMATS, ReadOptions
lazy from fimbench.data.loading import read_for_mining
lazy from fimbench.data.transactions import Transactions


class DatasetArgument(NamedTuple):
    name: str
    options: ReadOptions

    def read(self, threads: int = 1) -> Transactions:
        """Read the data, and describe on stderr how. Validate other arguments before this."""
        db = read_for_mining(self.name, self.options, progress=True, threads=threads)
        print_status(db.reading)
        return db


def make_option(metavar: str, help_text: str) -> Any:
    """Return an option whose flag is its parameter's name."""
    return typer.Option(metavar=metavar, help=help_text)


def parse_dataset_options(
    dataset: Annotated[
        str, typer.Argument(metavar="DATASET", help="A name from `fimbench datasets`, or a file.")
    ],
    format: Annotated[
        str | None, make_option("NAME", f"How to read the file: {', '.join(FORMATS)}.")
    ] = None,
    basket: Annotated[
        list[str] | None,
        make_option(
            "COLUMNS",
            "The columns of a long table that name a basket: names or positions from 1, with"
            " commas.",
        ),
    ] = None,
    item: Annotated[
        list[str] | None, make_option("COLUMNS", "The columns that hold the items.")
    ] = None,
    header: Annotated[bool | None, typer.Option(help="Whether row 1 names the columns.")] = None,
    drop: Annotated[list[str] | None, make_option("COLUMNS", "Columns to leave out.")] = None,
    encoding: Annotated[
        str | None, make_option("NAME", "The file's encoding, if it is not UTF-8.")
    ] = None,
    separator: Annotated[
        str | None, make_option("TEXT", "The delimiter between cells, or tab, space or none.")
    ] = None,
    skip: Annotated[
        int | None, make_option("LINES", "Lines to omit at the start of the file.")
    ] = None,
    skip_footer: Annotated[
        int | None, make_option("LINES", "Lines to omit at the end of the file.")
    ] = None,
    split: Annotated[
        str | None, make_option("TEXT", "The delimiter between items within one cell, or none.")
    ] = None,
    missing: Annotated[
        str | None, make_option("WORD", "The text that means an empty cell, such as NA.")
    ] = None,
    sheet: Annotated[
        str | None, make_option("NAME", "A workbook's sheet, by name or by position from 1.")
    ] = None,
) -> DatasetArgument:
    """Each option is a field of `ReadOptions`."""
    options = {name: value for name, value in locals().items() if name != "dataset"}
    return DatasetArgument(dataset, ReadOptions(**options))
