"""Styles, and figures and tables that go into a paper as they are."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from matplotlib.text import Text

import fimbench
from fimbench.report.context import ReportContext
from fimbench.report.figures.drawing import create_figures
from fimbench.report.narrative.summary import build_summary
from fimbench.report.tables.metadata_tables import build_algorithms_table, build_targets_table
from fimbench.storage.records import DatasetMetadata

VENUES = {
    "ieee-column": ("IEEEtran", "conference"),
    "acm-column": ("acmart", "sigconf,nonacm"),
    "lncs": ("llncs", ""),
}


def is_installed(file):
    return shutil.which("kpsewhich") and subprocess.run(["kpsewhich", file]).returncode == 0


@pytest.mark.parametrize("width", VENUES)
def test_the_section_compiles_without_an_overfull_box(study_directory, tmp_path, width):
    name, options = VENUES[width]
    if not is_installed(f"{name}.cls"):
        pytest.skip(f"needs LaTeX with {name}")
    fimbench.write_report(study_directory, style={"width": width}, out=tmp_path / "report")
    (tmp_path / "paper.tex").write_text(
        rf"\PassOptionsToPackage{{expansion=false}}{{microtype}}\documentclass[{options}]{{{name}}}"
        r"\usepackage[T1]{fontenc}\usepackage{booktabs,graphicx}\begin{document}"
        r"\title{A Study}\author{A. Author}\maketitle"
        r"\newcommand{\fimbenchdir}{report}\input{report/section}\end{document}"
    )
    for _ in range(2):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=200)
    assert process.returncode == 0, process.stdout[-2000:]
    assert re.findall(rb"Overfull.*|Float too large|undefined on input", process.stdout) == []
    assert b"/Type3" not in (tmp_path / "report/figures/time.pdf").read_bytes()


def test_style_selects_orders_and_renames_without_changing_records(study_directory, tmp_path, cli):
    directory = shutil.copytree(study_directory, tmp_path / "run")
    records = {path: path.read_bytes() for path in directory.glob("*.json*")}
    style = {
        "algorithms": {"zmine": "ZMine (ours)", "fp-growth": "FP-growth"},
        "datasets": ["retail", "chess"],
        "baseline": "fp-growth",
        "colours": {"zmine": "#123456"},
        "split_panels": True,
        "label_prefix": "z:",
    }
    (tmp_path / "style.yaml").write_text(json.dumps(style))
    assert cli("report", "run", "--style", "style.yaml").returncode == 0
    table = (directory / "tables/speedup.md").read_text("utf-8")
    assert "over FP-growth" in table and "| Support | ZMine (ours) | FP-growth |\n" in table
    assert list(dict.fromkeys(re.findall(r"(?m)^\| (\w+) \| \d", table))) == ["retail", "chess"]
    section = (directory / "section.tex").read_text("utf-8")
    assert "We also measured Hybrid, Apriori, lcm" in section and "fig:z:time" in section
    assert "#123456" in (directory / "figures/time-legend.svg").read_text("utf-8")
    assert (directory / "figures/time-panel-2.pdf").exists()
    assert records == {path: path.read_bytes() for path in records}


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"algorithms": ["hybird"]}, "hybrid"),
        ({"width": "ieee"}, "ieee-"),
        ({"colours": {"lcm": "reddish"}}, "A colour is"),
    ],
)
def test_invalid_style_error_names_the_cause(study_directory, style, message):
    with pytest.raises(fimbench.InputError, match=message):
        fimbench.figure(study_directory, "time", style)


@pytest.mark.parametrize(("width", "inches"), [("ieee-column", 3.5), ("12.7cm", 5)])
def test_a_figure_has_its_final_size_and_readable_text(study_directory, width, inches):
    figure = fimbench.figure(study_directory, "time", {"width": width})
    texts = [text for text in figure.findobj(Text) if text.get_text()]
    assert figure.get_figwidth() == pytest.approx(inches) and len(figure.axes) == 4
    assert min(text.get_fontsize() for text in texts) >= 7
    assert "log scale" in figure.axes[0].get_ylabel()


def test_colour_is_independent_of_the_other_algorithms(factory):
    def get_colours(*names):
        chart = factory.build_charts(
            ReportContext(factory.open(factory.build_run(dict.fromkeys(names, 0.01))))
        )["time"]
        return {series.label: series.style.colour for series in chart.panels[0].series}

    first, second = (
        get_colours("fp-growth", "mine", "x"),
        get_colours("eclat", "y", "mine", "fp-growth"),
    )
    assert (first["fp-growth"], first["mine"]) == (second["fp-growth"], second["mine"])


@pytest.mark.parametrize("width", [3.33, 4.8, 7.16])
def test_three_data_sets_leave_no_empty_corner(factory, width):
    cases = [factory.build_case(support, name) for name in "abc" for support in (0.2, 0.1)]
    chart = factory.build_charts(
        ReportContext(factory.open(factory.build_run({"a": 0.01}, cases)))
    )["time"]
    boxes = [axes.get_position() for axes in create_figures(chart, width)["time"].axes]
    for height in {box.y0 for box in boxes}:
        assert max(box.x1 for box in boxes if box.y0 == height) > 0.95


def test_numeric_options_become_axes_and_boolean_options_bars(factory):
    costs = {f"z[threads={n}]": 1 / n for n in (1, 2, 4)} | {f"d[depth={n}]": n for n in (3, 9)}
    costs |= {f"e[diffsets={a},sort={b}]": 1 for a in ("true", "false") for b in ("true", "false")}
    stored = factory.build_run(costs, [factory.build_case()], noise=0)
    for n in 2, 4:
        stored.manifest.algorithms[f"z[threads={n}]"] = factory.build_metadata(
            f"z[threads={n}]", threads=n
        )
    charts = factory.build_charts(ReportContext(factory.open(stored)))
    speedups = next(p for p in charts["threads"].panels if p.y.name == "Speed-up").series[0]
    assert [point.x for point in speedups.points] == [1, 2, 4]
    assert [point.y for point in speedups.points] == pytest.approx([1, 2, 4])
    [depth] = charts["sweep-options"].panels
    assert {point.x: point.y for point in depth.series[0].points} == pytest.approx(
        {3: 3000, 9: 9000}
    )
    bars = [series.label for series in charts["ablation"].panels[0].series]
    assert "e (diffsets, no sort)" in bars and len(bars) == 4


def test_a_swept_key_of_the_generator_becomes_an_axis(factory):
    stored = factory.build_run(
        {"a": 0.01}, [factory.build_case(dataset=f"q{length}") for length in (5, 10, 20)]
    )
    for length in 5, 10, 20:
        metadata = DatasetMetadata(str(length), 1001, 50, length, 30, "q", {"length": length})
        stored.manifest.datasets[f"q{length}"] = metadata
    [panel] = factory.build_charts(ReportContext(factory.open(stored)))["sweep-data"].panels
    assert [point.x for point in panel.series[0].points] == [5, 10, 20]


def test_three_targets_share_one_table(factory):
    cases = [factory.build_case(target=target) for target in ("all", "closed", "maximal")]
    table = build_targets_table(ReportContext(factory.open(factory.build_run({"a": 0.01}, cases))))
    assert table.header[2:] == ["All", "Closed", "Maximal"] and len(table.rows) == 1


@pytest.mark.parametrize(
    ("dataset_count", "expected_text"), [(3, "needs at least 5"), (8, "Friedman")]
)
def test_data_sets_are_the_unit_and_timeouts_rank_last(factory, dataset_count, expected_text):
    cases = [
        factory.build_case(support, f"d{n}") for n in range(dataset_count) for support in (0.2, 0.1)
    ]
    stored = factory.build_run({"a": 0.02, "b": 0.03, "quits": 0.01}, cases)
    for case in range(1, len(cases), 2):
        factory.edit_trials(stored, {"algorithm": "quits", "case": case}, status="timeout")
    context = ReportContext(factory.open(stored))
    ranking = context.analysis.cross_dataset_rankings["all"]
    assert (ranking.dataset_count, ranking.ranks) == (dataset_count, {"a": 1, "b": 2, "quits": 3})
    assert expected_text in " ".join(statement.text for statement in build_summary(context))
    assert ("ranks" in factory.build_charts(context)) == (dataset_count == 8)


def test_only_the_techniques_that_a_run_can_have_used_are_stated(factory):
    stored = factory.build_run({"a": 0.01})
    techniques = ["a table of pairs", "a trick for closed itemsets"]
    stored.manifest.algorithms["a"] = replace(factory.build_metadata("a"), techniques=techniques)
    assert (
        build_algorithms_table(ReportContext(factory.open(stored))).rows[0][-1].text
        == techniques[0]
    )
