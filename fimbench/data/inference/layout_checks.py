"""Checks of a `TablePlan` against a sample of the data rows."""

import re
from itertools import pairwise

from fimbench.data.inference.delimiters import detect_list_delimiters
from fimbench.data.inference.sample import (
    MIN_RELIABLE_ROWS,
    TableSample,
    is_consecutive,
    to_digit_pattern,
)
from fimbench.data.quoted_values import abbreviate, preview_values
from fimbench.data.read_options import Format
from fimbench.data.tables import cell_kinds
from fimbench.data.tables.table_reading import TablePlan
from fimbench.data.tables.validation import TOTAL
from fimbench.errors import Message
from fimbench.model.option_syntax import Options

COMMENT_LINES_FAILURE = "Its lines that start with #, % or @ may be comments."
ROW_FORMATS: list[Format] = ["baskets", "categorical", "one-hot"]
_NAMED_VALUE = re.compile(r"[^=?]+=[^=]+")
MAX_KEY_COLUMNS = 6  # Before the items of a row.
_MAX_CATEGORIES, _MAX_NARROW_CATEGORIES, _MAX_NARROW_COLUMNS = 40, 12, 8


def _is_length_column(rows: TableSample, index: int) -> bool:
    """Whether each row's filled cell at `index` is the number of cells after it."""
    return (
        len(rows.rows) > 2
        and all(
            len(row) > index and cell_kinds.parse_number(row[index]) == len(row) - index - 1
            for row in rows.filled_rows
        )
        and any(len(row) > index + 2 for row in rows.filled_rows)  # Not just the item 1 in pairs.
    )


def has_index_or_length_column(rows: TableSample) -> bool:
    """Whether the first column certainly holds row lengths or row identifiers."""
    firsts, rest, first = rows.first_cells, rows.other_cells, rows.first_column
    if (
        len(firsts.values) > 1
        and len(firsts.cells) == len(rows.rows)
        and _is_length_column(rows, 0)
    ):
        return len(rows.rows) >= MIN_RELIABLE_ROWS or not rest.has_digits
    if not rest.cells or not rows.is_unique(first):
        return False
    if rows.names and (first not in rows.names or rows.get_role(first) in ("basket", "index")):
        return first not in rows.names or not rows.all_cells.is_boolean
    counts = len(rows.rows) > 2 and is_consecutive(firsts.cells[:MIN_RELIABLE_ROWS])
    if rest.is_boolean and len(rows.columns) > 2 and len(rows.rows) > 2 and not firsts.is_boolean:
        return counts or not firsts.is_numeric
    return counts and to_digit_pattern(firsts.cells[0]) not in rest.digit_patterns


def is_possible_key(rows: TableSample) -> bool:
    """Whether the first column may hold keys, dates or row lengths instead of items."""
    firsts, rest, head = (
        rows.first_cells,
        rows.other_cells,
        rows.first_cells.cells[:MIN_RELIABLE_ROWS],
    )
    if (
        not rest.cells
        or rows.get_role(rows.first_column) in ("basket", "index")
        or has_index_or_length_column(rows)
    ):
        return bool(rest.cells)
    if _has_named_values(rows):
        return False
    if not rows.all_cells.is_boolean and any(
        _is_length_column(rows, index) for index in range(MAX_KEY_COLUMNS)
    ):
        return True
    steps = {int(b[:99]) - int(a[:99]) for a, b in pairwise(head)} if firsts.is_integer else {0}
    is_disjoint = (4 if rows.fimi_prior else 20) * len(firsts.values & rest.values) < len(
        firsts.values
    )
    if is_consecutive(head) or (len(steps) == 1 and min(steps) > 0):
        return len(head) >= (
            4 if is_disjoint else 10 if rows.fimi_prior else 5
        ) or _has_distinct_first_pattern(rows)
    if (len(head) > 9 and min(steps) > 0 and not rows.fimi_prior) or (
        is_disjoint and _has_distinct_first_pattern(rows)
    ):
        return True
    # With many items, columns may be disjoint by chance, but then few values repeat.
    has_evidence = (
        len(firsts.values) > 9 and not _has_sorted_integers(rows)
        if rows.fimi_prior
        else len(firsts.values) >= 5 or len(head) == MIN_RELIABLE_ROWS
    )
    return is_disjoint and has_evidence and len(rest.values) < 0.8 * len(rest.cells)


