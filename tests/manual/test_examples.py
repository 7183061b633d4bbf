"""The manual's code blocks run as printed, and give the values and output that they show."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fimbench.spec.experiment import Experiment
from fimbench.system.command_lines import split_command

ROOT = Path(__file__).parents[2]
# Groups: the paragraph before a block, the block's language, and its text.
BLOCK = re.compile(
    r"((?:^[^`\n].*\n|^`[^`].*\n)*)\n```(python|console|sh|yaml|csv|latex)\n((?s:.*?))^```",
    re.MULTILINE,
)
FILE_NAME = re.compile(r"(?s)(?:Save|Add it to)\b.*?`([\w-]+\.\w+)`")
VALUE_COMMENT = re.compile(r"  # ([-\d\[({'\"].*?|True|False|None)(?:, and .*)?$")
EXPECTED_STATUS = re.compile(r"# exits with (\d)")
MINIMAL_SPEC = {"datasets": ["chess"], "supports": [0.9], "algorithms": ["eclat"]}
EXTERNAL_PROGRAMS = ("c++", "pdflatex", "bibtex")
# The blocks of README.md and CONTRIBUTING.md install the project, and these take many minutes.
BENCHMARK_PAGES = ("performance.md",)
EXAMPLE_PAGES = [
    path.relative_to(ROOT).as_posix()
    for path in sorted(ROOT.glob("docs/**/*.md"))
    if path.name not in BENCHMARK_PAGES and BLOCK.search(path.read_text("utf-8"))
]


def run_python(source, namespace):
    """An expression whose comment starts like a literal must equal that literal."""
    lines = source.splitlines()
    for statement in ast.parse(source).body:
        comment = VALUE_COMMENT.search(lines[statement.end_lineno - 1])
        if comment:
            assert eval(ast.unparse(statement), namespace) == ast.literal_eval(comment[1])
        else:
            exec(ast.unparse(statement), namespace)


def run_command(command, cli):
    program, *arguments = split_command(command)
    if program == "fimbench":
        return cli(*arguments)
    assert program in EXTERNAL_PROGRAMS
    if sys.platform == "win32" or not shutil.which(program):
        pytest.skip(f"needs {program}")
    return subprocess.run(
        [program, *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=300
    )


def run_script(source, cli):
    """Each command exits with 0, or with the status in its comment, as in `# exits with 1`."""
    for line in source.splitlines():
        stated_status = EXPECTED_STATUS.search(line)
        expected_status = int(stated_status[1]) if stated_status else 0
        for command in re.sub(r"  +#.*", "", line).split(" && "):
            if command.startswith("cd "):
                os.chdir(command.removeprefix("cd "))  # The test's monkeypatch restores it.
                continue
            process = run_command(command, cli)
            assert process.returncode == expected_status, (command, process.stdout, process.stderr)


def run_session(source, cli):
    """Each command succeeds, and the lines below it hold all of its stdout."""
    for command, *expected_lines in map(str.splitlines, re.split(r"(?m)^\$ ", source)[1:]):
        process = run_command(command, cli)
        assert process.returncode == 0, (command, process.stderr)
        status_lines = process.stderr.splitlines()
        expected_stdout = [line for line in expected_lines if line not in status_lines]
        assert process.stdout.splitlines() == expected_stdout


def merge_yaml(source, path):
    """Validate a fragment of a spec or a style, merged into the file that it extends."""
    document = YAML().load(path.read_text()) if path and path.exists() else {}
    document |= YAML().load(source)
    spec_keys = {"report": document} if path == Path("style.yaml") else document
    Experiment.model_validate(MINIMAL_SPEC | spec_keys)
    return json.dumps(document)


@pytest.mark.parametrize("page", EXAMPLE_PAGES)
def test_examples_run_as_printed(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    namespace, needs_network = {}, False
    for paragraph, language, source in BLOCK.findall((ROOT / page).read_text("utf-8")):
        file_name = FILE_NAME.search(paragraph)
        path = Path(file_name[1]) if file_name else None
        if language == "yaml":
            source = merge_yaml(source, path)
            needs_network = needs_network or "requires" in source
        if path:
            path.write_text(source, "utf-8")
        elif language == "python":
            run_python(source, namespace)
        elif language == "console":
            run_session(source, cli)
        elif language == "sh" and not needs_network:
            run_script(source, cli)


@pytest.mark.parametrize("source", ["1 + 1  # 3", "1 + 1  # 3, and no more", "[1]  # [2]"])
def test_a_wrong_value_in_a_comment_fails(source):
    with pytest.raises(AssertionError):
        run_python(source, {})


def test_a_failing_command_in_a_session_fails(cli):
    with pytest.raises(AssertionError):
        run_session("$ fimbench no-such-command\n", cli)
