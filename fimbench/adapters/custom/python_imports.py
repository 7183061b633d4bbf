"""Follow a Python miner's imports through its search path, without importing any module."""

import json
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from importlib import metadata
from itertools import chain, islice
from pathlib import Path

from fimbench.adapters.custom.local_files import find_code_files, iter_imports

# A run records the versions of these, and their files differ by platform.
_HARNESS_MODULES = frozenset({"fimbench", "llvmlite", "numba", "numpy"})
_SITE_DIRECTORIES = ("site-packages", "dist-packages")
# Runs in the miner's interpreter, whose finders know its editable installs and `.pth` files.
_FIND_MODULES = """
import importlib.util, json, sys
request, locations = json.load(sys.stdin), {}
sys.path = request["prepended_path"] + [entry for entry in sys.path if entry]
for name in request["names"]:
    spec = name not in sys.modules and importlib.util.find_spec(name)
    if spec:
        locations[name] = list(spec.submodule_search_locations or [spec.origin])
print("\\n" + json.dumps({"locations": locations, "search_path": sys.path}))
"""


@dataclass
class Imports:
    local_files: list[Path] = field(default_factory=list)  # As on PYTHONPATH or in a checkout.
    installed_files: list[Path] = field(default_factory=list)
    distributions: list[str] = field(default_factory=list)  # `NAME VERSION`, with requirements.


@dataclass(frozen=True)
class Interpreter:
    executable: Path
    environment: Mapping[str, str]
    working_directory: Path
    script_directory: Path | None = None
    packages_directory: Path | None = None  # Of the entry's `requires`.

    def find_imports(self, scripts: Iterable[Path], modules: Iterable[str] = ()) -> Imports:
        """Include every file of each top-level package, which covers dynamic imports within it."""
        imports, search_path = Imports(), list[str]()
        visited = {*sys.stdlib_module_names, *_HARNESS_MODULES, "__main__"}
        pending, installed = {*modules, *_find_top_level_imports(scripts)}, []
        while pending := pending - visited:
            visited |= pending
            locations, search_path = self._locate_modules(sorted(pending))
            local_files = []
            for location in locations:
                files = list(find_code_files(location)) if location.is_dir() else [location]
                if self._is_installed(location):
                    imports.installed_files += files
                    installed.append(location)
                elif location.parent != self.script_directory:  # Else it is among `scripts`.
                    local_files += files
            imports.local_files += local_files
            pending = _find_top_level_imports(local_files)
        imports.distributions = _find_distributions(installed, search_path)
        return imports

    def _is_installed(self, location: Path) -> bool:
        parent = location.parent
        return parent.name in _SITE_DIRECTORIES or parent == self.packages_directory

    def _locate_modules(self, names: list[str]) -> tuple[list[Path], list[str]]:
        """Return nothing if the interpreter cannot start. The trial reports that error."""
        prepended_path = [
            str(path) for path in (self.packages_directory, self.script_directory) if path
        ]
        try:
            output = subprocess.check_output(
                [self.executable, "-B", "-c", _FIND_MODULES],
                input=json.dumps({"names": names, "prepended_path": prepended_path}).encode(),
                cwd=self.working_directory,
                env={**self.environment, "PYTHONSAFEPATH": "1"},
                stderr=subprocess.DEVNULL,
            )
            reply = json.loads(output.strip().rpartition(b"\n")[2])
        except OSError, ValueError, subprocess.CalledProcessError:
            return [], []
        locations = (path for paths in reply["locations"].values() for path in paths if path)
        return [self.working_directory / path for path in locations], reply["search_path"]


def _find_top_level_imports(files: Iterable[Path]) -> set[str]:
    sources = (path for path in files if path.suffix in (".py", ""))
    imported = chain.from_iterable(map(iter_imports, sources))
    return {name.partition(".")[0] for level, name in imported if level == 0}


def _find_distributions(locations: list[Path], search_path: list[str]) -> list[str]:
    """The distributions that provide these modules, and all that they require without extras."""
    if not locations:
        return []
    module_names = "|".join(re.escape(path.name) for path in locations)
    record_pattern = re.compile(rf"(?m)^({module_names})[/,]")
    directories = list({str(path.parent) for path in locations})
    providers = [
        distribution
        for distribution in metadata.distributions(path=directories)
        if record_pattern.search(distribution.read_text("RECORD") or "")
    ]
    required = list_required_distributions(providers, search_path)
    return sorted(f"{each.name.lower()} {each.metadata.get('Version')}" for each in required)


def list_required_distributions(
    roots: Iterable[metadata.Distribution], search_path: list[str]
) -> list[metadata.Distribution]:
    """Return `roots`, and the installed distributions that they require without extras."""
    pending, distributions = list(roots), dict[str, metadata.Distribution]()
    while pending:
        distribution = pending.pop()
        core_metadata = distribution.metadata
        if not (name := core_metadata.get("Name", "").lower()) or name in distributions:
            continue
        distributions[name] = distribution
        for requirement in core_metadata.get_all("Requires-Dist", []):
            if not re.search(r"\bextra *==", requirement):
                required_name = re.split(r"[^\w.-]", requirement)[0]
                pending += islice(metadata.distributions(name=required_name, path=search_path), 1)
    return list(distributions.values())
