"""A user's program. By default it is called as in FIMI: `PROGRAM DATASET MIN_COUNT OUTFILE`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from fimbench.adapters.custom.command_call import CommandCall
from fimbench.adapters.custom.command_line import (
    THRESHOLD_NAMES,
    fill_placeholders,
    find_executable,
    has_directory,
    list_path_candidates,
    list_placeholders,
    parse_arguments,
    to_absolute_argument,
)
from fimbench.adapters.custom.custom_miner import CustomMiner
from fimbench.adapters.custom.format_conversion import convert_input
from fimbench.adapters.custom.function import FileFunction
from fimbench.adapters.custom.local_files import (
    find_referenced_files,
    hash_files,
    resolve_path,
)
from fimbench.adapters.custom.thresholds import format_fraction
from fimbench.adapters.file_input import InputFile
from fimbench.adapters.program import Program, get_last_lines
from fimbench.adapters.program_output import parse_reported_metrics
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.program_formats import CONVERTED_FORM, InputFormat, OutputFormat
from fimbench.model.query import Query
from fimbench.system.command_lines import split_command

PLACEHOLDER_NAMES = ("input", *THRESHOLD_NAMES, *(each.name for each in fields(Query)))


@dataclass(frozen=True)
class Command(CustomMiner, Program):
    """`MinerConfig` sets the fields from `env` onwards from the spec keys of the same names."""

    arguments: tuple[str, ...]
    working_directory: Path
    # With a command for each target, `top` or `rules`, all of them. `arguments` is then the first.
    arguments_by_target: Mapping[str, tuple[str, ...]] = frozendict()
    spec_directory: Path | None = None  # Differs from `working_directory` for a built source.
    env: Mapping[str, str] = field(default_factory=dict)  # Only for finding the program's files.
    reports: Mapping[str, Any] = field(default_factory=dict)  # Patterns for self-reported metrics.
    input_format: InputFormat = field(default_factory=InputFormat)
    output_format: OutputFormat = field(default_factory=OutputFormat)

    compiles: ClassVar[bool] = True  # `warm_up` must cache `_can_print_counts` before any fork.
    source: ClassVar[str] = "a program"
    parameter_format: ClassVar[str] = "{{{}}} placeholder"

    def __post_init__(self) -> None:
        super().__post_init__()
        for command in self.list_commands():
            for name in ("input", *self.user_options):
                if not command.has_parameter(name):
                    raise InputError(f"The command has no {{{name}}} placeholder.")
            if not any(map(command.has_parameter, {*THRESHOLD_NAMES, "top"} - self.options.keys())):
                raise InputError(
                    "The command has no {min_count}, {support} or {percent} placeholder."
                )
        if self.input_format.convert:
            vars(self)["input_form"] = CONVERTED_FORM

    @classmethod
    def from_arguments(
        cls,
        arguments: Sequence[str] | Mapping[str, Sequence[str]],
        options: Mapping[str, Any],
        directory: Path,
    ) -> Command:
        """`arguments` is one command line, or one for each target."""
        names, directory = [*PLACEHOLDER_NAMES, *options], resolve_path(directory, ".")
        if not isinstance(arguments, Mapping):
            return cls(dict(options), parse_arguments(arguments, names), directory)
        if "target" in options:
            raise InputError("With a command for each target, remove the option target.")
        by_target = {target: parse_arguments(each, names) for target, each in arguments.items()}
        return cls(dict(options), next(iter(by_target.values())), directory, by_target)

    @cached_property
    def _commands_by_target(self) -> dict[str, Command]:
        return {
            target: replace(
                self,
                options=self.options | ({"target": target} if target in self.targets else {}),
                arguments=arguments,
                arguments_by_target={},
            )
            for target, arguments in self.arguments_by_target.items()
        }

    def list_commands(self) -> list[Command]:
        """Return a miner for each command line."""
        return list(self._commands_by_target.values()) or [self]

    def _select_command(self, query: Query) -> Command:
        task_keys = ["rules"] if query.confidence else ["top"] if query.top else []
        commands = map(self._commands_by_target.get, [*task_keys, query.target])
        return next(filter(None, commands), self.list_commands()[0])

    @cached_property
    def _converter(self) -> FileFunction | None:
        """The file of `output_format.convert` is beside the spec, or else in the built source."""
        if not (reference := self.output_format.convert):
            return None
        directories = filter(None, (self.spec_directory, self.working_directory))
        candidates = [FileFunction.from_reference(reference, {}, each) for each in directories]
        return next((each for each in candidates if not each.missing()), candidates[0])

    @property
    def rule_pattern(self) -> str | None:
        return self.output_format.pattern if self.output_format.has_group("antecedent") else None

    def has_parameter(self, name: str) -> bool:
        return name in list_placeholders(self.arguments)

    def skip_reason(self, query: Query) -> str | None:
        return CustomMiner.skip_reason(self._select_command(query), query)

    def find_program(self) -> Path | None:
        return find_executable(self.arguments[0], self.working_directory, os.environ | self.env)

    def find_named_files(self, only_relative: bool = False) -> list[Path]:
        option_values = [*map(str, self.user_options.values())]
        environment = os.environ | self.env
        command_lines = [[*command.arguments, *option_values] for command in self.list_commands()]
        if self.input_format.convert:
            with suppress(ValueError):  # The shell reports an unbalanced quote.
                command_lines.append(split_command(self.input_format.convert))
        candidates = [
            name for each in command_lines for name in list_path_candidates(each, environment)
        ]
        files = find_referenced_files(self.working_directory, candidates, only_relative)
        return files + (self._converter.find_named_files() if self._converter else [])

    def files(self) -> list[Path]:
        """Files with an absolute path must exist on each worker, and are not copied."""
        return self.find_named_files(only_relative=True)

    def missing(self) -> str | None:
        reasons = [command._describe_missing_program() for command in self.list_commands()]
        return next(filter(None, reasons), self._converter.missing() if self._converter else None)

    def _describe_missing_program(self) -> str | None:
        name = self.arguments[0]
        if self.find_program():
            return None
        if not resolve_path(self.working_directory, name).is_file():
            return f"there is no program {name}"
        if has_directory(name):
            return f"{name} is not executable: chmod +x {name}"
        return f"{name} is not on the PATH: write ./{name}"

    def version(self) -> str:
        programs = [each.find_program() or self.working_directory for each in self.list_commands()]
        return hash_files(dict.fromkeys([*programs, *self.find_named_files()]))

    def prepare(self, db: Transactions) -> InputFile:
        input_file = InputFile(db, self.input_format)
        if self.input_format.convert:
            convert_input(input_file, self.input_format.convert, self.working_directory)
        return input_file

    def warm_up(self, query: Query) -> None:
        self._select_command(query)._select_arguments(query)

    def mine(self, prepared: InputFile, query: Query, trace: Trace) -> CommandCall:
        command = self._select_command(query)
        return command._run_command(command._select_arguments(query), prepared, query, trace)

    def collect_in_pieces(
        self, native: Any, db: Transactions, query: Query
    ) -> Iterator[FlatItemsets | Counts]:
        call: CommandCall = native
        command = self._select_command(query)
        has_frequent_item = db.item_counts().max(initial=0) >= query.min_count
        if query.min_count > call.row_count and not command.has_parameter("min_count"):
            return  # No fraction exceeds 1, so the program mined at the row count.
        if call.counts is not None:
            yield call.counts
        elif query.output == "count" and self.output_format.count_pattern and has_frequent_item:
            tail = get_last_lines(call.console_output)
            raise MinerError(f"output_format.count_pattern matches nothing in the output:\n{tail}")
        elif query.confidence is not None or not call.output_path.is_file():
            yield from super().collect_in_pieces(call, db, query)
        elif self._converter:
            yield from call.convert_itemsets(self._converter.function, db)
        elif self.output_format.has_group("items"):
            yield from call.read_matching_itemsets(db, query.min_count)
        else:
            yield from call.read_itemsets(db)

    def _select_arguments(self, query: Query) -> tuple[str, ...]:
        if query.output == "count" and self.arguments[-1] == "{output}" and self._can_print_counts:
            return self.arguments[:-1]
        return self.arguments

    @cached_property
    def _can_print_counts(self) -> bool:
        """FIMI programs print counts if OUTFILE is omitted. Test that on a tiny input."""
        target: Any = next(iter(self.declared_targets), "all")
        query = Query(1, target, "count")
        try:
            input_file = self.prepare(Transactions.from_rows([[0, 1], [0, 1], [0, 2]]))
            counts = self._run_command(self.arguments[:-1], input_file, query, Trace()).counts
        except MinerError:
            return False
        return counts is not None and counts.total > 0

    def _run_command(
        self, arguments: Sequence[str], prepared: InputFile, query: Query, trace: Trace
    ) -> CommandCall:
        result_name, directory = self.output_format.file, self.working_directory
        is_output_stdout = not result_name and "output" not in list_placeholders(arguments)
        call = CommandCall(prepared, self.output_format, trace, is_output_stdout)
        values = self._get_placeholder_values(prepared, call, query)
        parameters = [fill_placeholders(argument, values) for argument in arguments[1:]]
        if result_name:
            call.output_path = call.path / fill_placeholders(result_name, values)
            call.output_path.parent.mkdir(parents=True, exist_ok=True)
            parameters = [
                each if each == result_name else to_absolute_argument(each, directory)
                for each in parameters
            ]
            directory = call.path
        command = [str(self.find_program() or arguments[0]), *parameters]
        stdout_path = call.output_path if is_output_stdout else None
        call.record_console_output(self.run_process(command, directory, stdout_path, trace))
        if query.output == "count":
            has_custom_format = bool(self.output_format.pattern or self.output_format.convert)
            call.parse_counts(query.target, has_custom_format and not self.has_parameter("output"))
        parse_reported_metrics(call.console_output, self.reports, trace)
        return call

    def _get_placeholder_values(
        self, prepared: InputFile, call: CommandCall, query: Query
    ) -> dict[str, Any]:
        threshold = query.min_count, prepared.row_count, self.input_format.support_rounding
        # An option of the same name replaces these three.
        defaults = {
            "support": format_fraction(*threshold, scale=1),
            "percent": format_fraction(*threshold, scale=100),
            "rows": prepared.row_count,
        }
        return {
            **defaults,
            **self.get_settings(query),
            "input": call.input_path,
            "min_count": query.min_count,
            "output": call.output_path,
            "max_length": query.max_length or prepared.max_row_length,
        }
