"""The base class and helpers for the miners of third-party Python packages."""

from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Any, ClassVar, Literal

import numpy as np

from fimbench.data.transactions import Transactions
from fimbench.kernels.array_types import Bools
from fimbench.miners.contract import Miner
from fimbench.model.query import Query

_NOT_INSTALLED = "not installed"


@dataclass(frozen=True)
class PackagedMiner(Miner):
    algorithm: str

    distribution: ClassVar[str]  # Its name for pip.
    module: ClassVar[str]
    pinned_version: ClassVar[str | None] = None  # Set if the adapter uses a private API.

    @property
    def requirement(self) -> str:
        return self.distribution + (f"=={self.pinned_version}" if self.pinned_version else "")

    def missing(self) -> str | None:
        version, install_command = self.version(), f"pip install {self.requirement}"
        if version == _NOT_INSTALLED:
            return f"{self.distribution} is not installed: {install_command}"
        if self.pinned_version and version != f"{self.distribution} {self.pinned_version}":
            return f"{version} is installed, not {self.pinned_version}: {install_command}"
        return None

    def version(self) -> str:
        try:
            return f"{self.distribution} {metadata.version(self.distribution)}"
        except metadata.PackageNotFoundError:
            return _NOT_INSTALLED

    def load(self) -> None:
        self.import_library()

    def import_library(self) -> Any:
        return import_module(self.module)


@dataclass(frozen=True)
class UnboundedLengthMiner(PackagedMiner):
    """A miner whose package has no parameter for `max_length`."""

    def skip_reason(self, query: Query) -> str | None:
        return super().skip_reason(query) or ("has no max_length" if query.max_length else None)


def to_one_hot(db: Transactions, n_empty_rows: int = 0, order: Literal["C", "F"] = "C") -> Bools:
    table = np.zeros((db.n_rows + n_empty_rows, db.n_items), np.bool_, order)
    table[np.repeat(np.arange(db.n_rows), db.lengths), db.items] = True
    return table


def to_relative_support(min_count: int, n_rows: int) -> float:
    """Return a support that means `min_count` whatever the floating-point rounding.

    `n_rows` includes an empty row, so every `min_count` from `n_rows` up gives an empty result.
    """
    return (min(min_count, n_rows) - 0.5) / n_rows
