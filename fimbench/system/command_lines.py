"""Split and quote command lines by the conventions of this platform."""

import os
import shlex
import subprocess


def split_command(command: str) -> list[str]:
    """Split `command` into arguments. On Windows a backslash is a path separator, not an escape."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = "" if os.name == "nt" else "\\"
    return list(lexer)


def quote_argument(argument: object) -> str:
    text = str(argument)
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)
