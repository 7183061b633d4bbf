"""A miner that an installed package registers in the entry point group `fimbench.miners`."""

import inspect
from dataclasses import dataclass
from functools import cached_property
from importlib.machinery import all_suffixes
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

from fimbench.adapters.custom.function import FunctionMiner
from fimbench.adapters.custom.local_files import hash_files
from fimbench.errors import MinerError
from fimbench.miners.contract import Miner
from fimbench.miners.miner_options import validate_options

# The runner reads these without importing the package, so a `Miner` subclass cannot replace them.
_STATIC_MEMBERS = {"runtime", "stateless", "missing", "files", "version", "techniques", "load"}
_DELEGATED_MEMBERS = {name for name in vars(Miner) if not name.startswith("_")} - _STATIC_MEMBERS


@dataclass(frozen=True)
class Plugin(FunctionMiner):
    """The entry point names a function or a `Miner` subclass. Only `load` imports it."""

    group: str
    name: str

    source: ClassVar[str] = ""

    def __post_init__(self) -> None:
        """`load` validates the options, since a function and a class have different rules."""

    @property
    def _entry_point(self) -> Any:
        return entry_points(group=self.group)[self.name]

    @property
    def _distribution(self) -> str:
        return f"{self._entry_point.dist.name} {self._entry_point.dist.version}"

    @property
    def module(self) -> str:
        return str(self._entry_point.module)

    @property
    def runtime(self) -> str:
        return f"plugin:{self.module}"

    def _find_code_files(self) -> list[Path]:
        spec = find_spec(self.module.partition(".")[0])  # A dotted name would import its parent.
        if spec is None:
            return []
        if spec.submodule_search_locations is None:
            return [Path(spec.origin or "")]
        files = (path for root in spec.submodule_search_locations for path in Path(root).rglob("*"))
        suffixes = tuple(suffix for suffix in all_suffixes() if suffix != ".pyc")
        return sorted(path for path in files if path.name.endswith(suffixes))

    def missing(self) -> str | None:
        if self._find_code_files():
            return None
        return f"{self._distribution} has no module {self.module}"

    def version(self) -> str:
        # An editable install changes without a new version number.
        digest = hash_files(self._find_code_files(), self._entry_point.value)
        return f"{self._distribution} {digest}"

    @cached_property
    def function(self) -> Any:
        return self._entry_point.load()

    def load(self) -> None:
        if inspect.isclass(self.function) and issubclass(self.function, Miner):
            miner = self.function(**validate_options(self.name, self.function, self.options))
            if missing := miner.missing():
                raise MinerError(missing)
            miner.load()
            # Instance attributes shadow the hooks that are inherited from `FunctionMiner`.
            vars(self).update({name: getattr(miner, name) for name in _DELEGATED_MEMBERS})
            # The subclass may override `skip_reason` without calling the base method.
            vars(self)["skip_reason"] = lambda query: (
                query.get_skip_reason(miner.task_fields) or miner.skip_reason(query)
            )
        else:
            super().__post_init__()
            super().load()
