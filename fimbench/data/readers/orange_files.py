"""Orange's .tab files, whose header declares each column's type and role."""

import re
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from fimbench.data.inference.choice import Candidate, choose_reading
from fimbench.data.inference.table_readings import list_grid_readings
from fimbench.data.quoted_values import preview_values
from fimbench.data.read_options import ReadOptions
from fimbench.data.tables import cell_kinds
from fimbench.data.tables.grid import Grid, describe_columns, find_columns, to_column_arguments
from fimbench.data.tables.instance_weights import apply_weights
from fimbench.data.transactions import Transactions

_CONTINUOUS_TYPES = {"c", "continuous", "n", "numeric", "t", "time", "basket"}
_TEXT = {"s", "string", "text"}
_TYPES = {"d", "discrete", "categorical", *_CONTINUOUS_TYPES, *_TEXT}
_NON_ITEM_ROLES = {"m", "meta", "i", "ignore", "w", "weight"}
_ROLE = re.compile("|".join(["c", "class", *_NON_ITEM_ROLES, r".+=.*"]))
_PREFIX = re.compile(r"([cmiw]?[DCST][cmiw]?|[cmiw])#(.+)")  # The one-line form: `cD#name`.
_UNKNOWN = ("?", "~", "NA", "nan", ".")
_WORD = re.compile(r"(?:\\ |\S)+")  # A backslash escapes a blank.
_MAX_UNDECLARED_VALUES = 12


def detect_orange_separator(head: bytes) -> str | None:
    """Return the separator if the text has Orange's header. Orange also saves CSV."""
    lines = [line.decode() for line in head.split(b"\n", 8)[:8] if line.strip(b" \t,;")]
    delimiter = next(
        (delimiter for delimiter in "\t;," if len(lines) > 2 and delimiter in lines[0]), None
    )
    if delimiter is None:
        return None
    names, types, *rows = ([cell.strip(' "') for cell in line.split(delimiter)] for line in lines)
    if len(types) != len(names) or set(names) <= _TYPES:
        return None
    if any(map(_PREFIX.fullmatch, names)):
        # A basket may hold a label such as `C#basics`, but baskets are ragged or repeat labels.
        is_header = all(len(row) == len(names) and set(row).isdisjoint(names) for row in rows[:-1])
        return delimiter if is_header else None
    # A discrete column's type may be the list of its values.
    value_lists = {index: _WORD.findall(cell) for index, cell in enumerate(types) if " " in cell}
    words = [cell for cell in types if cell and " " not in cell]
    if not set(words) <= _TYPES:
        return None
    # Baskets of letters may match by chance, but not with duplicate or unabbreviated types.
    roles = _WORD.findall(" ".join(rows[0]))
    has_roles = all(map(_ROLE.fullmatch, roles))
    has_role_words = has_roles and any(
        len(role) > 1 and (words or role.isalpha()) for role in roles
    )
    is_plain = len(set(words)) < len(words) or {"discrete", "continuous"} & set(words)
    is_listed = value_lists and all(
        cell.replace(" ", "\\ ") in (*value_lists[index], *_UNKNOWN, "")
        for row in rows[has_roles:]
        for index, cell in enumerate(row)
        if index in value_lists
    )
    is_named = len(set(names)) == len(names) and max(map(len, names)) > 1
    has_role_line = has_roles or re.search(rb"\S\s*\n[ \t,;]*\n", head[:100_000])
    return (
        delimiter
        if has_role_words or (is_plain and is_named) or (is_listed and has_role_line)
        else None
    )


def read_orange(grid: Grid, options: ReadOptions) -> Transactions:
    """Discrete columns are categorical. Those declared as meta, ignored or text give no items."""
    body, types, role_cells = _split_header(grid)
    roles = {index: set(_WORD.findall(role_cells.get(index, ""))) for index in sorted(body.names)}
    named = find_columns(
        options.get_columns("basket") + options.get_columns("item"), body.names, body.width
    )
    unused = [
        index
        for index in roles
        if index not in named and (types.get(index) in _TEXT or roles[index] & _NON_ITEM_ROLES)
    ]
    left_out = [f"{each}, as the file declares" for each in describe_columns(unused, body.names)]
    cells = body.drop_values(_UNKNOWN).drop_columns(unused)
    cells = replace(cells, details=["Orange's header"], left_out=left_out, keeps_empty_rows=True)
    is_one_hot = cell_kinds.is_all_boolean(cells.values[cells.value_counts > 0])
    continuous = {
        index
        for index in cells.used_columns
        if types.get(index) in _CONTINUOUS_TYPES
        or (
            not types.get(index)
            and len(np.unique(cells.get_column(index))) > _MAX_UNDECLARED_VALUES
        )
    }

    def list_readings(user_options: ReadOptions, exhaustive: bool) -> list[Candidate]:
        has_layout = user_options.get_specified().keys() & {"format", "basket", "item", "split"}
        dropped = find_columns(user_options.get_columns("drop"), body.names, body.width)
        categorical = replace(user_options, format="categorical")
        if not (has_layout or is_one_hot) and continuous <= set(dropped):
            return list_grid_readings(cells, categorical, exhaustive)
        others = list_grid_readings(cells, user_options, exhaustive)
        if has_layout or is_one_hot or not exhaustive or len(continuous) == len(cells.used_columns):
            return others
        # The header declares discrete columns, so the categorical readings are offered first.
        failure = (
            f"Some columns hold numbers: {preview_values(map(cells.get_name, sorted(continuous)))}."
        )
        drop = to_column_arguments(sorted({*continuous, *dropped}), cells.names)
        return [
            each._replace(failed_checks=[failure, *each.failed_checks])
            for each in (
                *list_grid_readings(cells, categorical, False),
                *list_grid_readings(cells, replace(categorical, drop=drop), False),
                *others,
            )
        ]

    db = choose_reading(list_readings, options)
    for index in set(unused) - set(
        find_columns(options.get_columns("drop"), body.names, body.width)
    ):
        if roles[index] & {"w", "weight"}:
            db = apply_weights(db, body, index)
    return db


def _split_header(source_grid: Grid) -> tuple[Grid, dict[int, str], dict[int, str]]:
    """Return the data rows with their column names, and the columns' types and roles."""
    grid = source_grid.nonempty
    names: dict[int, Hashable] = dict(grid.get_row(0)) if grid.n_rows else {}
    types, roles, n_rows = {}, {}, 1
    for index, name in names.items():
        if match := _PREFIX.fullmatch(str(name)):
            names[index], types[index] = match[2], match[1].strip("cmiw").lower()
            roles[index] = " ".join(match[1].strip("DCST"))
    if not types and grid.n_rows > 2:
        types, third, n_rows = grid.get_row(1), grid.get_row(2), 2
        # Where no column has a role, the line of roles is blank.
        follows = len(third) < len(names) or grid.lines[2] == grid.lines[1] + 1
        if follows and all(map(_ROLE.fullmatch, _WORD.findall(" ".join(third.values())))):
            roles, n_rows = third, 3
    n_blank = source_grid.n_blank_lines + source_grid.n_rows - grid.n_rows - (n_rows == 2)
    body = grid.drop_rows_before(min(n_rows, grid.n_rows))
    return replace(body, names=names, n_blank_lines=n_blank), types, roles
