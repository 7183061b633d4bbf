"""Install what an entry `requires` into the cache, apart from every other entry's packages."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

lazy from uv import find_uv_bin

from fimbench.adapters.custom.local_files import expand_home, hash_files
from fimbench.errors import InputError
from fimbench.mining.miner_config import InstalledPackages, MinerConfig
from fimbench.runner.planning.pip_settings import IndexSettings, read_index_settings
from fimbench.system.cache_directory import get_cache_directory
from fimbench.system.platform_tag import get_platform_tag
from fimbench.system.redaction import Redactor

_PINNED_REQUIREMENT = re.compile(
    r"[\w.-]+(\[[\w,.-]+\])? *== *[\w.!+]+|([^@]+@ *)?git\+\S+@[0-9a-f]{40}([#\[].*)?"
)
# The process that runs a miner imports these itself, so an entry cannot have other versions.
_HARNESS_PACKAGES = ("numba", "llvmlite", "numpy", "psutil")
_UV_INDEX_VARIABLE = re.compile(r"UV_((DEFAULT_|EXTRA_)?INDEX(_URL)?|FIND_LINKS)$")
_STDERR_TAIL_LENGTH = 1500


def install_requirements(configs: list[MinerConfig], spec_directory: Path) -> list[MinerConfig]:
    """Return `configs` with their `packages` set."""
    families = {tuple(config.requires): config.family for config in configs if config.requires}
    packages = {
        requires: _install_cached(requires, family, spec_directory)
        for requires, family in families.items()
    }
    return [replace(config, packages=packages.get(tuple(config.requires))) for config in configs]


def _install_cached(
    requires: tuple[str, ...], name: str, spec_directory: Path
) -> InstalledPackages:
    """A version or a commit is installed once. A path or a branch may change, so it is not."""
    root = get_cache_directory() / "packages" / get_platform_tag()
    constraints = "\n".join(f"{each}=={metadata.version(each)}" for each in _HARNESS_PACKAGES)
    # The same name and version can be another package on another index.
    index = read_index_settings()
    variables = {key: value for key, value in os.environ.items() if _UV_INDEX_VARIABLE.match(key)}
    key = repr(
        (requires, constraints, index.arguments, sorted({**variables, **index.variables}.items()))
    )
    target = root / hashlib.sha256(key.encode()).hexdigest()[:16]
    is_pinned = all(map(_PINNED_REQUIREMENT.fullmatch, requires))
    if not (is_pinned and target.is_dir()):
        root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=root) as temporary_directory:
            staging = Path(temporary_directory, "packages")
            _run_uv_install(requires, name, spec_directory, staging, constraints, index)
            target = target if is_pinned else root / _compute_version(staging).rpartition(" ")[2]
            with suppress(OSError):  # `target` exists, perhaps from a concurrent run.
                staging.rename(target)
    return InstalledPackages(str(target), _compute_version(target))


def _run_uv_install(
    requires: tuple[str, ...],
    name: str,
    spec_directory: Path,
    target: Path,
    constraints: str,
    index: IndexSettings,
) -> None:
    """Install into `target`, whose parent is a temporary directory."""
    constraints_file = target.with_name("constraints.txt")
    constraints_file.write_text(constraints, "utf-8")
    # Setuptools reuses files in a project's `build/` that are newer than their source.
    build_directory, setuptools_config = (
        f".fimbench-{target.parent.name}",
        target.with_name("setuptools.cfg"),
    )
    setuptools_config.write_text(f"[build]\nbuild_base = {build_directory}\n", "utf-8")
    command = [find_uv_bin(), "pip", "install", "--quiet", "--python", sys.executable]
    options = ["--target", str(target), "--constraint", constraints_file.as_uri(), *index.arguments]
    environment = {
        "UV_CACHE_DIR": str(get_cache_directory() / "uv"),
        "UV_COMPILE_BYTECODE": "1",
        **os.environ,
        **index.variables,
        "DIST_EXTRA_CONFIG": str(setuptools_config),
    }
    try:
        process = subprocess.run(
            [*command, *options, *map(expand_home, requires)],
            cwd=spec_directory,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    finally:
        for requirement in requires:
            project = spec_directory / expand_home(requirement).partition("[")[0]
            shutil.rmtree(project / build_directory, ignore_errors=True)
    if process.returncode:
        # The message may reach a CI log.
        mask = Redactor.from_entry({"requires": requires, "index": index.variables}).mask_value
        raise InputError(
            f"Could not install what {name} requires ({', '.join(mask(requires))}). Its packages"
            f" must accept the installed {', '.join(_HARNESS_PACKAGES)}.\n"
            + mask(process.stderr)[-_STDERR_TAIL_LENGTH:].strip()
        )


def _compute_version(target: Path) -> str:
    """Return the packages in `target` with their versions, and a hash of their RECORD files."""
    distributions = sorted(
        (
            distribution
            for distribution in metadata.distributions(path=[str(target)])
            if distribution.name.lower() not in _HARNESS_PACKAGES
        ),
        key=lambda distribution: distribution.name.lower(),
    )
    hashes = sorted(
        f"{file} {file.hash.value}"
        for distribution in distributions
        for file in distribution.files or ()
        if file.hash and file.parts[0] not in ("bin", "..") and ".dist-info" not in file.parts[0]
    )
    versions = ", ".join(f"{each.name} {each.version}" for each in distributions)
    return f"{versions} {hash_files([], repr((versions, hashes)))}"
