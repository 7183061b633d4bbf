"""Every link, command, option, variable and Python name that a page mentions exists."""

import pkgutil
import re
import runpy
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pytest
import typer

import fimbench
from fimbench.cli.main import app

ROOT = Path(__file__).parents[2]
CODE_SPAN = re.compile(r"(?ms)^```\w+\n(.*?)^```|`([^`]+)`")
# A command ends at a comment, at a shell operator, or where a quoted argument starts.
COMMAND = re.compile(r"(?m)(?:^|\$ |&& |do |[/\\])fimbench ([a-z][\w-]*)([^\n#&;|\"']*)")


@cache
def get_options_by_command():
    commands = typer.main.get_command(app).commands
    return {
        name: {flag for option in command.params for flag in option.opts + option.secondary_opts}
        for name, command in commands.items()
    }


def read_code(page_path):
    return [block or span for block, span in CODE_SPAN.findall(page_path.read_text("utf-8"))]


def read_anchors(page_path):
    headings = re.findall(r"(?m)^#+ (.*)", page_path.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_have_targets(page_path):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?(.*?)\)", page_path.read_text("utf-8")
    ):
        target_path = page_path.parent / target if target else page_path
        assert target_path.exists()
        assert not anchor or anchor in read_anchors(target_path)


def test_commands_and_their_options_exist(page_path):
    options_by_command = get_options_by_command()
    for command, arguments in COMMAND.findall("\n".join(read_code(page_path))):
        assert command in options_by_command
        flags = set(re.findall(r"(?<= )--?[A-Za-z][\w-]*", arguments))
        assert flags <= options_by_command[command] | {"--help"}


def test_python_names_exist(page_path):
    for name in re.findall(r"(?<![\w/.\"-])fimbench(?:\.\w+)+", "\n".join(read_code(page_path))):
        assert pkgutil.resolve_name(name) is not None


def test_environment_variables_are_read_by_the_code(page_path):
    paths = [*ROOT.glob("fimbench/**/*.py"), *ROOT.glob("tests/**/*.py")]
    source = "".join(path.read_text("utf-8") for path in paths)
    for variable in re.findall(r"FIMBENCH_[A-Z_]+", page_path.read_text("utf-8")):
        assert f'"{variable}"' in source


@pytest.mark.parametrize("dataset", ["mushroom", "chess"])
def test_exact_counts_of_the_reproduction(dataset):
    text = (ROOT / "docs/reproduction.md").read_text("utf-8")
    table = re.search(rf"\| {dataset} \| (.*) \|\n.*\n.*\n\| Exact \| (.*) \|", text)
    counts = [fimbench.count(dataset, each, rounding="floor") for each in table[1].split(" | ")]
    assert " | ".join(f"{count:,}" for count in counts) == table[2]


def test_api_reference_is_current(capsys):
    runpy.run_path(ROOT / "scripts/api_reference.py", run_name="__main__")
    assert (ROOT / "docs/api.md").read_text("utf-8") == capsys.readouterr().out


def test_api_reference_rejects_an_undocumented_field():
    class Record(NamedTuple):
        """A record.

        Attributes
        ----------
        first, second : int
            The documented fields.
        """

        first: int
        second: int
        third: int

    script = runpy.run_path(ROOT / "scripts/api_reference.py")
    with pytest.raises(ValueError, match=r"Record lack \['third'\]"):
        script["require_documented_fields"](Record)
