"""A table, and its CSV and Markdown forms. Each form escapes user-supplied text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from fimbench.report.formatting import escape_control_characters, format_interval, format_number
from fimbench.stats.estimates import Estimate

_SPREADSHEET_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=\S)|(?<=www)\.")

type CssClass = Literal["", "best", "bad", "faint"]


class TableEntry(NamedTuple):
    text: str
    value: Estimate | float | None = None  # Written to CSV, and the page's default sort key.
    annotation: str = ""  # Shown in parentheses after `text`.
    css_class: CssClass = ""
    sort_value: float | None = None  # Overrides `value` as the sort key.
    # The page hides the entry's row or column when this algorithm or data set is deselected.
    algorithm: str | None = None
    dataset: str | None = None
    reason: str = ""  # Why there is no value. Only the page shows it.

    def __str__(self) -> str:
        return f"{self.text} ({self.annotation})" if self.annotation else self.text

    @property
    def number(self) -> float | None:
        """`value` without its interval."""
        return self.value.value if isinstance(self.value, Estimate) else self.value

    @property
    def numbers(self) -> list[float]:
        """`value`, followed by the bounds of its interval."""
        parts = self.value if isinstance(self.value, Estimate) else [self.value]
        return [part for part in parts if part is not None]

    def mark_disturbance(self, is_disturbed: bool) -> TableEntry:
        return self._replace(text=self.text + "†") if is_disturbed and self.text else self


type Value = TableEntry | Estimate | str | float | None
# A row, by column heading. A heading that is a user's text is an entry, so it equals no fixed one.
type Record = dict[str | TableEntry, Value]


def to_entry(value: Value) -> TableEntry:
    """Format a number, or escape the control characters of a text."""
    if isinstance(value, TableEntry):
        return value._replace(text=escape_control_characters(value.text))
    if isinstance(value, Estimate):
        return TableEntry(format_number(value.value), value, format_interval(value))
    if value is None or isinstance(value, str):
        return TableEntry(escape_control_characters(value or ""))
    return TableEntry(format_number(value), value)


@dataclass(frozen=True)
class Table:
    slug: str  # The file name. It never contains user-supplied text.
    title: str
    header: Sequence[str | TableEntry]
    items: Sequence[Sequence[Value]]  # The rows before formatting.
    note: str = ""
    key_count: int = 1  # The number of leading columns that identify a row.
    dataset: str | None = None  # Set if the whole table is about one data set.

    @classmethod
    def from_records(
        cls, slug: str, title: str, records: Sequence[Record], note: str = "", key_count: int = 1
    ) -> Table:
        """Columns are in order of first appearance. A record may omit any of them."""
        header = list(dict.fromkeys(heading for record in records for heading in record))
        rows = [[record.get(heading) for heading in header] for record in records]
        return cls(slug, title, header, rows, note, key_count)

    @cached_property
    def headings(self) -> list[TableEntry]:
        return list(map(to_entry, self.header))

    @cached_property
    def rows(self) -> list[list[TableEntry]]:
        return [list(map(to_entry, row)) for row in self.items]

    @cached_property
    def numeric(self) -> set[int]:
        """The indices of the columns that contain a number."""
        return {i for row in self.rows for i, entry in enumerate(row) if entry.value is not None}

    def transpose(self) -> Table:
        """The result has no annotations."""
        header, *rows = zip(self.headings, *self.rows)
        items = [[entry._replace(annotation="") for entry in row] for row in rows]
        return replace(self, header=[entry.text for entry in header], items=items)

    def drop_redundant_columns(self) -> Table:
        """Drop empty columns, and move a constant first key column into the title."""
        indices = [i for i in range(len(self.header)) if any(row[i].text for row in self.rows)]
        title, dataset = self.title, self.dataset
        if self.key_count > 1 and len({row[0].text for row in self.rows}) == 1:
            constant, indices = self.rows[0][0], indices[1:]
            title = title if constant.text == "all" else f"{title}: {constant.text}"
            dataset = constant.dataset
        return replace(
            self,
            title=title,
            header=[self.header[i] for i in indices],
            items=[[row[i] for i in indices] for row in self.rows],
            key_count=sum(i < self.key_count for i in indices),
            dataset=dataset,
        )


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    output = io.StringIO()
    csv.writer(output).writerows(
        [f"'{v}" if isinstance(v, str) and _SPREADSHEET_FORMULA.match(v) else v for v in row]
        for row in rows
    )
    return output.getvalue()


def to_csv(table: Table) -> str:
    """Numbers are not rounded, and a column with intervals is followed by their two bounds."""
    interval_columns = {
        i for row in table.rows for i, entry in enumerate(row) if isinstance(entry.value, Estimate)
    }

    def iter_fields(row: Sequence[TableEntry]) -> Iterator[object]:
        for i, entry in enumerate(row):
            yield str(entry) if entry.number is None else entry.number
            if i in interval_columns:
                yield from entry.value[1:] if isinstance(entry.value, Estimate) else (None, None)

    header = [
        heading.text + suffix
        for i, heading in enumerate(table.headings)
        for suffix in (("", " low", " high") if i in interval_columns else ("",))
    ]
    return format_csv([header, *map(iter_fields, table.rows)])


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", escape_control_characters(text))


def to_markdown(table: Table) -> str:
    def format_entry(entry: TableEntry) -> str:
        text = escape_markdown(str(entry))
        return f"**{text}**" if entry.css_class in ("best", "bad") else text

    rows = [
        map(format_entry, table.headings),
        ("--:" if i in table.numeric else "---" for i in range(len(table.header))),
        *(map(format_entry, row) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    parts = [f"**{escape_markdown(table.title).strip()}**", grid, escape_markdown(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"
