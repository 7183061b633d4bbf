"""Write a report's files without replacing or deleting content that fimbench did not write."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import count, takewhile
from pathlib import Path, PurePosixPath

from fimbench.errors import InputError
from fimbench.report.formatting import format_list
from fimbench.storage import store
from fimbench.system.atomic_write import open_atomic

PAGE, SECTION = "report.html", "section.tex"
INDEX = ".report-files"  # Lines of "SHA256  NAME". Release 0.2 wrote the names alone.
_INDEX_LINE = re.compile(r"^(?:([0-9a-f]{64})  )?((?:tables/|figures/)?\w[\w.-]*)$", re.MULTILINE)
_BACKUP = "previous-report"
_MTIME_TOLERANCE_SECONDS = 2  # Copying a directory changes the order of its timestamps.

type Digests = dict[str, set[str]]  # By file name, each content that a report wrote there.


def write_report_files(directory: Path, files: Mapping[str, str | bytes]) -> list[str]:
    """Write `files`, delete the last report's other files, and return notices for the user.

    A modified file stays in place, and its new version is written as NAME.new.EXT.
    """
    contents = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    digests = _read_index(directory)
    _raise_if_foreign(directory, [name for name in contents if name not in digests])
    unverifiable = [name for name, file_digests in digests.items() if not file_digests]
    if not digests and (directory / PAGE).exists():  # A run that lost its index, or never had one.
        unverifiable = list(contents)
    notices = _back_up_unverifiable(directory, unverifiable)

    targets = {
        name: _choose_target(directory, name, content, digests)
        for name, content in contents.items()
    }
    new_digests = {targets[name]: {_compute_digest(data)} for name, data in contents.items()}
    for subdirectory in "tables", "figures":
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
    # After an interruption, both the old and the new content must pass as unmodified.
    both = {
        name: digests.get(name, set()) | new_digests.get(name, set())
        for name in [*contents, *new_digests]
    }
    _write_index(directory, digests | both)
    for name, content in contents.items():
        _write_bytes(directory / targets[name], content)

    diverted = {name: target for name, target in targets.items() if name != target}
    obsolete = sorted(digests.keys() - new_digests.keys() - diverted.keys())
    for name in obsolete:
        if _is_replaceable(directory / name, digests[name]):
            (directory / name).unlink(missing_ok=True)
    _write_index(directory, {name: digests.get(name, set()) for name in diverted} | new_digests)

    for name, target in diverted.items():
        notices.append(
            f"Kept {directory / name}, which may hold your edits. The new version is"
            f" {directory / target}."
        )
    if retained := [name for name in obsolete if (directory / name).exists()]:
        notices.append(
            f"No longer part of the report in {directory}, but kept for your edits:"
            f" {format_list(retained)}."
        )
    return notices


def _raise_if_foreign(directory: Path, unlisted_names: list[str]) -> None:
    """Outside a run directory, such files suggest that `--out` names the wrong directory."""
    foreign = [name for name in unlisted_names if (directory / name).exists()]
    if foreign and not (directory / store.MANIFEST).exists():
        raise InputError(
            f"The report would replace {format_list(foreign)} in {directory}, which no report"
            " wrote. Name another directory."
        )


def _back_up_unverifiable(directory: Path, names: list[str]) -> list[str]:
    """Move files without a digest out of the way, except those that were probably edited.

    Those are section.tex and any file that is newer than its report. They stay in place.
    """
    paths = {name: directory / name for name in names if name != SECTION}
    paths = {name: path for name, path in paths.items() if path.is_file()}
    if not paths:
        return []
    last_written = directory / INDEX if (directory / INDEX).exists() else directory / PAGE
    max_mtime = last_written.stat().st_mtime + _MTIME_TOLERANCE_SECONDS
    unedited = {name: path for name, path in paths.items() if path.stat().st_mtime <= max_mtime}
    if not unedited:
        return []
    candidates = (directory / f"{_BACKUP}{_format_suffix(number)}" for number in count(1))
    backup = next(path for path in candidates if not path.exists())
    for name, path in unedited.items():
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        path.rename(backup / name)
    return [
        f"Moved the previous report to {backup}, because it recorded no digests that would reveal"
        " edits. Delete that directory if you made none."
    ]


def _choose_target(directory: Path, name: str, content: bytes, digests: Digests) -> str:
    # The user may have renamed NAME.new.EXT to NAME.EXT.
    listed_targets = takewhile(digests.__contains__, _generate_target_names(name))
    file_digests = {_compute_digest(content)}.union(*(digests[target] for target in listed_targets))
    return next(
        t for t in _generate_target_names(name) if _is_replaceable(directory / t, file_digests)
    )


def _generate_target_names(name: str) -> Iterator[str]:
    yield name
    path = PurePosixPath(name)
    for number in count(1):
        yield str(path.with_stem(f"{path.stem}.new{_format_suffix(number)}"))


def _format_suffix(number: int) -> str:
    return f"-{number}" if number > 1 else ""


def _is_replaceable(path: Path, known_digests: set[str]) -> bool:
    if not path.exists():
        return True
    return path.is_file() and _compute_digest(path.read_bytes()) in known_digests


def _compute_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_index(directory: Path) -> Digests:
    """A line that names no file of a report, such as a path outside `directory`, is ignored."""
    path = directory / INDEX
    text = path.read_text("utf-8", errors="replace") if path.exists() else ""
    digests: Digests = defaultdict(set)
    for digest, name in _INDEX_LINE.findall(text):
        if name not in (store.MANIFEST, store.TRIALS, store.CHECKS):
            digests[name].update([digest] if digest else [])
    return dict(digests)


def _write_index(directory: Path, digests: Digests) -> None:
    lines = [
        f"{digest}  {name}\n"
        for name, file_digests in digests.items()
        for digest in sorted(file_digests)
    ]
    # A file of unknown content gets a digest that nothing matches, so that it stays in place.
    lines += [f"{'0' * 64}  {name}\n" for name, file_digests in digests.items() if not file_digests]
    _write_bytes(directory / INDEX, "".join(lines).encode())


def _write_bytes(path: Path, content: bytes) -> None:
    with open_atomic(path) as file:
        file.write(content)
