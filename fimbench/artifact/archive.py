"""The artifact's format. Users keep these files, so a change needs a new `FORMAT_VERSION`.

artifact.json           the `Index`: every other file, with its SHA-256
README.md, claims.csv   for the reader
requirements.txt        the locked packages, some of which are in wheels/
runs/NAME/              the records of an original run
experiments/NAME/       its spec.yaml, and the files that the spec names
"""

import hashlib
import io
import re
import shutil
import stat
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.resources.abc import Traversable
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple, cast

from pydantic import TypeAdapter
from pydantic_core import from_json

from fimbench.errors import InputError
from fimbench.runner.planning.sources import ARCHIVE_ERRORS
from fimbench.storage import store
from fimbench.system.atomic_write import TEMPORARY_PREFIX

FORMAT_VERSION = 1
INDEX, SPEC = "artifact.json", "spec.yaml"
MAX_BYTES, MAX_FILE_COUNT = 8 << 30, 250_000
_MAX_INDEX_BYTES = 64 << 20
_UNSAFE_COMPONENT = re.compile(r"\.{0,2}|[A-Za-z]:.*|.*[\\\x00-\x1f].*", re.DOTALL)


class Member(NamedTuple):
    """A file to pack. Data sets are given by path, so that they need not fit in memory."""

    content: bytes | Path
    is_executable: bool = False

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    @property
    def digest(self) -> str:
        if isinstance(self.content, Path):
            return hash_file(self.content)
        return hashlib.sha256(self.content).hexdigest()


@dataclass(frozen=True)
class PackedRun:
    name: str  # Of its directories in runs/ and experiments/.
    # What its spec measures. An extended run may have more, on which nothing is claimed.
    cases: list[int]
    algorithms: list[str]
    withheld_data: dict[str, str] = field(default_factory=dict)  # SHA-256 by the spec's `path`.


@dataclass(frozen=True)
class Index:
    format: int
    factor: float  # Within which each ratio of two times must be reproduced.
    runs: list[PackedRun]
    files: dict[str, str]  # SHA-256 by name.
    executables: list[str]
    directories: list[str]  # Those that a build may expect, although they hold no file.


_INDEX = TypeAdapter(Index)


def hash_file(path: Traversable) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").hexdigest()


def build_index_member(index: Index) -> Member:
    return Member(_INDEX.dump_json(index, indent=1) + b"\n")


def write_zip(file: BinaryIO, members: Mapping[str, Member]) -> None:
    """The zip file has no dates and no owners, so equal members give equal bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, (content, is_executable) in members.items():
            info = zipfile.ZipInfo(name)
            info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, members[name].size
            info.external_attr = (stat.S_IFREG | (0o755 if is_executable else 0o644)) << 16
            if isinstance(content, Path):
                with content.open("rb") as source, archive.open(info, "w") as target:
                    shutil.copyfileobj(source, target)
            else:
                archive.writestr(info, content)


def check_sizes(sizes: list[int]) -> None:
    if len(sizes) > MAX_FILE_COUNT or sum(sizes) > MAX_BYTES:
        raise InputError(
            f"It holds {sum(sizes):,} bytes in {len(sizes):,} files. An artifact may hold"
            f" {MAX_BYTES >> 30} GiB in {MAX_FILE_COUNT:,} files."
        )


def check_name(name: str) -> None:
    if any(map(_UNSAFE_COMPONENT.fullmatch, name.split("/"))):
        raise InputError(f"The name {name!r} could lead outside the output directory.")


@contextmanager
def open_archive(path: Path) -> Iterator[tuple[Traversable, Index]]:
    """Verify a zip file, or the directory that it was extracted to. Nothing is written."""
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    with ExitStack() as stack:
        try:
            archive = None if path.is_dir() else stack.enter_context(zipfile.ZipFile(path))
            root: Traversable = zipfile.Path(archive) if archive else path
            index = _verify_zip(archive) if archive else _verify_directory(path)
            if changed := list_changed_files(root, index):
                raise InputError(f"It is damaged or was edited: {changed[0]} fails its checksum.")
        except InputError as error:
            raise InputError(f"Refused {path}. {error}") from None
        except ARCHIVE_ERRORS as error:
            raise InputError(
                f"Refused {path}. It is damaged, or is no zip file: {error}."
            ) from None
        yield root, index


def _verify_zip(archive: zipfile.ZipFile) -> Index:
    # zipfile never returns more bytes than a member declares.
    check_sizes([info.file_size for info in archive.infolist()])
    for info in archive.infolist():
        check_name(info.filename.removesuffix("/"))
        if stat.S_IFMT(info.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
            raise InputError(f"{info.filename} is a link or a device.")
    index = _read_index(zipfile.Path(archive))
    names = [info.filename for info in archive.infolist() if not info.is_dir()]
    if unlisted := sorted(set(names) - {INDEX, *index.files}):
        raise InputError(f"It holds {unlisted[0]}, which {INDEX} does not list.")
    if len(set(names)) < len(names):
        raise InputError("It holds two files of the same name.")
    return index


def _verify_directory(directory: Path) -> Index:
    """Files that the index does not list, such as a virtual environment, are never unpacked."""
    index, root = _read_index(directory), directory.resolve()
    for name in index.files:
        if (root / name).resolve() != root / name:
            raise InputError(f"{name} is a link.")
    check_sizes([(root / name).stat().st_size for name in index.files if (root / name).is_file()])
    return index


def _read_index(root: Traversable) -> Index:
    if not (root / INDEX).is_file():
        raise InputError(f"It has no {INDEX}, so `fimbench export` did not write it.")
    with (root / INDEX).open("rb") as file:
        text = file.read(_MAX_INDEX_BYTES)
    try:
        document = from_json(text)
        index = None if document["format"] > FORMAT_VERSION else _INDEX.validate_python(document)
    except ValueError, LookupError, TypeError:
        raise InputError(f"Its {INDEX} is damaged.") from None
    if index is None:
        raise InputError(f"It has format {document['format']}, which needs a newer fimbench.")
    names = [*index.files, *index.directories]
    for run in index.runs:
        names += [run.name, *run.withheld_data]
    for name in names:
        check_name(name)
    parents = {str(parent) for name in index.files for parent in PurePosixPath(name).parents}
    required = [f"runs/{run.name}/{store.MANIFEST}" for run in index.runs]
    required += [f"experiments/{run.name}/{SPEC}" for run in index.runs]
    is_complete = index.runs and index.files.keys() >= {*required, *index.executables}
    if not (is_complete and index.factor > 1 and parents.isdisjoint(index.files)):
        raise InputError(f"Its {INDEX} is damaged.")
    return index


def list_changed_files(root: Traversable, index: Index) -> list[str]:
    """Return the names of the files that are missing or differ from the index."""
    return [
        name
        for name, digest in index.files.items()
        if not (root / name).is_file() or hash_file(root / name) != digest
    ]


def unpack_archive(root: Traversable, index: Index, target: Path) -> None:
    """Create `target` atomically, from what `open_archive` returned."""
    with tempfile.TemporaryDirectory(prefix=TEMPORARY_PREFIX, dir=target.parent) as temporary:
        staging = Path(temporary, target.name)
        for name in INDEX, *index.files:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            with (root / name).open("rb") as source, (staging / name).open("xb") as file:
                shutil.copyfileobj(source, file)
        for name in index.executables:
            (staging / name).chmod(0o755)
        for name in index.directories:
            (staging / name).mkdir(parents=True, exist_ok=True)
        staging.rename(target)
