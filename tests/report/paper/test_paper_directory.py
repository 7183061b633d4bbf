"""`fimbench paper`: the files that it writes from several runs, and their compilation."""

import re
import shutil
import subprocess

import pytest

import fimbench
from fimbench.errors import InputError


@pytest.fixture(scope="module")
def run_directories(factory, tmp_path_factory):
    sizes = [factory.build_case(rows=rows) for rows in (250, 500, 1000)]
    growth = {"mine": lambda _, step: step.n_rows * 1e-5, "b": lambda _, s: s.n_rows**2 * 1e-7}
    runs = [
        factory.build_run({"mine": 0.01, "eclat": 0.02}, name="race"),
        factory.build_run(growth, sizes, noise=0, name="growth", workload="scaling"),
        factory.build_run({"mine[sort=true]": 0.01, "mine[sort=false]": 0.02}, name="ablation"),
    ]
    runs[0].manifest.algorithms["mine"] = factory.build_metadata("mine", use=None, cite="mine2030")
    directory = tmp_path_factory.mktemp("runs")
    return [factory.save(run, directory / str(index)) for index, run in enumerate(runs)]


@pytest.mark.parametrize(
    ("width", "document_class"),
    [("ieee-column", "IEEEtran"), ("acm-column", "acmart"), ("lncs", "llncs")],
)
def test_three_runs_compile_with_the_bibliography(run_directories, tmp_path, width, document_class):
    is_installed = shutil.which("bibtex") and shutil.which("kpsewhich")
    if not is_installed or subprocess.run(["kpsewhich", f"{document_class}.cls"]).returncode:
        pytest.skip(f"needs LaTeX with {document_class}")
    style = {"proposed": "mine", "width": width, "floats": ["tab:speedup", "ablation"]}
    main = fimbench.write_paper(*run_directories, out=tmp_path, style=style)
    prose = r"\fimbenchvalue{growth/time/exponent/b/max}\end{document}"
    main.write_text(main.read_text().replace(r"\end{document}", prose))
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main"]
    for command in latex, ["bibtex", "main"], latex, latex:
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=200)
        assert process.returncode == 0, process.stdout[-2000:]
    output = process.stdout.decode(errors="replace")
    assert re.findall("Overfull.*|undefined|multiply|no number", output) == []
    assert set(re.findall(r"has no entry (\S+)\.", output)) == {"mine2030"}
    assert "fimbench:zaki1997" in (tmp_path / "main.bbl").read_text()


def test_each_run_is_a_subsection_and_edits_are_kept(run_directories, tmp_path, cli):
    assert cli("paper", *map(str, run_directories), "--out", "out").returncode == 0
    section = tmp_path / "out/section.tex"
    text = section.read_text()
    titles = re.findall(r"\\subsection\{(.+)\}", text)
    assert titles == ["Setup", "Running Time and Memory", "Scalability", "Ablation"]
    assert "the exponent is 1.00 for mine and 2.00 for b" in text
    for subsection in text.split(r"\subsection")[2:]:
        assert 1 <= subsection.count(r"\fimbenchdir/") <= 3

    section.write_text("edited")
    with pytest.warns(UserWarning, match="section.new.tex"):
        fimbench.write_paper(*run_directories, out=section.parent, style={"floats": []})
    assert section.read_text() == "edited"


def test_floats_can_be_chosen_for_each_run(run_directories, tmp_path):
    floats = {"race": ["tab:memory"], "growth": [], "ablation": ["tab:phases"]}
    fimbench.write_paper(*run_directories, out=tmp_path, style={"floats": floats})
    names = {path.name for path in tmp_path.glob("*/*")}
    assert names == {"race-memory.tex", "ablation-phases.tex"}


@pytest.mark.parametrize(
    ("style", "message"),
    [
        ({"floats": ["tiem"]}, "Did you mean 'time'"),
        ({"floats": {"rase": ["time"]}}, "Did you mean 'race'"),
        ({"proposed": "mien"}, "Did you mean 'mine'"),
    ],
)
def test_unknown_name_is_refused_before_writing(run_directories, tmp_path, style, message):
    with pytest.raises(InputError, match=message):
        fimbench.write_paper(*run_directories, out=tmp_path, style=style)
    assert not list(tmp_path.iterdir())


def test_a_run_directory_is_refused_as_the_output(run_directories):
    with pytest.raises(InputError, match="holds a run"):
        fimbench.write_paper(*run_directories, out=run_directories[0])
