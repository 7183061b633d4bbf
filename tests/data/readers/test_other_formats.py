"""Workbooks, JSON, zip archives, Orange's files and Polars frames."""

import io
import json
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from fimbench.data import size_limits
from fimbench.data.loading import load
from fimbench.data.readers import sheet_extents
from fimbench.errors import InputError

BASKETS = [["tea", "jam"], ["tea"], ["bun", "tea", "jam"]]
SETS = list(map(set, BASKETS))
LONG = [["order", "item"], *([7 + n, item] for n, row in enumerate(BASKETS) for item in row)]
FRAME = pd.DataFrame(LONG[1:], columns=LONG[0])
FLAGS = [["tea", "jam", "bun"], *([x in row for x in ("tea", "jam", "bun")] for row in BASKETS)]


def make_workbook(merged=(), **sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            for cells, value in merged:
                sheet.merge_range(cells, value)
    return file.getvalue()


def make_archive(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as compressed:
        for name, content in files.items():
            compressed.writestr(name, content)
    return file.getvalue()


@pytest.mark.parametrize(
    "rows", [BASKETS, LONG, FLAGS, [["Sales"], [], *([None, *row] for row in LONG)]]
)
def test_a_sheet_is_read_like_text(rows, read_rows):
    assert read_rows(make_workbook(Empty=[], Sales=rows)) == SETS


def test_a_merged_key_belongs_to_all_its_rows(read_rows):
    assert read_rows(make_workbook([("A2:A3", 7), ("A5:A7", 9)], Sales=LONG)) == SETS


def test_the_user_chooses_among_sheets(read_rows, read_offers):
    book = make_workbook(Notes=[["Made by hand"]], Sales=LONG)
    assert read_offers(book) == [SETS, [{"Made by hand"}]]
    assert read_rows(book, sheet="sales") == read_rows(book, sheet=2) == SETS
    with pytest.raises(InputError, match="Did you mean 'Sales'"):
        read_rows(book, sheet="Sale")
    with pytest.raises(InputError, match="sheet does not apply"):
        read_rows("a,b\nb\n", sheet=1)


RECORDS = [{"id": 7 + n, "items": row} for n, row in enumerate(BASKETS)]
DOCUMENTS = {
    "arrays": json.dumps(BASKETS, indent=2),
    "lines of arrays": "\n".join(map(json.dumps, BASKETS)),
    "lines of records": "\n".join(map(json.dumps, RECORDS)),
    "key last": json.dumps([dict(reversed(record.items())) for record in RECORDS]),
    "wrapped": json.dumps({"shop": "A", "orders": RECORDS}),
    "keyed": json.dumps({f"T{n}": row for n, row in enumerate(BASKETS)}),
    "nested": json.dumps([{"lines": [{"name": item} for item in row]} for row in BASKETS]),
    "flags": json.dumps([dict.fromkeys(row, True) for row in BASKETS]),
    "dict of lists": json.dumps(FRAME.to_dict("list")),
    **{form: FRAME.to_json(orient=form) for form in ("records", "columns", "index", "split")},
}


@pytest.mark.parametrize("form", DOCUMENTS)
def test_json(form, read_rows):
    assert read_rows(DOCUMENTS[form]) == SETS


def test_json_that_needs_a_choice_or_a_repair(read_rows, read_offers):
    assert read_rows("[[1, 2], [], [2]]") == [{1, 2}, set(), {2}]
    assert read_offers(json.dumps([each | {"till": "A"} for each in RECORDS]))[0] == SETS
    assert SETS in read_offers(json.dumps({"old": [["ham"], ["ham"]], "new": BASKETS}))
    with pytest.raises(InputError, match="nested too deeply"):
        read_rows("[" * 100_000)


def test_a_zip_of_one_file(read_rows):
    for content in FRAME.to_csv(), FRAME.to_parquet(), make_workbook(Sales=LONG):
        assert read_rows(make_archive(**{"data/sales": content, "__MACOSX/._sales": ""})) == SETS
    with pytest.raises(InputError, match=r"holds 2 files \(a, b\)"):
        read_rows(make_archive(a="1 2", b="2 3"))


@pytest.mark.parametrize(
    "header",
    [
        "name\tsize\tok\nstring\tbig small\td\nmeta\t\tclass\n",
        "name\tsize\tok\ns\td\tdiscrete\n\n",
        "name\tsize\tok\ns\tbig small\tno yes\nmeta note=not\\ i\t\t\n",
        "m#name\tsize\tok\n",
        "mS#name\tD#size\tcD#ok\n",
    ],
)
def test_orange(header, read_rows):
    rows = read_rows(f"{header}Ann\tbig\tyes\nBob\t?\tno\nCy\tbig\tno\n")
    assert rows == [{"size=big", "ok=yes"}, {"ok=no"}, {"size=big", "ok=no"}]


def test_orange_value_lists_missing_values_and_weights(read_rows):
    rows = read_rows("size\tok\nbig very\\ big\tno yes\n\t\nvery big\tno\nNA\t.\nbig\tnan\n")
    assert rows == [{"size=very big", "ok=no"}, set(), {"size=big"}]
    text = "w\tsize\tok\ncontinuous\td\td\nweight\t\t\n2.0\tbig\tno\n1\tbig\t?\n"
    assert read_rows(text) == [{"size=big", "ok=no"}] * 2 + [{"size=big"}]
    assert len(read_rows(text, drop="w")) == 2


def test_a_stray_cell_is_refused_before_the_sheet_is_loaded(read_rows):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, BASKETS[0])
        sheet.write("CM1048576", "x")
    with pytest.raises(InputError, match="extends to row 1,048,576 and column 91"):
        read_rows(file.getvalue())


def test_an_ods_sheet_is_read(read_rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in BASKETS)
    members = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="Sales">{"".join(rows)}</table:table>',
    }
    assert read_rows(make_archive(**members)) == SETS


