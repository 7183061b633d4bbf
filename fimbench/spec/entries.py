"""The entries of a spec's `datasets` and `algorithms` lists."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from fractions import Fraction
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    Strict,
    create_model,
    model_validator,
)

from fimbench.data.quest import Quest
from fimbench.data.read_options import ReadOptions
from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.mining.registry import is_function_reference
from fimbench.model.program_formats import InputFormat, OutputFormat
from fimbench.model.query import OutputKind, parse_share
from fimbench.spec.program_entries import BuildCommands, CitationKey, Commands, Source
from fimbench.spec.sampling import Range, build_parameter_type, draw_samples
from fimbench.spec.sections import Section, SpecError
from fimbench.spec.values import (
    DISTINCT,
    MinCounts,
    Name,
    OptionalMetrics,
    Seed,
    Supports,
    Targets,
    ThreadCounts,
    allow_scalar,
)
from fimbench.system.redaction import Redactor, has_mask

MAX_SETTINGS = 1000
SAMPLE_FAMILY = "sample"  # The name of an entry with `samples` that has no `name`.


class Thresholds(Section):
    supports: Supports | None = None
    """Shares of the rows, such as 0.35 or "35%"; or auto, which chooses about five."""
    min_counts: MinCounts | None = None
    """Numbers of rows, instead of supports."""
    top: Annotated[MinCounts, DISTINCT] | None = None
    """Numbers of the most frequent itemsets, instead of supports. Ties with the last are kept."""

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        keys = self.list_threshold_keys()
        if len(keys) > 1:
            raise SpecError(f"Give {keys[0]} or {keys[1]}, not both.", keys[1])
        return self

    def list_threshold_keys(self) -> list[str]:
        return [key for key in ("supports", "min_counts", "top") if getattr(self, key)]

    def list_thresholds(self) -> list[Fraction | int]:
        """Return the supports or the min_counts. The list is empty under `supports: auto`."""
        if self.top:
            return [1]  # Each miner must find the count of the k-th itemset.
        supports = self.supports if isinstance(self.supports, list) else []
        return [*map(parse_share, supports), *(self.min_counts or [])]


_GENERATE_KEYS: dict[str, Any] = {
    key.name: (build_parameter_type(key.type, has_range=key.name != "seed"), [key.default])
    for key in fields(Quest)
}
Generate = create_model("Generate", __base__=Section, **_GENERATE_KEYS)


class DatasetConfig(NamedTuple):
    """A data set entry, with one value for each key of `generate`."""

    name: str
    entry: DatasetEntry
    quest: Quest | None = None
    swept: Mapping[str, float] = frozendict()


class DatasetEntry(Thresholds, ReadOptions):  # type: ignore[misc]
    """A data set. Its thresholds, output and target replace the experiment's."""

    name: Name | None = None
    """What tables call it. By default its catalog name or file name."""
    use: str | None = None
    """A name from the catalog."""
    path: str | None = None
    """A file, relative to the spec."""
    generate: Generate | None = None  # type: ignore[valid-type]
    """Synthetic baskets. A list of values is swept, and a range {from, to} is sampled."""
    samples: Annotated[int, Strict(), Field(ge=1, le=MAX_SETTINGS)] | None = None
    """The number of data sets to draw from the ranges in `generate`."""
    shuffle: Seed | None = None
    """Shuffle the rows with this seed."""
    output: OutputKind | None = None
    target: Targets | None = None
    metrics: OptionalMetrics | None = None
    """Measure only these of the experiment's metrics."""

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        self.require_one_key("use", "path", "generate")
        self.to_read_options()
        self.list_configs()
        return self

    def to_read_options(self) -> ReadOptions:
        return ReadOptions(**{key.name: getattr(self, key.name) for key in fields(ReadOptions)})

    def list_configs(self) -> list[DatasetConfig]:
        parameters: dict[str, Any] = dict(self.generate or {})
        ranges = {key: value for key, value in parameters.items() if isinstance(value, Range)}
        if ranges or self.samples:
            return self._list_samples(parameters, ranges)
        if not self.generate:
            base_name = self.use or Path(str(self.path).removesuffix(".gz")).stem
            return [DatasetConfig(self._format_name(base_name), self)]
        defaults = {key: values[0] for key, values in self.generate}
        sweeps = {key: values for key, values in self.generate if len(values) > 1}
        _count_settings(sweeps, "generate")
        # The customary name, such as T10I4D100K, already states three of the keys.
        keys_in_name = () if self.name else ("row_length", "pattern_length", "rows")
        configs = []
        for setting in _expand_sweeps(sweeps):
            quest = Quest(**defaults | setting)
            labels = {key: f"{setting[key]:.10g}" for key in setting if key not in keys_in_name}
            name = _append_setting(self._format_name(quest.name), labels)
            configs.append(DatasetConfig(name, self, quest, setting))
        return configs

    def _list_samples(
        self, parameters: Mapping[str, Any], ranges: Mapping[str, Range]
    ) -> list[DatasetConfig]:
        if not (ranges and self.samples):
            raise SpecError(
                "`samples` and a range in `generate` need each other, as in `samples: 32` with"
                " `generate: {row_length: {from: 5, to: 40}}`.",
                "samples" if self.samples else "generate",
            )
        if self.shuffle is not None:
            raise SpecError("The rows of samples are already in random order.", "shuffle")
        fixed = {key: values for key, values in parameters.items() if key not in ranges}
        if swept := [key for key, values in fixed.items() if len(values) > 1]:
            raise SpecError("With `samples`, give one value or a range.", "generate", swept[0])
        quests = draw_samples({key: value for key, [value] in fixed.items()}, ranges, self.samples)
        return [
            DatasetConfig(f"{self.name or SAMPLE_FAMILY}[{number}]", self, quest)
            for number, quest in enumerate(quests, 1)
        ]

    def _format_name(self, base_name: str) -> str:
        suffix = "" if self.shuffle is None else f"[shuffle={self.shuffle}]"
        return self.name or base_name + suffix


