"""Run an entry's `build` commands in a copy of its source, once for each machine's toolchain."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import FileLock

from fimbench.adapters.custom.local_files import hash_files
from fimbench.errors import InputError
from fimbench.measure.processes import describe_exit, kill_tree
from fimbench.mining.miner_config import Build, MinerConfig
from fimbench.runner.planning.environment import get_environment
from fimbench.runner.planning.sources import Snapshot, fetch_source, get_git_environment
from fimbench.runner.planning.toolchains import describe_toolchain, find_compilers
from fimbench.system.cache_directory import get_cache_directory

_TIMEOUT_SECONDS = 3600.0  # For all of an entry's `build` commands.


def build_sources(
    configs: list[MinerConfig],
    spec_directory: Path,
    show_progress: bool = False,
    commits: Mapping[str, str] = frozendict(),
) -> list[MinerConfig]:
    """Return `configs` with `built` set where they have a `source`.

    `commits` overrides `source.commit`, by config name.
    """
    builds: dict[str, Build] = {}
    built_configs = []
    for config in configs:
        source = dict(config.source or {})
        if config.name in commits:
            source["commit"] = commits[config.name]
        key = repr((source, config.build, config.env))
        if source and key not in builds:
            try:
                snapshot = fetch_source(source, spec_directory)
            except (InputError, OSError) as error:
                raise InputError(f"Cannot read the source of {config.family}. {error}") from None
            message = f"Building {config.family}" if show_progress and config.build else ""
            builds[key] = _build_snapshot(snapshot, config.build, config.env, message)
        built_configs.append(replace(config, built=builds.get(key)))
    return built_configs


def _build_snapshot(
    snapshot: Snapshot, commands: Sequence[str], env: Mapping[str, str], message: str
) -> Build:
    """Print `message` unless the build is cached. A failure is returned, and is not cached."""
    environment = get_git_environment() | dict(env)
    # The CPU is in the key because hosts may share a cache, and `-march=native` is common.
    toolchain = get_environment().cpu, describe_toolchain(environment)
    key = hash_files([], repr((snapshot.digest, list(commands), sorted(env.items()), toolchain)))
    root = get_cache_directory() / "builds" / key
    directory, log_path, record_path = root / "tree", root / "build.log", root / "compilers.json"
    root.parent.mkdir(parents=True, exist_ok=True)
    # It is built in its final location, since a build may record absolute paths.
    with FileLock(root.with_suffix(".lock")):
        error = ""
        if not (record_path.is_file() and directory.is_dir()):
            if message:
                print(message, file=sys.stderr)
            shutil.rmtree(root, ignore_errors=True)
            directory.mkdir(parents=True, exist_ok=True)
            shutil.unpack_archive(snapshot.archive, directory, "tar", filter="data")
            error = _run_commands(commands, directory, environment, log_path)
            if not error:
                log = log_path.read_text("utf-8", "replace")
                record_path.write_text(json.dumps(find_compilers(log, directory, environment)))
        compilers = {} if error else json.loads(record_path.read_bytes())
    version = hash_files([], repr((snapshot.digest, list(commands), list(compilers))))
    paths = str(directory), str(snapshot.archive), str(log_path)
    return Build(*paths, snapshot.digest, snapshot.commit, compilers, version, error)


def _run_commands(
    commands: Sequence[str], directory: Path, environment: Mapping[str, str], log_path: Path
) -> str:
    """Return a description of the first failure, or an empty string."""
    # VERBOSE makes CMake's makefiles print the compiler's command lines.
    variables = {"VERBOSE": "1", "GIT_CEILING_DIRECTORIES": os.fspath(directory.parent)}
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    with log_path.open("ab", buffering=0) as log:
        for command in commands:
            log.write(f"$ {command}\n".encode())
            with subprocess.Popen(
                command,
                shell=True,
                cwd=directory,
                env={**variables, **environment},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            ) as process:
                try:
                    process.wait(deadline - time.monotonic())
                except subprocess.TimeoutExpired:
                    return f"`{command}` exceeded the build timeout of {_TIMEOUT_SECONDS:,g} s"
                finally:
                    if process.poll() is None:
                        kill_tree(process.pid)
            if process.returncode:
                return f"`{command}` {describe_exit(process.returncode)}"
    return ""
