"""Counts and lists in English, for messages and reports."""

from collections.abc import Iterable


def format_count(count: int, noun: str) -> str:
    """Return `1 row` or `1,200 rows`."""
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def format_list(words: Iterable[str], max_count: int = 6, conjunction: str = "and") -> str:
    """Return `a, b and c` without duplicates. Above `max_count`, it ends in `and 7 more`."""
    unique = list(dict.fromkeys(words))
    if len(unique) > max_count:
        unique[max_count - 1 :] = [f"{len(unique) - max_count + 1:,} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(unique[:-1]), *unique[-1:]]))
