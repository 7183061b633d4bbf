"""Describe what a packed spec runs, without running, importing or fetching any of it."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from fimbench.runner.planning.spec_changes import get_entry_name
from fimbench.system.redaction import has_mask


def list_commands(document: Mapping[str, Any]) -> list[str]:
    """Return a line for each command, Python function, package and repository of a spec."""
    return [
        f"{get_entry_name(entry)} {line}"
        for entry in document["algorithms"]
        if isinstance(entry, Mapping)
        for line in _describe_entry(entry)
    ]


def _describe_entry(entry: Mapping[str, Any]) -> Iterator[str]:
    if requirements := entry.get("requires"):
        yield f"installs {_format_command(requirements)}"
    if "git" in (source := entry.get("source") or {}):
        yield f"fetches {source['git']} at {source.get('commit', 'HEAD')}"
    for name, value in entry.get("env", {}).items():
        yield f"sets {name}={value}"
    for command in entry.get("build", []):
        yield f"builds with {command}"
    for key in "input_format", "output_format":
        if converter := entry.get(key, {}).get("convert"):
            yield f"converts with {_format_command(converter)}"
    command = entry.get("command") or {}
    for arguments in command.values() if isinstance(command, Mapping) else [command]:
        yield f"runs {_format_command(arguments)}"
    if "python" in entry:
        yield f"calls the Python function {entry['python']}"


def _format_command(arguments: str | list[str]) -> str:
    if isinstance(arguments, str):
        return arguments
    return " ".join(shlex.quote(each) if " " in each else each for each in arguments)


def list_masked_variables(document: Mapping[str, Any]) -> list[str]:
    envs = (entry.get("env", {}) for entry in document["algorithms"])
    return sorted({name for env in envs for name, value in env.items() if has_mask(value)})
