"""How a user's program departs from the FIMI workshop's contract. Specs use these field names."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from fimbench.errors import InputError

SupportRounding = Literal["ceil", "floor", "nearest"]
# The input and output forms that a report shows for a converted input and a compressed result.
CONVERTED_FORM, COMPRESSED_FORM = "converted file", "compressed file"
_MAX_FIRST_ITEM = 1_000_000
_RULE_GROUPS = "antecedent", "consequent", "count", "confidence"


@dataclass(frozen=True, kw_only=True)
class InputFormat:
    """The input that a program expects. It is written before the timer starts."""

    first_item: int = 0
    """The lowest item number, in the input and in the result."""
    trailing_space: bool = False
    """Write a space after the last item of each row too."""
    append_empty_row: bool = False
    """End the file with an empty row, which {rows} and {support} count."""
    support_rounding: SupportRounding = "ceil"
    """How the program rounds {support} or {percent} of the rows to a count."""
    convert: str | None = None
    """A shell command that reads {input} and writes {converted}, which the program then gets."""

    def __post_init__(self) -> None:
        if not 0 <= self.first_item <= _MAX_FIRST_ITEM:
            raise InputError(f"first_item must be 0 to {_MAX_FIRST_ITEM:,}, not {self.first_item}.")
        for placeholder in ("{input}", "{converted}"):
            if self.convert is not None and placeholder not in self.convert:
                raise InputError(f"convert has no {placeholder} placeholder.")


@dataclass(frozen=True, kw_only=True)
class OutputFormat:
    """The result that a program writes. It is parsed after the timer stops."""

    file: str | None = None
    """The name of the result file. Each call then has an empty working directory of its own."""
    pattern: str | None = None
    """Matches the start of a result line, with the groups `items` and `count`. For rules the groups
    are `antecedent`, `consequent`, `count` and `confidence`."""
    count_pattern: str | None = None
    """Finds the number of itemsets in what the program prints, under `output: count`."""
    count_includes_empty_set: bool = False
    """That number includes the empty set, for the target `all`."""
    first_length: Literal[0, 1] | None = None
    """The matches of count_pattern are the numbers of itemsets by length, from this length."""
    convert: str | None = None
    """FILE.py:FUNCTION, which takes the result file's path and yields (items, count) pairs."""

    def __post_init__(self) -> None:
        path = PurePath(self.file or "")
        if self.file is not None and (path.anchor or ".." in path.parts or not path.name):
            raise InputError(f"file must be a name in the working directory, not {self.file!r}.")
        if self.pattern is not None and self.convert is not None:
            raise InputError("Give pattern or convert, not both.")
        groups = _RULE_GROUPS if self.has_group("antecedent") else ("items", "count")
        if self.pattern is not None and not all(map(self.has_group, groups)):
            raise InputError(
                r"pattern needs the groups items and count: '(?P<items>.*) #SUP: (?P<count>\d+)'."
                f" For rules it needs {', '.join(_RULE_GROUPS)}."
            )
        if self.count_pattern is None:
            if self.first_length is not None or self.count_includes_empty_set:
                raise InputError("first_length and count_includes_empty_set need a count_pattern.")
        elif _compile_pattern(self.count_pattern, "count_pattern").groups != 1:
            raise InputError(r"count_pattern needs one group around its number: '(\d+) itemsets'.")
        if self.convert is not None and not re.fullmatch(r".+\.py:\w+", self.convert):
            raise InputError(f"convert must be FILE.py:FUNCTION, not {self.convert!r}.")

    def has_group(self, name: str) -> bool:
        return name in _compile_pattern(self.pattern or "", "pattern").groupindex


def _compile_pattern(pattern: str, key: str) -> re.Pattern[bytes]:
    try:
        return re.compile(pattern.encode())
    except re.error as error:
        raise InputError(f"{key} is not a regular expression: {error}.") from None
