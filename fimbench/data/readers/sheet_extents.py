"""Refuse a worksheet whose bounding box is almost empty, since calamine allocates all of it."""

import re
import zipfile
from functools import reduce
from math import inf, prod
from typing import NamedTuple

from fimbench.data.quoted_values import abbreviate
from fimbench.errors import InputError

MAX_EMPTY_CELLS, _MAX_AREA_PER_CELL = 2**22, 100
_HEADER_BYTES = 2**12

_XLSX_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_XLSX_FILLED_CELL = re.compile(rb' r="([A-Z]++)(\d++)"[^>/]*+>(?!</)')
_XLSB_DIMENSION = re.compile(rb"\x94\x01\x10.{4}(.{4}).{4}(.{4})", re.DOTALL)
_XLSB_RECORD_HEADER = re.compile(rb"([\x80-\xff]?.)([\x80-\xff]{0,3}.)", re.DOTALL)
_XLSB_ROW_RECORD, _XLSB_VALUE_RECORDS = 0, range(2, 12)
_ODS_VALUE = b"office:value-type"
_ODS_REPEATED_ROWS = re.compile(rb'number-rows-repeated="(\d+)"')
_ODS_GAP_BEFORE_VALUE = re.compile(rb'number-columns-repeated="(\d+)"[^>]*/><[^>]*' + _ODS_VALUE)


class Extent(NamedTuple):
    """The bounding box of a sheet's filled cells, measured from A1."""

    row_count: int = 0
    column_count: int = 0
    filled_count: int = 0

    def validate(self, sheet_name: str) -> None:
        max_area = MAX_EMPTY_CELLS + _MAX_AREA_PER_CELL * self.filled_count
        if self.row_count * self.column_count > max_area:
            raise InputError(
                f"The sheet {abbreviate(sheet_name)!r} is almost empty but extends to row "
                f"{self.row_count:,} and column {self.column_count:,}. Delete the stray cells, or "
                "save it as CSV."
            )


def _parse_column_letters(letters: bytes) -> int:
    return reduce(lambda total, letter: 26 * total + letter - ord("A") + 1, letters, 0)


def measure_archived_sheet(archive: zipfile.ZipFile, position: int) -> Extent:
    """Measure an XLSX or XLSB sheet, unless it declares a dimension that needs no scan."""
    for suffix, measure_sheet in (("xml", measure_xlsx_sheet), ("bin", measure_xlsb_sheet)):
        if (member := f"xl/worksheets/sheet{position}.{suffix}") in archive.namelist():
            with archive.open(member) as stream:
                if _find_declared_area(stream.read(_HEADER_BYTES)) > MAX_EMPTY_CELLS:
                    return measure_sheet(archive.read(member))
    return Extent()


def _find_declared_area(header: bytes) -> float:
    if match := _XLSX_DIMENSION.search(header):
        return _parse_column_letters(match[1]) * int(match[2])
    if match := _XLSB_DIMENSION.search(header):
        return prod(int.from_bytes(last, "little") + 1 for last in match.groups())
    return inf


def measure_xlsx_sheet(xml: bytes) -> Extent:
    references = _XLSX_FILLED_CELL.findall(xml) or [(b"", b"0")]
    column_count = max(map(_parse_column_letters, dict(references)))
    return Extent(int(references[-1][1]), column_count, len(references))


def measure_xlsb_sheet(records: bytes) -> Extent:
    """A record is a type and a size, both base-128 varints, and then its payload."""
    position = row = last_row = last_column = filled_count = 0
    while header := _XLSB_RECORD_HEADER.match(records, position):
        index = int.from_bytes(records[header.end() : header.end() + 4], "little")
        if header[1][0] == _XLSB_ROW_RECORD:
            row = index
        elif header[1][0] in _XLSB_VALUE_RECORDS:
            last_row, last_column, filled_count = row, max(last_column, index), filled_count + 1
        size = sum((byte & 127) << 7 * digit for digit, byte in enumerate(header[2]))
        position = header.end() + size
    return Extent(last_row + 1, last_column + 1, filled_count)


def measure_ods_sheet(xml: bytes) -> Extent:
    """`column_count` is a lower bound: the longest run of empty cells before a value, plus 1."""
    xml = b"".join(xml.rpartition(_ODS_VALUE)[:2])  # Trailing empty rows are not allocated.
    repeated_rows = sum(int(count) - 1 for count in _ODS_REPEATED_ROWS.findall(xml))
    longest_gap = max(map(int, _ODS_GAP_BEFORE_VALUE.findall(xml)), default=0)
    row_count = xml.count(b"</table:table-row>") + repeated_rows + 1
    return Extent(row_count, longest_gap + 1, xml.count(_ODS_VALUE))
