"""The limit on the memory of a stored result."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from fimbench.errors import Message, TooManyItemsetsError
from fimbench.system.free_memory import get_available_memory
from fimbench.system.quantities import parse_byte_size

ByteSize = int | str  # Bytes, or text such as "4GiB".

_MIN_CHECKED_BYTES = 1 << 24  # Reading the available memory takes longer than a small search.
_HINT = (
    'Use count(), target="closed" or a higher support, stream them to a file with '
    "`fimbench mine`, or pass a larger memory_budget."
)


@dataclass(frozen=True)
class MemoryBudget:
    """`explicit_bytes`, or half of the available memory if that is None."""

    explicit_bytes: int | None

    @classmethod
    def from_size(cls, memory_budget: ByteSize | None) -> Self:
        return cls(
            None if memory_budget is None else parse_byte_size(memory_budget, "a memory_budget")
        )

    @cached_property
    def limit(self) -> int:
        return get_available_memory() // 2 if self.explicit_bytes is None else self.explicit_bytes

    def check(self, n_bytes: int, subject: str, hint: Message = _HINT) -> None:
        should_check = self.explicit_bytes is not None or n_bytes > _MIN_CHECKED_BYTES
        if should_check and n_bytes > self.limit:
            raise TooManyItemsetsError(
                t"{subject} would exceed the memory budget of {self.limit / 2**20:,.1f} MiB. {hint}"
            )
