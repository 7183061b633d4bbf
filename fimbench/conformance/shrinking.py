"""Generate the candidates for shrinking a failing input."""

from collections.abc import Iterator
from dataclasses import replace

from fimbench.conformance.inputs import ConformanceInput, RowRuns

_MAX_SUBSETS = 100_000  # With more subsets of rows, a lower min_count could overwhelm the oracle.


def iter_smaller_inputs(case: ConformanceInput) -> Iterator[ConformanceInput]:
    """Yield each input that is one reduction smaller and has an item, largest reductions first."""
    query = case.query
    can_lower_count = sum(2 ** len(row) for row, _ in case.runs) <= _MAX_SUBSETS
    if query.threads > 1:
        yield ConformanceInput(case.runs, replace(query, threads=1))
    for runs in _iter_smaller_runs(case.runs, case.items):
        n_rows = sum(repeat_count for _, repeat_count in runs)
        if any(row for row, _ in runs):
            # With fewer rows, the failure may recur only if min_count is lowered by as many.
            lowered_count = max(1, query.min_count - (case.n_rows - n_rows) * can_lower_count)
            for min_count in dict.fromkeys([lowered_count, min(query.min_count, n_rows + 1)]):
                yield ConformanceInput(runs, replace(query, min_count=min_count))
    for step in _list_halvings(query.min_count - 1) if can_lower_count else ():
        yield ConformanceInput(case.runs, replace(query, min_count=query.min_count - step))
    if query.max_length and query.max_length > 1:
        yield ConformanceInput(case.runs, replace(query, max_length=query.max_length - 1))


def _list_halvings(number: int) -> list[int]:
    """Return `number`, `number // 2` and so on down to 1."""
    return [number >> shift for shift in range(number.bit_length())]


def _iter_smaller_runs(runs: RowRuns, items: list[int]) -> Iterator[RowRuns]:
    for size in _list_halvings(len(runs) // 2):
        for start in range(0, len(runs), size):
            yield runs[:start] + runs[start + size :]
    for size in _list_halvings(len(items) // 2):
        for start in range(0, len(items), size):
            removed_items = set(items[start : start + size])
            yield tuple(
                (tuple(item for item in row if item not in removed_items), repeat_count)
                for row, repeat_count in runs
            )
    for index, (row, repeat_count) in enumerate(runs):
        for step in _list_halvings(repeat_count - 1):
            yield (*runs[:index], (row, repeat_count - step), *runs[index + 1 :])
    for index, (row, repeat_count) in enumerate(runs):
        for position in range(len(row)):
            shorter_row = row[:position] + row[position + 1 :]
            yield (*runs[:index], (shorter_row, repeat_count), *runs[index + 1 :])
    if items[-1] >= len(items):  # Renumber the items without gaps.
        yield tuple((tuple(map(items.index, row)), repeat_count) for row, repeat_count in runs)
