"""A disk cache of compiled kernels that replaces Numba's.

Numba's cache detects edits only in the file that defines a function, ignores the settings that
change the machine code, and does not verify its files. A stale kernel would invalidate a benchmark.
"""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
lazy from numba.core.compiler import CompileResult
lazy from numba.core.runtime import rtsys
lazy from numba.core.serialize import dumps

from fimbench.system.atomic_write import open_atomic
from fimbench.system.cache_directory import get_cache_directory
from fimbench.system.platform_tag import get_platform_tag
from fimbench.system.source_digests import compute_source_digest

# Numba's settings that change the code. Each has an environment variable, with NUMBA_ before it.
CODEGEN_SETTINGS = (
    *("BOUNDSCHECK", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "ENABLE_AVX", "CPU_NAME"),
    *("CPU_FEATURES", "DEBUGINFO", "DEBUG_JIT", "ENABLE_PROFILING", "EXTEND_VARIABLE_LIFETIMES"),
    *("DISABLE_INTEL_SVML", "DISABLE_JIT"),
)
_CHECKSUM_BYTES = 4
_PRIVATE_API_ERRORS = ImportError, AttributeError, TypeError


def _compute_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, 1).to_bytes(_CHECKSUM_BYTES)


class KernelCache:
    """One file for each signature of a kernel: a checksum, and then the machine code.

    It uses private parts of Numba. If a release changes those, kernels are compiled each time.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__

    def _get_path(self, signature: Any, codegen: Any) -> Path:
        config = {
            name.removesuffix("_DEFAULT"): value for name, value in vars(numba.config).items()
        }
        settings = [str(config.get(name)) for name in CODEGEN_SETTINGS]
        key_fields = get_platform_tag(), str(signature), codegen.magic_tuple(), settings
        key = hashlib.sha256(repr(key_fields).encode()).hexdigest()[:16]
        directory = f"{numba.__version__}/{self._module}-{compute_source_digest(self._module)}"
        return get_cache_directory() / "kernels" / directory / f"{self._name}-{key}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Return the cached kernel, or None to make Numba compile it and overwrite the file."""
        with suppress(OSError, *_PRIVATE_API_ERRORS):
            content = self._get_path(sig, target_context.codegen()).read_bytes()
            checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == _compute_checksum(payload):
                # Numba's cache would now import the whole compiler, which is not needed.
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        """Store a compiled kernel. If the write fails, the next process compiles it again."""
        with suppress(OSError, *_PRIVATE_API_ERRORS):
            if not cres.library.has_dynamic_globals:  # Those are valid only in this process.
                payload, path = dumps(cres._reduce()), self._get_path(sig, cres.codegen)
                path.parent.mkdir(parents=True, exist_ok=True)
                with open_atomic(path) as file:
                    file.write(_compute_checksum(payload) + payload)


def install_cache(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Replace the load and save hooks of `dispatcher`'s cache, and no other method."""
    cache = KernelCache(function)
    with suppress(*_PRIVATE_API_ERRORS):
        dispatcher._cache.load_overload = cache.load_overload
        dispatcher._cache.save_overload = cache.save_overload
