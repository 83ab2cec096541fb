"""Decorators that compile a function with Numba."""

import inspect
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from recaudit.core.kernels.cache import cache_root, source_stamp

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles once per machine, and releases the GIL so that threads scale and leases stay alive."""
    return _cached(function)


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, which lets them use SIMD."""
    return _cached(function, fastmath={"reassoc", "contract"})


def subkernel(function: Function) -> Function:
    """A step that only kernels call. It cannot allocate, and so pays nothing for counting references."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.njit(error_model="numpy", **bare)(function))


def _cached(function: Function, **options: Any) -> Function:
    compile_later = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    if (root := cache_root()) is None:
        return cast(Function, compile_later(function))
    folder = root / source_stamp(function.__module__, Path(inspect.getfile(function)))
    # Numba reads the setting when it decorates, and the program's own kernels must not follow ours.
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return cast(Function, compile_later(function, cache=True))
    finally:
        numba.config.CACHE_DIR = usual
