"""Inputs that overflow the fixed-size buffers and narrow integers of published programs."""

from collections.abc import Callable
from functools import cache, partial
from random import Random

from fimbench.conformance.inputs import RowRuns, encode_runs
from fimbench.data.loading import load

type InputBuilder = Callable[[], tuple[RowRuns, int]]  # Returns the rows and the min_count.


def _build_wide_input(item_count: int, has_full_row: bool = False) -> tuple[RowRuns, int]:
    """Every item is frequent, and occurs in frequent itemsets with items of any rank."""
    random = Random(item_count)
    rows = [list(range(item_count))] if has_full_row else []
    for _ in range(2):
        items = random.sample(range(item_count), item_count)
        for start in range(0, item_count, 5):
            pattern = items[start : start + 5]
            rows += [pattern, random.sample(pattern, random.randint(3, 5))]
    return encode_runs(rows), 2


def _build_long_rows() -> tuple[RowRuns, int]:
    """The frequent items are at the start, the middle and the end of lines of over 4,096 bytes."""
    shared_items = [0, 1, 1500, 2998, 2999]
    rows = [{*shared_items[start // 2 :], *range(start, 3000, 3)} for start in range(3)]
    return encode_runs(rows), 2


def _build_high_item_numbers() -> tuple[RowRuns, int]:
    """In 16 bits, 65,536 would equal 0 and 65,537 would equal 1."""
    rows = [[0, 65_535, 65_536], [1, 65_535, 65_536, 65_537], [0, 1, 65_537], [0, 32_768]]
    return encode_runs(rows * 2), 2


@cache
def _load_mushroom() -> tuple[RowRuns, int]:
    return encode_runs(load("mushroom").to_lists()), 2844


LARGE_INPUTS: frozendict[str, InputBuilder] = frozendict(
    {
        "140 frequent items": partial(_build_wide_input, 140),
        "300 frequent items in one row": partial(_build_wide_input, 300, has_full_row=True),
        "1,040 frequent items": partial(_build_wide_input, 1040),
        "rows of 1,000 items": _build_long_rows,
        "item numbers past 65,535": _build_high_item_numbers,
        "mushroom at 35%": _load_mushroom,
    }
)
