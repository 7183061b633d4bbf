"""Parse YAML within limits, keeping line numbers and numbers as they were written."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from fimbench.errors import InputError

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
MAX_VALUES = 100_000  # After aliases are expanded.
_STRING_TAG = "tag:yaml.org,2002:str"


class LiteralFloat(float):
    """A float whose `str` is its YAML source text, so that a support can be read exactly."""

    text: str

    def __new__(cls, value: float, text: str = "") -> Self:
        number = super().__new__(cls, value)
        number.text = text
        return number

    def __str__(self) -> str:
        return self.text


class _Constructor(SafeConstructor):
    """Keeps the source text of floats, and reads timestamps as strings."""


_Constructor.add_constructor(
    "tag:yaml.org,2002:float",
    lambda self, node: LiteralFloat(self.construct_yaml_float(node), node.value),
)
_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


@dataclass(frozen=True)
class Document:
    data: Any
    root: Node | None

    def find_line(self, key: Sequence[str | int]) -> int | None:
        """Return the line of `key`, or of its nearest ancestor that is in the file."""
        node, line = self.root, None
        for part in key:
            if isinstance(node, MappingNode):
                for name, value in node.value:
                    if name.value == str(part):
                        node, line = value, name.start_mark.line + 1
            elif isinstance(node, SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line + 1
        return line


def parse_yaml(path: Path) -> Document:
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise InputError(f"{path}: a spec may be {MAX_BYTES >> 10} KiB at most.")
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor, yaml.max_depth = _Constructor, MAX_DEPTH
    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            if root is None:
                raise InputError(f"{path} is empty. `fimbench init` writes a spec to start from.")
            for node in _walk_within_limits(root, path):
                _tag_strings(node)
            return Document(yaml.constructor.construct_document(root), root)
    except MaxDepthExceededError:
        raise InputError(f"{path}: a spec may nest {MAX_DEPTH} levels at most.") from None
    except MarkedYAMLError as error:
        raise InputError(_format_error(error, path)) from None
    except InputError:
        raise
    # ruamel lets Python's own errors through for tagged scalars, odd keys and directives.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not YAML in UTF-8: {cause}") from None


def _format_error(error: MarkedYAMLError, path: Path) -> str:
    mark = error.problem_mark or error.context_mark
    cause = ", ".join(filter(None, [error.context, error.problem]))
    if error.context_mark and error.context_mark.line != mark.line:
        cause += f" (from line {error.context_mark.line + 1})"
    hint = " Indent with blanks, not tabs." if "'\\t'" in cause else ""
    return f"{path}:{mark.line + 1}: {cause}.{hint}"


def _tag_strings(node: Node) -> None:
    """Keep a commit `007`, and a command's `true` and `{input}`, from being parsed as YAML."""
    for key, value in node.value if isinstance(node, MappingNode) else ():
        if key.value in ("name", "commit", "cite") and isinstance(value, ScalarNode):
            value.tag = _STRING_TAG
        elif key.value == "command":
            by_target = value.value if isinstance(value, MappingNode) else ()
            for command in (value, *(command for _, command in by_target)):
                if isinstance(command, SequenceNode):
                    command.value = [_to_string_node(argument) for argument in command.value]


def _to_string_node(node: Node) -> Node:
    text = node.value
    if isinstance(node, MappingNode) and len(node.value) == 1 and node.value[0][1].value == "":
        text = f"{{{node.value[0][0].value}}}"
    return (
        ScalarNode(_STRING_TAG, text, node.start_mark, node.end_mark)
        if isinstance(text, str)
        else node
    )


def _walk_within_limits(root: Node, path: Path) -> Iterator[Node]:
    pending, value_count = [(root, 1)], 1
    while pending:
        node, depth = pending.pop()
        yield node
        if isinstance(node, MappingNode):
            children = [child for pair in node.value for child in pair]
        else:
            children = node.value if isinstance(node, SequenceNode) else []
        value_count += len(children)
        if value_count > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                f"{path}: with its aliases expanded, a spec may hold {MAX_VALUES:,} values"
                f" and nest {MAX_DEPTH} levels at most."
            )
        pending += [(child, depth + 1) for child in children]
