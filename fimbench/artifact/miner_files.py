"""Pack the code of an `algorithms` entry, and rewrite the entry to name the packed copies."""

import os
import re
import tarfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path, PurePosixPath
from typing import Any

from fimbench.adapters.custom.command import Command
from fimbench.adapters.custom.local_files import is_code_file, resolve_path
from fimbench.adapters.custom.plugin import Plugin
from fimbench.adapters.custom.shared_libraries import find_shared_libraries, is_system_path
from fimbench.artifact.archive import Member
from fimbench.artifact.packages import PackageLock
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.planning.dependencies import find_entry_code, find_env_files
from fimbench.runner.planning.sources import COMPILED_MAGIC
from fimbench.system.redaction import map_strings

# Other hidden files hold version control, editors' state or credentials.
_BUILD_DOTFILES = frozenset({".cargo", ".mvn", ".depend"})
_LIBRARY = re.compile(r".*\.(a|so(\.\d+)*|dylib|dll|lib)")
_CONFIG_SUFFIXES = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg")
_FILE_NAME = re.compile(r"[\w.-]+(?:/[\w.-]+)*")
_PYTHON_STRING = re.compile(r"""(?<=["'])[\w./-]+(?=["'])""")
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?|java|Rscript|node|julia|perl|ruby")
# In `--key=a:b` and `-Ia`, the groups between the paths.
_PATH_DELIMITER = re.compile(rf"(^-[A-Za-z](?=[/~.])|[={os.pathsep}]|:(?=\w+$)|\*$)")
_UNRELOCATED_KEYS = frozenset({"name", "use", "env", "requires", "source", "build", "reports"})


def read_snapshot(archive: Path, is_built: bool) -> tuple[dict[str, Member], set[str]]:
    """Return the files and directories of a source, without those that its build makes again."""
    members, directories = {}, set()
    with tarfile.open(archive) as tar:
        for info in tar:
            path, file = PurePosixPath(info.name), tar.extractfile(info)
            if any(part.startswith(".") and part not in _BUILD_DOTFILES for part in path.parts):
                directories.add(info.name.partition("/.")[0] if info.name[0] != "." else "")
                continue
            content = file.read() if file else b""
            is_compiled = content.startswith(COMPILED_MAGIC) and b"\0" in content
            if file is None:
                directories.add(info.name)
            elif is_built and is_compiled and not _LIBRARY.fullmatch(path.name):
                directories.add(info.name.rpartition("/")[0])
            else:
                members[info.name] = Member(content, bool(info.mode & 0o100))
    return members, directories - {""}


@dataclass
class EntryFiles:
    """The files that an entry uses, apart from its `source`."""

    base_directory: Path
    paths: set[Path] = field(default_factory=set)
    import_roots: list[Path] = field(default_factory=list)  # Found through `sys.path`.
    mentioned_data: set[Path] = field(default_factory=set)  # Other files that its code names.

    def add_config(self, config: MinerConfig, spec_directory: Path, lock: PackageLock) -> None:
        self.paths.update(find_env_files(config, self.base_directory))
        if config.use and config.requires:
            return
        miner = config.create_miner(spec_directory)
        named_files, imports = find_entry_code(config, miner, spec_directory)
        if isinstance(miner, Plugin):
            modules = {
                path.relative_to(_find_import_root(path)).as_posix(): path
                for path in imports.local_files
            }
            if distribution := entry_points(group=miner.group)[miner.name].dist:
                lock.add_installed(distribution, modules)
            imports.local_files.clear()
        if isinstance(miner, Command):
            program, *named_files = named_files
            is_tool = _INTERPRETER.fullmatch(program.name) or not _names_program(config, program)
            named_files = [path for path in named_files if path != program]
            named_files += [] if is_tool else [program]
        pinned = config.packages.version.lower() if config.packages else ""
        for name_and_version in imports.distributions:
            if name_and_version not in pinned:
                lock.add_by_version(name_and_version)
        named_files += config.list_local_files(spec_directory)
        files = [path for path in (*named_files, *imports.local_files) if path.is_file()]
        files += find_shared_libraries(files, os.environ | config.env, self.base_directory)
        self.import_roots += map(_find_import_root, imports.local_files)
        self._add_with_mentions(Path(os.path.normpath(path)) for path in files)

    def _add_with_mentions(self, paths: Iterable[Path]) -> None:
        """Also add what a script names, such as a library for ctypes or the program it wraps."""
        pending = [path for path in paths if not is_system_path(path)]
        for path in pending:
            self.paths.add(path)
            for other in _find_mentioned_files(path, self.base_directory):
                if not (is_code_file(other) or other.suffix in _CONFIG_SUFFIXES):
                    self.mentioned_data.add(other)
                elif other not in pending:
                    pending.append(other)


def _names_program(config: MinerConfig, program: Path) -> bool:
    """Whether the entry gives the program's path. One that is on the PATH is not packed."""
    return bool(re.search(rf"[/\\]{re.escape(program.stem)}\b", str(config.command)))


def _find_import_root(path: Path) -> Path:
    return next(parent for parent in path.parents if not (parent / "__init__.py").exists())


def _find_mentioned_files(script: Path, base_directory: Path) -> Iterator[Path]:
    with script.open("rb") as file:
        is_script = file.read(2) == b"#!" or script.suffix in (".py", ".sh", ".R")
    pattern = _PYTHON_STRING if script.suffix == ".py" else _FILE_NAME
    for name in pattern.findall(script.read_text("utf-8", "replace") if is_script else ""):
        for directory in script.parent, base_directory:
            path = resolve_path(directory, name.lstrip("/"))
            if path.is_file() and not path.name.startswith("."):
                yield path


class Relocator:
    """Names each file relative to `base_directory`. Those outside it go to external/NUMBER."""

    def __init__(self, base_directory: Path) -> None:
        self._roots = {base_directory: PurePosixPath()}
        self._base_directory = base_directory

    def relocate_path(self, path: Path) -> str:
        root = next(filter(path.is_relative_to, self._roots), None)
        if root is None:
            root = path if path.is_dir() else path.parent
            self._roots[root] = PurePosixPath("external", str(len(self._roots)))
        return str(self._roots[root] / path.relative_to(root).as_posix())

    def relocate_entry(self, entry: dict[str, Any], files: EntryFiles) -> dict[str, Any]:
        """Return `entry` with the new names. A search path in `env` is relocated too."""
        targets = {parent for path in files.paths for parent in (path, *path.parents)}
        keys = {key: entry[key] for key in entry if key not in _UNRELOCATED_KEYS}
        relocated = entry | map_strings(keys, lambda text: self._relocate_text(text, targets))
        env = dict(entry.get("env", {}))
        for name in (name for name in env if name.endswith("PATH")):
            env[name] = self._relocate_text(str(env[name]), targets)
        if roots := list(dict.fromkeys(map(self.relocate_path, files.import_roots))):
            env["PYTHONPATH"] = os.pathsep.join(roots)
        return {**relocated, "env": env}

    def _relocate_text(self, text: str, targets: Collection[Path]) -> str:
        pieces = _PATH_DELIMITER.split(text)
        pieces[::2] = [self._relocate_name(name, targets) for name in pieces[::2]]
        return "".join(pieces)

    def _relocate_name(self, name: str, targets: Collection[Path]) -> str:
        if not (name.startswith(("~", "..")) or Path(name).is_absolute()):
            return name
        path = resolve_path(self._base_directory, name)
        if path not in targets or path == path.parent:
            return name
        return f"./{self.relocate_path(path)}" + "/" * name.endswith("/")
