"""Remove the author's names, paths and secrets from the files of an artifact."""

import getpass
import os
import re
import socket
from collections.abc import Iterable, Iterator
from contextlib import suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path

from fimbench.artifact.archive import Member
from fimbench.errors import InputError
from fimbench.runner.planning.sources import run_git
from fimbench.spec.spec_files import Spec
from fimbench.system.credentials import is_credential_name
from fimbench.system.redaction import MASK, Redactor

PSEUDONYM = "anonymous"
# These identify nobody, and are common words in code.
_GENERIC_NAMES = frozenset(
    [
        "root",
        "user",
        "admin",
        "administrator",
        "ubuntu",
        "debian",
        "runner",
        "guest",
        "default",
        "test",
        "build",
        "builder",
        "worker",
        "batch",
        "docker",
        "python",
        "localhost",
        "jovyan",
        "vscode",
        "codespace",
        "container",
        "server",
        "sandbox",
    ]
)
_MIN_WORD_LENGTH = 5  # A shorter name, such as max, is replaced only in a path or an address.
_MIN_SECRET_LENGTH = 6
_MIN_VARIABLE_LENGTH = 12  # A shorter value of `env` is a setting that the code itself may name.
_SHEBANG = re.compile(rb"\A#!/(?!usr/bin/|bin/)\S*/(\S+)[ \t]*(?=\r?\n)")


class Anonymizer:
    """With `keeps_names`, only secrets are removed."""

    def __init__(self, specs: Iterable[Spec], keeps_names: bool) -> None:
        specs = list(specs)
        directories = {Path.home(), *(spec.directory for spec in specs)}
        patterns = {re.escape(secret): MASK for secret in _list_secrets(specs)}
        if not keeps_names:
            for directory in directories | {path.resolve() for path in directories}:
                if len(directory.parts) > 1:
                    patterns[_build_path_pattern(directory)] = MASK
            patterns |= dict.fromkeys(map(_build_name_pattern, _list_names(directories)), PSEUDONYM)
        # The longest first, since a path or an address may contain a name.
        self._replacements = [
            (re.compile(os.fsencode(pattern)), patterns[pattern].encode())
            for pattern in sorted(patterns, key=lambda each: (patterns[each] != MASK, -len(each)))
        ]
        self.masked_names: list[str] = []  # Of the members that `mask_member` changed.

    def mask_text(self, text: str) -> str:
        return os.fsdecode(self._mask_bytes(os.fsencode(text)))

    def _mask_bytes(self, content: bytes) -> bytes:
        for pattern, replacement in self._replacements:
            content = pattern.sub(replacement, content)
        return content

    def find_private_text(self, content: bytes | mmap) -> str | None:
        """Describe the first private value in `content`, without quoting a secret."""
        for pattern, replacement in self._replacements:
            if match := pattern.search(content):
                is_name = replacement != MASK.encode()
                return f"the name {os.fsdecode(match[0])}" if is_name else "a path or a secret"
        return None

    def mask_member(self, name: str, member: Member) -> Member:
        """Mask a text file. Data and binary files must not change, so they are only checked."""
        content = member.content
        if isinstance(content, Path):
            with content.open("rb") as file, mmap(file.fileno(), 0, access=ACCESS_READ) as data:
                finding = self.find_private_text(data)
        elif b"\0" in content:
            finding = self.find_private_text(content)
        else:
            portable = _SHEBANG.sub(rb"#!/usr/bin/env \1", content)
            if (masked := self._mask_bytes(portable)) != portable:
                self.masked_names.append(name)
            return member._replace(content=masked)
        if finding:
            raise InputError(
                f"{name} holds {finding}, and is binary or data, so it cannot be masked. Give a"
                " compiled miner as `source` and `build`. If the artifact need not be anonymous,"
                " use --keep-names."
            )
        return member


def _build_path_pattern(directory: Path) -> str:
    """A path of one component, such as /root, is also an expression, as in `count/root`."""
    start = r"(?<![\w.)\]/*])" if len(directory.parts) == 2 else ""
    return rf"{start}{re.escape(str(directory))}(?![\w-])"


def _build_name_pattern(name: str) -> str:
    escaped = f"(?i:{re.escape(name)})"
    if len(name) < _MIN_WORD_LENGTH:
        return rf"(?<=\w[/\\]){escaped}(?=[/\\])|(?<![\w.-]){escaped}(?=@\w)"
    return rf"(?<![A-Za-z]){escaped}(?![A-Za-z])"


def _list_names(directories: Iterable[Path]) -> set[str]:
    """Return the login, the host name, and git's name and address."""
    names = {Path.home().name, socket.gethostname()}
    with suppress(OSError):
        names.add(getpass.getuser())
    for directory in directories:
        for key in "user.name", "user.email":
            with suppress(InputError):
                names.add(run_git(directory, "config", key))
    return {name for name in names if name and name.lower() not in _GENERIC_NAMES}


def _list_secrets(specs: Iterable[Spec]) -> Iterator[str]:
    secrets = {value for name, value in os.environ.items() if is_credential_name(name)}
    for entry in (entry for spec in specs for entry in spec.to_json()["algorithms"]):
        redactor = Redactor.from_entry(entry)
        secrets |= redactor.credentials
        secrets.update(
            str(value)
            for name, value in entry["env"].items()
            if not name.endswith("PATH") and str(value) in redactor.env_values
            if len(str(value)) >= _MIN_VARIABLE_LENGTH
        )
    # The records hold many numbers, one of which may contain a numeric secret by chance.
    return (each for each in secrets if len(each) >= _MIN_SECRET_LENGTH and not each.isdigit())
