"""Options as data in an error message, and their syntax in each interface.

Code that raises an error does not know its caller. It interpolates the options into a template,
as in `InputError(t"Add {Options(header=True)}.")`. `str(error)` shows them as Python keywords, and
`format_error` shows them as the keys of a spec or as command-line flags.
"""

import json
import re
import shlex
from typing import Any, Literal

from fimbench.errors import InputError

type Interface = Literal["python", "spec", "command"]

_PLAIN_IN_YAML = re.compile(r"(?!(y|n|yes|no|on|off|true|false|null)$)[a-z][\w-]*", re.IGNORECASE)
_SAFE_IN_DOUBLE_QUOTES = re.compile(r"[^\"$`\\!%]*")


class InterfaceText:
    """A part of a message that has one spelling for each interface."""

    def __init__(self, python: str, spec: str, command: str) -> None:
        self.text_by_interface = {"python": python, "spec": spec, "command": command}

    def __str__(self) -> str:
        return self.text_by_interface["python"]


class OptionName(InterfaceText):
    """`min_count` or `--min-count`."""

    def __init__(self, name: str) -> None:
        super().__init__(name, name, _format_flag_name(name))


class Options(InterfaceText):
    """`basket="day", item=3` or `basket: day, item: 3` or `--basket day --item 3`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            ", ".join(f"{name}={_format_python(value)}" for name, value in options.items()),
            ", ".join(f"{name}: {_format_yaml(value)}" for name, value in options.items()),
            " ".join(_format_flag(name, value) for name, value in options.items()),
        )


def format_error(error: Exception, interface: Interface) -> str:
    """Return the message of `error`, with its options in the syntax of `interface`."""
    parts = error.parts if isinstance(error, InputError) else (error,)
    return "".join(
        part.text_by_interface[interface] if isinstance(part, InterfaceText) else str(part)
        for part in parts
    )


def _format_python(value: Any) -> str:
    return str(value) if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)


def _format_yaml(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_format_yaml, value))}]"
    is_plain = isinstance(value, str) and _PLAIN_IN_YAML.fullmatch(value)
    return str(value) if is_plain else json.dumps(value, ensure_ascii=False)


def _format_flag_name(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _format_flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return _format_flag_name(name if value else f"no_{name}")
    argument = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    quoted = shlex.quote(argument)
    if quoted != argument and _SAFE_IN_DOUBLE_QUOTES.fullmatch(argument):
        quoted = f'"{argument}"'  # cmd.exe does not recognise single quotes.
    return f"{_format_flag_name(name)} {quoted}"
