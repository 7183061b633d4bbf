"""A user's Python function, such as `mine(transactions, min_count)`.

Its parameters determine the input form, and the type of its result determines the output form.
"""

import inspect
import os
import sys
from abc import abstractmethod
from collections.abc import Callable, ItemsView, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from numbers import Integral
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Self, get_type_hints

import numpy as np

from fimbench.adapters.custom.custom_miner import CustomMiner
from fimbench.adapters.custom.local_files import (
    PACKAGES_VARIABLE,
    find_local_modules,
    find_referenced_files,
    hash_files,
    resolve_path,
)
from fimbench.adapters.list_input import measure_list_bytes, prefault_rows
from fimbench.adapters.native_results import (
    copy_pairs,
    from_flat,
    from_python,
    is_flat,
    iter_pair_batches,
    make_pair_error,
)
from fimbench.adapters.native_rules import from_python_rules
from fimbench.data.transactions import Transactions
from fimbench.errors import InputError, MinerError, suggest_close_match
from fimbench.itemsets.blocks import Part, split_into_parts
from fimbench.itemsets.flat_itemsets import UNKNOWN_LENGTH, Counts, FlatItemsets
from fimbench.miners.contract import Trace
from fimbench.model.query import Query

_FLAT_FORM = "flat arrays"
_MATERIALIZED_TYPES = (list, tuple, set, dict, ItemsView, FlatItemsets, Counts)


class RowLists:
    """The input as Python lists. A function may mutate them, so they are rebuilt after each use."""

    def __init__(self, db: Transactions) -> None:
        self._db = db
        self._lists = db.to_lists()
        self.is_dirty = False

    def get_lists(self) -> list[list[int]]:
        if self.is_dirty:
            self._lists, self.is_dirty = self._db.to_lists(), False
        return self._lists


@dataclass(frozen=True)
class FunctionMiner(CustomMiner):
    source: ClassVar[str] = "a Python function"
    input_form: ClassVar[str] = "Python lists"  # `load` may override it.
    output_form: ClassVar[str] = "Python objects"
    compiles: ClassVar[bool] = True
    parameter_format: ClassVar[str] = "`{}` parameter"

    @property
    @abstractmethod
    def function(self) -> Callable[..., Any]:
        """The user's function, which is imported on first access."""

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        try:
            return list(inspect.signature(self.function).parameters.values())
        except ValueError:  # A compiled function may have no signature.
            return []

    @cached_property
    def _has_array_parameters(self) -> bool:
        return [parameter.name for parameter in self._parameters[:2]] == ["offsets", "items"]

    @cached_property
    def _has_flat_input(self) -> bool:
        with suppress(Exception):  # The user's annotations may fail to evaluate.
            if get_type_hints(self.function)[self._parameters[0].name] is Transactions:
                return True
        return self._has_array_parameters

    def load(self) -> None:
        if self._has_flat_input:
            vars(self)["input_form"] = _FLAT_FORM

    def has_parameter(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self._parameters[2:])

    def is_required(self, name: str) -> bool:
        return any(
            each.name == name and each.default is each.empty for each in self._parameters[2:]
        )

    def skip_reason(self, query: Query) -> str | None:
        if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in self._parameters):
            for name in self.user_options:
                if not self.has_parameter(name):
                    return f"has no `{name}` parameter for that option"
        return super().skip_reason(query)

    def prepare(self, db: Transactions) -> RowLists | Transactions:
        if self._has_flat_input:
            # Item numbers replace the labels, so that the function cannot log a label.
            return Transactions(db.offsets.copy(), db.items.copy(), np.arange(db.n_items))
        return RowLists(db)

    def input_bytes(self, prepared: RowLists | Transactions) -> int:
        if isinstance(prepared, RowLists):
            return measure_list_bytes(prepared.get_lists())
        return prepared.nbytes

    def settle(self, prepared: RowLists | Transactions, query: Query) -> None:
        if isinstance(prepared, RowLists):
            prefault_rows(prepared.get_lists())
        self.warm_up(query)

    def _call_function(self, prepared: RowLists | Transactions, query: Query, trace: Trace) -> Any:
        data: tuple[Any, ...] = (prepared,)
        if isinstance(prepared, RowLists):
            data = (prepared.get_lists(),)
            prepared.is_dirty = True
        elif self._has_array_parameters:
            data = prepared.offsets, prepared.items
        settings = self.get_settings(query)
        if self.has_parameter("trace"):
            settings["trace"] = trace
        result = self.function(*data, query.min_count, **settings)
        if isinstance(result, Integral) and settings.get("output") == "count":
            trace.output_form = "counts"
            return Counts({UNKNOWN_LENGTH: int(result)} if result else {})
        if is_flat(result):
            trace.output_form = _FLAT_FORM
        elif not isinstance(result, Iterable):
            raise make_pair_error(result)
        elif isinstance(result, Mapping) and not isinstance(result, dict):
            return iter(result.items())  # It may compute its entries on access.
        return result

    def mine(self, prepared: RowLists | Transactions, query: Query, trace: Trace) -> Any:
        result = self._call_function(prepared, query, trace)
        if isinstance(result, _MATERIALIZED_TYPES):
            return result
        return copy_pairs(result) if query.confidence is None else list(map(_copy_rule, result))

    def collect(self, native: Any, db: Transactions, query: Query) -> FlatItemsets | Counts:
        if query.confidence is not None:
            return from_python_rules(native, db)
        if isinstance(native, Counts):
            return native
        return from_flat(native, db) if is_flat(native) else from_python(native, db)

    def stream(self, db: Transactions, query: Query, trace: Trace) -> Iterator[Part]:
        result = self._call_function(self.prepare(db), query, trace)
        is_materialized = isinstance(result, _MATERIALIZED_TYPES)
        for batch in [result] if is_materialized else iter_pair_batches(result):
            yield from split_into_parts(self.collect(batch, db, query), query.output == "count")


