"""Detect the delimiter between the cells of a line, or between the items in a cell."""

import re
from collections import Counter
from collections.abc import Collection

from fimbench.data.inference.sample import is_consecutive
from fimbench.data.read_options import NO_DELIMITER, ReadOptions
from fimbench.data.tables.cell_kinds import QUOTED, has_digit, is_bracketed, is_number, split_cell

# In increasing likelihood of occurring inside a label, then the East Asian and Arabic ones.
DELIMITERS = ("\t", "::", ";", "|", ",", "\uff0c", "\uff1b", "\u3001", "\u060c")
_LIST_DELIMITERS = ("\n", *DELIMITERS)

_QUOTED = re.compile(r'"[^"]*"')
_QUOTED_LIST = re.compile(r"('[^']*'[,;]? *)+")
_PUNCTUATION = re.compile(r"[^\w\s\[\]{}()'\".]")


def detect_separators(lines: list[str], user_options: ReadOptions) -> list[str]:
    """Return the plausible separators of `lines`: exactly one, unless they are ambiguous."""
    lists = (is_bracketed(line.strip()) or _QUOTED_LIST.fullmatch(line) for line in lines[:20])
    if 2 * sum(map(bool, lists)) > len(lines[:20]):
        return [NO_DELIMITER]
    keys = [match[1] for line in lines[:20] if (match := re.match(r"(\w+):", line))]
    if len(keys) > max(len(lines[:20]) - 2, 1) and is_consecutive(keys):  # As in `T1: a, b`.
        return [":"]
    text = _QUOTED.sub("q", "\n".join(lines))
    lines = [line.strip(" ") for line in text.split("\n")]
    line_counts = {
        m: sum(m in line.strip().strip(m) for line in lines) for m in DELIMITERS if m in text
    }
    if not any(line_counts.values()):
        if user_options.split not in (None, NO_DELIMITER) or "\n\t" in f"\n{text}":
            return ["\t"]
        return (
            [" "]
            if user_options.basket or user_options.format not in (None, "baskets")
            else _detect_word_separators(lines)
        )
    delimiters = [
        delimiter
        for delimiter in line_counts
        if 3 * line_counts[delimiter] > max(line_counts.values())
    ]
    if len(delimiters) > 1 and (
        uniform := [delimiter for delimiter in delimiters if _is_uniform(lines, delimiter)]
    ):
        # Decimal commas are not in the header, so they reach fewer lines.
        return [
            delimiter
            for delimiter in uniform
            if line_counts[delimiter] == max(map(line_counts.__getitem__, uniform))
        ]
    # A delimiter that is always followed by a space is punctuation, if another one is not.
    delimiters = [
        delimiter for delimiter in delimiters if text.count(delimiter) > text.count(f"{delimiter} ")
    ] or delimiters
    if 5 * max(line_counts.values()) < sum(" " in line for line in lines):
        delimiters.append(" ")
    return _select_by_label_count(lines, delimiters)


def _is_uniform(lines: list[str], delimiter: str) -> bool:
    """Whether nearly all lines contain `delimiter` equally often. A title may differ."""
    mode, frequency = Counter(line.count(delimiter) for line in lines).most_common(1)[0]
    return mode > 0 and frequency >= min(0.9 * len(lines), max(len(lines) - 3, 3))


def _select_by_label_count(texts: Collection[str], delimiters: list[str]) -> list[str]:
    """Return the delimiters that yield under twice the minimum number of distinct labels."""
    if len(delimiters) < 2:
        return delimiters
    sizes = {m: len({part for text in texts for part in split_cell(text, m)}) for m in delimiters}
    return sorted(
        (m for m in delimiters if sizes[m] < 2 * min(sizes.values())), key=sizes.__getitem__
    )


def _detect_word_separators(lines: list[str]) -> list[str]:
    """Return the separators of text whose only delimiter is a space: a space, or none."""
    rows = {tuple(line.split()) for line in lines}
    words = {word for row in rows for word in row}
    has_recurring_words = (
        sum(map(len, rows)) >= 1.5 * len(words) or max(map(len, rows), default=0) < 2
    )
    return (
        [" "]
        if has_recurring_words or all(len(w) <= 2 or has_digit(w) for w in words)
        else [" ", NO_DELIMITER]
    )


def detect_list_delimiters(cells: Collection[str], is_alone: bool) -> dict[str, bool]:
    """Map each delimiter at which the distinct `cells` may be lists to whether that is certain.

    If the column is the only one with items (`is_alone`), weaker evidence suffices.
    """
    text = "\r".join(cells)
    delimiters = [delimiter for delimiter in _LIST_DELIMITERS if delimiter in text]
    may_be_list = not re.search(r"""['"]:""", text)  # And not a dict.
    if text.endswith(tuple("]})")) and all(map(is_bracketed, cells)):
        bare = re.sub(QUOTED, "q", text)
        delimiters = [delimiter for delimiter in delimiters if delimiter in bare] or [
            " " if " " in bare else ","
        ]
        return dict.fromkeys(_select_by_label_count(cells, delimiters), may_be_list)
    if not is_alone and all(map(is_number, cells)):  # With decimal commas.
        return {}
    line_counts = {delimiter: sum(delimiter in cell for cell in cells) for delimiter in delimiters}
    delimiters = [
        delimiter
        for delimiter in delimiters
        if 3 * line_counts[delimiter] > max(line_counts.values())
    ]
    punctuation = Counter(_PUNCTUATION.findall(text)).most_common(is_alone)
    certainty_by_delimiter = {}
    for delimiter in delimiters or [*dict(punctuation), " "]:
        lists = [split_cell(cell, delimiter) for cell in cells]
        part_counts = Counter(part for parts in lists for part in set(parts))
        multi_item_lists = [parts for parts in lists if len(parts) > 1]
        is_shared = bool(multi_item_lists) and max(part_counts.values()) > 1
        is_common = is_shared and 2 * len(multi_item_lists) >= len(cells)
        # Items occur at any position in a list, whereas the words of a label have a fixed order.
        later = {part for parts in multi_item_lists for part in parts[1:]}
        n_known = sum(all(part_counts[part] > 1 for part in parts) for parts in multi_item_lists)
        has_free_order = any(parts[0] in later for parts in lists if parts) and 2 * n_known >= len(
            multi_item_lists
        )
        if (
            delimiter in _LIST_DELIMITERS
            and multi_item_lists
            and (has_free_order or is_alone or (is_common and f"{delimiter} " not in text))
        ):
            certainty_by_delimiter[delimiter] = is_shared and may_be_list
        elif is_common and (is_alone or (has_free_order and len(part_counts) <= len(cells) + 3)):
            certainty_by_delimiter[delimiter] = False
    return {
        delimiter: certainty_by_delimiter[delimiter]
        for delimiter in _select_by_label_count(cells, list(certainty_by_delimiter))
    }
