"""Classify and parse single cells: numbers, booleans and lists."""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

# Each pair is one way to write true and false. Spreadsheets translate theirs.
_BOOLEAN_PAIRS = (
    ("1", "0"),
    ("true", "false"),
    ("t", "f"),
    ("yes", "no"),
    ("y", "n"),
    ("x", "-"),
    ("wahr", "falsch"),
    ("ja", "nein"),
    ("vrai", "faux"),
    ("oui", "non"),
    ("vero", "falso"),
    ("verdadero", "falso"),
)
_BOOLEANS = {word: (pair[0], word == pair[0]) for pair in _BOOLEAN_PAIRS for word in pair}
UNKNOWN = "?"
SHEET_ERRORS = ("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!")
MISSING = frozenset(
    {"NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "\\N", *SHEET_ERRORS}
)

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_ZERO_OR_ONE = re.compile(r"([01])[.,]0*([eE][-+]?0+)?")
_BRACKETED = re.compile(r"\[.*]|\{.*}|\([^()]*\)|\(['\"].*\)|(frozen)?set\((\{.*})?\)", re.DOTALL)
QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


def normalize_cell(value: Any) -> Any:
    """Trim and normalize text, as in a file. Convert a whole float to int, as pandas pads ints."""
    if isinstance(value, str):
        valid_text = value if value.isascii() else value.encode(errors="replace").decode()
        return unicodedata.normalize("NFC", valid_text).strip()
    return int(value) if isinstance(value, float) and value.is_integer() else value


@lru_cache(256)
def _look_up_boolean(text: str) -> tuple[str | None, bool | None]:
    match = _ZERO_OR_ONE.fullmatch(text)
    return _BOOLEANS.get(match[1] if match else text.casefold(), (None, None))


def parse_boolean(value: object) -> bool | None:
    return _look_up_boolean(str(value))[1]


def get_boolean_style(value: object) -> str | None:
    """Return the word for true in the pair that contains `value`, or None."""
    return _look_up_boolean(str(value))[0]


def is_all_boolean(values: Iterable[object]) -> bool:
    return all(value == UNKNOWN or parse_boolean(value) is not None for value in values)


def parse_number(value: object) -> float | None:
    text = str(value)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def parse_amount(value: object) -> float | None:
    """Return a one-hot cell as a number, or None. An item is present if that is above 0."""
    flag = False if value == UNKNOWN else parse_boolean(value)
    return parse_number(value) if flag is None else flag


def is_number(text: str) -> bool:
    return _NUMBER.fullmatch(text) is not None


def has_digit(value: object) -> bool:
    return any(map(str.isdigit, str(value)))


def is_rounded(value: object) -> bool:
    """Whether `value` is a long number that a spreadsheet rounded, such as 1.23457E+12."""
    return re.fullmatch(r"\d[.,]\d{1,5}E\+[1-9]\d", str(value)) is not None


def is_bracketed(text: str) -> bool:
    """Whether it is a list as programs print one: `[a, b]`, `{a, b}` or `('a', 'b')`."""
    return _BRACKETED.fullmatch(text) is not None


def split_cell(text: str, delimiter: str) -> list[str]:
    """Split a list in a cell, removing the brackets and quotes of `['a', 'b']`."""
    if text.endswith(("]", "}", ")")) and is_bracketed(text):
        text = text[text.index("(") + 1 : -1][1:-1] if text[0] in "fs" else text[1:-1]
    elif text.startswith(("[", "{")) != text.endswith(("]", "}")):
        # The separator has cut a list into pieces, and this is its first or last.
        text = text.strip("[]{}") if sum(map(text.count, "[]{}")) == 1 else text
    if "'" in text or '"' in text:
        end = rf"(?={re.escape(delimiter)}|\Z)"
        parts = re.findall(
            rf"\s*+({QUOTED}\s*?{end}|.*?{end})(?:{re.escape(delimiter)})?", text, re.S
        )
        return [part for part in (unquote(part.strip()).strip() for part in parts) if part]
    return [part for part in map(str.strip, text.split(delimiter)) if part]


def unquote(text: str) -> str:
    """Remove enclosing quotes, and decode backslash escapes."""
    if len(text) < 2 or text[0] not in "'\"" or text[0] != text[-1]:
        return text
    return re.sub(r"\\(?:u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[nrt]|(.))", _unescape, text[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    """Decode the escapes that Python's `repr` and Weka write."""
    return codecs.decode(escape[0], "unicode_escape") if escape[1] is None else escape[1]
