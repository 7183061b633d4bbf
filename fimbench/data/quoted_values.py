"""Previews of user-supplied values, for messages."""

from collections.abc import Iterable
from itertools import islice

from fimbench.model.text import format_count

_MAX_PREVIEW_LENGTH = 40
_MAX_PREVIEW_VALUES = 4


def abbreviate(value: object) -> str:
    """Return `value` as one line of at most `_MAX_PREVIEW_LENGTH` characters."""
    text = str(value).replace("\n", "\\n")
    return text if len(text) <= _MAX_PREVIEW_LENGTH else f"{text[: _MAX_PREVIEW_LENGTH - 3]}..."


def preview_values(values: Iterable[object], max_count: int = _MAX_PREVIEW_VALUES) -> str:
    previews = [abbreviate(value) for value in islice(values, max_count + 1)]
    return ", ".join([*previews[:max_count], "..."] if len(previews) > max_count else previews)


def describe_count(number: int, noun: str) -> list[str]:
    return [format_count(number, noun)] if number > 0 else []