def _count_settings(sweeps: Mapping[str, list[Any]], key: str) -> int:
    """Return the number of combinations, or raise an error at `key` if it is out of range."""
    setting_count = prod(map(len, sweeps.values()))
    if not 1 <= setting_count <= MAX_SETTINGS:
        raise SpecError(
            f"A sweep must have 1 to {MAX_SETTINGS:,} settings, not {setting_count:,}.", key
        )
    return setting_count


def _expand_sweeps[Value](sweeps: Mapping[str, list[Value]]) -> list[frozendict[str, Value]]:
    return [frozendict(zip(sweeps, values)) for values in product(*sweeps.values())]


def _append_setting(name: str, labels: Mapping[str, str]) -> str:
    setting = ",".join(f"{key}={label}" for key, label in labels.items())
    return f"{name}[{setting}]" if setting else name


def _validate_pattern(pattern: str) -> str:
    try:
        group_count = re.compile(pattern).groups
    except re.error as error:
        raise InputError(f"This is not a regular expression: {error}.") from None
    if group_count != 1:
        raise InputError(
            r"A pattern needs one pair of brackets around its number: 'took (\d+) ms'."
        )
    return pattern


Pattern = Annotated[str, AfterValidator(_validate_pattern)]
Requirement = Annotated[str, Field(pattern=r"^[^-\s][^\n]*$")]


class Reports(Section):
    """Regular expressions that extract self-reported measurements from a program's output."""

    seconds: Pattern | None = None
    ms: Pattern | None = None
    """Instead of seconds. Phases are then in milliseconds too."""
    phases: dict[Name, Pattern] = Field(default_factory=dict)
    work: dict[Name, Pattern] = Field(default_factory=dict)


# For a key of an algorithm: the keys of which it needs one, and the message if none is set.
_KEY_DEPENDENCIES = {
    "source": (["command", "python"], "`source` needs `command` or `python`, in place of `use`."),
    "build": (["source"], "`build` needs a `source` to copy, such as {path: src}."),
    "reports": (["command"], "Only a command has `reports`. A function takes `trace`."),
    "input_format": (["command"], "Only a command has `input_format`."),
    "output_format": (["command"], "Only a command has `output_format`."),
}


