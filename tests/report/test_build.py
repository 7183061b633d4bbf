import csv
import html
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from hashlib import sha256
from xml.etree import ElementTree

import pytest

from fimbench.cli.report import print_results
from fimbench.errors import InputError
from fimbench.report.build import build_report
from fimbench.report.context import ReportContext
from fimbench.report.figures.chart_builder import MAX_PANELS
from fimbench.report.figures.drawing import create_figures
from fimbench.report.figures.fonts import use_figure_style
from fimbench.report.figures.series_styles import get_line_style
from fimbench.report.narrative.summary import build_summary
from fimbench.report.tables.latex_tables import escape_latex, to_latex
from fimbench.report.tables.table import Table
from tests.report.conftest import FORMULA, MARKUP, TEX


def test_report_writes_each_figure_and_table(special_characters_report):
    directory = special_characters_report.run.directory
    assert [path.name for path in directory.parent.iterdir()] == ["run"]
    figures = "reproduction time memory speedup profile phases work tree-size itemsets"
    signatures = {"png": b"\x89PNG", "svg": b"<?xml", "pdf": b"%PDF"}
    names = {f"{figure}.{extension}" for figure in figures.split() for extension in signatures}
    section = (directory / "section.tex").read_text("utf-8")
    names.update(re.findall(r"/figures/(section-[\w-]+\.pdf)", section))
    assert {path.name for path in (directory / "figures").iterdir()} == names
    for path in (directory / "figures").iterdir():
        assert path.read_bytes().startswith(signatures[path.suffix[1:]])
        if path.suffix == ".svg":
            ElementTree.parse(path)
    page = (directory / "report.html").read_text(encoding="utf-8")
    table_slugs = set(re.findall(r'id="table-([\w-]+)"', page))
    assert table_slugs == {path.stem for path in (directory / "tables").glob("*.csv")}


def test_no_csv_field_is_a_formula(special_characters_report):
    fields = set()
    for path in special_characters_report.run.directory.rglob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.reader(file))
        assert len(set(map(len, rows))) == 1
        fields.update(*rows)
    assert "'" + FORMULA in fields and not [f for f in fields if f.startswith(("=", "@", "+"))]
    assert FORMULA in set(special_characters_report.run.summary.algorithm)


def test_markdown_keeps_names_as_text(special_characters_report):
    from markdown_it import MarkdownIt

    text = (special_characters_report.run.directory / "tables/algorithms.md").read_text(
        encoding="utf-8"
    )
    rendered = MarkdownIt().enable("table").render(text)
    cells = [html.unescape(cell) for cell in re.findall("<td>([^<]*)</td>", rendered)]
    assert {MARKUP, TEX, FORMULA} <= set(cells)


def test_terminal_output_escapes_control_characters(special_characters_report, capsys):
    print_results(special_characters_report)
    out = capsys.readouterr().out
    assert "\x1b" not in out and "\x00" not in out and "[/bold]" in out
    for expected_text in ["Published itemsets", "1 missing", "777", "failed on", "The claim that"]:
        assert expected_text in out


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles(special_characters_report, tmp_path):
    tables = shutil.copytree(
        special_characters_report.run.directory / "tables", tmp_path / "tables"
    )
    large = Table("large", "Large", ["[x]"] * 30, [["*", *range(29)]] * 300)
    with (tables / "methods.tex").open("a", encoding="utf-8") as file:
        file.write(
            escape_latex("".join(map(chr, range(0x250))))
            + "\n\n"
            + to_latex(large, special_characters_report.paper)
        )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    process = subprocess.run(command, cwd=tables, capture_output=True, timeout=200)
    assert process.returncode == 0, process.stdout[-2000:]
    assert b"Float too large" not in process.stdout


@pytest.mark.parametrize("workload", ["static", "interactive", "incremental", "scaling"])
@pytest.mark.parametrize("state", ["empty", "error"])
def test_a_run_without_results_still_reports(factory, tmp_path, capsys, workload, state):
    stored = factory.build_run({"a": 0.01, "b": 0.02}, workload=workload)
    factory.edit_trials(stored, {}, status="error", detail="It broke.")
    stored = replace(stored, trials=[] if state == "empty" else stored.trials, checks=[])
    (tmp_path / "figures").mkdir()
    for name in ["time.png", "mine.png"]:
        (tmp_path / "figures" / name).touch()
    (tmp_path / ".report-files").write_text(f"{sha256().hexdigest()}  figures/time.png")
    context = build_report([factory.save(stored, tmp_path)])
    print_results(context)
    run = context.run
    assert run.ok == (state == "empty") and len(run.summary) == 6
    assert "nothing to rank" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        "before it finished 3 of 3 cases" if state == "empty" else "It broke."
    ) in capsys.readouterr().out
    assert [path.name for path in (tmp_path / "figures").iterdir()] == ["mine.png"]


