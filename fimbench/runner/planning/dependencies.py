"""Find the code that an entry runs beyond its own files. It is part of the entry's version."""

import os
import re
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from fimbench.adapters.custom.command import Command
from fimbench.adapters.custom.function import FileFunction
from fimbench.adapters.custom.local_files import (
    find_code_files,
    hash_files,
    is_code_file,
    resolve_path,
)
from fimbench.adapters.custom.plugin import Plugin
from fimbench.adapters.custom.python_imports import Imports, Interpreter
from fimbench.adapters.custom.shared_libraries import find_shared_libraries, is_system_path
from fimbench.adapters.external.packaged_miner import PackagedMiner
from fimbench.miners.contract import Miner
from fimbench.mining.miner_config import Dependencies, MinerConfig
from fimbench.runner.planning.toolchains import read_shebang

_PYTHON_NAME = re.compile(r"(python|pypy)[\d.]*t?(\.exe)?")


def find_env_files(
    config: MinerConfig, spec_directory: Path, only_relative: bool = False
) -> list[Path]:
    """List the code files that `env` names. Other files are excluded: a miner may write to them."""
    separators = rf"[{os.pathsep}\s=]"  # For search paths, and for options as in JAVA_OPTS.
    names = [
        name.removesuffix("*")
        for value in config.env.values()
        for name in (*value.split(os.pathsep), *re.split(separators, value))
    ]
    excluded_directories = {Path.home(), Path(tempfile.gettempdir())}
    files: list[Path] = []
    for name in dict.fromkeys(filter(None, names)):
        path = resolve_path(spec_directory, name)
        if only_relative and (Path(name).is_absolute() or name.startswith("~")):
            continue
        if path in excluded_directories or path == path.parent or is_system_path(path):
            continue
        files += [path] if path.is_file() and is_code_file(path) else find_code_files(path)
    return files


def find_entry_code(
    config: MinerConfig, miner: Miner, spec_directory: Path
) -> tuple[list[Path], Imports]:
    """Return the files that the entry names, a command's program first, and what they import."""
    environment, base_directory = os.environ | config.env, config.get_base_directory(spec_directory)
    packages_directory = Path(config.packages.directory) if config.packages else None
    python = Interpreter(
        Path(sys.executable), environment, base_directory, packages_directory=packages_directory
    )
    imports, named_files = Imports(), []
    match miner:
        case FileFunction():
            named_files = miner.find_named_files()
            python = replace(python, script_directory=miner.path.parent)
            imports = python.find_imports(named_files)
        case Plugin() | PackagedMiner():
            imports = python.find_imports([], [miner.module.partition(".")[0]])
        case Command():
            programs = [each.find_program() or base_directory for each in miner.list_commands()]
            named_files = [*programs, *miner.find_named_files()]
            imports = _find_command_imports(miner, named_files, python)
    return named_files, imports


def find_dependencies(
    config: MinerConfig, miner: Miner, spec_directory: Path
) -> Dependencies | None:
    environment, base_directory = os.environ | config.env, config.get_base_directory(spec_directory)
    named_files, imports = find_entry_code(config, miner, spec_directory)
    binaries = [*named_files, *imports.local_files]
    files = [
        *find_env_files(config, base_directory),
        *imports.local_files,
        *find_shared_libraries(binaries, environment, base_directory),
    ]
    if config.built:  # Its version covers the built copy, and none of the files outside it.
        directory = config.built.directory
        files = [path for path in (*named_files, *files) if not path.is_relative_to(directory)]
    else:
        files = [path for path in dict.fromkeys(files) if path not in named_files]
    if not (files or imports.installed_files):
        return None
    installed_digest = hash_files(imports.installed_files, repr(imports.distributions))
    return Dependencies.from_files(files, installed_digest)


def _find_command_imports(command: Command, files: list[Path], python: Interpreter) -> Imports:
    """Find the imports of `python script.py`, `python -m module` or a script with a shebang."""
    program, arguments = files[0], command.arguments
    executable, scripts = None, [path for path in files if path.suffix == ".py"]
    if _PYTHON_NAME.fullmatch(program.name):
        executable = str(program)
    else:
        shebang = read_shebang(program)
        for token in filter(lambda token: _PYTHON_NAME.fullmatch(Path(token).name), shebang):
            executable = shutil.which(token, path=python.environment.get("PATH"))
            scripts.insert(0, program)
    if executable is None:
        return Imports()
    modules = (
        [arguments[arguments.index("-m") + 1].partition(".")[0]] if "-m" in arguments[:-1] else []
    )
    directory = scripts[0].parent if scripts and not modules else command.working_directory
    python = replace(python, executable=Path(executable), script_directory=directory)
    return python.find_imports(scripts, modules)