def _has_distinct_first_pattern(rows: TableSample) -> bool:
    matching_count = rows.other_cells.digit_patterns[to_digit_pattern(rows.first_cells.cells[-1])]
    return (
        len(rows.rows) > 1
        and rows.first_cells.has_digits
        and 2 * matching_count < len(rows.other_cells.values)
    )


def _has_sorted_integers(rows: TableSample) -> bool:
    """Whether the rows are several integers in ascending order, as programs write baskets."""
    keys = ([(len(cell), cell) for cell in row] for row in rows.filled_rows[:10])
    is_wide = len(rows.other_cells.cells) > 3 * len(rows.rows)
    return rows.all_cells.is_integer and is_wide and all(row == sorted(set(row)) for row in keys)


def detect_padding(rows: TableSample) -> str | None:
    """Return a word that only pads the ends of rows, or a -1 that terminates each row."""
    ends = {row[-1] for row in rows.filled_rows if row}
    is_padded = len(rows.rows) > 1 and (rows.is_uniform or ends == {"-1"})
    duplicated = {row[-1] for row in rows.filled_rows if row[-1:] == row[-2:-1] and row}
    words = sorted(ends - rows.first_cells.values, key=lambda word: (word not in duplicated, word))
    for word in words if is_padded else ():
        if (
            word in duplicated
            or word in {*cell_kinds.MISSING, "-1"}
            or not any(map(str.isalnum, word))
        ):
            tails = (row[row.index(word) :] for row in rows.filled_rows if word in row)
            if all(tail.count(word) == len(tail) for tail in tails):
                return word
    return None


def detect_stray_cells(rows: TableSample) -> Message | None:
    """Return a message if the sample has padding, a footer or comment lines."""
    if word := detect_padding(rows):
        return f"{abbreviate(word)!r} fills up the ends of its rows, and may be no item."
    if rows.all_cells.is_integer or not (last := rows.filled_rows[-1]) or len(rows.rows) < 3:
        return None
    words = {cell for row in rows.filled_rows[:-1] for cell in row if not cell.isdecimal()}
    if (TOTAL.fullmatch(last[0]) and last[0] not in words) or (not words and len(rows.rows) > 9):
        return (
            t"Its last row ({preview_values(last)}) may be a footer, which "
            t"{Options(skip_footer=1)} omits."
        )
    return (
        COMMENT_LINES_FAILURE
        if any(re.match(r"[#%@]( |$)", cell) for cell in rows.first_cells.values)
        else None
    )


def has_shape(rows: TableSample, plan: TablePlan) -> bool:
    if plan.format != "baskets":
        return _is_one_hot(rows) if plan.format == "one-hot" else _is_categorical(rows)
    return bool(plan.item) or (not is_possible_key(rows) if plan.split else _is_baskets(rows))


