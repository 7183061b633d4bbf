"""Digests of fimbench's source code, for kernel cache keys and the versions of built-in miners."""

import ast
import hashlib
import os
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

# Every process start reads about fifty modules, and pathlib would add a fifth to that time.
# ruff: noqa: PTH112, PTH123
_SOURCE_ROOT = Path(__file__).parents[2]


@cache
def compute_source_digest(module: str) -> str:
    """Hash `module`, the fimbench modules that it imports transitively, and their packages.

    The imports in a package's `__init__.py` are followed only where a module imports the package
    itself or one of its attributes. Otherwise every module would depend on the whole public API.
    """
    modules, pending = {module}, [module]
    while pending:
        unvisited = _find_imports(pending.pop()) - modules
        modules |= unvisited
        pending.extend(unvisited)
    packages = {name.rsplit(".", n)[0] for name in modules for n in range(1, name.count(".") + 1)}
    sources = map(_read_source, sorted(modules | packages))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


@cache
def _is_package(module: str) -> bool:
    return os.path.isdir(f"{_SOURCE_ROOT}/{module.replace('.', '/')}")


@cache
def _read_source(module: str) -> bytes:
    """Return the source of `module`, or empty bytes if there is no such file."""
    suffix = "/__init__.py" if _is_package(module) else ".py"
    try:
        with open(f"{_SOURCE_ROOT}/{module.replace('.', '/')}{suffix}", "rb", buffering=0) as file:
            return file.read()
    except FileNotFoundError:
        return b""


@cache
def _find_imports(module: str) -> frozenset[str]:
    """Return the fimbench modules that `module` imports, eagerly or lazily, at any nesting."""
    source = _read_source(module)
    # Parsing is the main cost, so stop at the first blank line after the last import.
    end = source.find(b"\n\n", source.rfind(b"import") + 1)
    try:
        tree = ast.parse(source[: end + 1] if end >= 0 else source)
    except SyntaxError:  # That line is inside a statement.
        tree = ast.parse(source)
    package = module if _is_package(module) else module.rpartition(".")[0]
    imports = _iter_imports(tree, package)
    return frozenset(name for name in imports if name.partition(".")[0] == "fimbench")


def _iter_imports(node: ast.AST, package: str) -> Iterator[str]:
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = resolve_name("." * node.level + (node.module or ""), package)
        if not _is_package(parent):
            yield parent
            return
        for name in (f"{parent}.{alias.name}" for alias in node.names):
            yield name if "*" not in name and _read_source(name) else parent
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _iter_imports(child, package)
