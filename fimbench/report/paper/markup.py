"""Turn the section's plain text into LaTeX.

A template writes a citation, a cross-reference or code as a marker. Everything outside markers is
escaped, and a marker can hold only a key, so a user's text never becomes a command.
"""

import re
from typing import Literal

from fimbench.report.tables.latex_tables import escape_latex

# The delimiters are Unicode noncharacters.
_MARKER = re.compile(r"\ufdd2(cite|ref|code) ([^\s\\{}%#~\ufdd3]+)\ufdd3")
_CODE = re.compile(r"`([\w .=+-]+)`")
_UNBREAKABLE_SPACE = re.compile(
    r"(?<=\d) (?=(?:ms|s|MiB|GiB)\b)|(?:(?<=Figure)|(?<=Table)|(?<=Section)) (?=\\ref)"
)


def format_marker(kind: Literal["cite", "ref", "code"], key: str) -> str:
    return f"\ufdd2{kind} {key}\ufdd3"


def mark_code(text: str) -> str:
    """Replace each span in backticks by markers, one for each word, so that lines can break."""
    return _CODE.sub(lambda span: " ".join(format_marker("code", w) for w in span[1].split()), text)


def _format_command(kind: str, key: str) -> str:
    if kind == "code":
        return rf"\mbox{{\texttt{{{escape_latex(key)}}}}}"
    return rf"\{'fimbenchcite' if kind == 'cite' else 'ref'}{{{key}}}"


def list_cited_keys(text: str) -> list[str]:
    return [key for kind, key in _MARKER.findall(text) if kind == "cite"]


def convert_markup(text: str) -> str:
    parts = _MARKER.split(text)
    commands = map(_format_command, parts[1::3], parts[2::3], strict=True)
    pairs = zip(map(escape_latex, parts[::3]), [*commands, ""])
    return _UNBREAKABLE_SPACE.sub("~", "".join(literal + command for literal, command in pairs))


def to_key(text: str) -> str:
    """Return `text` as a part of a label, a file name or the key of a number."""
    words = re.findall(r"[A-Za-z0-9]+(?:\.\d+)?|[^\x00-\x7f]", text.replace("+", "-plus-"))
    return "-".join(word if word.isascii() else f"u{ord(word):x}" for word in words).lower()
