"""Weka's ARFF, dense or sparse, and KEEL's dialect of it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import count, filterfalse
from typing import NamedTuple

import numpy as np

from fimbench.data.inference.choice import Candidate, choose_reading
from fimbench.data.quoted_values import abbreviate, describe_count, preview_values
from fimbench.data.read_options import Format, ReadOptions
from fimbench.data.reading import Reading
from fimbench.data.tables import cell_kinds
from fimbench.data.tables.grid import Grid, describe_columns, find_columns, to_column_arguments
from fimbench.data.tables.instance_weights import apply_weights
from fimbench.data.tables.layouts import map_cells, read_baskets
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError

# As in Weka, commas and blanks alike only separate words. A lone quote was never closed.
_WORD = re.compile(rf"""{cell_kinds.QUOTED}|[{{}}'"]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*""")
_NUMERIC = ("numeric", "real", "integer")
_UNKNOWN = ("?", "<null>", "<NULL>")  # KEEL adds the last two.
_IGNORED_DECLARATION = re.compile(r"\s*@(relation|inputs?\b|outputs?\b)", re.IGNORECASE)
_DATA = re.compile(r"\s*@data\b", re.IGNORECASE)
_NO_WORDS = re.compile(r"[\s,]*(%|$)")


class _Attribute(NamedTuple):
    name: str
    values: list[str] | None  # Those declared, if it is nominal.
    is_numeric: bool


_WEIGHT = _Attribute("instance weight", None, False)  # The option `drop` takes this name.


class _ArffData(NamedTuple):
    attributes: list[_Attribute]
    grid: Grid  # A column for each attribute, and then one for any weights.
    pairs: list[tuple[int, str]]  # The column and value of each code.
    is_sparse: bool


def read_arff(blocks: Iterable[bytes], options: ReadOptions) -> Transactions:
    """A boolean attribute is an item, and any other attribute gives `name=value` items."""
    options.require_applicable(
        "ARFF files",
        "drop",
        "encoding",
        "skip",
        "skip_footer",
        formats=("arff", "one-hot", "categorical"),
    )
    cells = _parse_arff(b"".join(blocks).decode().split("\n")[:-1], options.skip or 0)
    if cells.is_sparse and options.format == "categorical":
        raise InputError("The format categorical does not apply to sparse ARFF.")
    return choose_reading(partial(_list_readings, cells), options, is_declared=True)


def _split_words(line: str) -> list[str]:
    """Split `line` into words. Quotes are retained, since only an unquoted `?` is missing."""
    if not ("%" in line or "'" in line or '"' in line):
        return line.replace(",", " ").replace("{", " { ").replace("}", " } ").split()
    words = _WORD.findall(line)
    if "'" in words or '"' in words:
        raise ValueError("a quote is not closed")
    return words[:-1] if words and words[-1][0] == "%" else words


def _parse_arff(lines: list[str], skip: int) -> _ArffData:
    rows = list(filterfalse(_NO_WORDS.match, lines))
    start = next((index for index, line in enumerate(rows) if _DATA.match(line)), None)
    if start is None:
        raise InputError("It is not valid ARFF: there is no line with @data.")
    attributes, codes, offsets = [], [], [0]
    code_by_pair: defaultdict[tuple[int, str], int] = defaultdict(count().__next__)
    try:
        for line in filterfalse(_IGNORED_DECLARATION.match, rows[:start]):
            attributes.append(_parse_attribute(_split_words(line)))
        width, sparse_defaults = len(attributes), _get_sparse_defaults(attributes)
        for line in rows[start + 1 :]:
            cells = _parse_row(line, width, sparse_defaults)
            codes += [code_by_pair[cell] for cell in cells if cell[1] not in _UNKNOWN]
            offsets.append(len(codes))
    except ValueError as error:
        raise InputError(
            f"Line {lines.index(line) + 1:,} ({abbreviate(line)}) is not valid ARFF: {error}."
        ) from None
    pairs = [(index, cell_kinds.unquote(word)) for index, word in code_by_pair]
    columns = np.array([index for index, _ in pairs], np.int32)
    all_attributes = [*attributes, _WEIGHT] if width in columns else attributes
    for index, value in pairs:
        name, declared, is_numeric = all_attributes[index]
        if (declared and value not in declared) or (is_numeric and not cell_kinds.is_number(value)):
            raise InputError(
                f"The attribute {abbreviate(name)} does not allow {abbreviate(value)!r}."
            )
    comment_count = sum(line.lstrip(" \t,").startswith("%") for line in lines)
    code_array = np.array(codes, np.int32)
    grid = Grid.from_typed_cells(
        np.array(offsets, np.int64),
        columns[code_array],
        code_array,
        len(all_attributes),
        values=np.array([value for _, value in pairs], object),
        names={index: each.name for index, each in enumerate(all_attributes)},
        left_out=[
            *describe_count(skip, "top line"),
            *describe_count(comment_count, "comment line"),
            *describe_count(len(lines) - len(rows) - comment_count - skip, "blank line"),
        ],
    )
    is_sparse = any(line.lstrip().startswith("{") for line in rows[start:])
    return _ArffData(attributes, grid, pairs, is_sparse)


def _parse_attribute(words: list[str]) -> _Attribute:
    if words[0].lower() != "@attribute" or len(words) < 3:
        raise ValueError("expected @attribute with a name and a type, or @data")
    name, kind = cell_kinds.unquote(words[1]), words[2].lower()
    if kind == "{" and words[-1] == "}":
        return _Attribute(name, list(map(cell_kinds.unquote, words[3:-1])), False)
    if not kind.startswith((*_NUMERIC, "string", "date")):
        raise ValueError("the type is not numeric, string, date or a list in braces")
    return _Attribute(name, None, kind.startswith(_NUMERIC))


def _get_sparse_defaults(attributes: list[_Attribute]) -> dict[int, str]:
    """Return the values that a sparse row omits: each nominal attribute's first, unless false."""
    return {
        index: values[0]
        for index, (_, values, _) in enumerate(attributes)
        if values and len(values) > 1 and cell_kinds.parse_boolean(values[0]) is not False
    }


def _parse_row(line: str, width: int, sparse_defaults: dict[int, str]) -> Iterable[tuple[int, str]]:
    """Return the row's columns and words. A weight is in the column `width`."""
    words, weight = _split_words(line), []
    if len(words) > 3 and words[-3:][::2] == ["{", "}"]:
        words, weight = words[:-3], words[-2:-1]
    if words[0] == "{":
        if words[-1] != "}" or len(words) % 2 or not "".join(["0", *words[1:-1:2]]).isdecimal():
            raise ValueError("a sparse row holds pairs of a position and a value, in braces")
        cells = sparse_defaults | dict(zip(map(int, words[1:-1:2]), words[2::2]))
        if max(cells, default=0) >= width:
            raise ValueError(f"the attributes have the positions 0 to {width - 1}")
        return [*sorted(cells.items()), *enumerate(weight, width)]
    if len(words) < width == line.count(",") + 1:  # An empty value is missing.
        words = [word.strip() or "?" for word in line.split(",")]
    if len(words) != width:
        raise ValueError(f"it has {len(words):,} values for {width:,} attributes")
    return enumerate(words + weight if weight else words)


def _list_readings(
    cells: _ArffData, user_options: ReadOptions, exhaustive: bool
) -> Iterator[Candidate]:
    """Yield one reading, or several if attributes are numeric or partly boolean."""
    attributes, names = cells.attributes, cells.grid.names
    dropped = find_columns(user_options.get_columns("drop"), names, len(names))
    selected = set(range(len(attributes))) - set(dropped)
    single_valued = {index for index in selected if len(attributes[index].values or ()) == 1}
    numeric = {index for index in selected if attributes[index].is_numeric}
    quantities = {
        index
        for index, value in cells.pairs
        if index in numeric and cell_kinds.parse_boolean(value) is None
    }
    boolean = (numeric - quantities) | {
        index
        for index in selected
        if set(map(cell_kinds.parse_boolean, attributes[index].values or ())) == {True, False}
    }
    is_basket_data = cells.is_sparse or len(single_valued | boolean) == len(selected)
    if user_options.format == "one-hot":
        flags = single_valued | boolean | numeric
    elif user_options.format != "categorical" and (
        is_basket_data or 2 * len(single_valued) > len(selected)
    ):
        flags = single_valued | boolean if is_basket_data else single_valued
    else:
        flags = set()
    is_mixed = not is_basket_data and 2 * len(boolean) > len(selected)
    if user_options.format in ("one-hot", "categorical") or not (quantities or is_mixed):
        read = partial(_build_transactions, cells, dropped, flags)
        yield Candidate(replace(user_options, format=user_options.format or "arff"), [], read)
    elif exhaustive:
        failure = (
            f"Some attributes hold numbers: {preview_values(map(names.get, sorted(quantities)))}."
            if quantities
            else "Most of its attributes say yes or no, and some do not."
        )
        # One-hot loses each "no", so it comes first only for a table of quantities.
        formats: list[Format] = ["one-hot"] if cells.is_sparse else ["categorical", "one-hot"]
        with_zero = {index for index, value in cells.pairs if cell_kinds.parse_number(value) == 0}
        if numeric == selected and 2 * len(with_zero & selected) > len(selected):
            formats.reverse()
        others = [replace(user_options, format=name) for name in formats]
        if 0 < len(quantities) < len(selected):
            drop = to_column_arguments(sorted({*dropped, *quantities}), names)
            others += [replace(each, drop=drop) for each in (user_options, *others)]
        for options in others:
            yield from (
                each._replace(failed_checks=[failure])
                for each in _list_readings(cells, options, False)
            )


def _build_transactions(cells: _ArffData, dropped: list[int], flags: set[int]) -> Transactions:
    """`flags` are the attributes that are items themselves."""
    grid, weight_column = cells.grid, len(cells.attributes)

    def make_label(column: int, value: str) -> str:
        name, declared, _ = cells.attributes[column]
        if column not in flags:
            return f"{name}={value}"
        return name if declared == [value] or (cell_kinds.parse_amount(value) or 0) > 0 else ""

    unused = {*dropped, weight_column} & grid.names.keys()
    layout = (
        f"{'sparse ' if cells.is_sparse else ''}ARFF with {len(flags):,} attributes as items and "
        f"{len(grid.names) - len(unused) - len(flags):,} as name=value"
    )
    reading = Reading(layout, (), [*describe_columns(dropped, grid.names), *grid.left_out])
    db = read_baskets(map_cells(grid.drop_columns(unused), make_label), None).with_reading(reading)
    return apply_weights(db, grid, weight_column) if unused - set(dropped) else db
