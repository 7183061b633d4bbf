"""Print docs/api.md from the docstrings: python scripts/api_reference.py > docs/api.md"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any

import fimbench
from fimbench.analysis.rerun import Reproduction
from fimbench.analysis.run import Run
from fimbench.data.reading import Reading
from fimbench.itemsets.rules.rule_table import Rule
from fimbench.miners.trees.persistent.tree_outline import Outline
from fimbench.storage.history_records import Commit, Finding, History
from fimbench.tracking.benchmark import Benchmark, Measurement

_HEADER = """# Python API

This page is generated from the docstrings. `import fimbench` exports the [functions](#functions)
and the [classes](#classes). The [returned records](#returned-records) need no import."""
_RETURNED_RECORDS = [
    Run,
    History,
    Commit,
    Finding,
    Reproduction,
    Benchmark,
    Measurement,
    Reading,
    Rule,
    Outline,
]
# The public members of these classes. Their other members are internal.
_PUBLIC_MEMBERS = {
    "Run": ["ok", "summary"],
    "Itemsets": ["rules", "take", "to_arrow", "to_frame", "digest"],
    "Transactions": ["checksum", "item_counts", "take", "to_lists"],
    "History": ["first_bad_commit", "exit_status"],
    "Measurement": [],
    "Query": [],
    "Question": [],
}
# Every other field of a record must be in the Attributes section of its docstring.
_INTERNAL_FIELDS = {
    "Reading": {"layout", "details", "source", "size"},
    "Reproduction": {"reruns"},
    "Run": {"records"},
    "Trace": {"program", "reported_seconds", "is_reported_time_comparable", "output_form"},
}
# The records that users construct, whose headings therefore show their defaults.
_CONSTRUCTED_RECORDS = ("Query", "Question")
_DOCTEST_BLOCK = re.compile(r"(?m)^>>> .*(?:\n.+)*")
_SECTION_TITLE = re.compile(r"(?m)^(\w[\w ]*)\n-{3,}\n")
_SECTION_ENTRY = re.compile(r"(?m)^(\S.*)\n?((?:[ \t].*\n?|\n)*)")


def _format_signature(name: str, function: Any) -> str:
    parameters = inspect.signature(function).parameters.values()
    unannotated = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return f"{name}{inspect.Signature(unannotated)}"


def _format_docstring(documented: Any) -> Iterator[str]:
    """Yield the description, and then each numpydoc section as a Markdown list."""
    description, *sections = _SECTION_TITLE.split(inspect.getdoc(documented) or "")
    yield _DOCTEST_BLOCK.sub(r"```pycon\n\g<0>\n```", description.strip())
    for title, body in zip(sections[::2], sections[1::2]):
        yield f"{title}:"
        yield "\n".join(_format_entry(*entry) for entry in _SECTION_ENTRY.findall(body))


def _format_entry(header: str, description: str) -> str:
    name, _, type_name = header.partition(" : ")
    label = f"`{name}` ({type_name})" if type_name else f"`{name}`"
    return textwrap.fill(
        f"- {label}: {' '.join(description.split())}".removesuffix(": "),
        width=100,
        subsequent_indent="  ",
        break_on_hyphens=False,
    )


def require_documented_fields(owner: type) -> None:
    """Raise `ValueError` if the docstring of `owner` has no entry for one of its public fields."""
    names = (
        [f.name for f in fields(owner)] if is_dataclass(owner) else getattr(owner, "_fields", ())
    )
    _, _, attributes = (inspect.getdoc(owner) or "").partition("Attributes\n")
    headers = (header.partition(" : ")[0] for header, _ in _SECTION_ENTRY.findall(attributes))
    documented_names = {name for header in headers for name in header.split(", ")}
    public_names = {name for name in names if not name.startswith("_")}
    missing_names = public_names - documented_names - _INTERNAL_FIELDS.get(owner.__name__, set())
    if missing_names:
        raise ValueError(f"The Attributes of {owner.__name__} lack {sorted(missing_names)}.")


def _format_members(owner: type) -> Iterator[str]:
    for name in _PUBLIC_MEMBERS.get(owner.__name__, _list_member_names(owner)):
        member = getattr(owner, name)
        is_property = isinstance(member, property | cached_property)
        is_method = str(getattr(member, "__module__", "")).startswith("fimbench")
        if (is_property or is_method) and inspect.getdoc(member):
            label = name if is_property else _format_signature(name, member)
            yield f"#### `{owner.__name__}.{label}`"
            yield from _format_docstring(member)


def _list_member_names(owner: type) -> list[str]:
    """Return the public names in definition order."""
    names = (name for base in owner.__mro__ for name in vars(base) if not name.startswith("_"))
    return list(dict.fromkeys(names))


def _format_class(owner: type) -> Iterator[str]:
    require_documented_fields(owner)
    name = owner.__name__
    yield f"### `{_format_signature(name, owner) if name in _CONSTRUCTED_RECORDS else name}`"
    yield from _format_docstring(owner)
    yield from _format_members(owner)


def build_reference() -> str:
    exports = [getattr(fimbench, name) for name in fimbench.__all__]
    blocks = [_HEADER, "## Functions"]
    for function in filter(inspect.isfunction, exports):
        blocks.append(f"### `{_format_signature(function.__name__, function)}`")
        blocks += _format_docstring(function)
    blocks.append("## Classes")
    for owner in filter(inspect.isclass, exports):
        blocks += _format_class(owner)
    blocks.append("## Returned records")
    for owner in _RETURNED_RECORDS:
        blocks += _format_class(owner)
    return "\n\n".join(filter(None, blocks))


if __name__ == "__main__":
    print(build_reference())
