"""Copy an entry's `source` into the cache. The user's directory or repository is only read."""

import lzma
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from fimbench.adapters.custom.local_files import hash_files, resolve_path
from fimbench.errors import InputError
from fimbench.system.cache_directory import get_cache_directory
from fimbench.system.redaction import Redactor

_MAX_BYTES = 1 << 30
_MAX_FILE_COUNT = 200_000
_EXCLUDED_NAMES = frozenset({".git", ".hg", ".svn", "__pycache__"})
# These mark a virtual environment, a run directory, a tool's cache and a CMake build directory.
_EXCLUSION_MARKERS = ("pyvenv.cfg", "run.json", "CACHEDIR.TAG", "CMakeCache.txt")
# ELF, ar, PE, Mach-O and Java class files are dated before the sources, so `make` rebuilds them.
COMPILED_MAGIC = (b"\x7fELF", b"!<arch>", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_SOURCE_MTIME, _COMPILED_MTIME = 1_000_000_000, 900_000_000
REMOTE_ADDRESS = re.compile(r"\w[\w+.-]*://|[\w.@-]{2,}:")
_FULL_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
# In a git hook, these point at the user's repository.
_REPOSITORY_VARIABLES = {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}
# What reading a truncated, corrupted or encrypted archive raises.
ARCHIVE_ERRORS = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)


class Snapshot(NamedTuple):
    """A tar file in the cache, with no owner, date or history. Equal trees give equal bytes."""

    archive: Path
    commit: str = ""  # The full hash, for a git source.

    @property
    def digest(self) -> str:
        return hash_files([self.archive])


def fetch_source(source: Mapping[str, str], spec_directory: Path) -> Snapshot:
    """Snapshot `{path: DIRECTORY_OR_ARCHIVE}` or `{git: REPOSITORY, commit: REVISION}`."""
    _get_sources_directory().mkdir(parents=True, exist_ok=True)
    if "git" in source:
        return _fetch_commit(source["git"], source.get("commit", "HEAD"), spec_directory)
    path = resolve_path(spec_directory, source["path"])
    if path.is_dir():
        return Snapshot(_write_archive(path, follows_external_links=True))
    if not path.is_file():
        raise InputError(f"There is no directory or archive {path}.")
    with tempfile.TemporaryDirectory(dir=_get_sources_directory()) as directory:
        try:
            if zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
                _extract_zip(path, directory)
            else:
                shutil.unpack_archive(path, directory, "tar", filter="data")
        except ARCHIVE_ERRORS as error:
            raise InputError(
                f"source.path must be a directory, a tar file or a zip file: {error}."
            ) from None
        return Snapshot(_write_archive(Path(directory)))


def _extract_zip(path: Path, directory: str) -> None:
    """`zipfile` drops the executable bit, which a script such as `configure` needs."""
    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            extracted_path = Path(archive.extract(info, directory))
            if info.external_attr >> 16 & 0o100:
                extracted_path.chmod(0o755)


