"""The record of how a data set was read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, repr=False)
class Reading:
    """How a data set was read. Its `repr` is the summary that commands print.

    Attributes
    ----------
    options : mapping
        The keyword arguments with which `load` reads the source in the same way.
    left_out : sequence of str
        A description of each kind of line, row or column that gave no items.
    """

    layout: str
    details: Sequence[str] = ()
    left_out: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    source: str = "the data"
    size: str = ""

    def __repr__(self) -> str:
        details = f" ({'; '.join(self.details)})" if self.details else ""
        left_out = f" Left out: {'; '.join(self.left_out)}." if self.left_out else ""
        return f"Read {self.source} as {self.layout}{details}: {self.size}.{left_out}"
