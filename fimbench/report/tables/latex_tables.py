r"""Tables and text as LaTeX. A table is wrapped or split to fit, never set below \footnotesize."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import batched
from textwrap import wrap

from fimbench.report.formatting import escape_control_characters, truncate_middle
from fimbench.report.tables.table import Table, TableEntry
from fimbench.spec.style import PaperLayout

PREAMBLE = "\\usepackage[T1]{fontenc}\n\\usepackage{booktabs,graphicx}\n"

_ESCAPES = {
    **{char: "\\" + char for char in "&%$#_{}"},
    **{char: "{" + char + "}" for char in "[]*"},  # A preceding \\ would parse these as arguments.
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
    "`": r"\textasciigrave{}",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "†": r"\dag{}",
    "…": r"\dots{}",
}
# pdfLaTeX can set only ASCII and the accented Latin letters of its T1 fonts. Group 1 matches a
# character that would form a ligature with the next.
_SPECIAL = re.compile(r"""[&%$#_{}\[\]*\\~^<>|"`ĦħĸĿŀŉŦŧ×÷]|([-,'])(?=\1)|[^ -~À-ž]""")
_LAST_LATIN_LETTER = "ž"
_MAX_TEXT_LENGTH = 600
_MAX_FLOAT_LINES = 38  # With a caption, this fits the shortest page, which is that of LNCS.
_FLOAT_OVERHEAD_LINES = 6  # The caption, header and rules.
_MAX_PENDING_FLOATS = 6  # With more, each is followed by \clearpage, or LaTeX's queue overflows.
_COLUMN_GAP_INCHES = 8 / 72.27
# Relative to a digit, in Computer Modern, which is the widest of the venues' fonts.
_CHARACTER_WIDTHS = {
    **dict.fromkeys(filter(str.isupper, map(chr, range(ord(_LAST_LATIN_LETTER)))), 1.55),
    **dict.fromkeys("iljfrtI.,:;()[]-'! ", 0.72),
    **dict.fromkeys("mwMW%&@+=<>×#", 1.85),
    **dict.fromkeys("0123456789–aceosz?†", 1.0),
}
_BOLD_WIDTH_FACTOR = 1.17
_LINE_LENGTHS = (60, 40, 28, 20, 14)  # The candidate wrap lengths, in characters.


def escape_latex(text: str) -> str:
    def escape_match(match: re.Match[str]) -> str:
        if match[1]:
            return match[1] + "{}"
        return _ESCAPES.get(match[0]) or f"(U+{ord(match[0]):04X})"

    return _SPECIAL.sub(escape_match, escape_control_characters(text))


def _estimate_width(text: str) -> float:
    """Return the typeset width in digits. A non-Latin character is set as its code point."""
    return sum(
        _CHARACTER_WIDTHS.get(char, 9 if char > _LAST_LATIN_LETTER else 1.12) for char in text
    )


def _wrap_text(text: str, max_length: int) -> list[str]:
    """Break lines at spaces and hyphens, and after a slash as in `spmf/Eclat`."""
    if any(char > _LAST_LATIN_LETTER and char not in _ESCAPES for char in text):
        max_length = max(max_length // 6, 1)  # Each is set as a code of eight characters.
    text = truncate_middle(text, _MAX_TEXT_LENGTH)
    if len(text) <= max_length:
        return [text]
    lines = wrap(text.replace("/", "/\t"), max_length, expand_tabs=False, replace_whitespace=False)
    return [line.replace("\t", "") for line in lines]


class _Layout:
    """A table's entries wrapped to `line_length` characters, and the resulting column widths."""

    def __init__(self, table: Table, line_length: int, paper: PaperLayout) -> None:
        def wrap_entry(entry: TableEntry) -> list[str]:
            max_length = line_length if entry.value is None else max(line_length, 26)
            texts = filter(None, [entry.text, entry.annotation])
            return [line for text in texts for line in _wrap_text(text, max_length)]

        self.table, self.paper = table, paper
        self.body = [list(map(wrap_entry, row)) for row in table.rows]
        self.header: list[list[str]] = []
        self._column_inches: list[float] = []
        for i, heading in enumerate(table.headings):
            widths = [
                _estimate_width(line)
                * (_BOLD_WIDTH_FACTOR if row[i].css_class == "best" and n == 0 else 1)
                for row, wrapped_row in zip(table.rows, self.body)
                for n, line in enumerate(wrapped_row[i])
            ]
            word_lengths = map(len, re.split(r"(?<=[-/])| ", heading.text))
            needed_length = max(int(max(widths, default=0)), *word_lengths, 8)
            self.header.append(_wrap_text(heading.text, min(needed_length, max(line_length, 18))))
            width = max([*widths, *map(_estimate_width, self.header[i])], default=0)
            self._column_inches.append(width * paper.digit + _COLUMN_GAP_INCHES)

    def get_width(self, columns: Sequence[int]) -> float:
        return sum(self._column_inches[i] for i in columns) - _COLUMN_GAP_INCHES

    def count_row_lines(self, columns: Sequence[int]) -> list[int]:
        return [max(len(row[i]) for i in columns) for row in self.body]

    def split_columns(self, max_width: float) -> list[list[int]]:
        """Return the fewest equal groups that fit `max_width`. Each repeats the key columns."""
        keys = list(range(self.table.key_count))
        others = range(self.table.key_count, len(self.header))
        for group_count in range(1, len(others)):
            size = math.ceil(len(others) / group_count)
            groups = [[*keys, *batch] for batch in batched(others, size, strict=False)]
            if all(self.get_width(group) <= max_width for group in groups):
                return groups
        return [[*keys, i] for i in others] or [keys]

    def split_rows(self, columns: Sequence[int]) -> Iterator[range]:
        """Yield row ranges of similar height, each of which fits one float."""
        heights = [line_count + 0.2 for line_count in self.count_row_lines(columns)]
        max_height = _MAX_FLOAT_LINES - max(len(self.header[i]) for i in columns)
        target_height = sum(heights) / math.ceil(sum(heights) / max_height)
        start, total = 0, 0.0
        for index, height in enumerate(heights):
            if total >= target_height or (total and total + height > max_height + 2):
                yield range(start, index)
                start, total = index, 0.0
            total += height
        yield range(start, len(heights))


def to_latex(table: Table, paper: PaperLayout, label_prefix: str = "") -> str:
    """Return one float of column width if that fits, or else as many of page width as needed."""
    table = table.drop_redundant_columns()
    all_columns = range(len(table.header))
    layouts = [_Layout(table, length, paper) for length in _LINE_LENGTHS]
    narrow = [layout for layout in layouts[:3] if layout.get_width(all_columns) <= paper.column]
    max_width = paper.column if narrow else paper.page

    def compute_cost(layout: _Layout) -> tuple[bool, int]:
        groups = layout.split_columns(max_width)
        line_count = sum(sum(layout.count_row_lines(g)) + _FLOAT_OVERHEAD_LINES for g in groups)
        return max(map(layout.get_width, groups)) > max_width, line_count

    layout = min(narrow or layouts, key=compute_cost)
    parts = [
        (rows, columns)
        for columns in layout.split_columns(max_width)
        for rows in layout.split_rows(columns)
    ]
    floats = [
        _format_float(layout, rows, columns, None if index else label_prefix + table.slug)
        for index, (rows, columns) in enumerate(parts)
    ]
    preamble_comment = "".join(f"% {line}\n" for line in PREAMBLE.splitlines())
    separator = "\\clearpage\n" if len(floats) > _MAX_PENDING_FLOATS else ""
    return preamble_comment + separator.join(floats)


def _format_float(layout: _Layout, rows: range, columns: Sequence[int], label: str | None) -> str:
    """`label` is None for a float that continues an earlier one."""
    table = layout.table
    alignments = {i: "r" if i in table.numeric else "l" for i in columns}

    def format_entry(lines: list[str], column: int, anchor: str, is_bold: bool = False) -> str:
        escaped = [escape_latex(line) for line in lines] or [""]
        if is_bold:
            escaped[0] = rf"\textbf{{{escaped[0]}}}"
        body = r"\\[-1pt]".join(escaped)
        begin = rf"\begin{{tabular}}[{anchor}]{{@{{}}{alignments[column]}@{{}}}}"
        return body if len(escaped) == 1 else rf"{begin}{body}\end{{tabular}}"

    def format_row(row: int) -> str:
        entries = (
            format_entry(layout.body[row][i], i, "t", table.rows[row][i].css_class == "best")
            for i in columns
        )
        return " & ".join(entries) + r" \\ \addlinespace[1.5pt]"

    environment = "table*" if layout.get_width(columns) > layout.paper.column else "table"
    caption = truncate_middle(table.title, _MAX_TEXT_LENGTH) + ("" if label else " (continued)")
    note = escape_latex(truncate_middle(table.note, 2 * _MAX_TEXT_LENGTH)) if label else ""
    lines = [
        rf"\begin{{{environment}}}[tp]",
        rf"\caption{{{escape_latex(caption)}}}",
        *([rf"\label{{tab:{label}}}"] if label else []),
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{tabular}}{{@{{}}{''.join(alignments.values())}@{{}}}}",
        r"\toprule",
        " & ".join(format_entry(layout.header[i], i, "b") for i in columns) + r" \\",
        r"\midrule",
        *map(format_row, rows),
        r"\bottomrule",
        r"\end{tabular}",
        *([rf"\par\smallskip {note}\par"] if note else []),
        rf"\end{{{environment}}}",
    ]
    return "\n".join(lines) + "\n"