def _copy_rule(rule: Any) -> Any:
    """Copy the sides, as `copy_pairs` does. `from_python_rules` reports a malformed rule."""
    try:
        antecedent, consequent, count, confidence = rule
        return tuple(antecedent), tuple(consequent), count, confidence
    except TypeError, ValueError:
        return rule


@dataclass(frozen=True)
class FileFunction(FunctionMiner):
    """A function that is named as FILE.py:FUNCTION."""

    path: Path
    name: str
    base_directory: Path  # For relative paths in the options.

    @classmethod
    def from_reference(cls, reference: str, options: Mapping[str, Any], directory: Path) -> Self:
        file_name, _, name = reference.rpartition(":")
        if not file_name.endswith(".py") or not name.isidentifier():
            raise InputError(f"Name a Python miner as FILE.py:FUNCTION, not '{reference}'.")
        path = resolve_path(directory, file_name)
        return cls(dict(options), path, name, resolve_path(directory, "."))

    @property
    def runtime(self) -> str:
        return f"python:{self.path}"

    def files(self) -> list[Path]:
        return self.find_named_files(only_relative=True)

    def find_named_files(self, only_relative: bool = False) -> list[Path]:
        """An option may name more code, such as the directory of one version of a package."""
        values = map(str, self.user_options.values())
        option_files = find_referenced_files(self.base_directory, values, only_relative)
        return list(
            dict.fromkeys([*filter(Path.is_file, find_local_modules(self.path)), *option_files])
        )

    def missing(self) -> str | None:
        return None if self.path.is_file() else f"there is no file {self.path}"

    def version(self) -> str:
        return hash_files(self.find_named_files(), self.name)

    @cached_property
    def function(self) -> Callable[..., Any]:
        namespace = vars(_import_file(self.path))
        functions: dict[str, Callable[..., Any]] = {
            name: value for name, value in namespace.items() if callable(value)
        }
        if self.name not in functions:
            hint = suggest_close_match(self.name, functions)
            raise MinerError(f"{self.path.name} has no function '{self.name}'.{hint}")
        return functions[self.name]


def _import_file(path: Path) -> ModuleType:
    """Import a file once. Only the entry's `requires` precede its directory in `sys.path`."""
    # Cached bytecode is validated by mtime in whole seconds, so it could hide an edit.
    sys.dont_write_bytecode = True
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
        if packages_directory := os.environ.get(PACKAGES_VARIABLE):
            sys.path.insert(0, packages_directory)
    name = path.stem.replace(".", "_")
    while name in sys.modules or ((spec := find_spec(name)) and spec.origin != str(path)):
        if getattr(sys.modules.get(name), "__file__", None) == str(path):
            return sys.modules[name]
        name += "_"  # Do not shadow another module of this name.
    spec = spec_from_file_location(name, path)
    assert spec is not None
    module = sys.modules[name] = module_from_spec(spec)
    try:
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
    return module