def run_git(directory: Path, *arguments: str | Path) -> str:
    """Return the stdout of a git command that runs in `directory`, or raise `InputError`."""
    if not shutil.which("git"):
        raise InputError("source.git needs git, which is not on the PATH.")
    process = subprocess.run(
        ["git", "-C", directory, *arguments],
        env=get_git_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if process.returncode:
        mask = Redactor.from_entry({"arguments": list(map(str, arguments))}).mask_value
        raise InputError(f"git {arguments[0]} failed: {mask(process.stderr).strip()}")
    return process.stdout.strip()


def get_git_environment() -> dict[str, str]:
    inherited = {
        key: value for key, value in os.environ.items() if key not in _REPOSITORY_VARIABLES
    }
    return inherited | {"GIT_TERMINAL_PROMPT": "0"}


def open_repository(address: str, spec_directory: Path) -> Path:
    """Return a directory to run git in: a local one, or an updated mirror of a remote one."""
    if not REMOTE_ADDRESS.match(address):
        return resolve_path(spec_directory, address)
    mirror = _get_mirror_directory(address)
    mirror.mkdir(parents=True, exist_ok=True)
    with FileLock(mirror.with_suffix(".lock")):
        run_git(mirror, "init", "--bare", "--quiet")
        # The address may hold a credential, so it is not saved as a remote.
        references = ("+refs/*:refs/*", "+HEAD:refs/default-branch")
        options = ("--quiet", "--prune", "--no-write-fetch-head", "--update-head-ok")
        run_git(mirror, "fetch", *options, "--", address, *references)
        run_git(mirror, "symbolic-ref", "HEAD", "refs/default-branch")
    return mirror


def _get_sources_directory() -> Path:
    return get_cache_directory() / "sources"


def _get_mirror_directory(address: str) -> Path:
    return get_cache_directory() / "repositories" / hash_files([], address)


def _find_commit(repository: Path, revision: str) -> str | None:
    with suppress(InputError):
        return run_git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^0")
    return None


def _fetch_commit(address: str, revision: str, spec_directory: Path) -> Snapshot:
    """A local `address` may be a subdirectory of a repository, which alone is then copied."""
    repository = _get_mirror_directory(address)
    # A full hash that the mirror has needs no network.
    if not (_FULL_COMMIT.fullmatch(revision) and _find_commit(repository, revision)):
        repository = open_repository(address, spec_directory)
    prefix = run_git(repository, "rev-parse", "--show-prefix")
    if not (commit := _find_commit(repository, revision)):
        raise InputError(f"The repository has no commit '{revision}'.")
    archive = _get_sources_directory() / f"{hash_files([], f'{commit}:{prefix}')}.tar"
    if archive.is_file():
        return Snapshot(archive, commit)
    objects = run_git(repository, "rev-parse", "--path-format=absolute", "--git-common-dir")
    with tempfile.TemporaryDirectory(dir=_get_sources_directory()) as directory:
        clone = Path(directory)
        run_git(clone, "clone", "--quiet", "--shared", "--no-checkout", "--", objects, ".")
        run_git(clone, "checkout", "--quiet", "--detach", commit)
        if (clone / ".gitmodules").is_file():
            origin = address if REMOTE_ADDRESS.match(address) else Path(objects).parent
            run_git(clone, "remote", "set-url", "origin", origin)
            run_git(clone, "submodule", "update", "--quiet", "--init", "--recursive")
        if not (clone / prefix).is_dir():
            raise InputError(f"The commit '{revision}' has no directory {prefix}.")
        return Snapshot(_write_archive(clone / prefix, archive.name), commit)


def _write_archive(root: Path, name: str = "", follows_external_links: bool = False) -> Path:
    """Write the tree under `root` to the cache. By default the file is named by its digest."""
    with tempfile.TemporaryDirectory(dir=_get_sources_directory()) as directory:
        staging = Path(directory, "source.tar")
        with tarfile.open(staging, "w") as archive:
            for file_count, path in enumerate(_iter_paths(root.resolve())):
                if (
                    file_count > _MAX_FILE_COUNT
                    or archive.offset + path.stat().st_size > _MAX_BYTES
                ):
                    raise InputError(
                        f"The source {root} exceeds {_MAX_BYTES >> 30} GiB or {_MAX_FILE_COUNT:,}"
                        " files. Name a directory that holds only the miner's code."
                    )
                if follows_external_links or path.resolve().is_relative_to(root.resolve()):
                    _add_member(archive, path, path.relative_to(root.resolve()).as_posix())
        return staging.replace(_get_sources_directory() / (name or f"{hash_files([staging])}.tar"))


def _iter_paths(directory: Path) -> Iterator[Path]:
    """Yield files and empty directories in a fixed order. Links are followed, except cycles."""
    for path in sorted(directory.iterdir()):
        if path.name in _EXCLUDED_NAMES:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not _is_excluded(path):
            yield from _iter_paths(path) if any(path.iterdir()) else [path]


def _is_excluded(directory: Path) -> bool:
    target = directory.resolve()
    is_cycle = directory.is_symlink() and target in map(Path.resolve, directory.parents)
    is_cache = target == get_cache_directory().resolve()
    return is_cycle or is_cache or any((target / name).exists() for name in _EXCLUSION_MARKERS)


def _add_member(archive: tarfile.TarFile, path: Path, name: str) -> None:
    member, status = tarfile.TarInfo(name), path.stat()
    member.mtime, member.mode = _SOURCE_MTIME, 0o755 if status.st_mode & 0o100 else 0o644
    if path.is_dir():
        member.type = tarfile.DIRTYPE
        archive.addfile(member)
        return
    with path.open("rb") as file:
        member.size = status.st_size
        if file.peek().startswith(COMPILED_MAGIC):
            member.mtime = _COMPILED_MTIME
        archive.addfile(member, file)
