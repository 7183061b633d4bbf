"""A user's command line: its validation, its placeholders, and the files that it references."""

import os
import re
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from fimbench.adapters.custom.local_files import expand_home, resolve_path
from fimbench.errors import InputError, suggest_close_match

_DEFAULT_ARGUMENTS = ("{input}", "{min_count}", "{output}")  # The FIMI workshop's interface.
THRESHOLD_NAMES = ("min_count", "support", "percent")
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")
_JAVA_PATH_OPTIONS = {"-cp", "-classpath", "--class-path", "-jar"}
_SHELL_OPERATORS = {"|", "<", ">", ">>", "2>", "2>&1", "&&", "||"}


def parse_arguments(arguments: Sequence[str], known_names: Collection[str]) -> tuple[str, ...]:
    """Validate a command, and append the default placeholders if it has none of them."""
    if not arguments or not arguments[0] or any("\0" in argument for argument in arguments):
        raise InputError("A command needs a program, and cannot hold a NUL character.")
    if operators := sorted(_SHELL_OPERATORS.intersection(arguments)):
        raise InputError(
            f"A command is not run by a shell, so '{operators[0]}' cannot be in it. "
            "Without {output}, the itemsets are read from its stdout."
        )
    if assignment := re.fullmatch(r"(\w+)=(.*)", arguments[0]):
        raise InputError(
            f"A command is not run by a shell, so it cannot start with {arguments[0]}. In a spec,"
            f" add `env: {{{assignment[1]}: {assignment[2]}}}` to the miner."
        )
    names = list_placeholders(arguments)
    for name in names:
        # Braces with no similar name may be part of an inline script.
        if name not in known_names and (hint := suggest_close_match(name, known_names)):
            raise InputError(f"{{{name}}} is neither a placeholder nor an option.{hint}")
    if {"input", "output", "min_count"}.intersection(names):
        return tuple(arguments)
    return (*arguments, *_DEFAULT_ARGUMENTS)


def list_placeholders(arguments: Sequence[str]) -> list[str]:
    return [name for argument in arguments for name in _PLACEHOLDER.findall(argument)]


def fill_placeholders(argument: str, values: Mapping[str, Any]) -> str:
    return _PLACEHOLDER.sub(
        lambda match: str(values.get(match[1], match[0])), expand_home(argument)
    )


def to_absolute_argument(argument: str, directory: Path) -> str:
    """For a program that runs elsewhere, resolve `PATH` or `KEY=PATH` if it is in `directory`."""
    key, separator, name = argument.rpartition("=")
    path = resolve_path(directory, name)
    # A bare word such as `all` or `1` is more likely a setting than a directory of that name.
    is_path = path.is_file() or (re.search(r"[./\\]", name) and path.is_dir())
    return f"{key}{separator}{path}" if is_path else argument


def has_directory(program: str) -> bool:
    return Path(program).name != program


def find_executable(program: str, directory: Path, environment: Mapping[str, str]) -> Path | None:
    """Resolve `program` as a process with this working directory and environment would."""
    if has_directory(program):
        path = str(resolve_path(directory, program))
        executable = shutil.which(path) or shutil.which(f"{path}.exe")
    else:
        search_path = [str(directory / entry) for entry in os.get_exec_path(environment)]
        executable = shutil.which(program, path=os.pathsep.join(search_path))
    return Path(executable).absolute() if executable else None


def list_path_candidates(arguments: Sequence[str], environment: Mapping[str, str]) -> list[str]:
    """Return the arguments that may be paths, and the paths that Java or `python -m` implies."""
    program, *parameters = arguments
    candidates = list(arguments) if has_directory(program) else parameters.copy()
    if Path(program).stem == "java" and not _JAVA_PATH_OPTIONS.intersection(parameters):
        candidates.append(environment.get("CLASSPATH", "."))
    if "-m" in parameters[:-1]:  # python -m package.module
        package = parameters[parameters.index("-m") + 1].partition(".")[0]
        candidates += [package, f"{package}.py"]
    return candidates
