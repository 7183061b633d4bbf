"""Excel and OpenDocument workbooks, parsed by calamine. A sheet is read like a text table."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

lazy import python_calamine as calamine

from fimbench.data.inference.choice import Candidate, choose_reading
from fimbench.data.inference.table_readings import list_grid_readings
from fimbench.data.library_errors import translate_errors
from fimbench.data.quoted_values import abbreviate, preview_values
from fimbench.data.read_options import TABLE_FORMATS, ReadOptions
from fimbench.data.readers import sheet_extents
from fimbench.data.readers.sheet_extents import Extent
from fimbench.data.readers.text_blocks import ZIP_SIGNATURE
from fimbench.data.tables.grid import Grid
from fimbench.data.tables.table_reading import NO_ROWS, TABLE_KEYS
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, suggest_close_match

_ODS_SHEET_START = re.compile(rb'<table:table table:name="([^"]*)"')
_MIN_XLS_CELL_BYTES = 6


def read_workbook(content: bytes, options: ReadOptions) -> Transactions:
    options.require_applicable(
        "a workbook", *TABLE_KEYS, "sheet", "skip_footer", formats=TABLE_FORMATS
    )
    # A Rust panic in calamine is not an Exception.
    with translate_errors("It cannot be read as a workbook", BaseException):
        archive = (
            zipfile.ZipFile(io.BytesIO(content)) if content.startswith(ZIP_SIGNATURE) else None
        )
        ods = (
            archive.read("content.xml") if archive and "content.xml" in archive.namelist() else b""
        )
        # calamine loads all of an ODS file when it opens it.
        for ods_name, xml in batched(_ODS_SHEET_START.split(ods)[1:], 2, strict=True):
            sheet_extents.measure_ods_sheet(xml).validate(ods_name.decode())
        workbook = calamine.CalamineWorkbook.from_filelike(io.BytesIO(content))
        worksheet_type = calamine.SheetTypeEnum.WorkSheet
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == worksheet_type]
        selected_names = (
            names if options.sheet is None else [_resolve_sheet_name(options.sheet, names)]
        )
        grids = {}
        for name in selected_names:
            if archive:
                sheet_extents.measure_archived_sheet(archive, names.index(name) + 1).validate(name)
            else:  # XLS is also loaded on opening, but has at most 2**24 cells per sheet.
                last_row, last_column = workbook.get_sheet_by_name(
                    name, load_merged_cells=False
                ).end or (0, 0)
                max_filled = len(content) // _MIN_XLS_CELL_BYTES
                Extent(last_row + 1, last_column + 1, max_filled).validate(name)
            grids[name] = _build_grid(workbook, name, bool(ods), options.skip_footer or 0)
    return read_sheets(
        grids, options if options.sheet is None else replace(options, sheet=selected_names[0])
    )


def read_sheets(all_grids: dict[str, Grid], options: ReadOptions) -> Transactions:
    """Read the only non-empty table, or raise an error that lists the choices."""
    grids = {name: grid for name, grid in all_grids.items() if len(grid.codes)}

    if not grids:
        raise InputError(NO_ROWS)
    return choose_reading(partial(_list_readings, grids), options)


def _list_readings(
    grids: dict[str, Grid], user_options: ReadOptions, exhaustive: bool
) -> Iterator[Candidate]:
    if user_options.sheet is not None or len(grids) == 1:
        name = _resolve_sheet_name(
            1 if user_options.sheet is None else user_options.sheet, [*grids]
        )
        yield from list_grid_readings(grids[name], replace(user_options, sheet=name), exhaustive)
    elif exhaustive:  # Offer at most three readings per sheet, the largest sheet first.
        failed_checks = [f"It has several tables: {preview_values(grids, 12)}."]
        for name in sorted(grids, key=lambda name: -len(grids[name].codes)):
            with suppress(InputError):
                candidates = list_grid_readings(
                    grids[name], replace(user_options, sheet=name), True
                )
                min_failures = min(len(each.failed_checks) for each in candidates)
                best = [each for each in candidates if len(each.failed_checks) == min_failures]
                yield from (each._replace(failed_checks=failed_checks) for each in best[:3])


def _resolve_sheet_name(sheet: str | int, names: list[str]) -> str:
    """Resolve a string as a name first, and an integer as a 1-based position first."""
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    by_name = {name.casefold(): name for name in names}
    sheet_by_key = by_position | by_name if isinstance(sheet, str) else by_name | by_position
    if (key := str(sheet).casefold()) in sheet_by_key:
        return sheet_by_key[key]
    raise InputError(
        f"There is no sheet {abbreviate(sheet)!r}. The sheets are {preview_values(names, 12)}."
        + suggest_close_match(sheet, names)
    )


def _build_grid(workbook: Any, name: str, is_ods: bool, footer_rows: int) -> Grid:
    """Return a grid whose row and column numbers match those in the spreadsheet."""
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=not is_ods)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A key that is merged over the rows of its basket is stored only in the first of them.
    for (top, left), (bottom, _) in () if is_ods else sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row) and any(cell != "" for cell in row):
                row[left] = rows[top][left]
    rows = rows[: -footer_rows or None]
    grid = Grid.from_records(
        [[c if type(c) is str else _format_cell(c) for c in row] for row in rows]
    )
    return replace(grid, details=[f"sheet {abbreviate(sheet.name)}"])


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer():  # Every number in a sheet is a float.
        return str(int(cell))
    return cell.value if isinstance(cell, calamine.CellError) else str(cell)
