"""The sentences and floats of a paper's section, from synthetic runs."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from fimbench.analysis.run import open_run
from fimbench.mining.registry import BUILT_INS, EXTERNAL_MINERS
from fimbench.report.paper import citations
from fimbench.report.paper.floats import build_floats
from fimbench.report.paper.markup import convert_markup, format_marker
from fimbench.report.paper.section import PAPER_FILES, PaperSection
from fimbench.report.paper.subsection import Subsection
from fimbench.spec.style import read_style
from fimbench.storage.records import BuildMetadata, DatasetMetadata


@pytest.fixture
def render(factory):
    """Return the files of a section without floats, in which `\\%` and `~` are plain again."""

    def render_runs(*stored_runs, **style):
        keys = ["first", "second"] if stored_runs[1:] else [""]
        style = read_style({"floats": []} | style)
        runs = [Subsection(factory.open(run), style, key) for run, key in zip(stored_runs, keys)]
        files = PaperSection(runs, PAPER_FILES).files
        files["section.tex"] = files["section.tex"].replace("\\%", "%").replace("~", " ")
        return files

    return render_runs


@pytest.fixture
def mixed_results(factory):
    """`mine` is the fastest at 30%, and `b` is at 10%."""
    cases = [factory.build_case(support, name) for name in "xy" for support in (0.3, 0.1)]
    costs = {"mine": lambda _, step: 0.01 if step.support > 0.2 else 0.06, "b": 0.02, "c": 0.12}
    return factory.build_run(costs, cases, noise=0)


def test_text_states_the_wins_losses_and_speedups_of_the_proposed_miner(render, mixed_results):
    files = render(mixed_results, proposed="mine")
    text = files["section.tex"]
    assert "fastest miner in two of the four cases (on x and y at 30%), where it is 2.0" in text
    assert "in two of the four cases: b is 3.0 times as fast on x and y at 10%." in text
    assert "speed-up of mine is 0.82 over b and 4.9 over c" in text
    assert "The peak memory of mine is 4.4 to 11 MiB" in text
    assert "mine spends 30% of its time in the insert phase" in text
    numbers = dict(re.findall(r"\\fimbenchset\{(.+?)\}\{(.+)\}", files["numbers.tex"]))
    assert numbers.items() >= {"losses": "2", "speedup/c/mean": "4.9", "loss/b/max": "3.0"}.items()


def test_speedup_table_and_figure_are_those_of_the_proposed_miner(factory, mixed_results):
    floats = build_floats(Subsection(factory.open(mixed_results), read_style({"proposed": "mine"})))
    table = floats["tab:speedup"]
    assert table.header[2:] == ["mine (ms)", "b", "c"]
    assert [entry.text for entry in table.rows[1]] == ["x", "10%", "60.0", "0.33", "2.0"]
    assert [entry.text for entry in table.rows[-1]] == ["Geom. mean", "", "", "0.82", "4.9"]
    speedups = {s.label: [p.y for p in s.points] for s in floats["speedup"].panels[0].series}
    assert speedups == {"b": pytest.approx([2, 1 / 3]), "c": pytest.approx([12, 2])}


def test_text_without_a_proposed_miner_names_each_winner(render, mixed_results):
    text = render(mixed_results)["section.tex"]
    assert "mine is the fastest miner in two of the four cases (on x and y at 30%)" in text
    assert "b is the fastest miner in two of the four cases (on x and y at 10%)" in text


def test_unfinished_cases_and_wrong_answers_are_stated(render, factory, mixed_results):
    factory.edit_trials(mixed_results, {"algorithm": "mine", "case": 1}, status="timeout")
    factory.edit_trials(mixed_results, {"algorithm": "c", "case": 0}, {"digest": "other"})
    text = render(mixed_results, proposed="mine")["section.tex"]
    assert "mine exceeded the time limit on x at 10%." in text
    assert "c returned a wrong result on x at 30%" in text
    assert "found no difference" not in text


def test_style_cannot_hide_a_loss_or_a_wrong_answer(render, factory, mixed_results):
    factory.edit_trials(mixed_results, {"algorithm": "b", "case": 0}, {"digest": "other"})
    text = render(mixed_results, proposed="mine", algorithms=["mine", "c"])["section.tex"]
    assert "b is 3.0 times as fast as mine on x and y at 10%" in text
    assert "b returned a wrong result on x at 30%" in text


def test_lists_are_never_abridged(render, factory):
    costs = {f"miner{number}": 0.01 * number for number in range(1, 13)}
    text = render(factory.build_run(costs, noise=0), proposed="miner1")["section.tex"]
    assert "12 over miner12" in text and not re.search(r"\d more", text)


def test_one_case_has_tables_and_no_counts_of_cases(render, factory):
    stored = factory.build_run({"a": 0.01, "b": 0.02}, [factory.build_case()], noise=0)
    files = render(stored, proposed="a", floats=None)
    assert "a is faster than b on shop at 10%, by a factor of 2.0." in files["section.tex"]
    assert {name for name in files if "/" in name} == {"tables/time.tex", "tables/memory.tex"}


def test_one_miner_has_its_range_of_times(render, factory):
    stored = factory.build_run({"a": lambda _, step: step.support / 10}, noise=0)
    assert "a takes 10.0 ms to 30.0 ms in every case" in render(stored)["section.tex"]


def test_one_round_decides_nothing_but_names_the_slower_cases(render, factory):
    costs = {"a": lambda _, step: step.support, "b": 0.25}
    text = render(factory.build_run(costs, repeats=1, noise=0), proposed="a")["section.tex"]
    assert "is 0.83 to 2.5; it is below 1 on shop at 30%" in text and "faster" not in text


def test_table_cells_have_no_stacked_marks(factory):
    stored = factory.build_run({"a": 0.01, "b": 0.0104}, noise=0.1)
    factory.edit_trials(stored, {}, {"waited_seconds": 1.0})
    table = build_floats(Subsection(factory.open(stored), read_style({})))["tab:time"]
    assert not re.search("[†?]", table.note + "".join(e.text for row in table.rows for e in row))


@pytest.mark.parametrize(
    ("workload", "steps", "expected"),
    [
        ("interactive", [(0.2, 0, 1001), (0.1, 0, 1001)], "one support to the next"),
        ("incremental", [(0.1, 0, 900), (0.1, 0, 1001)], "one update to the next"),
    ],
)
def test_retained_structures_are_compared_with_rebuilding(
    render, factory, workload, steps, expected
):
    cases, costs = [factory.build_case(steps=steps)], {"a": 0.01, "b": 0.03, "c": 0.05}
    stored = factory.build_run(costs, cases, noise=0, retained=["a"], workload=workload)
    text = render(stored)["section.tex"]
    assert expected in text and "starts from scratch, a is 3.0 times as fast on shop" in text


def test_ablation_compares_each_setting_with_the_first(render, factory):
    stored = factory.build_run({"z[sort=true]": 0.01, "z[sort=false]": 0.04}, noise=0)
    text = render(stored, proposed="z")["section.tex"]
    assert "{Ablation}" in text and "Without sort, z takes 4.0 times as long in every case" in text


def test_setup_tells_runs_apart_only_where_they_differ(render, factory, mixed_results):
    machine = replace(mixed_results.manifest.environment, cpu="Other CPU")
    other = factory.build_run({"mine": 0.01}, environment=machine, time_limit_seconds=5.0)
    factory.edit_trials(other, {}, hardware=machine.hardware)
    other.manifest.algorithms["mine"] = factory.build_metadata("mine", version="2")
    text = re.sub(r"\\ref\{sec:(\w+)\}", r"\1", render(mixed_results, other)["section.tex"])
    assert re.search(r"\(Test CPU\)[^.]* Section first, and on [^.]*Other CPU[^.]* second\.", text)
    assert "was 60 s in Section first, and 5 s in Section second." in text
    assert "The version of mine differs between Section first and Section second." in text
    assert text.count("measured in 7 rounds.") == text.count("{Setup}") == 1


def test_setup_names_and_cites_each_implementation(render, factory):
    stored = factory.build_run(
        {"mine": 0.01, "fp-growth": 0.02, "spmf/FIN": 0.03}, [factory.build_case(dataset="chess")]
    )
    build = BuildMetadata("", "", ["c++ -O3 mine.cpp"], ["c++ (Debian 12.2.0-14) 12.2.0"])
    changes = {
        "mine": {"use": None, "scope": "process", "language": "C++", "build": build, "cite": "k_1"},
        "fp-growth": {"runtime": "fimbench"},
        "spmf/FIN": {"source": "SPMF (Java)", "version": "SPMF 2.59 0123456789abcdef"},
    }
    stored.manifest.algorithms.update({n: factory.build_metadata(n, **changes[n]) for n in changes})
    stored.manifest.datasets["chess"] = DatasetMetadata("sum", 3196, 75, 37.0, 37)
    files = render(stored)
    text = files["section.tex"]
    assert r"mine\fimbenchcite{k_1} is a stand-alone C++ program compiled with GCC 12.2.0" in text
    assert r"FP-growth\fimbenchcite{fimbench:han2000} is fimbench's reimplementation" in text
    assert "is the implementation in the Java library SPMF 2.59" in text
    cited = set(re.findall(r"cite\{(fimbench:\w+)", text))
    assert cited == set(re.findall(r"fimbench:\w+", files["references.bib"]))
    assert "fimbench:shapiro1983" in cited


def test_a_file_with_the_name_of_a_catalog_data_set_is_not_cited(render, factory):
    stored = factory.build_run({"a": 0.01}, [factory.build_case(dataset="chess")])
    assert "shapiro" not in render(stored)["section.tex"]


def test_registered_miners_have_bibliography_entries():
    keys = {n: citations.get_algorithm_citation(n).key for n in [*BUILT_INS, *EXTERNAL_MINERS]}
    uncited = {name for name, key in keys.items() if not key}
    assert uncited <= {"hybrid", "pami/MaxFPGrowth", "spmf/Charm_MFI"}
    packages = {citations.get_package_citation(name).key for name in EXTERNAL_MINERS}
    for key in filter(None, {*keys.values(), *packages}):
        assert citations.format_bibliography({citations.KEY_PREFIX + key}).count("@") == 1


def test_a_marker_cannot_carry_a_command():
    assert "\\input" not in convert_markup(format_marker("cite", r"x}\input{secret"))


def test_a_superseded_version_can_be_the_proposed_miner(render):
    stored = open_run(Path(__file__).parents[2] / "storage" / "format-2").records
    text = render(stored, proposed="mine (version 1)")["section.tex"]
    assert "The peak memory of mine (version 1) is" in text