def _is_baskets(rows: TableSample) -> bool:
    """Whether the rows are ragged, or adjacent columns share their values."""
    if not rows.other_cells.cells or (rows.n_rows == 1 and not rows.names):
        return not rows.dropped or bool(detect_list_delimiters(rows.first_cells.values, True))
    if rows.has_gaps or (rows.is_uniform and rows.has_row_duplicates) or is_possible_key(rows):
        return False
    if rows.names:
        names = [name for index, name in rows.names.items() if index not in rows.dropped]
        is_ragged = not rows.is_uniform or rows.get_role(rows.first_column) == "item"
        return (
            is_ragged
            and not rows.all_cells.is_boolean
            and (len(names) < 2 or is_consecutive(names))
        )
    n_rows, width, has_few_first_values = (
        len(rows.rows),
        len(rows.filled_rows[0]),
        len(rows.first_cells.values) < 5,
    )
    is_wide_fimi = rows.fimi_prior and width > _MAX_NARROW_COLUMNS
    if not rows.is_uniform or _has_sorted_integers(rows) or is_wide_fimi or _has_named_values(rows):
        return True
    if (
        rows.fimi_prior
        and rows.first_cells.is_grouped
        and not (has_few_first_values and rows.fimi_prior > 1)
    ):
        return n_rows < 10 and (width > 2 or any(rows.overlaps))
    if rows.fimi_prior:
        return has_few_first_values or rows.fimi_prior > 1 or n_rows < 10
    if n_rows < MIN_RELIABLE_ROWS and not any(
        column.has_digits for column in rows.columns.values()
    ):
        return any(rows.overlaps)
    return not rows.all_cells.is_numeric and min(rows.overlaps) > 0.3 * (width == 2)


def is_long(rows: TableSample, plan: TablePlan) -> bool:
    """Whether the keys are contiguous, or the header names them and the cells agree."""
    keys, items = (rows.columns[each[0]] for each in (plan.basket, plan.item))
    key_role, item_role = (rows.get_role(each[0]) for each in (plan.basket, plan.item))
    if key_role == "item" or item_role in ("basket", "index"):
        return False
    if keys.is_grouped and keys.has_digits and not items.has_digits:
        return not "".join(items.values - {detect_padding(rows)}).isdecimal()
    is_named = key_role and (
        item_role or (key_role == "basket" and not rows.is_unique(plan.basket[0]))
    )
    return bool(is_named) and not (items.is_grouped and items.has_digits > keys.has_digits)


def _is_one_hot(rows: TableSample) -> bool:
    """Whether all cells are booleans, and false does not occur together with unknown."""
    if (
        not rows.all_cells.is_boolean
        or len(set(map(cell_kinds.parse_boolean, rows.all_cells.values))) > 2
    ):
        return False
    styles = set(map(cell_kinds.get_boolean_style, rows.all_cells.values)) - {None}
    is_table = len(set(map(len, rows.rows[:-1]))) == 1 and (
        rows.has_gaps or rows.has_row_duplicates
    )
    return bool(rows.names) or (len(styles) == 1 and is_table)


def _is_mostly_false(rows: TableSample) -> bool:
    """Whether a table is nearly one-hot, or holds amounts in which 0 means none."""
    falses = {value for value in rows.all_cells.values if cell_kinds.parse_boolean(value) is False}
    n_flags = sum(column.is_boolean for column in rows.columns.values())
    n_false = sum(map(falses.__contains__, rows.other_cells.cells))
    return 2 * n_flags > len(rows.columns) or 3 * n_false > len(rows.other_cells.cells)


def _has_quantities(rows: TableSample) -> bool:
    """Whether most columns of a table with a header hold counts, and most of those hold a 0."""
    counts = [column for column in rows.columns.values() if column.is_integer]
    zero_column_count = sum("0" in column.values for column in counts)
    is_numeric = all(column.has_digits for column in rows.columns.values())
    return bool(rows.names) and is_numeric and 2 * zero_column_count > len(counts) > 2


def _has_named_values(rows: TableSample) -> bool:
    """Whether the first column holds `name=value` cells, which are items and never keys."""
    return bool(rows.first_cells.values) and all(
        _NAMED_VALUE.fullmatch(cell) for cell in rows.first_cells.values
    )


