"""List the candidate readings of a table, and run the checks that no option overrides."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from fimbench.data.inference import layout_checks as checks
from fimbench.data.inference.choice import Candidate
from fimbench.data.inference.delimiters import detect_list_delimiters
from fimbench.data.inference.header_detection import EvaluatedPlan, evaluate_data_starts
from fimbench.data.inference.sample import TableSample
from fimbench.data.quoted_values import abbreviate, preview_values
from fimbench.data.read_options import ReadOptions
from fimbench.data.tables.grid import Grid, format_column
from fimbench.data.tables.table_reading import NO_ROWS, ChunkReader, TablePlan, read_plan
from fimbench.errors import InputError

_MAX_SEARCHED_COLUMNS = 40  # That are searched for keys, items or lists.


def list_grid_readings(
    grid: Grid,
    user_options: ReadOptions,
    exhaustive: bool,
    later_chunks: ChunkReader | None = None,
) -> list[Candidate]:
    """With `later_chunks`, `grid` is a file's first chunk, and only long tables are listed."""
    if not len((rows := grid.nonempty.drop_through_line(user_options.skip or 0)).codes):
        raise InputError(NO_ROWS)
    return [
        Candidate(
            plan.to_options(user_options, body.names, grid),
            failed_checks,
            partial(read_plan, grid, plan, later_chunks),
        )
        for plan, body, failed_checks in evaluate_plans(
            TableSample.from_grid(rows), user_options, exhaustive
        )
        if plan.basket or not later_chunks
    ]


def evaluate_plans(
    sample: TableSample, user_options: ReadOptions, exhaustive: bool
) -> list[EvaluatedPlan]:
    """Return each plan with its failed checks. `exhaustive` adds plans that cannot pass."""
    evaluated: list[EvaluatedPlan] = []
    errors = [InputError(NO_ROWS)]
    for start_plan, rows, header_failures in evaluate_data_starts(sample, user_options, exhaustive):
        try:
            base = start_plan.with_options(
                user_options, rows.names, sample.grid.width if sample.grid else 0
            )
        except InputError as error:
            errors.insert(-1, error)
            continue
        rows = rows.drop_cells(base.drop, base.missing)
        for plan, selected_rows, failed_checks in (
            _evaluate_layouts(rows, base, user_options, exhaustive) if rows.all_cells.values else ()
        ):
            evaluated += _evaluate_splits(
                (plan, selected_rows, header_failures + failed_checks), user_options
            )
    if exhaustive and not evaluated:
        raise errors[0]
    return evaluated


def _evaluate_layouts(
    rows: TableSample, base: TablePlan, user_options: ReadOptions, exhaustive: bool
) -> Iterator[EvaluatedPlan]:
    """Check the columns and shape. With `exhaustive`, an unlikely format adds one failure."""
    if base.item and (base.basket or user_options.format not in (None, "long")):
        yield base._replace(format=user_options.format or "long"), rows, []
        return
    may_drop = user_options.drop != () and rows.first_column <= min(
        base.drop, default=rows.first_column
    )
    item_rows = (
        rows.drop_cells([rows.first_column])
        if may_drop and checks.has_index_or_length_column(rows)
        else rows
    )
    inferred_format = user_options.format or (exhaustive and checks.infer_format(item_rows))
    failure = "Its layout is not clear."
    failure += f" The columns are {preview_values(rows.names.values(), 12)}." if rows.names else ""
    is_narrow = (
        exhaustive
        or rows.names
        or (rows.is_uniform and len(rows.filled_rows[0]) < 4)
        or base.basket
    )
    # With `item`, the other of two columns is the key, unless it holds lists.
    has_key = len(rows.columns) == 2 and not all(
        c.cells[0][0] == "[" for c in rows.columns.values()
    )
    if user_options.format == "long" or (is_narrow and (base.basket or not user_options.format)):
        pair = rows if len(rows.columns) == 2 or base.item else item_rows
        for plan in _list_long_plans(
            pair, base._replace(format=user_options.format or "long"), exhaustive
        ):
            is_plain = base.basket or base.item or checks.is_long(pair, plan)
            failure_count = (
                (len(pair.columns) > 2 or bool(base.item and not has_key))
                + (not is_plain)
                + (exhaustive and inferred_format != "long")
            )
            yield plan, pair, [failure] * failure_count
    if base.item and not user_options.format and not has_key:
        cells = rows.columns.get(base.item[0], rows.first_cells).values
        yield (
            base,
            rows,
            [failure] * (not (base.split or base.item[1:] or detect_list_delimiters(cells, True))),
        )
    if user_options.format == "long" or base.basket or base.item:
        return
    for format in (
        [user_options.format]
        if user_options.format
        else checks.ROW_FORMATS[: 1 if base.split else 3]
    ):
        for plan, selected_rows in _list_row_plans(
            rows, item_rows, base._replace(format=format), exhaustive
        ):
            is_tested = format == "baskets" and not (user_options.format or plan.item or plan.split)
            stray = is_tested and checks.detect_stray_cells(selected_rows)
            is_plain = selected_rows is item_rows and not (plan.item or stray)
            failure_count = (
                (not is_plain)
                if user_options.format or checks.has_shape(selected_rows, plan)
                else 2
            )
            is_lossless = (
                selected_rows.all_cells.is_numeric
                if format == "one-hot"
                else selected_rows is item_rows
            )
            if format == inferred_format != "baskets" and is_lossless:
                failure_count = min(
                    failure_count, 1
                )  # It ranks before the offers that drop more columns.
            cause = (
                stray
                or (plan.missing != base.missing and checks.detect_stray_cells(item_rows))
                or failure
            )
            yield (
                plan,
                selected_rows,
                [cause] * (failure_count + (exhaustive and format != inferred_format)),
            )


