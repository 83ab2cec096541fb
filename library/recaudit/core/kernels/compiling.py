"""Decorators that compile a function with Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles once per machine, and releases the GIL so that threads scale and leases stay alive."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def vector_kernel(function: Function) -> Function:
    """Like `kernel`, but sums may be reordered, which lets them use SIMD."""
    compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"reassoc", "contract"})
    return cast(Function, compile_(function))


def subkernel(function: Function) -> Function:
    """A step that only kernels call. It cannot allocate, and so pays nothing for counting references."""
    bare = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    return cast(Function, numba.jit(nopython=True, error_model="numpy", **bare)(function))
