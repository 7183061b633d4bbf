"""Synthetic baskets as IBM's Quest generator makes them (Agrawal and Srikant, VLDB 1994)."""

from dataclasses import dataclass
from numbers import Integral, Real

from fimbench.data import size_limits
from fimbench.errors import InputError
lazy from fimbench.data.quest_rows import generate_rows
lazy from fimbench.data.transactions import Transactions


@dataclass(frozen=True)
class Quest:
    """Rows are filled with corrupted patterns. The defaults are the paper's T10.I4.D100K.

    Equal fields give equal rows, and a smaller `rows` gives a prefix of them.
    """

    rows: int = 100_000  # D
    row_length: float = 10  # T, a mean
    pattern_length: float = 4  # I, a mean
    items: int = 1_000  # N
    patterns: int = 2_000  # L
    seed: int = 0

    def __post_init__(self) -> None:
        for key, kind, minimum, maximum in (
            ("rows", Integral, 1, size_limits.MAX_ROWS),
            ("items", Integral, 1, size_limits.MAX_QUEST_ITEMS),
            ("patterns", Integral, 1, size_limits.MAX_QUEST_PATTERNS),
            ("seed", Integral, 0, 2**32 - 1),
            ("row_length", Real, 1, self.items),
            ("pattern_length", Real, 1, self.items),
        ):
            value = getattr(self, key)
            is_number: bool = isinstance(value, kind) and not isinstance(value, bool)
            if not (is_number and minimum <= value <= maximum):
                expected = "a whole number" if kind is Integral else "a number"
                bound = " (the number of items)" if kind is Real else ""
                raise InputError(
                    f"{key} must be {expected} from {minimum} to {maximum:,}{bound}, not {value!r}."
                )
        for count, length, maximum in (
            ("rows", "row_length", size_limits.MAX_QUEST_CELLS),
            ("rows", "pattern_length", size_limits.MAX_QUEST_CELLS),
            ("patterns", "pattern_length", size_limits.MAX_QUEST_ITEMS),
        ):
            if getattr(self, count) * getattr(self, length) > maximum:
                raise InputError(f"{count} times {length} is above the limit of {maximum:,}.")

    @property
    def name(self) -> str:
        """The customary name, such as T10I4D100K."""
        size = next(
            f"{self.rows // unit}{letter}"
            for unit, letter in ((10**6, "M"), (10**3, "K"), (1, ""))
            if self.rows % unit == 0
        )
        return f"T{self.row_length:g}I{self.pattern_length:g}D{size}"

    def generate(self) -> Transactions:
        """Labels are the integers from 0 to `items - 1`, less those that no row holds."""
        return generate_rows(
            self.rows, self.row_length, self.pattern_length, self.items, self.patterns, self.seed
        )
