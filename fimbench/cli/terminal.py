"""Terminal output. Users' text is never interpreted as markup or as control codes."""

import re
import sys
from collections.abc import Collection, Iterable, Sequence

lazy from rich import box
lazy from rich.cells import cell_len
lazy from rich.console import Console
lazy from rich.table import Table
lazy from rich.text import Text

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_UNWRAPPED_WIDTH = 10_000
_COLUMN_GAP = 3


def escape_control_characters(text: object) -> str:
    return _CONTROL_CHARACTER.sub(lambda match: repr(match[0])[1:-1], str(text))


def print_result(text: object = "") -> None:
    """Print to stdout."""
    print(escape_control_characters(text))


def print_status(text: object) -> None:
    """Print progress or an error to stderr."""
    print(escape_control_characters(text), file=sys.stderr)


def print_table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    title: str | None = None,
    right_aligned: Collection[int] = (),
) -> None:
    """Print a table to stdout. `right_aligned` holds column indices."""
    if title:
        print_result(f"\n{title}")
    console = Console(width=None if sys.stdout.isatty() else _UNWRAPPED_WIDTH)
    columns = [list(map(escape_control_characters, column)) for column in zip(header, *rows)]
    n_key_columns = 1 if 1 in right_aligned else 2
    for part_index, widths in enumerate(_split_columns(columns, n_key_columns, console.width)):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, width in widths.items():
            table.add_column(
                Text(columns[index][0]),
                justify="right" if index in right_aligned else "left",
                overflow="fold",
                width=width,
            )
        for row in zip(*(columns[index][1:] for index in widths)):
            table.add_row(*map(Text, row))
        if part_index:
            print_result()
        console.print(table)


def _split_columns(
    columns: list[list[str]], n_key_columns: int, max_width: int
) -> list[dict[int, int]]:
    """Return the widths by column index for each part of a table.

    A table that exceeds `max_width` wraps at spaces. If it is still too wide it is split into
    parts, each of which repeats the first `n_key_columns` columns.
    """

    def is_within_width(widths: dict[int, int]) -> bool:
        return sum(widths.values()) + _COLUMN_GAP * (len(widths) - 1) <= max_width

    full_widths = dict(enumerate(map(_measure_width, columns)))
    if is_within_width(full_widths):
        return [full_widths]
    min_widths = [
        max(
            min(_measure_width(" ".join(column).split()), max_width // 2),
            min(_measure_width(column[1:]), max_width // 4),
        )
        for column in columns
    ]
    key_widths = dict(enumerate(min_widths[:n_key_columns]))
    parts = [key_widths.copy()]
    for index in range(len(key_widths), len(columns)):
        if parts[-1] != key_widths and not is_within_width(parts[-1] | {index: min_widths[index]}):
            parts.append(key_widths.copy())
        parts[-1][index] = min_widths[index]
    return parts


def _measure_width(cells: Iterable[str]) -> int:
    return max(map(cell_len, cells), default=0)
