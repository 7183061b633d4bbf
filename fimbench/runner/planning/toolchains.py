"""Identify the compilers that a build used, and the language of a program."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fimbench.adapters.custom.local_files import read_file_stamp

# By executable. The first of several that a build uses determines the program's language.
_COMPILERS = {
    "rustc": "Rust",
    "go": "Go",
    "javac": "Java",
    "nvcc": "CUDA",
    "gfortran": "Fortran",
    **dict.fromkeys(["g++", "clang++", "c++", "icpx"], "C++"),
    **dict.fromkeys(["gcc", "clang", "cc", "icx"], "C"),
}
_BUILD_TOOLS = {"cargo": "rustc", "mvn": "javac", "gradle": "javac", "ant": "javac"}
_INTERPRETERS = {
    "python": "Python",
    "pypy": "Python",
    "java": "Java",
    "Rscript": "R",
    "node": "JavaScript",
    "julia": "Julia",
    "perl": "Perl",
    "ruby": "Ruby",
}
_FLAG_VARIABLES = ("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "RUSTFLAGS")
_NAMES = "|".join(map(re.escape, _COMPILERS | _BUILD_TOOLS))
# A compiler at the start of a command, perhaps with a directory, a target or a version.
_INVOCATION = re.compile(
    rf"(?m)(?:^\$?|[;&|]|ccache)[ \t]*(?:\w+=\S* )*((?:\S*[/-])?({_NAMES})(?:-[\d.]+)?)(?= )"
)
# What GCC and Clang write into the .comment section of an ELF file.
_SIGNATURE = re.compile(rb"\0((?:\w+ )?clang version [ -~]+|GCC: [ -~]+)(?=\0)")


def describe_toolchain(environment: Mapping[str, str]) -> str:
    """Return a string that changes when a compiler or its flags do, without running one."""
    paths = filter(None, (shutil.which(name, path=environment.get("PATH")) for name in _COMPILERS))
    return repr([*map(read_file_stamp, paths), *map(environment.get, _FLAG_VARIABLES)])


def find_compilers(log: str, directory: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Return the language of each compiler in a build's `log`, by the compiler's version line."""
    executables = {
        _BUILD_TOOLS.get(name, executable): _BUILD_TOOLS.get(name, name)
        for executable, name in _INVOCATION.findall(log)
    }
    names = list(_COMPILERS)
    compilers = {
        version: _COMPILERS[name]
        for executable, name in sorted(executables.items(), key=lambda pair: names.index(pair[1]))
        if (version := _read_version(executable, directory, environment))
    }
    return compilers or _read_signatures(directory)


def _read_version(executable: str, directory: Path, environment: Mapping[str, str]) -> str:
    arguments = [executable, "version" if Path(executable).name == "go" else "--version"]
    with suppress(OSError, subprocess.SubprocessError):
        output = subprocess.check_output(
            arguments, cwd=directory, env=environment, stderr=subprocess.DEVNULL, timeout=30
        )
        return output.decode(errors="replace").strip().partition("\n")[0].strip()
    return ""


def _read_signatures(directory: Path) -> dict[str, str]:
    """For a build that prints no commands. A signature does not tell the language."""
    paths = (path for path in sorted(directory.rglob("*")) if path.is_file())
    contents = (path.read_bytes() for path in paths if os.access(path, os.X_OK))
    signatures = (_SIGNATURE.findall(data) for data in contents if data.startswith(b"\x7fELF"))
    return {signature.decode(): "" for matches in signatures for signature in matches}


def read_shebang(program: Path) -> list[str]:
    """Return the words of a script's shebang line, or an empty list if `program` has none."""
    with suppress(OSError), program.open("rb") as file:
        if (line := file.readline(256)).startswith(b"#!"):
            return os.fsdecode(line[2:]).split()
    return []


def find_interpreted_language(program: Path) -> str:
    """Return the language of an interpreter or of a script with a shebang, or an empty string."""
    names = [program.name, *(Path(token).name for token in read_shebang(program))]
    stems = (
        re.sub(r"[\d.]*t?(\.exe)?$", "", name) if name != "Rscript" else name for name in names
    )
    return next((_INTERPRETERS[stem] for stem in stems if stem in _INTERPRETERS), "")
