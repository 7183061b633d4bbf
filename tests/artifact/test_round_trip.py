"""Export a real run with planted private values, delete it, and reproduce it."""

import io
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import version
from types import SimpleNamespace

import pytest

import fimbench
from fimbench.artifact import reproduce

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

USER, TOKEN, ITEM = "quillfeather", "tok-7Hq2-planted-Zx9", "secret-product"
ROWS = f"{ITEM} b c\n{ITEM} b\nb c\n{ITEM} b c\n"
COUNTING = """\
from collections import Counter
from itertools import combinations

def count_subsets(rows, min_count):
    counts = Counter(s for r in rows for n in range(len(r)) for s in combinations(r, n + 1))
    return {items: count for items, count in counts.items() if count >= min_count}
"""
MINER = f"""\
# By {USER.title()}, with {TOKEN}
import json, pathlib
from counting import count_subsets

OFFSET = json.loads((pathlib.Path(__file__).parent / "offset.json").read_text())

def mine(rows, min_count):
    return count_subsets(rows, min_count + OFFSET)
"""
SPEC = """\
description: By {user}.
datasets: [{{path: {home}/shop.txt, format: fimi}}]
min_counts: [3, 2]
repeats: 1
algorithms:
  - {{python: "{home}/code/outside.py:mine", env: {{API_TOKEN: {token}}}}}
  - {{name: pinned, source: {{git: repository, commit: v1}}, python: "counting.py:count_subsets"}}
"""


def write_files(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, "utf-8")


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    root = tmp_path_factory.mktemp("artifact")
    home, repository = root / USER, root / USER / "study" / "repository"
    write_files(
        home,
        {
            "shop.txt": ROWS,
            "code/outside.py": MINER,
            "code/counting.py": COUNTING,
            "code/offset.json": "0",
            "study/race.yaml": SPEC.format(user=USER, home=home.as_posix(), token=TOKEN),
            "study/repository/counting.py": f"# {home / 'study'}\n{COUNTING}",
            "study/repository/copy-of-shop.txt": ROWS,
            "study/repository/other.csv": ITEM,
            "study/repository/rows.txt": "1 2\r\n918273645 3 \r\n4 5",
            "study/repository/race.yaml": "datasets: chess\nalgorithms: [{env: {A: planted-}}]",
            "study/repository/.env": "PASSWORD=planted-dotfile",
        },
    )
    git = ["git", "-C", repository, "-c", "user.name=Committer", "-c", "user.email=c@example.org"]
    for arguments in (
        ["init"],
        ["add", "-f", "."],
        ["commit", "-m", "planted-history"],
        ["tag", "v1"],
    ):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    write_files(repository, {"counting.py": "planted-uncommitted"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOGNAME", USER)
        run = fimbench.run(home / "study/race.yaml", out=home / "run")
        fimbench.export(run.directory, out=root / "private.zip")
        fimbench.export(run.directory, out=root / "full.zip", include_data=True, keep_names=True)
        write_files(home, {"code/counting.py": f"{COUNTING}# Changed."})
        with pytest.raises(fimbench.InputError, match="the code of outside changed"):
            fimbench.export(run.directory, out=root / "changed.zip")
    home.rename(tmp_path_factory.mktemp("moved") / "originals")
    return SimpleNamespace(root=root, private=root / "private.zip", full=root / "full.zip")


def read_all_bytes(file):
    """Return the names and contents of a zip file, and of those inside it."""
    with zipfile.ZipFile(file) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    return b"".join(
        name.encode() + (read_all_bytes(io.BytesIO(data)) if name.endswith(".whl") else data)
        for name, data in contents.items()
    )


def test_archive_holds_no_name_path_secret_data_or_history(exported):
    content = read_all_bytes(exported.private).lower()
    private_values = [USER, TOKEN, ITEM, "planted-", "c@example.org", 918273645, exported.root]
    assert [value for value in private_values if str(value).lower().encode() in content] == []
    assert b"# by anonymous, with <masked>" in content


def test_options_keep_data_and_names_but_never_secrets(exported):
    content = read_all_bytes(exported.full)
    assert ITEM.encode() in content and USER.title().encode() in content
    assert TOKEN.encode() not in content


def test_wheel_runs_on_its_own(exported, tmp_path):
    shutil.unpack_archive(exported.private, tmp_path)
    requirements = (tmp_path / "requirements.txt").read_text().split()
    assert f"numba=={version('numba')}" in requirements
    shutil.unpack_archive(tmp_path / requirements[0], tmp_path / "site", "zip")
    code = "import fimbench.spec.spec_files as s; print(s.list_shipped_specs()['chess'])"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path / "site", text=True)
    assert output.strip() == str(tmp_path.resolve() / "site/fimbench/experiments/chess.yaml")


def test_masked_variables_and_withheld_data_are_asked_for(exported, tmp_path, monkeypatch):
    artifact, out = shutil.copy(exported.private, tmp_path), tmp_path / "out"
    with pytest.raises(fimbench.InputError, match="API_TOKEN is not set"):
        fimbench.reproduce(artifact, out=out)
    monkeypatch.setenv("API_TOKEN", "another-token")
    reproduction = fimbench.reproduce(artifact, out=out)
    assert (
        reproduction.exit_status == 3 and "Skipped the data file shop.txt" in reproduction.notes[0]
    )
    write_files(tmp_path, {"shop.txt": "other rows"})
    with pytest.raises(fimbench.InputError, match="is not the original data"):
        fimbench.reproduce(artifact, out=out)


def test_quick_reproduction_is_resumed_and_an_edited_miner_is_refuted(
    exported, tmp_path, monkeypatch
):
    artifact, out = shutil.copy(exported.private, tmp_path), tmp_path / "out"
    write_files(tmp_path, {"shop.txt": ROWS})
    monkeypatch.setenv("API_TOKEN", "another-token")
    monkeypatch.setattr(reproduce, "QUICK_SECONDS", 0)
    quick = fimbench.reproduce(artifact, out=out, quick=True)
    assert (quick.exit_status, quick.notes) == (
        0,
        ["This is a quick reproduction, of 1 of 2 cases."],
    )
    assert "every claim of this subset is confirmed" in (out / "report.html").read_text("utf-8")
    first_trials = quick.reruns[0].measured.records.trials

    write_files(out, {"artifact/experiments/race/external/1/offset.json": "1"})
    full = fimbench.reproduce(artifact, out=out)
    trials = full.reruns[0].measured.records.trials
    assert len(first_trials) == 2 and len(trials) == 4 and trials[:2] == first_trials
    refuted = [each.algorithm for each in full.reruns[0].answers if each.finding != "met"]
    assert (full.exit_status, refuted) == (1, ["outside"])


def test_data_of_one_run_is_withheld_from_the_source_of_another(tmp_path):
    write_files(tmp_path, {"counting.py": COUNTING, "first.txt": "a b\n", "second.txt": ROWS})
    miner = {"source": {"path": str(tmp_path)}, "python": "counting.py:count_subsets"}
    directories = [
        fimbench.run(
            {
                "datasets": [{"path": str(tmp_path / f"{name}.txt"), "format": "fimi"}],
                "min_counts": [1],
                "repeats": 1,
                "algorithms": [miner],
            },
            out=tmp_path / name,
        ).directory
        for name in ("first", "second")
    ]
    fimbench.export(*directories, out=tmp_path / "artifact.zip")
    content = read_all_bytes(tmp_path / "artifact.zip")
    assert COUNTING.encode() in content and ITEM.encode() not in content