def _list_row_plans(
    rows: TableSample, item_rows: TableSample, plan: TablePlan, exhaustive: bool
) -> list[tuple[TablePlan, TableSample]]:
    """Return `plan` and, with `exhaustive`, variants without incompatible cells or columns."""
    subsamples, columns = [item_rows], item_rows.columns.items() if exhaustive else {}.items()
    while (
        exhaustive
        and len(subsamples) <= checks.MAX_KEY_COLUMNS
        and (last := subsamples[-1]).other_cells.cells
        and (checks.is_possible_key(last) or last.is_unique(last.first_column))
    ):
        subsamples.append(last.drop_cells([last.first_column]))
    if exhaustive and rows is not item_rows and plan.format == "baskets":
        subsamples.append(rows)
    incompatible = [[index for index, c in columns if len(c.values) > (12 if c.is_numeric else 40)]]
    if plan.format == "one-hot":
        incompatible = [[index for index, cells in columns if not cells.is_boolean]]
        incompatible[:0] = [
            [index for index in incompatible[0] if not item_rows.columns[index].is_numeric]
        ]
    if plan.format != "baskets":
        subsamples += [
            item_rows.drop_cells(each) for each in incompatible if 0 < len(each) <= len(columns) - 2
        ]
    plans = [(plan._replace(drop=subsample.dropped), subsample) for subsample in subsamples]
    if exhaustive and plan.format == "baskets":
        lists = [
            index
            for index, c in columns
            if len(columns) > 1 and detect_list_delimiters(c.values, False)
        ]
        plans += [(plan._replace(item=(index,), drop=()), item_rows) for index in lists[:2]]
        if plan.missing is None and (word := checks.detect_padding(item_rows)):
            unpadded = [subsample.drop_cells((), word) for subsample in subsamples[:2]]
            plans[:0] = [(plan._replace(drop=v.dropped, missing=word), v) for v in unpadded]
    return plans


def _list_long_plans(rows: TableSample, plan: TablePlan, exhaustive: bool) -> Iterator[TablePlan]:
    """Yield long-table plans. With more than two columns, they are only ever offers."""
    if not exhaustive and len(rows.columns) != 2:
        return
    ranked = {key: checks.rank_columns(rows, key, _MAX_SEARCHED_COLUMNS) for key in (True, False)}
    ranked[False].sort(key=ranked[True][0].__eq__)
    items = (
        [plan.item]
        if plan.item
        else [(index,) for index in ranked[False] if index not in plan.basket]
    )
    for rank, item in enumerate(items[:2]):
        keys: list[tuple[int, ...]] = [(index,) for index in ranked[True] if index not in item]
        keys[1:1] = [tuple(sorted(keys[0] + other)) for other in keys[1:2]]
        keys = [plan.basket] if plan.basket else keys
        others = tuple(index for index in rows.columns if keys and index not in keys[0])
        if (
            not (rank or plan.item)
            and 1 < len(others) < _MAX_SEARCHED_COLUMNS
            and _has_same_domain(rows, others)
        ):
            yield plan._replace(basket=keys[0], item=others)
        yield from (plan._replace(basket=key, item=item) for key in keys[: 1 if rank else 4])


def _has_same_domain(rows: TableSample, columns: tuple[int, ...]) -> bool:
    """Whether several columns hold the same items, and no keys or truth values."""
    cells = [rows.columns[index] for index in columns]
    is_compatible = not any(
        each.is_boolean or (each.is_grouped and each.has_digits) for each in cells
    )
    return is_compatible and all(a.values & b.values for a, b in pairwise(cells))


def _evaluate_splits(
    evaluated_plan: EvaluatedPlan, user_options: ReadOptions
) -> Iterator[EvaluatedPlan]:
    """Yield the plan with and without each split. Only cells that resemble lists may be split."""
    plan, rows, failed_checks = evaluated_plan
    if user_options.split is not None or plan.format == "one-hot" or rows.all_cells.is_integer:
        yield evaluated_plan
        return
    columns = [index for index in plan.item or rows.columns if index in rows.columns]
    is_alone = len(columns) == 1 and (not plan.basket or rows.is_unique(plan.basket[0]))
    delimiters: dict[str, bool] = {}
    has_layout_option, failure = (
        bool(user_options.format or user_options.basket),
        "Its cells may be quoted, or pieces of lists.",
    )
    is_narrow = len(columns) < 4 and not has_layout_option
    for index in reversed(columns[:_MAX_SEARCHED_COLUMNS]):
        evaluated = detect_list_delimiters(
            rows.columns[index].values, is_alone and not has_layout_option
        )
        if evaluated := {
            m: is_certain for m, is_certain in evaluated.items() if is_certain or is_narrow
        }:
            delimiters, example = (
                delimiters | evaluated,
                abbreviate(max(rows.columns[index].cells[:20], key=len)),
            )
            failure = (
                f"The cells of {format_column(index, rows.names)} may be lists, "
                f"such as {example!r}."
            )
    # Splitting also removes quotes, and the brackets of a list that the separator has cut.
    cells = rows.filled_rows[0] or [" "]
    is_quoted = cells[-1][-1] == "'" and any(cell[0] == "'" for cell in cells)
    if not delimiters and (is_quoted or (not plan.item and re.fullmatch(r"[^[{]*[]}]", cells[-1]))):
        delimiters[","] = False
    for delimiter, is_certain in delimiters.items() if plan.format != "categorical" else ():
        is_plain = (
            is_certain
            and is_alone
            and len(delimiters) == 1
            and bool(user_options.item or not plan.basket)
        )
        yield plan._replace(split=delimiter), rows, failed_checks + [failure] * (not is_plain)
    yield plan, rows, [failure] * (bool(delimiters) + any(delimiters.values())) + failed_checks
