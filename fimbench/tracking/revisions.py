"""Find the repository behind an entry, list a range of its commits, and pin the entry to one."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fimbench.adapters.custom.local_files import resolve_path
from fimbench.errors import InputError
from fimbench.mining.miner_config import MinerConfig
from fimbench.runner.planning.sources import open_repository, run_git
from fimbench.storage.history_records import Commit
from fimbench.system.cache_directory import get_cache_directory

MAX_COMMITS = 10_000
_MAX_SUBJECT_LENGTH = 200
# As pip writes it: `NAME @ git+URL@REVISION#subdirectory=DIR`. Only the URL is required.
_GIT_REQUIREMENT = re.compile(
    r"(?P<name>[^@:]+@\s*)?git\+(?P<url>\w+://[^/]*/[^@#\s]*)(?:@[^#\s]+)?(?P<rest>.*)"
)
_LOCAL_REQUIREMENT = re.compile(r"(?P<path>[.~].*?|[^@\[]*[/\\].*?)(?P<extras>\[[\w, .-]*\])?")


class TrackedEntry(NamedTuple):
    repository: Path  # A directory to run git in.
    pin_to_commit: Callable[[str], MinerConfig]  # By full hash.


def track_entry(config: MinerConfig, spec_directory: Path) -> TrackedEntry:
    """Use its `source`, else the first repository that it `requires`, else the spec's own."""
    if not config.source:
        for index in range(len(config.requires)):
            if tracked := _track_requirement(config, index, spec_directory):
                return tracked
    address = config.source.get("git") or config.source.get("path") or "."
    file = Path((config.python or "").rpartition(":")[0])
    is_local_function = config.python and not (file.is_absolute() or {"..", "~"} & {*file.parts})
    if not (config.source or is_local_function):
        raise InputError(
            f"The miner {config.name} names no repository. Give it `source: {{git: REPOSITORY}}`,"
            " or a directory or a git+URL address under `requires`."
        )
    return TrackedEntry(
        open_repository(address, spec_directory),
        lambda commit: replace(config, source={"git": address, "commit": commit}),
    )


def _track_requirement(
    config: MinerConfig, index: int, spec_directory: Path
) -> TrackedEntry | None:
    requirement = config.requires[index]
    if remote := _GIT_REQUIREMENT.fullmatch(requirement):
        repository = open_repository(remote["url"], spec_directory)
        prefix, suffix = f"{remote['name'] or ''}git+{remote['url']}", remote["rest"]
    elif (local := _LOCAL_REQUIREMENT.fullmatch(requirement)) and (
        repository := resolve_path(spec_directory, local["path"])
    ).is_dir():
        # uv clones a git address into its cache, whereas it builds a directory in place.
        root = run_git(repository, "rev-parse", "--path-format=absolute", "--git-common-dir")
        subdirectory = run_git(repository, "rev-parse", "--show-prefix").rstrip("/")
        prefix = f"git+{Path(root.removesuffix('/.git')).as_uri()}"
        suffix = f"#subdirectory={quote(subdirectory)}" if subdirectory else ""
        suffix += local["extras"] or ""
    else:
        return None
    before, after = config.requires[:index], config.requires[index + 1 :]
    return TrackedEntry(
        repository,
        lambda commit: replace(config, requires=[*before, f"{prefix}@{commit}{suffix}", *after]),
    )


def reject_working_tree_imports(config: MinerConfig, repository: Path) -> None:
    """Raise `InputError` if a built commit imports the user's checkout, which no commit changes."""
    cache_directory = get_cache_directory()
    if not (config.built and config.dependencies) or repository.is_relative_to(cache_directory):
        return
    root = (repository / run_git(repository, "rev-parse", "--show-cdup")).resolve()
    for path in map(Path, config.dependencies.files):
        is_copy = path.is_relative_to(cache_directory)
        if path.suffix == ".py" and path.resolve().is_relative_to(root) and not is_copy:
            raise InputError(
                f"{config.name} imports {path} from the working tree, so every commit would run"
                " the same code. Name the package's directory under `requires`, without `source`."
            )


def list_commits(repository: Path, commit_range: str) -> list[Commit]:
    """Return the first-parent commits of OLD..NEW, oldest first, after the parent of the oldest.

    That parent is OLD, or the commit at which NEW branched from it.
    """
    old, separator, new = commit_range.partition("..")
    if not (old and separator) or new.startswith("."):
        raise InputError(f"--commits must be OLD..NEW, such as v1.0..main, not '{commit_range}'.")
    old_hash, new_hash = (_resolve_revision(repository, each) for each in (old, new or "HEAD"))
    count = int(
        run_git(repository, "rev-list", "--first-parent", "--count", new_hash, f"^{old_hash}")
    )
    if not 1 <= count <= MAX_COMMITS:
        raise InputError(
            f"{commit_range} has {count:,} commits; expected 1 to {MAX_COMMITS:,}, with the older"
            " revision first."
        )
    options = "--first-parent", "--no-commit-header", "--encoding=UTF-8", f"--max-count={count + 1}"
    # NUL ends each field, because a carriage return in a subject is decoded as a line break.
    log = run_git(repository, "rev-list", *options, "--format=%H%x00%cs%x00%s%x00", new_hash, "--")
    values = [value.replace("\n", " ").strip() for value in log.split("\0")[:-1]]
    fields = list(batched(values, 3, strict=True))[::-1]
    if len(fields) <= count:
        raise InputError(
            f"{old} and {new or 'HEAD'} share no first-parent commit. If the clone is shallow, run"
            " `git fetch --unshallow`."
        )
    return [Commit(hash_, date, subject[:_MAX_SUBJECT_LENGTH]) for hash_, date, subject in fields]


def _resolve_revision(repository: Path, revision: str) -> str:
    run_git(repository, "rev-parse", "--git-dir")  # Its error says that this is no repository.
    try:
        return run_git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^0")
    except InputError:
        raise InputError(f"The repository {repository} has no commit '{revision}'.") from None
