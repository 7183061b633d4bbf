"""Find and hash the files of a user's miner, without executing any of them."""

import ast
import hashlib
import os
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from itertools import islice
from pathlib import Path

PACKAGES_VARIABLE = "FIMBENCH_PACKAGES"  # The install directory of the running entry's `requires`.
_CODE_SUFFIX = re.compile(r"\.(class|jar|py|pyd|so(\.\d+)*|dll|dylib|exe|sh|js|R|rb|pl|jl)$")
_MAX_DIRECTORIES = 10_000  # Per referenced directory, which may be far larger than a miner.


def expand_home(argument: str) -> str:
    """Expand `~/x`, `--key=~/x` and `-I~/x`, the forms in which run.json stores home paths."""
    return re.sub(r"(^(?:-[A-Za-z]+)?|=)~(?=/)", lambda match: f"{match[1]}{Path.home()}", argument)


def resolve_path(base_directory: str | Path, name: str) -> Path:
    """Return an absolute path. Symlinks are kept, since Python finds its venv through one."""
    return Path(os.path.normpath(Path(base_directory, expand_home(name)).absolute()))


def read_file_stamp(path: str | Path) -> tuple[int, ...]:
    """Return the metadata that changes when a file does, or () if it does not exist."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def hash_files(files: Iterable[Path], prefix: str = "") -> str:
    """Hash `prefix` and the files' contents. The result does not depend on their paths."""
    digest = hashlib.sha256(prefix.encode())
    for path in filter(Path.is_file, files):
        digest.update(_hash_content(path, read_file_stamp(path)))
    return digest.hexdigest()[:16]


@cache
def _hash_content(path: Path, _stamp: tuple[int, ...]) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def find_referenced_files(
    base_directory: Path, arguments: Iterable[str], only_relative: bool = False
) -> list[Path]:
    """Return the files that `arguments` name, their local imports, and the code in directories.

    An argument is a path or a search path, such as `lib/*:classes`. It may follow a `KEY=`.
    """
    values = [value for argument in arguments for value in (argument, argument.partition("=")[2])]
    names = [name for value in values for name in (value, *value.split(os.pathsep)) if name]
    files: list[Path] = []
    for name in dict.fromkeys(names):
        if only_relative and Path(expand_home(name)).is_absolute():
            continue
        path = resolve_path(base_directory, name.removesuffix("*") or ".")
        if path.is_file():
            files += find_local_modules(path)
        elif path.is_dir() and len(path.parts) > 1:
            files += find_code_files(path)
    return list(dict.fromkeys(file for path in files for file in (path, *_read_class_path(path))))


def find_code_files(root: Path) -> Iterator[Path]:
    """Yield only code, since a program may write logs into a directory that it is passed."""
    for directory, subdirectories, file_names in islice(os.walk(root), _MAX_DIRECTORIES):
        if directory != str(root) and {"pyvenv.cfg", "run.json"}.intersection(file_names):
            subdirectories.clear()  # It is a virtual environment or a run directory.
            continue
        subdirectories[:] = sorted(
            name for name in subdirectories if not name.startswith(".") and name != "__pycache__"
        )
        yield from filter(is_code_file, (Path(directory, name) for name in sorted(file_names)))


def is_code_file(path: Path) -> bool:
    return bool(_CODE_SUFFIX.search(path.name)) or (not path.suffix and os.access(path, os.X_OK))


def _read_class_path(path: Path) -> list[Path]:
    """Return the jars that the manifest of `path` adds to the class path, if it is a jar."""
    if path.suffix == ".jar":
        with suppress(OSError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as jar:
            manifest = re.sub(r"\r?\n ", "", jar.read("META-INF/MANIFEST.MF").decode("latin-1"))
            names = " ".join(re.findall(r"(?m)^Class-Path:(.*)", manifest)).split()
            return list(filter(Path.is_file, (resolve_path(path.parent, name) for name in names)))
    return []


def find_local_modules(script: Path) -> list[Path]:
    """Return `script` and the modules in its directory that it imports, transitively."""
    files = [script]
    for path in files:
        if path.suffix == ".py" or (not path.suffix and _has_python_shebang(path)):
            imported_files = dict.fromkeys(_iter_imported_files(path, script.parent))
            files += [file for file in imported_files if file not in files]
    return files


def _has_python_shebang(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return bool(re.match(rb"#!.*\b(python|pypy)", file.readline(256)))
    return False


def iter_imports(path: Path) -> Iterator[tuple[int, str]]:
    """Yield (number of leading dots, dotted name) for each import in a source file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(path.read_bytes())
    except OSError, SyntaxError, ValueError:
        return  # `Miner.load` reports the error.
    for node in ast.walk(tree):
        match node:
            case ast.Import():
                yield from ((0, alias.name) for alias in node.names)
            case ast.ImportFrom():
                for alias in node.names:
                    yield node.level, f"{node.module or ''}.{alias.name}".lstrip(".")
            case ast.Call(
                ast.Name("import_module" | "__import__") | ast.Attribute(attr="import_module"),
                [ast.Constant(str(name)), *_],
            ) if name[:1].isidentifier():
                yield 0, name


def _iter_imported_files(path: Path, root: Path) -> Iterator[Path]:
    for level, dotted_name in iter_imports(path):
        if level > len(path.parents):
            continue
        directory = path.parents[level - 1] if level else root
        for name in dotted_name.split("."):  # Importing `a.b` executes both `a` and `a.b`.
            modules = (directory / f"{name}{suffix}" for suffix in all_suffixes())
            yield from filter(Path.is_file, [directory / name / "__init__.py", *modules])
            directory /= name
