import os
import sys
import zipfile

import pytest

from fimbench.conformance.miner_calls import run_miner
from fimbench.errors import MinerError
from fimbench.miners.contract import Trace
from fimbench.mining.registry import make_miner
from fimbench.model.query import Query

EXPECTED = [(("a",), 2), (("a", "b"), 2), (("b",), 3), (("b", "c"), 2), (("c",), 2)]

PROGRAM = """
    import sys
    rows = [line.split() for line in open(sys.argv[1])]
    with open(sys.argv[3], "w") if sys.argv[3:] else sys.stdout as out:
        print(f"({len(rows)})", file=out)
        for items, n in frequent(rows, int(sys.argv[2])):
            print(*items, f"({n})", file=out)
"""


def make_python_command(code, *words, **settings):
    return make_miner(command=[sys.executable, "-S", "-c", code, *words], **settings)


@pytest.mark.parametrize("words", [[], ["{input}", "{min_count}"]])
def test_a_command_follows_the_fimi_contract_or_prints(write_script, db, tmp_path, words):
    script = write_script(PROGRAM, "a b;$x.py")
    command = [sys.executable, script.name, *words]
    miner = make_miner(command=command, base_directory=tmp_path)
    assert sorted(run_miner(miner, db, Query(2))) == EXPECTED
    assert miner.files() == [script]
    before = miner.version()
    script.write_text("changed = True")
    assert miner.version() != before


def test_placeholders_are_filled_and_other_braces_kept(db, capfd):
    words = ["{input}", "{output}", "-s{min_count}", "{target}", "{max_length}", "{depth}", "{x}"]
    miner = make_python_command("import sys; print(*sys.argv[3:])", *words, options={"depth": 5})
    miner.mine(miner.prepare(db), Query(2, "closed"), Trace())
    assert capfd.readouterr().err.strip() == "-s2 closed 3 5 {x}"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("raise SystemExit('no licence')", "status 1. no licence"),
        ("import os; os.abort()", "SIGABRT|crashed"),
        ("pass", "without writing its output file"),
    ],
)
def test_a_failing_command_says_why(db, code, message):
    with pytest.raises(MinerError, match=message):
        run_miner(make_python_command(code), db, Query(1))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_the_input_file_outlives_a_fork_but_not_its_owner(db):
    prepared = make_python_command("pass").prepare(db)
    path = prepared.path
    if (child := os.fork()) == 0:
        del prepared
        os._exit(0)
    os.waitpid(child, 0)
    assert path.read_text() == "0 1 2\n0 1\n1 2\n"
    del prepared
    assert not path.parent.exists()


@pytest.mark.parametrize(
    ("program", "message"),
    [("./absent", "no program"), ("./miner.py", "chmod"), ("miner.py", "write ./miner.py")],
)
def test_a_missing_program_is_reported(write_script, tmp_path, program, message):
    if message == "chmod" and sys.platform == "win32":
        pytest.skip("every file is executable on Windows")
    write_script("")
    assert message in make_miner(command=[program], base_directory=tmp_path).missing()


def test_a_version_covers_class_paths_jars_and_directories(tmp_path):
    def is_versioned(command, name):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
        before = make_miner(command=command, base_directory=tmp_path).version()
        path.write_text("rebuilt")
        return make_miner(command=command, base_directory=tmp_path).version() != before

    with zipfile.ZipFile(tmp_path / "main.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Class-Path: deps/lin\r\n ked.jar\r\n")
    assert is_versioned(["java", "-cp", ".", "Miner"], "Miner.class")
    assert is_versioned(["java", "lab.Miner"], "lab/Miner$1.class")
    assert is_versioned(["java", "-cp", f"lib/*{os.pathsep}out", "Miner"], "lib/a.jar")
    assert is_versioned(
        ["java", f"--class-path=lib/a.jar{os.pathsep}out", "Miner"], "out/x/B.class"
    )
    assert is_versioned(["java", "-jar", "main.jar"], "deps/linked.jar")
    assert is_versioned(["python", "-m", "pack.cli"], "pack/core.py")
    assert not is_versioned(["java", "-cp", ".", "Miner"], "notes.log")
