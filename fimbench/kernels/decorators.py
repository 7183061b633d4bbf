"""Decorators that compile hot loops with Numba."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numba

from fimbench.kernels.kernel_cache import install_cache

_compile = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True, _nrt=False)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It cannot allocate, so it counts no references."""
    compiled = _compile(function, nogil=True)
    if not numba.config.DISABLE_JIT and function.__module__.startswith("fimbench."):
        install_cache(compiled, function)
    return cast(Function, compiled)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate."""
    return cast(Function, _compile(function, no_cpython_wrapper=True))


def inline_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a subroutine that LLVM must inline."""
    return cast(Function, _compile(function, no_cpython_wrapper=True, forceinline=True))