def test_script_without_main_guard_runs_once_without_heavy_imports(factory, tmp_path):
    steps = [(0.1, 0, stop) for stop in (500, 600, 700)]
    stored = factory.build_run(
        {"a": 0.01}, [factory.build_case(steps=steps)], retained="a", workload="incremental"
    )
    factory.save(stored, tmp_path / "run")
    (tmp_path / "script.py").write_text(
        "import atexit, sys, fimbench.cli.main as cli\n"
        "heavy = {'pandas', 'numba', 'fimbench.runner', 'scipy.stats', 'matplotlib.pyplot'}\n"
        "atexit.register(lambda: print(heavy & sys.modules.keys()))\n"
        "cli.app(['report', 'run'])\n"
    )
    process = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, timeout=200
    )
    assert (process.stdout.split()[-1], process.stderr) == (b"set()", b"")
    assert (tmp_path / "run/figures/incremental.pdf").exists()


@pytest.mark.parametrize("workload", ["static", "interactive", "incremental", "scaling"])
def test_extreme_values_and_labels_stay_inside_the_figure(factory, workload):
    costs = {f"a-rather-long-name[setting={i}]": 3.0**i / 1e6 for i in range(16)} | {"x" * 99: 0}
    sizes = [1000, 128_000] if workload == "scaling" else [1000]
    stored = factory.build_run(
        costs,
        [factory.build_case(1e-7, rows=n) for n in sizes],
        repeats=2,
        noise=1,
        workload=workload,
    )
    stored.checks.clear()
    factory.edit_trials(
        stored, {}, {"patterns": 2**2000, "by_length": {9: 2**2000}, "peak_bytes": 0}
    )
    factory.edit_trials(stored, {"algorithm": "x" * 99}, status="memory")
    charts = [
        chart
        for chart in factory.build_charts(ReportContext(factory.open(stored))).values()
        if chart.panels
    ]
    for chart in charts if workload == "static" else charts[:1]:
        with use_figure_style():
            figure = create_figures(chart, 3.33)[chart.slug]
            content_box, paper = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
        assert paper.contains(*content_box.min) and paper.contains(*content_box.max), chart.slug


def test_panel_count_is_limited_and_the_caption_states_it(factory):
    stored = factory.build_run(
        {"a": 0.01}, [factory.build_case(dataset=f"d{i}") for i in range(60)], repeats=1
    )
    time = factory.build_charts(ReportContext(factory.open(stored)))["time"]
    assert len(time.panels) == MAX_PANELS and "Only the first" in time.caption
    assert max(figure.get_figheight() for figure in create_figures(time, 7).values()) <= 6.4


def test_lines_differ_without_colour():
    styles = [get_line_style(index, "black") for index in range(90)]
    assert len({(style.marker, style.is_hollow) for style in styles[:18]}) == 18
    assert len(set(styles)) == 90


def test_report_does_not_overwrite_user_files(factory, tmp_path):
    run, paper = (
        factory.save(factory.build_run({"a": 0.01}, [factory.build_case()]), tmp_path / "run"),
        tmp_path / "paper",
    )
    (paper / "figures").mkdir(parents=True)
    user_files = [paper / "figures/ablation.pdf", paper / "section.tex"]
    for path in user_files:
        path.write_text("mine")
    with pytest.raises(InputError, match=r"would replace section\.tex"):
        build_report([run], output_directory=paper)
    assert user_files.pop().read_text() == "mine"
    (paper / "section.tex").unlink()
    for _ in range(2):
        build_report([run], output_directory=paper)
    assert user_files[0].read_text() == "mine"


def test_summary_states_the_slowdown_of_a_custom_miner(factory):
    stored = factory.build_run({"a": 0.01, "b": 0.02, "mine": 0.04}, noise=0)
    stored.manifest.algorithms["mine"] = factory.build_metadata("mine", use=None)
    text = " ".join(
        statement.text for statement in build_summary(ReportContext(factory.open(stored)))
    )
    assert "mine is slower than its fastest rival in 3 of 3 cases" in text
    assert "There it takes 4.00 times" in text