class AlgorithmEntry(Section):
    name: Name | None = None
    """What tables call it."""
    use: str | None = None
    """A name that `fimbench algorithms` lists."""
    python: str | None = None
    """FILE.py:FUNCTION, relative to the spec."""
    command: Commands | None = None
    """A program, with {input}, {min_count} and {output}, or one by target. No shell reads it."""
    options: dict[str, JsonValue] = Field(default_factory=dict)
    """A list of values is swept."""
    threads: ThreadCounts | None = None
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], str | int | float] = Field(
        default_factory=dict
    )
    """Environment variables for this miner."""
    reports: Reports | None = None
    input_format: InputFormat | None = None
    output_format: OutputFormat | None = None
    requires: Annotated[list[Requirement], allow_scalar(Requirement)] = Field(default_factory=list)
    """Packages for this miner alone, as pip names them: a version, a path or a git address."""
    source: Source | None = None
    """The miner's code. `python` and `command` then name files in a copy of it."""
    build: BuildCommands | None = None
    """Shell commands that run once in that copy."""
    cite: CitationKey | None = None
    """A key of your bibliography, which `fimbench paper` cites for this miner."""

    @model_validator(mode="after")
    def _check_entry(self) -> Self:
        self.require_one_key("use", "python", "command")
        if self.python is not None and not is_function_reference(self.python):
            raise SpecError(f"Name a Python miner as FILE.py:FUNCTION, not '{self.python}'.")
        for key, (required_keys, message) in _KEY_DEPENDENCIES.items():
            if getattr(self, key) and not self.filter_set_keys(*required_keys):
                raise SpecError(message, key)
        if isinstance(self.command, dict) and not self.name:
            raise SpecError("A miner with a command for each target needs a `name`.", "command")
        if self.reports and self.reports.seconds and self.reports.ms:
            raise SpecError("Give seconds or ms, not both.", "reports")
        self.count_configs([1])
        return self

    def _get_family_name(self) -> str:
        if explicit_name := self.name or self.use:
            return explicit_name
        if isinstance(self.command, list):
            return Path(self.command[0]).stem
        file, _, function = str(self.python).rpartition(":")
        return Path(file).stem if function == "mine" else function

    def _get_sweeps(self, default_threads: list[int]) -> dict[str, list[Any]]:
        sweeps = {key: value for key, value in self.options.items() if isinstance(value, list)}
        threads = self.threads or default_threads
        return {**sweeps, "threads": threads} if len(threads) > 1 else sweeps

    def count_configs(self, default_threads: list[int]) -> int:
        return _count_settings(self._get_sweeps(default_threads), "options")

    def list_configs(self, default_threads: list[int]) -> list[MinerConfig]:
        """Return a config for each setting. Each key goes to the field of the same name."""
        family, threads = self._get_family_name(), self.threads or default_threads
        keys, sweeps = self.model_dump(exclude_none=True), self._get_sweeps(default_threads)
        redactor = Redactor.from_entry(keys)
        sweep_labels = {key: redactor.label_sweep(values) for key, values in sweeps.items()}
        keys.update(name=family, env={name: str(value) for name, value in self.env.items()})
        base_config = MinerConfig(family=family, **keys)
        return [
            replace(
                base_config,
                name=_append_setting(family, labels),
                options={key: setting.get(key, value) for key, value in self.options.items()},
                threads=setting["threads"] if len(threads) > 1 else threads[0],
                swept={
                    key: labels[key] if isinstance(value, str) or has_mask(labels[key]) else value
                    for key, value in setting.items()
                },
            )
            for setting, labels in zip(_expand_sweeps(sweeps), _expand_sweeps(sweep_labels))
        ]


def _expand_dataset_shorthand(entry: object) -> object:
    """Expand a bare string, and let `name` stand for `use` in an entry that names no data."""
    if isinstance(entry, str):
        return {"path" if any(character in entry for character in "./\\") else "use": entry}
    if isinstance(entry, dict) and "name" in entry and not {"path", "generate"} & set(entry):
        return {"use": entry["name"], **entry}
    return entry


def _expand_algorithm_shorthand(entry: object) -> object:
    """Move a bare string, `use` or else `name` to `python` if it names a function, or to `use`."""
    entry = {"use": entry} if isinstance(entry, str) else entry
    if isinstance(entry, dict) and not {"python", "command"} & set(entry):
        name = entry.get("use", entry.get("name"))
        key = "python" if is_function_reference(str(name)) else "use"
        return {other: value for other, value in entry.items() if other != "use"} | {key: name}
    return entry


DatasetOrName = Annotated[
    DatasetEntry,
    BeforeValidator(_expand_dataset_shorthand, json_schema_input_type=str | DatasetEntry),
]
AlgorithmOrName = Annotated[
    AlgorithmEntry,
    BeforeValidator(_expand_algorithm_shorthand, json_schema_input_type=str | AlgorithmEntry),
]
