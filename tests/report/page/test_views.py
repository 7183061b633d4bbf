"""A filtered view in a real browser: its address, its marks and its downloads."""

import csv
import io
import re
import shutil
from xml.etree import ElementTree

import pytest

from fimbench.analysis.run import open_run
from fimbench.model.stops import Stop, StopReason
from fimbench.report.build import build_report
from fimbench.report.contents import build_sections
from fimbench.report.context import ReportContext
from fimbench.report.tables.table import Table, to_csv
from fimbench.spec.style import read_style

# Without `fast`, `even` equals `twin` and `noisy` is undecided against both.
COSTS = {"fast": 0.01, "even": 0.1, "twin": 0.1005, "noisy": 0.106, "=slow": 1.0}
WITHOUT_FAST = "?miner=even&miner=twin&miner=noisy&miner=%3Dslow"


@pytest.fixture(scope="module")
def run_directory(factory, tmp_path_factory):
    cases = [factory.build_case(s, name) for name in ("shop", "web") for s in (0.3, 0.1)]
    stored = factory.build_run(COSTS, cases, noise=0.002)
    factory.edit_trials(stored, {"algorithm": "noisy", "case": 0}, swapped_bytes=2**30)
    stop = Stop(StopReason.TIME_LIMIT, 60, "timed")
    factory.edit_trials(stored, {"algorithm": "=slow", "case": 3}, status="timeout", stop=stop)
    return build_report([factory.save(stored, tmp_path_factory.mktemp("views"))]).run.directory


def read_download(page, selector):
    with page.expect_download() as download:
        page.locator(selector).first.click()
    return download.value.path().read_text("utf-8")


def read_cells(page, slug):
    """Return the text and the boldness of each visible cell."""
    return page.eval_on_selector_all(
        f"#table-{slug} tbody tr:not([hidden])",
        """rows => rows.map(row => [...row.cells].filter(cell => !cell.hidden).map(cell => [
            cell.firstChild?.textContent.trim() ?? "", cell.matches(".best")]))""",
    )


def read_state(page):
    checked = page.locator("#miners label:has(:checked)").all_text_contents()
    headings = page.locator("#table-time th[data-algorithm]:visible").all_text_contents()
    assert [text.strip() for text in headings] == checked
    baseline = page.locator("#baseline :checked").text_content()
    assert f"over {baseline}." in page.inner_text("#table-speedup figcaption")
    return checked, baseline


def build_tables(run_directory, style):
    context = ReportContext(open_run(run_directory), read_style(style))
    blocks = (block for blocks in build_sections(context).values() for block in blocks)
    return {block.slug: block for block in blocks if isinstance(block, Table)}


def test_address_restores_the_view_after_reload_and_back(open_report, run_directory):
    page = open_report(run_directory)
    page.click("#choices summary")
    page.get_by_label("twin", exact=True).uncheck()
    page.select_option("#baseline", label="even")
    without_twin = ["fast", "even", "noisy", "=slow"]
    assert page.url.endswith("?miner=fast&miner=even&miner=noisy&miner=%3Dslow&baseline=even")
    page.reload()
    assert read_state(page) == (without_twin, "even")
    page.click("nav a[href='#time']")
    page.go_back()
    assert read_state(page) == (without_twin, "even")
    page.go_back()
    assert read_state(page) == (without_twin, "fast")
    page.go_back()
    assert read_state(page) == (list(COSTS), "fast") and page.is_hidden("#filter-note")
    page.go_forward()
    page.goto("about:blank")
    page.go_back()
    assert read_state(page) == (without_twin, "fast")


def test_filtered_view_is_marked_and_ranks_as_a_report_of_that_selection(
    open_report, run_directory
):
    page = open_report(run_directory, query=WITHOUT_FAST + "&dataset=shop")
    assert "Filtered view: 4 of 5 miners, 1 of 2 data sets." in page.inner_text("#filter-note")
    shown_text = " ".join(page.locator("figure:visible").all_inner_texts())
    assert not re.search(r"\bweb\b|\bfast\b(?! as)", shown_text)
    assert "Not shown in this view" in page.inner_text("#figure-profile")
    assert page.locator(".statements dt:visible").all_inner_texts() == ["Limits", "Unreliable"]
    style = {"algorithms": list(COSTS)[1:], "datasets": ["shop"], "baseline": "even"}
    tables = build_tables(run_directory, style)
    for slug in "time", "speedup", "fastest", "overall":
        rows = tables[slug].rows if slug != "overall" else [r[1:] for r in tables[slug].rows]
        expected = [[[entry.text, entry.css_class == "best"] for entry in row] for row in rows]
        assert read_cells(page, slug) == expected
    even, twin, noisy, _ = read_cells(page, "time")[0][2:]
    assert even[1] and twin[1] and noisy[0].endswith("†?")
    page.click("#filter-note button")
    assert [is_bold for _, is_bold in read_cells(page, "time")[0][2:4]] == [True, False]


def test_filtered_downloads_hold_what_is_on_screen(open_report, run_directory, tmp_path):
    page = open_report(run_directory, query="?miner=twin&miner=%3Dslow")
    assert page.locator("a[download$='.pdf'], a[download$='.tex']").count() == 0
    svg = ElementTree.fromstring(read_download(page, "#figure-time a[download='time.svg']"))
    assert set(svg.itertext()) & set(COSTS) == {"twin", "=slow"}

    style_path = tmp_path / "view.yaml"
    style_path.write_text(read_download(page, "#table-time a[download='view.yaml']"), "utf-8")
    assert "--style view.yaml --out view" in page.inner_text("#table-time .downloads")
    tables = build_tables(shutil.copytree(run_directory, tmp_path / "run"), style_path)
    for slug in "time", "speedup":
        downloaded = read_download(page, f"a[download='{slug}.csv']")
        expected = to_csv(tables[slug])
        assert list(csv.reader(io.StringIO(downloaded))) == list(csv.reader(io.StringIO(expected)))
        assert "'=slow" in downloaded and "fast" not in downloaded


def test_every_figure_keeps_its_downloads_under_another_baseline(open_report, run_directory):
    page = open_report(run_directory, query="?baseline=even")
    assert page.locator("figure:not(:has(.downloads a))").count() == 0
    _, first_row, *_ = csv.reader(io.StringIO(read_download(page, "a[download='speedup.csv']")))
    assert float(first_row[2]) == pytest.approx(10, rel=0.01)


def test_ratios_mark_disturbances_and_stops_give_reasons(open_report, run_directory):
    page = open_report(run_directory)
    marks = [[text.endswith("†") for text, _ in row] for row in read_cells(page, "speedup")]
    assert marks[0] == [False] * 5 + [True, False] and not any(marks[1])
    assert page.locator("#table-time .reason").all_inner_texts() == ["over 60 s"]


def test_phone_identifies_each_row_and_keeps_legends_near(open_report, run_directory):
    page = open_report(run_directory, width=360)
    assert page.locator("#figure-time .panel .legend").count() == 2
    cell = page.locator("#table-cells td.pinned:visible").first
    assert (cell.get_attribute("data-context"), cell.inner_text()) == ("shop · 30%", "fast")
