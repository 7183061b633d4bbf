"""Apply the converters and patterns of an entry's `input_format` and `output_format`, untimed."""

import re
import subprocess
from pathlib import Path

from fimbench.adapters.custom.command_line import fill_placeholders
from fimbench.adapters.file_input import InputFile
from fimbench.adapters.program import check_exit_code
from fimbench.adapters.program_output import remove_terminal_codes
from fimbench.errors import MinerError
from fimbench.itemsets.flat_itemsets import UNKNOWN_LENGTH, Counts
from fimbench.model.program_formats import OutputFormat
from fimbench.model.query import Target
from fimbench.system.command_lines import quote_argument

_SEPARATORS = b",;|'\"()[]{}"
# NUL and SOH stand for the brackets around a count until the items' own punctuation is removed.
_TO_FIMI = bytes.maketrans(b"\0\1" + _SEPARATORS, b"()" + b" " * len(_SEPARATORS))


def convert_input(input_file: InputFile, command: str, working_directory: Path) -> None:
    """Replace the text file by what `command` writes, which may be several files of one prefix."""
    text_path, converted_path = input_file.path, input_file.path.with_name("converted")
    paths = {"input": quote_argument(text_path), "converted": quote_argument(converted_path)}
    process = subprocess.run(
        fill_placeholders(command, paths | {"rows": str(input_file.row_count)}),
        shell=True,
        cwd=working_directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
    )
    check_exit_code("input_format.convert", process.returncode, process.stdout)
    text_path.unlink(missing_ok=True)
    if not any(text_path.parent.iterdir()):
        raise MinerError("input_format.convert did not write {converted}.")
    input_file.path = converted_path


def rewrite_lines(text: bytes, pattern: str) -> bytes:
    """Rewrite the lines that match `pattern` as FIMI lines. Others become empty lines."""
    if b"\x1b" in text:
        text = remove_terminal_codes(text.decode(errors="replace")).encode()
    matches = map(re.compile(pattern.encode()).match, text.splitlines())
    lines = [
        b"%s\0%s\1" % (match["items"] or b"", match["count"] or b"") if match else b""
        for match in matches
    ]
    return b"\n".join(lines).translate(_TO_FIMI)


def find_counts(console_output: str, output_format: OutputFormat, target: Target) -> Counts | None:
    """Return the counts that `count_pattern` finds, or None if it has no match."""
    matches = re.findall(output_format.count_pattern or "", console_output, re.MULTILINE)
    if not matches:
        return None
    try:
        numbers = [int(match.replace(",", "")) for match in matches]
    except ValueError as error:
        raise MinerError(f"count_pattern must match a whole number: {error}.") from None
    if output_format.first_length is None:
        total = numbers[-1] - (output_format.count_includes_empty_set and target == "all")
        return Counts({UNKNOWN_LENGTH: total} if total > 0 else {})
    by_length = enumerate(numbers, output_format.first_length)
    return Counts({length: number for length, number in by_length if length and number})
