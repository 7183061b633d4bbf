"""Which part of a process's memory is charged to the measured code.

All anonymous memory that the process gains after the account is created is charged, except for the
input data and the code of libraries.
"""

import gc
import math
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any

from fimbench.measure.memory_counters import read_memory_sizes, release_free_memory

# An import that allocates more than these bounds has built data, and is charged.
_CODE_BYTES_PER_MODULE = 4 << 20
_CODE_BYTES_PER_FILE_BYTE = 20


class MemoryAccount:
    def __init__(self, retained_bytes: int = 0) -> None:
        """`retained_bytes` were allocated earlier, and are charged from the start."""
        self.baseline_bytes = read_memory_sizes().anonymous - retained_bytes
        self._exclusion_depth = 0

    def read_charged_bytes(self) -> int:
        if not self._exclusion_depth:
            gc.collect()
            release_free_memory()
        return read_memory_sizes().anonymous - self.baseline_bytes

    @contextmanager
    def exclude_allocations(self, max_bytes: float = math.inf) -> Iterator[None]:
        """Add the block's net allocation to the baseline, unless it exceeds `max_bytes`."""
        bytes_before = self.read_charged_bytes()
        self._exclusion_depth += 1
        try:
            yield
        finally:
            self._exclusion_depth -= 1
            if (growth := self.read_charged_bytes() - bytes_before) <= max_bytes:
                self.baseline_bytes += growth

    @contextmanager
    def exclude_imports(self) -> Iterator[None]:
        finder: Any = _ExcludingFinder(self)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)


class _ExcludingFinder:
    """Finds modules as `PathFinder` does, and excludes their loading from the account."""

    def __init__(self, account: MemoryAccount) -> None:
        self._account = account

    def find_spec(self, name: str, path: Sequence[str] | None, _: object) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin and Path(spec.origin).is_file():
            file_bytes = Path(spec.origin).stat().st_size
            code_bytes = _CODE_BYTES_PER_MODULE + _CODE_BYTES_PER_FILE_BYTE * file_bytes
            # Compiling a module that has no cached bytecode leaves only code and free heap behind.
            bounds = {"get_code": math.inf, "create_module": code_bytes, "exec_module": code_bytes}
            for method_name, max_bytes in bounds.items():
                decorator = self._account.exclude_allocations(max_bytes)
                setattr(spec.loader, method_name, decorator(getattr(spec.loader, method_name)))
        return spec