def test_a_stray_cell_in_ods_is_refused(read_rows):
    value = '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>'
    gap = '<table:table-cell table:number-columns-repeated="90"/>'
    top = f"<table:table-row>{value}</table:table-row>"
    empty = f'<table:table-row table:number-rows-repeated="1048574">{gap}</table:table-row>'
    stray = f"<table:table-row>{gap}{value}</table:table-row>"
    xml = f'<table:table table:name="Sales">{top}{empty}{stray}</table:table>'
    with pytest.raises(InputError, match="extends to row 1,048,576 and column 91"):
        read_rows(make_archive(**{"content.xml": xml, "META-INF/manifest.xml": ""}))
    assert sheet_extents.measure_ods_sheet(f"{top}{empty}".encode()) == (1, 1, 1)


def test_xlsb_extent_counts_values_but_not_formatted_blanks():
    def pack_record(record_type, index, size):
        header = bytes([record_type, size & 127 | 128, size >> 7])
        return header + index.to_bytes(4, "little").ljust(size, b"\0")

    first_row = pack_record(0, 0, 25) + pack_record(6, 0, 300)
    stray_row = pack_record(0, 1_048_575, 25)
    blank, number = pack_record(1, 90, 8), pack_record(5, 90, 16)
    assert sheet_extents.measure_xlsb_sheet(first_row + stray_row + blank) == (1, 1, 1)
    assert sheet_extents.measure_xlsb_sheet(first_row + stray_row + number) == (1_048_576, 91, 2)


def test_error_cells_and_total_rows_need_an_option(read_rows):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for index, row in enumerate(BASKETS):
            sheet.write_row(index, 0, row)
        sheet.write_formula("B2", "=NA()", None, "#N/A")
    with pytest.raises(InputError, match='missing="#N/A"'):
        read_rows(file.getvalue())
    assert read_rows(file.getvalue(), missing="#N/A") == SETS
    assert read_rows(make_workbook(Sales=[*LONG, ["Total", 6]]), skip_footer=1) == SETS


def test_the_line_limit_does_not_apply_to_json(read_rows, monkeypatch):
    monkeypatch.setattr(size_limits, "MAX_LINE_BYTES", 100)
    assert read_rows(json.dumps(BASKETS * 10_000)) == SETS * 10_000


def test_nested_parquet_and_parquet_directories(tmp_path):
    records = [{"lines": [{"sku": item, "n": 1} for item in row]} for row in BASKETS]
    pl.DataFrame(records).write_parquet(tmp_path / "nested")
    assert list(map(set, load(tmp_path / "nested", item="lines.sku"))) == SETS
    FRAME.to_parquet(tmp_path / "parts", partition_cols=["order"], index=False)
    assert list(map(set, load(tmp_path / "parts"))) == SETS
    (tmp_path / "parts" / "notes.txt").write_text("text")
    with pytest.raises(InputError, match="directory of Parquet files"):
        load(tmp_path / "parts")


def test_polars():
    long = pl.from_pandas(FRAME)
    lists = long.group_by("order", maintain_order=True).agg("item")
    flags = pl.DataFrame(FLAGS[1:], FLAGS[0], orient="row")
    for source in long, long.lazy(), lists, lists["item"], flags:
        assert list(map(set, load(source))) == SETS
    large = pl.DataFrame({"order": [1, 1, 2], "item": [2**60, 2**60 + 1, None]})
    assert list(load(large)) == [[2**60, 2**60 + 1], []]