def _is_categorical(rows: TableSample) -> bool:
    """Whether each column has a small domain, distinct from the others, and none may be a key."""
    is_plain = rows.is_uniform and not (
        _has_sorted_integers(rows)
        or _has_named_values(rows)
        or (rows.fimi_prior and not rows.has_row_duplicates)
    )
    if len(rows.all_cells.values) < 4 or not (
        rows.is_uniform or rows.has_gaps if rows.names else is_plain
    ):
        return False
    columns, n_rows = rows.columns, len(rows.rows)
    serials = [index for index, each in columns.items() if each.has_digits and not each.is_numeric]
    for index, cells in columns.items():
        max_count = min(5 if cells.is_grouped else _MAX_CATEGORIES, max(4, n_rows // 5), n_rows - 1)
        if len(columns) <= _MAX_NARROW_COLUMNS and (index != max(columns) or len(columns) < 5):
            max_count = min(max_count, 4 if serials == [index] else _MAX_NARROW_CATEGORIES)
        has_dates = any(re.match(r"0[-/.:]0[-/.:]0", form) for form in cells.digit_patterns)
        is_key = cells.is_grouped and cells.has_digits and (len(columns) < 5 or serials == [index])
        if (
            len(cells.values) > max_count
            or has_dates
            or is_key
            or rows.get_role(index) in ("basket", "item")
        ):
            return False
    is_wide = len(columns) >= (3 if rows.names else 5)
    return is_wide and not _is_mostly_false(rows) and not has_shared_values(rows)


def has_shared_values(rows: TableSample, min_overlap: float = 0.5) -> bool:
    """Whether adjacent columns overlap by over `min_overlap`, and rows have no duplicates."""
    is_shared = min(rows.overlaps, default=1) > (
        min_overlap if len(rows.rows) >= MIN_RELIABLE_ROWS else min_overlap / 2
    )
    return is_shared and (not rows.has_row_duplicates or bool(detect_padding(rows)))


def infer_format(rows: TableSample) -> Format:
    """Return the most likely format. It only ranks the offers, and never selects a reading."""
    has_lists = any(
        any(detect_list_delimiters(c.values, False).values()) for c in rows.columns.values()
    )
    if _has_named_values(rows):
        return "baskets"
    if rows.other_cells.cells and (_is_mostly_false(rows) or _has_quantities(rows)):
        # One-hot would lose a column of categories, or the difference between "no" and unknown.
        columns = rows.columns.values()
        is_discrete = all(
            len(each.values) <= min(_MAX_NARROW_CATEGORIES, len(rows.rows) - 1) for each in columns
        )
        has_words = not all(each.is_numeric or each.is_boolean for each in columns)
        has_unknown = cell_kinds.UNKNOWN in rows.all_cells.values
        return "categorical" if is_discrete and (has_words or has_unknown) else "one-hot"
    if len(rows.columns) < 4 and rows.first_cells.is_grouped and rows.first_cells.has_digits:
        return "long"
    if has_lists or detect_padding(rows) or not (rows.is_uniform or rows.has_gaps):
        return "baskets"
    if has_shared_values(
        rows.drop_cells([rows.first_column]) if rows.is_unique(rows.first_column) else rows
    ):
        return "baskets"
    is_named = {"basket", "item"} <= set(map(rows.get_role, rows.columns))
    keys = [c for c in rows.columns.values() if c.is_grouped or len(c.values) > 5]
    has_orders = any(c.is_grouped and len(c.values) > _MAX_CATEGORIES for c in keys)
    is_likely = is_named or has_orders or (keys and len(rows.columns) <= _MAX_NARROW_COLUMNS)
    return "long" if is_likely else "categorical"


def rank_columns(rows: TableSample, for_key: bool, max_count: int) -> list[int]:
    """Sort the columns by how likely they hold a long table's keys (`for_key`) or items."""

    def get_score(index: int) -> tuple[int, ...]:
        cells, role = rows.columns[index], rows.get_role(index)
        varies = 1 < len(cells.values) < len(cells.cells) and not cells.is_boolean
        size, grouped, digits = len(cells.values), cells.is_grouped, cells.has_digits
        if for_key:
            return (
                role == "basket",
                varies,
                role != "item",
                grouped,
                digits and size > 5,
                grouped * size,
                -index,
            )
        is_measure = digits and any(form.count("0") > 1 for form in cells.digit_patterns)
        return (
            role == "item",
            not role,
            varies and not is_measure,
            not grouped,
            not digits,
            size,
            index,
        )

    return sorted(list(rows.columns)[:max_count], key=get_score, reverse=True)
