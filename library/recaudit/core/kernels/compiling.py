"""Decorators that compile a function with Numba."""

from collections.abc import Callable
from copy import copy
from typing import Any, TypeVar, cast

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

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
    return cast(
        Function, numba.jit(nopython=True, error_model="numpy", pipeline_class=_ForInlining, **bare)(function)
    )


def _cached(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    dispatcher._cache = KernelCache(dispatcher)
    return cast(Function, dispatcher)


class _Unbuilt(JITCodeLibrary):  # type: ignore[misc]
    """Numba would optimise each step and make machine code of it, only to do both again in every caller."""

    @property
    def codegen(self) -> Any:
        """With no machine code, there is nowhere to put an environment, which a step never reads."""
        codegen = copy(self._codegen)
        codegen.set_env = lambda name, environment: None
        return codegen

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _ForInlining(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unbuilt(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
