"""Parse a program's output: itemsets, the FIMI workshop's counts, and self-reported metrics."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from fimbench.adapters.native_results import from_arrays
from fimbench.data.transactions import Transactions
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import Counts, FlatItemsets
from fimbench.kernels.array_types import Bytes, Int32s, Int64s
from fimbench.kernels.decorators import kernel
from fimbench.miners.contract import Trace

_ITEMSET_LINE = re.compile(rb"(?m)^[\d \t]*\( *\d+ *\)\s*$")
_COUNT_LINE = re.compile(rb"(?m)^[ \t]*(\d{1,400})[ \t\r]*$")
_METRICS_LINE = re.compile(r"(?m)^fimbench:(.*)")
_TERMINAL_CODE = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\(B)")
_MAX_NUMBER = 2**31 - 1
_TAB, _NEWLINE, _RETURN, _SPACE, _OPEN, _CLOSE, _ZERO, _NINE = b"\t\n\r ()09"
# The parser's states within a line, and the indices of its cursor array.
_IN_ITEMS, _BEFORE_COUNT, _AFTER_COUNT, _CLOSED = range(4)
_N_ITEMS, _N_ITEMSETS = range(2)


def remove_terminal_codes(text: str) -> str:
    """Remove colour and cursor codes, and make each carriage return end a line."""
    return _TERMINAL_CODE.sub("", text).replace("\r\n", "\n").replace("\r", "\n")


def has_itemset_line(text: bytes) -> bool:
    return bool(_ITEMSET_LINE.search(text))


def parse_counts(text: bytes) -> Counts | None:
    """From the total and then the number of each length from 0. None if it lists itemsets."""
    if has_itemset_line(text):
        return None
    total, *by_length = [*map(int, _COUNT_LINE.findall(text))] or [0]
    # Programs differ on whether their total holds the empty set.
    if total not in (sum(by_length), sum(by_length[1:])):
        raise MinerError(
            f"The program's total is {total:,}, but its counts by length add up to"
            f" {sum(by_length):,}. Expected the total, and then a line for each length from 0."
        )
    return Counts({length: n for length, n in enumerate(by_length) if length and n})


def parse_reported_metrics(console_output: str, patterns: Mapping[str, Any], trace: Trace) -> None:
    """From lines such as `fimbench: seconds=1.5 phase.build=0.5 work.nodes=9`, or by patterns."""
    assignments = " ".join(_METRICS_LINE.findall(console_output)).split()
    pairs = (assignment.partition("=") for assignment in assignments)
    metrics = {key: _parse_number(key, value) for key, _, value in pairs}
    unit = 0.001 if "ms" in patterns else 1.0
    extractors = [("seconds", patterns.get("ms") or patterns.get("seconds"), unit)]
    extractors += [
        (f"phase.{name}", regex, unit) for name, regex in patterns.get("phases", {}).items()
    ]
    extractors += [(f"work.{name}", regex, 1.0) for name, regex in patterns.get("work", {}).items()]
    for key, pattern, factor in extractors:
        if pattern and (matches := re.findall(pattern, console_output, re.MULTILINE)):
            metrics[key] = _parse_number(key, matches[-1]) * factor
    for key, value in metrics.items():
        kind, _, name = key.partition(".")
        if key == "seconds":
            trace.reported_seconds = value
        elif kind in ("phase", "work") and name:
            (trace.phases if kind == "phase" else trace.work)[name] = value
        else:
            raise MinerError(
                f"The program reported {key}. Expected seconds, phase.NAME or work.NAME."
            )


def _parse_number(key: str, text: str) -> float:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?", text.strip()):
        raise MinerError(f"The program reported {text!r} for {key}, which is not a number.")
    return float(text)


def parse_itemsets(
    text: bytes, db: Transactions, first_line: int = 1, first_item: int = 0
) -> FlatItemsets:
    """From lines such as `1 2 3 (100)`. A truncated last line is a missing itemset."""
    data = np.frombuffer(text, np.uint8)
    lengths, counts = np.empty((2, text.count(b"(")), np.int32)
    items = np.empty(len(text) // 2 + 1, np.int32)
    cursor = np.zeros(2, np.int64)
    stop = _parse_lines(data, items, lengths, counts, cursor)
    if stop < len(text):
        start, line_number = text.rfind(b"\n", 0, stop) + 1, text.count(b"\n", 0, stop) + first_line
        line = text[start : start + 80].partition(b"\n")[0].decode(errors="replace")
        raise MinerError(
            f"Line {line_number:,} of the program's output is {line!r}. Expected items and "
            "a count, such as '1 2 3 (100)'. In a spec, `output_format` describes other formats."
        )
    n_items, n_itemsets = cursor
    return from_arrays(lengths[:n_itemsets], items[:n_items], counts[:n_itemsets], db, first_item)


@kernel
def _parse_lines(
    text: Bytes, items: Int32s, lengths: Int32s, counts: Int32s, cursor: Int64s
) -> int:
    """Return the position of the first invalid byte. `cursor` counts complete itemsets only."""
    state, number, n_items, count = _IN_ITEMS, -1, 0, 0
    for position in range(len(text)):
        byte = text[position]
        if _ZERO <= byte <= _NINE:
            number = max(number, 0) * 10 + (byte - _ZERO)
            if number > _MAX_NUMBER or state >= _AFTER_COUNT:
                return position
            continue
        if number >= 0 and state == _IN_ITEMS:
            items[n_items] = number
            n_items += 1
        elif number >= 0:
            count, state = number, _AFTER_COUNT
        number = -1
        if byte == _OPEN and state == _IN_ITEMS:
            state = _BEFORE_COUNT
        elif byte == _CLOSE and state == _AFTER_COUNT:
            lengths[cursor[_N_ITEMSETS]] = n_items - cursor[_N_ITEMS]
            counts[cursor[_N_ITEMSETS]] = count
            cursor[_N_ITEMSETS] += 1
            cursor[_N_ITEMS] = n_items
            state = _CLOSED
        elif byte == _NEWLINE and n_items == cursor[_N_ITEMS] and state in (_IN_ITEMS, _CLOSED):
            state = _IN_ITEMS
        elif byte != _SPACE and byte != _TAB and byte != _RETURN:
            return position
    return len(text)
