"""Find private values in text: by their syntax, or as forms of a known value."""

import json
import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, quote, unquote

_CREDENTIAL_NAME = re.compile(
    r"pass(word|wd|phrase)|secret|credential|token(?!s|i[sz])|authorization|bearer|cookie"
    r"|(?<![a-z])auth(?![a-z])|(api|access|private|licen[cs]e|account|auth)[_.-]?key"
    r"|(db|user|admin)[_.-]?pass(?![a-z])|[_.]pwd",
    re.IGNORECASE,
)
# Ordinary words in a miner's output, as in `pass=2`, but credentials as flags and options.
_AMBIGUOUS_NAMES = ("key", "pass", "pw", "pwd")

# What precedes the value in `name=value`, `name: value` and `--name value`.
_ASSIGNMENT = re.compile(
    r"(?<![\w.-])(?P<name>(?P<dash>-)?[\w.-]++)"
    r"""(?:["']?[ \t]?[=:](?![=:]|//)[ \t]?|(?(dash)(?:[ \t]+|["'], )(?!-)|(?!)))["']?"""
)
_VALUE = re.compile(r"""(?:(?:Bearer|Basic) )?((?<=")[^"\n]+|(?<=')[^'\n]+|[^\s"']+)""")
_URL_PATTERNS = (
    re.compile(r"""(?<=ssh://)(?!git@)(?P<value>[^\s/"']+@[^\s/"']+)"""),
    re.compile(r"""(?<=://)(?!git@)(?P<value>[^\s/"']+)@"""),
    re.compile(r"""://[^\s?"']{0,2000}+\?(?P<value>[^\s"']+)"""),
)
_USER_AT_HOST = re.compile(
    r"(?<![\w./\\+-])(?:-[A-Za-z])?(?!git@)(?P<value>\w[\w.+-]*+(?::[^\s@/]{1,200}+)?"
    r"@(?:[A-Za-z][\w.-]*+|\d+(?:\.\d+){3}))(?!\+|://)"
)

MIN_SUBSTRING_LENGTH = 6  # A shorter value is masked only where it is a whole word.
_MIN_FRAGMENT_LENGTH = 3


def is_credential_name(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name)) or name.lstrip("-").lower() in _AMBIGUOUS_NAMES


def find_credentials(text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of `text` that their syntax alone identifies as private."""
    for match in _ASSIGNMENT.finditer(text):
        name = match["name"]
        is_credential = is_credential_name(name) if match["dash"] else _CREDENTIAL_NAME.search(name)
        if is_credential and (value := _VALUE.match(text, match.end())):
            yield value.span(1)
    for pattern in (*_URL_PATTERNS, _USER_AT_HOST):
        yield from (match.span("value") for match in pattern.finditer(text))


def extract_credentials(argument: str) -> Iterator[str]:
    """Yield the private values in `argument`, and their parts, which may be printed separately."""
    name, _, assigned = argument.partition("=")
    if re.fullmatch(r"[\w.-]+", name) and is_credential_name(name):
        yield assigned  # All of it, spaces included.
    for start, stop in find_credentials(argument):
        yield (value := argument[start:stop])
        parts = re.split("[:@]", value) + [part for _, part in parse_qsl(value)]
        yield from (part for part in parts if len(part) >= MIN_SUBSTRING_LENGTH)


def find_value(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Yield the spans of `value` in `text`, verbatim and as Python, JSON and URLs escape it."""
    quoted = quote(value, safe="", errors="replace")
    forms = {value, repr(value)[1:-1], json.dumps(value)[1:-1], quoted, unquote(value)}
    for form in forms | {line.strip() for line in value.splitlines()}:
        if form in text and re.search(r"\w", form):
            pattern = re.escape(form)
            if len(form) < MIN_SUBSTRING_LENGTH:
                pattern = rf"(?<![^\W_]){pattern}(?![^\W_])"
            yield from (match.span() for match in re.finditer(pattern, text))


def find_fragments(text: str, value: str) -> Iterator[tuple[int, int]]:
    """Yield the spans where `text` starts with a suffix of `value`, or ends with a prefix."""
    for length in range(_MIN_FRAGMENT_LENGTH, min(len(value), len(text) + 1)):
        if text.startswith(value[-length:]):
            yield 0, length
        if text.endswith(value[:length]):
            yield len(text) - length, len(text)
