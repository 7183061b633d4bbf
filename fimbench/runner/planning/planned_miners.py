"""Inspect each miner of a spec once, and record all that the rest of a run needs from it."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from fimbench.adapters.custom.command import Command
from fimbench.adapters.external.packaged_miner import PackagedMiner
from fimbench.adapters.program import get_last_lines
from fimbench.miners.contract import Miner
from fimbench.miners.miner_options import get_option_fields
from fimbench.mining.miner_config import Dependencies, InstalledPackages, MinerConfig
from fimbench.runner.planning.builds import build_sources
from fimbench.runner.planning.dependencies import find_dependencies
from fimbench.runner.planning.environment import format_software_versions
from fimbench.runner.planning.requirements import install_requirements
from fimbench.runner.planning.toolchains import find_interpreted_language
from fimbench.storage.records import AlgorithmMetadata, BuildMetadata
from fimbench.system.keyed_digest import compute_digest
from fimbench.system.redaction import Redactor, map_strings

NOT_INSTALLED = "not installed"


@dataclass(frozen=True)
class PlannedMiner:
    config: MinerConfig  # With the packages and dependencies found on this host.
    metadata: AlgorithmMetadata  # Redacted, for the manifest.
    is_stateless: bool
    missing_reason: str | None  # Why it cannot run on this host. Not redacted.
    requirement: str | None  # The pip requirement of an external miner.


def plan_miners(
    configs: list[MinerConfig],
    spec_directory: Path,
    miners: Mapping[str, Miner] = frozendict(),
    show_progress: bool = False,
    commits: Mapping[str, str] = frozendict(),
) -> list[PlannedMiner]:
    """Install, build and inspect each config's miner, which is created if not in `miners`."""
    planned_miners = []
    dependencies: dict[str, Dependencies | None] = {}
    configs = install_requirements(configs, spec_directory)
    for config in build_sources(configs, spec_directory, show_progress, commits):
        # Numeric options name no files, so the settings of a numeric sweep share one search.
        options = [value for value in config.options.values() if not isinstance(value, int | float)]
        key = repr((config.use, config.to_entry() | {"options": options}))
        with _prepend_to_sys_path(config.packages):
            miner = miners.get(config.name) or config.create_miner(spec_directory)
            missing_reason = _find_missing_reason(config, miner, spec_directory)
            if not missing_reason and key not in dependencies:
                dependencies[key] = find_dependencies(config, miner, spec_directory)
            config = replace(config, dependencies=dependencies.get(key))
            metadata = _build_metadata(config, miner, spec_directory, not missing_reason)
        requirement = miner.requirement if isinstance(miner, PackagedMiner) else None
        planned_miners.append(
            PlannedMiner(config, metadata, miner.stateless, missing_reason, requirement)
        )
    return planned_miners


def redact_output(text: str, config: MinerConfig, spec_directory: Path) -> str:
    """Mask the private values of `config` and of the environment in a miner's output."""
    if not text:  # Most calls of a miner print nothing.
        return text
    redactor = Redactor.from_entry(config.to_entry(), spec_directory)
    return redactor.with_inherited_environment().redact_output(text)


def read_build_log(config: MinerConfig, spec_directory: Path) -> str:
    """Return the redacted output of the config's build, or an empty string if it has none."""
    log = Path(config.built.log_path).read_text("utf-8", "replace") if config.built else ""
    return redact_output(log, config, spec_directory)


def _find_missing_reason(config: MinerConfig, miner: Miner, spec_directory: Path) -> str | None:
    if config.built and config.built.error:
        # The reason is printed, perhaps into a CI log.
        log = get_last_lines(read_build_log(config, spec_directory))
        error = Redactor.from_entry(config.to_entry()).mask_value(config.built.error)
        return f"its build failed: {error}.\n{log}"
    reason = miner.missing()
    return f"in its built source, {reason}" if reason and config.built else reason


def _find_language(config: MinerConfig, miner: Miner) -> str:
    """An interpreter decides before a compiler, which may have built only an extension."""
    program = miner.find_program() if isinstance(miner, Command) else None
    interpreted = "Python" if config.python else program and find_interpreted_language(program)
    return interpreted or next(iter(config.built.compilers.values() if config.built else ()), "")


@contextmanager
def _prepend_to_sys_path(packages: InstalledPackages | None) -> Iterator[None]:
    """Let metadata lookups find `packages`. Nothing may be imported from them in this process."""
    original_path = sys.path
    sys.path = [packages.directory, *original_path] if packages else original_path
    try:
        yield
    finally:
        sys.path = original_path


def _build_metadata(
    config: MinerConfig, miner: Miner, spec_directory: Path, is_installed: bool
) -> AlgorithmMetadata:
    defaults = {option.name: getattr(miner, option.name) for option in get_option_fields(miner)}
    entry = config.to_entry() | {"options": {**defaults, **config.options}}
    redactor = Redactor.from_entry(entry, spec_directory)
    # With relative paths, so that moving the spec's directory does not change the digest.
    unredacted = map_strings(entry, redactor.relativize_paths)
    redacted = redactor.redact_entry(entry)
    build = None
    if built := config.built:
        compilers = [redactor.redact_paths(compiler) for compiler in built.compilers]
        build = BuildMetadata(
            built.source_digest, built.commit, redacted.get("build", []), compilers
        )
    return AlgorithmMetadata(
        family=config.family,
        use=config.use,
        options=redacted["options"],
        threads=config.threads,
        version=config.get_version(miner) if is_installed else NOT_INSTALLED,
        source=miner.source,
        # One user's miners are likely to share code, so they cannot verify each other.
        runtime=miner.runtime if config.use else "the user's own",
        scope=miner.scope,
        input_form=miner.input_form,
        output_form=miner.output_form,
        swept={  # A string is already a redacted label.
            key: value if isinstance(value, str) else redactor.redact_value(value)
            for key, value in config.swept.items()
        },
        techniques=miner.techniques() if is_installed else [],
        invoked_as={key: value for key, value in redacted.items() if key != "options"},
        software=format_software_versions(miner.scope),
        private_digest="" if redacted == unredacted else compute_digest(unredacted),
        build=build,
        cite=config.cite,
        language=_find_language(config, miner),
    )
