"""Remove credentials, `env` values and absolute paths from what a run directory stores.

`Redactor.from_entry` collects the private values of one `algorithms` entry. Its `redact_entry`
handles the entry, and its `redact_output` what the miner printed. Redaction is lossy: compare
`compute_digest` of the real values, never redacted values.
"""

import os
import re
import socket
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from fimbench.system.credentials import (
    MIN_SUBSTRING_LENGTH,
    extract_credentials,
    find_credentials,
    find_fragments,
    find_value,
    is_credential_name,
)
from fimbench.system.keyed_digest import compute_digest

MASK = "<masked>"
TRUNCATION_MARKER = "\n[output cut]\n"
_ANY_MASK = re.compile(r"<masked(?: [\w:]+)?>")

# The keys of an `algorithms` entry that hold no credentials. All others are masked.
_PUBLIC_KEYS = frozenset({"name", "use", "python", "threads", "reports"})
_PUBLIC_VARIABLE = re.compile(
    r"LANG|LC_[A-Z]+|TZ|PYTHON(HASHSEED|MALLOC)|NUMBA_(THREADING_LAYER|CPU_NAME)|RUST_BACKTRACE"
    r"|OMP_(PROC_BIND|PLACES|SCHEDULE|DYNAMIC|WAIT_POLICY)|KMP_AFFINITY|CUDA_VISIBLE_DEVICES"
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_PLACEHOLDER = re.compile(r"\{([\w-]+)\}")

# A path starts after a delimiter, or directly after a flag, as in -I/usr/include.
_PATH_START = r"(?<![\w./\\~<>}*)\]-])(?P<flag>-[A-Za-z]+?)??"
_PATH_PART = r"""[^\s/\\:;,'"`<>|*(){}\[\]]+"""
# The directories of a path that starts at the root, at a drive or at a network share.
_DIRECTORIES = re.compile(
    rf"{_PATH_START}(?:file://)?"
    rf"(?:/(?!dev/)(?:{_PATH_PART}/)+|(?:[A-Za-z]:[\\/]|\\\\)(?:{_PATH_PART}[\\/])*)"
    rf"(?={_PATH_PART}|<masked)"
)
_QUOTED_DIRECTORIES = re.compile(
    r"""(?<=["'])(?:/(?!dev/)|[A-Za-z]:\\)[^"'\n]*[/\\](?=[^"'\n]+["'])"""
)

_MAX_PARTIAL_LINE_LENGTH = 4096


def has_mask(value: Any) -> bool:
    return bool(_ANY_MASK.search(str(value)))


def _is_public_variable(name: str, value: Any) -> bool:
    is_number = _NUMBER.fullmatch(str(value)) and not is_credential_name(name)
    return bool(is_number or _PUBLIC_VARIABLE.fullmatch(name) or value == "")


def map_scalars(value: Any, function: Callable[[Any], Any]) -> Any:
    """Apply `function` to each scalar in JSON-like data."""
    if isinstance(value, Mapping):
        return {key: map_scalars(inner, function) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [map_scalars(inner, function) for inner in value]
    return function(value)


def map_strings(value: Any, function: Callable[[str], str]) -> Any:
    return map_scalars(value, lambda leaf: function(leaf) if isinstance(leaf, str) else leaf)


def _iter_leaves(value: Any, names: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each string and number in JSON-like data, with the keys that lead to it."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from _iter_leaves(inner, (*names, name))
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _iter_leaves(inner, names)
    elif not isinstance(value, bool | None):
        yield names, str(value)


def select_redactable(entry: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys of `entry` that may hold private values. A new spec key is among them."""
    return {key: value for key, value in entry.items() if key not in _PUBLIC_KEYS}


def _mask_spans(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Overlapping spans become one mask. Masks and placeholders stay, so this is idempotent."""
    masks = [match.span() for match in _ANY_MASK.finditer(text)]
    pieces, position = [], 0
    for start, stop in sorted(spans):
        if _PLACEHOLDER.fullmatch(text, start, stop) or any(a <= start < b for a, b in masks):
            continue
        if start >= position:
            pieces += [text[position:start], MASK]
        position = max(position, stop)
    return "".join([*pieces, text[position:]])


def _get_parent_directories(arguments: Iterable[str]) -> frozenset[Path]:
    """Return the parent of each absolute path: bare, after `KEY=` or a flag, or in a path list."""
    values = (re.sub(r"^([\w.-]+=|-[A-Za-z]+(?=/))", "", argument) for argument in arguments)
    paths = (Path(part) for value in values for part in value.split(os.pathsep))
    return frozenset(path.parent for path in paths if path.is_absolute() and path.root != "//")


def _replace_directory(text: str, directory: Path, replacement: str, end: str) -> str:
    if len(directory.parts) < 2 or str(directory) not in text:
        return text
    pattern = _PATH_START + re.escape(str(directory)) + end
    return re.sub(pattern, lambda match: (match["flag"] or "") + replacement, text)


@dataclass(frozen=True)
class Redactor:
    spec_directory: Path | None = None
    credentials: frozenset[str] = frozenset()  # Masked in the entry and in output.
    env_values: frozenset[str] = frozenset()  # Masked in output.
    directories: frozenset[Path] = frozenset()  # Recognised even if their names contain spaces.

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any], spec_directory: Path | None = None) -> Self:
        """Collect the private values of an `algorithms` entry."""
        options, env = entry.get("options") or {}, entry.get("env") or {}
        leaves = list(_iter_leaves(list(select_redactable(entry).values())))
        credentials = {text for names, text in leaves if any(map(is_credential_name, names))}
        credentials.update(value for _, text in leaves for value in extract_credentials(text))
        for flag, argument in pairwise(text for names, text in leaves):
            is_flag = re.fullmatch(r"-[\w.-]+", flag) and not flag.startswith("--no-")
            if is_flag and is_credential_name(flag) and not argument.startswith("--"):
                credentials.add(argument)
        for name in _PLACEHOLDER.findall(" ".join(credentials)):  # As in `--token {option}`.
            credentials.update(text for _, text in _iter_leaves(options.get(name)))
        private_env = {
            name: str(value) for name, value in env.items() if not _is_public_variable(name, value)
        }
        search_paths = (value for name, value in private_env.items() if name.endswith("PATH"))
        env_values = {*private_env.values(), *os.pathsep.join(search_paths).split(os.pathsep)}
        return cls(
            spec_directory,
            frozenset(value for value in credentials if value and not has_mask(value)),
            frozenset(value for value in env_values if value and not has_mask(value)),
            _get_parent_directories([entry.get("python") or "", *(text for _, text in leaves)]),
        )

    def with_inherited_environment(self) -> Self:
        """Add the host name and inherited variables, such as SPMF_JAR and GITHUB_TOKEN."""
        assignments = (f"{name}={value}" for name, value in os.environ.items() if name != "PWD")
        values = {socket.gethostname()}.union(*map(extract_credentials, assignments))
        inherited = {value for value in values if len(value) >= MIN_SUBSTRING_LENGTH}
        return replace(
            self,
            env_values=self.env_values | inherited,
            directories=self.directories.union(_get_parent_directories(os.environ.values())),
        )

    def _mask_scalar(self, value: Any) -> Any:
        if str(value) in self.credentials and not _PLACEHOLDER.fullmatch(str(value)):
            return MASK
        if not isinstance(value, str):
            return value
        spans = [span for credential in self.credentials for span in find_value(value, credential)]
        return _mask_spans(value, [*spans, *find_credentials(value)])

    def relativize_paths(self, text: str) -> str:
        """Write the spec's directory as `.` and the home directory as `~`, which loses nothing."""
        names = {Path.home(): "~"} | ({self.spec_directory: "."} if self.spec_directory else {})
        for directory in sorted(names, key=lambda path: -len(path.parts)):
            text = _replace_directory(text, directory, names[directory], r"(?![\w.-])")
        return text

    def redact_paths(self, text: str) -> str:
        """After `relativize_paths`, reduce each remaining absolute path to its last component."""
        if "/" not in text and "\\" not in text:
            return text
        path = Path(text := self.relativize_paths(text))
        if path.is_absolute() and len(path.parts) == 2 and path.exists():
            return path.name
        prefixes = {Path(sys.prefix), Path(__file__).parents[2], Path(tempfile.gettempdir())}
        for directory in sorted(prefixes | self.directories, key=lambda path: -len(path.parts)):
            text = _replace_directory(text, directory, f"{os.sep}x{os.sep}", r"[/\\]")
        # In /scratch/USER the last component is the private one.
        if user_name := re.escape(Path.home().name):
            text = re.sub(rf"(?<=\w[/\\]){user_name}(?![\w./\\-])", MASK, text)
        return _DIRECTORIES.sub(r"\g<flag>", _QUOTED_DIRECTORIES.sub("", text))

    def redact_output(self, text: str) -> str:
        """Redact a log or an error message. Truncate the result, not `text`."""
        values = self.credentials | self.env_values
        spans = [span for value in values for span in find_value(text, value)]
        spans += [span for value in values for span in find_fragments(text, value)]
        text = self.redact_paths(_mask_spans(text, [*spans, *find_credentials(text)]))
        # Where output was truncated earlier, the adjacent lines may hold part of a value.
        pieces, limit = text.split(TRUNCATION_MARKER), _MAX_PARTIAL_LINE_LENGTH
        for index in range(1, len(pieces)):
            head, tail = pieces[index - 1 : index + 1]
            pieces[index - 1] = head[: max(head.rfind("\n"), len(head) - limit, 0)]
            pieces[index] = tail[min(tail.find("\n") + 1 or limit, limit) :]
        return TRUNCATION_MARKER.join(pieces)

    def mask_value(self, value: Any) -> Any:
        """Mask the credentials in JSON-like data, numeric ones included."""
        return map_scalars(value, self._mask_scalar)

    def redact_value(self, value: Any) -> Any:
        return map_strings(self.mask_value(value), self.redact_paths)

    def redact_entry(
        self, entry: Mapping[str, Any], digest: Callable[[str], str] = compute_digest
    ) -> dict[str, Any]:
        """Return an `algorithms` entry as it is stored."""
        redacted = {**entry, **self.redact_value(select_redactable(entry))}
        if entry.get("python"):
            redacted["python"] = self.redact_paths(entry["python"])
        if entry.get("env"):
            redacted["env"] = {
                name: value
                if _is_public_variable(name, value) or has_mask(value)
                else f"<masked {digest(self.relativize_paths(str(value)))}>"
                for name, value in entry["env"].items()
            }
        return redacted

    def label_sweep(self, values: list[Any]) -> list[str]:
        """Return distinct, publishable labels for the values of a swept option."""
        texts = [self.relativize_paths(str(self.mask_value(value))) for value in values]
        # Of absolute paths, keep the fewest trailing components that distinguish them.
        components = {
            text: _split_path(text)
            for value, text in zip(values, texts)
            if Path(str(value)).is_absolute() and not has_mask(text)
        }
        paths, length = set(components.values()), 1
        while len({path[-length:] for path in paths}) < len(paths):
            length += 1
        labels = [
            "/".join(components[text][-length:]) if text in components else self.redact_paths(text)
            for text in texts
        ]
        if len(set(labels)) == len({str(value) for value in values}):
            return labels
        return [f"{label} #{number}" for number, label in enumerate(labels, 1)]


def _split_path(text: str) -> tuple[str, ...]:
    """Return the components of a path, without its root and with the user name masked."""
    path = Path(text)
    parts = [part for part in path.parts if part != path.anchor] or [text]
    return tuple(MASK if part == Path.home().name else part for part in parts)


def redact_spec(
    spec: Mapping[str, Any],
    spec_directory: Path | None,
    digest: Callable[[str], str] = compute_digest,
) -> dict[str, Any]:
    """Return a resolved spec as it is stored. Prose, such as its description, is unchanged."""
    directories = _get_parent_directories(text for _, text in _iter_leaves(spec.get("datasets")))
    redactor = Redactor(spec_directory, directories=directories)
    redacted = {
        "datasets": map_strings(spec.get("datasets"), redactor.redact_paths),
        "algorithms": [
            Redactor.from_entry(entry, spec_directory).redact_entry(entry, digest)
            for entry in spec.get("algorithms", ())
        ],
    }
    return {key: redacted.get(key, value) for key, value in spec.items()}
