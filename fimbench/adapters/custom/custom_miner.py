"""The base class of users' functions and commands. Each gets only the settings it accepts."""

from abc import abstractmethod
from dataclasses import dataclass, fields
from typing import Any, ClassVar, get_args

from fimbench.errors import InputError
from fimbench.miners.contract import Miner
from fimbench.model.query import OPTIONAL_TASK_FIELDS, Query, Target

# An option may have the name of an optional task field. The miner then lacks that task.
_QUERY_SETTINGS = {field.name for field in fields(Query)}.difference(OPTIONAL_TASK_FIELDS)
_RESERVED_OPTIONS = {"transactions", "input", "trace", *_QUERY_SETTINGS}


@dataclass(frozen=True)
class CustomMiner(Miner):
    """The option `target` is not passed to the miner. It lists the targets that it supports."""

    options: dict[str, Any]

    targets: ClassVar[tuple[Target, ...]] = get_args(Target)
    parameter_format: ClassVar[str]  # Formats a setting's name for messages.

    def __post_init__(self) -> None:
        for name in self.user_options:
            if name in _RESERVED_OPTIONS:
                raise InputError(f"{name} is set by fimbench, and cannot be a miner's option.")
        if not all(target in self.targets for target in self.declared_targets):
            raise InputError(
                'The option target takes all, closed, maximal or several: "all closed".'
            )

    @abstractmethod
    def has_parameter(self, name: str) -> bool:
        """Return whether the miner has a parameter or a placeholder called `name`."""

    def is_required(self, name: str) -> bool:
        """Return whether the miner cannot be called without the setting `name`."""
        return self.has_parameter(name)

    @property
    def user_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if name != "target"}

    @property
    def declared_targets(self) -> list[str]:
        return str(self.options.get("target", "")).split()

    def skip_reason(self, query: Query) -> str | None:
        if self.declared_targets and query.target not in self.declared_targets:
            return f"does not mine {query.target} itemsets"
        needs_target = query.target != "all" and self.declared_targets != [query.target]
        if needs_target and not self.has_parameter("target"):
            return f"has no {self.parameter_format.format('target')} for {query.target} itemsets"
        for name in ("max_length", *OPTIONAL_TASK_FIELDS):
            if getattr(query, name) is not None and not self.has_parameter(name):
                return f"has no {self.parameter_format.format(name)}"
        for name in OPTIONAL_TASK_FIELDS:
            is_in_task, is_option = getattr(query, name) is not None, name in self.options
            if is_in_task and is_option:
                return f"has an option `{name}`, which the task sets too"
            if not (is_in_task or is_option) and self.is_required(name):
                return f"needs a value for its {self.parameter_format.format(name)}"
        return None

    def get_settings(self, query: Query) -> dict[str, Any]:
        """Return the user's options and the accepted fields of `query`, apart from min_count."""
        unset_names = [name for name in OPTIONAL_TASK_FIELDS if getattr(query, name) is None]
        return self.user_options | {
            name: value
            for name, value in vars(query).items()
            if name not in ("min_count", *unset_names) and self.has_parameter(name)
        }
