"""Decorators that compile a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from recaudit.core.kernels.cache import KernelCache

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
    return cast(Function, numba.jit(nopython=True, error_model="numpy", **bare)(function))


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)
