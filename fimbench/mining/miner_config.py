"""One algorithm of a run, as picklable data from which any process can create its miner."""

from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from fimbench.adapters.custom.local_files import hash_files, read_file_stamp
from fimbench.miners.contract import Miner
from fimbench.mining.registry import make_miner
from fimbench.model.program_formats import InputFormat, OutputFormat

# Every other field of `MinerConfig` is a spec key that determines how the miner is invoked.
_DERIVED_FIELDS = {"family", "swept", "packages", "built", "dependencies"}
_NON_ENTRY_KEYS = {"name", "use", "threads", "cite", *_DERIVED_FIELDS}


class InstalledPackages(NamedTuple):
    """The packages that an entry `requires`, installed into a separate directory."""

    directory: str
    version: str


class Build(NamedTuple):
    """An entry's `source` after its `build` commands. All paths are in the cache."""

    directory: str
    archive: str  # A tar file of the source before the build.
    log_path: str
    source_digest: str
    commit: str
    compilers: dict[str, str]  # The language of each, by its version line.
    version: str  # Of the source, commands and compilers. Binaries may differ between hosts.
    error: str  # Empty if the build succeeded.


class Dependencies(NamedTuple):
    """The code that an entry runs beyond its own files: imports, libraries and `env`'s code."""

    files: list[str]
    file_stamps: list[tuple[int, ...]]
    installed_digest: str  # Of installed packages, which are too many files to check again.
    digest: str

    @classmethod
    def from_files(cls, files: list[Path], installed_digest: str) -> Self:
        names = [str(path) for path in files]
        stamps = [read_file_stamp(name) for name in names]
        return cls(names, stamps, installed_digest, hash_files(files, installed_digest))

    def get_current_digest(self) -> str:
        """Hash the files only if a stamp has changed, because this runs after each trial."""
        if [read_file_stamp(name) for name in self.files] == self.file_stamps:
            return self.digest
        return hash_files(map(Path, self.files), self.installed_digest)


@dataclass(frozen=True)
class MinerConfig:
    """A spec's entry, with one value for each option."""

    name: str
    family: str
    use: str | None = None
    python: str | None = None
    command: list[str] | dict[str, list[str]] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    threads: int = 1
    swept: dict[str, Any] = field(default_factory=dict)  # The options that vary in its family.
    env: dict[str, str] = field(default_factory=dict)  # For the process that it runs in.
    reports: dict[str, Any] = field(default_factory=dict)
    input_format: dict[str, Any] = field(default_factory=dict)
    output_format: dict[str, Any] = field(default_factory=dict)
    requires: list[str] = field(default_factory=list)
    source: dict[str, str] = field(default_factory=dict)
    build: list[str] = field(default_factory=list)
    cite: str = ""
    packages: InstalledPackages | None = None
    built: Build | None = None
    dependencies: Dependencies | None = None

    def get_base_directory(self, spec_directory: Path) -> Path:
        """Return the directory that the paths in `python`, `command` and `options` start from."""
        return Path(self.built.directory) if self.built else spec_directory

    def create_miner(self, spec_directory: Path) -> Miner:
        miner = make_miner(
            self.use or self.python,
            self.options,
            command=self.command,
            base_directory=self.get_base_directory(spec_directory),
        )
        if self.command is None:
            return miner
        settings: dict[str, Any] = {
            "spec_directory": spec_directory,
            "env": self.env,
            "reports": self.reports,
            "input_format": InputFormat(**self.input_format),
            "output_format": OutputFormat(**self.output_format),
        }
        return replace(miner, **settings)

    def list_local_files(self, spec_directory: Path) -> list[Path]:
        """Return the user's files that the miner needs, apart from those of its `source`."""
        files = self.create_miner(spec_directory).files()
        return [
            path for path in files if not (self.built and path.is_relative_to(self.built.directory))
        ]

    def to_entry(self) -> dict[str, Any]:
        """Return the spec keys that determine how the miner is invoked."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {key: value for key, value in values.items() if value and key not in _NON_ENTRY_KEYS}

    def get_version(self, miner: Miner) -> str:
        version = self.built.version if self.built else miner.version()
        if self.dependencies:
            version += f" {self.dependencies.get_current_digest()}"
        return version + (f" with {self.packages.version}" if self.packages else "")
