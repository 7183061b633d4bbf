"""The page as a reader uses it, in a real browser."""

import csv
import re
import shutil
import subprocess

import pytest

from tests.report.conftest import MARKUP, STUDY_MINERS

sync_api = pytest.importorskip("playwright.sync_api")


def read_column(page, table, number):
    cells = page.locator(f"#table-{table} tbody tr:visible td:nth-child({number})")
    return [text.split()[0] for text in cells.all_inner_texts()]


def read_headings(page, table):
    return [text.strip() for text in page.locator(f"#table-{table} th:visible").all_inner_texts()]


def test_choosing_miners_and_data_sets_changes_figures_and_tables_at_once(
    open_report, report_directory
):
    page = open_report(report_directory)
    page.click("#choices summary")
    page.click("#miners legend button")
    for name in "hybrid", "lcm":
        page.get_by_label(name, exact=True).check()
    page.get_by_label("retail", exact=True).uncheck()
    assert read_headings(page, "time") == ["Data set", "Support", "hybrid", "lcm"]
    assert set(read_column(page, "time", 1)) == {"mushroom", "chess", "T10I4D100K"}
    assert set(read_column(page, "algorithms", 1)) == {"hybrid", "lcm"}
    assert page.locator("#figure-time .panel").count() == 3
    chart_text = page.locator("#figure-time .drawing").text_content()
    assert [name for name in STUDY_MINERS if name in chart_text] == ["hybrid", "lcm"]


def test_another_baseline_gives_other_ratios(open_report, report_directory):
    page = open_report(report_directory)
    page.click("#choices summary")
    page.select_option("#baseline", label="apriori")
    assert "over apriori" in page.inner_text("#figure-speedup figcaption")
    assert [float(text) for text in read_column(page, "speedup", 3)] == pytest.approx(
        [9] * 16, rel=0.03
    )
    page.select_option("#baseline", label="hybrid")
    assert set(read_column(page, "speedup", 3)) == {"1"}


def test_tooltip_shows_the_value(open_report, report_directory):
    page = open_report(report_directory)
    page.locator("#figure-time [data-tooltip]").first.hover(force=True)
    tooltip = page.inner_text("#tooltip")
    assert tooltip.startswith(f"hybrid, support 0.5%: {read_column(page, 'time', 3)[3]} ms")


@pytest.mark.parametrize(
    "file", ["figures/time.pdf", "figures/time.svg", "tables/time.tex", "tables/time.csv"]
)
def test_download_equals_the_report_file(open_report, report_directory, file):
    page = open_report(report_directory)
    with page.expect_download() as download:
        page.click(f"a[download='{file.split('/')[1]}']")
    assert download.value.path().read_bytes() == (report_directory / file).read_bytes()


def test_columns_sort_by_their_values(open_report, report_directory):
    page = open_report(report_directory)
    page.click("#table-time th:last-child")
    times = read_column(page, "time", 9)
    assert times[-4:] == ["timeout"] * 4
    assert times[:-4] == sorted(times[:-4], key=lambda text: float(text.replace(",", "")))
    page.click("#table-time th:nth-child(2)")
    assert read_column(page, "time", 2)[::4] == ["0.5%", "2.5%", "5%", "10%"]
    page.click("#table-fastest th:first-child")
    cases = page.locator("#table-fastest td:first-child").all_inner_texts()
    assert [case.split()[-1] for case in cases[:4]] == ["10%", "5%", "2.5%", "0.5%"]


def test_narrow_viewport_fits_charts_and_pins_key_columns(open_report, report_directory):
    page = open_report(report_directory, width=390)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    texts = page.eval_on_selector_all(
        ".drawing text",
        """texts => texts.map(t => [t.getBoundingClientRect().right,
            parseFloat(getComputedStyle(t).fontSize) * t.closest("svg").getScreenCTM().a])""",
    )
    assert max(right for right, _ in texts) <= 390 and min(size for _, size in texts) >= 10
    page.eval_on_selector("#table-time .scroll", "box => box.scrollLeft = 2000")
    label, last = (
        page.locator(f"#table-time td:nth-child({n})").first.bounding_box() for n in (2, 9)
    )
    assert 0 <= label["x"] < last["x"] and last["x"] + last["width"] <= 390
    page.mouse.wheel(0, 5000)
    sync_api.expect(page.locator("nav")).to_be_in_viewport()


def test_the_dark_theme_follows_the_system(open_report, report_directory):
    page = open_report(report_directory)
    page.emulate_media(color_scheme="dark")
    text_colour = page.evaluate("getComputedStyle(document.body).color")
    assert min(map(int, re.findall(r"\d+", text_colour))) > 200


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_printout_includes_every_column(open_report, report_directory, tmp_path):
    page = open_report(report_directory)
    cell_texts = page.eval_on_selector_all("td, th", "cells => cells.map(cell => cell.textContent)")
    page.pdf(path=tmp_path / "a4.pdf", format="A4")
    command = ["pdftotext", "-raw", tmp_path / "a4.pdf", "-"]
    printed = "".join(subprocess.check_output(command, encoding="utf-8").split())
    assert [word for cell in cell_texts for word in cell.split() if word not in printed] == []
    with (report_directory / "tables/time.csv").open(encoding="utf-8") as file:
        assert "timeout" in printed and len(list(csv.reader(file))) == 17


def test_user_text_is_escaped(open_report, special_characters_report):
    page = open_report(special_characters_report.run.directory, width=360)
    assert page.evaluate("window.ran") is None and MARKUP in page.inner_text("h1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
