"""Keeps compiled kernels between processes.

Numba's own cache looks only at the kernel's file, so it misses an edit to a step that the kernel inlines, and
it raises at import when no folder is writable. This one names each file after all the code that went into it.
"""

import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

# Their versions stand for their code.
_LIBRARIES = {"numba", "llvmlite", "numpy", "scipy", *sys.stdlib_module_names}


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache first imports its whole compiler, which a compiled kernel does not need.
        rtsys.initialize(context)
        name = self._file_name(signature, context.codegen())
        for folder in cache_folders():
            # A file that is missing, unreadable or cut short is compiled again.
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(context, *pickle.loads((folder / name).read_bytes()))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        name, content = self._file_name(signature, compiled.codegen), dumps(compiled._reduce())
        for folder in cache_folders():
            partial = folder / f"{uuid.uuid4().hex}.partial"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(content)
                partial.replace(folder / name)
                return
            except OSError:
                with suppress(OSError):
                    partial.unlink()

    def _file_name(self, signature: Any, codegen: Any) -> str:
        versions = sys.version, numba.__version__, np.__version__
        settings = codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT)
        parts = [repr((versions, settings)), *map(_layout, signature), *_ingredients(self._dispatcher, set())]
        return f"{self._dispatcher.__name__}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:32]}.kernel"


def cache_folders() -> list[Path]:
    """`NUMBA_CACHE_DIR` if it is set, else the user's cache and then the package's own."""
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "recaudit")]
    home = os.path.expanduser("~")  # noqa: PTH111 - pathlib raises for a user with no home.
    users = Path(os.environ.get("XDG_CACHE_HOME") or Path(home, ".cache"), "recaudit", "kernels")
    # A user with no home gets a relative path, and code must never be loaded from the working folder.
    return [folder for folder in (users, Path(__file__).with_name("__pycache__")) if folder.is_absolute()]


def _layout(kind: Any) -> str:
    """A Numba type, with the field names that its own name leaves out."""
    fields = getattr(kind, "fields", None)
    return f"{kind} {fields} {list(map(_layout, kind))}" if isinstance(fields, tuple) else str(kind)


def _ingredients(value: Any, visited: set[int]) -> Iterator[str]:
    """The loaded code and constants that compiling `value` reads. Their files may since have changed."""
    if isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, dict | tuple | list):
        for part in value.items() if isinstance(value, dict) else value:
            yield from _ingredients(part, visited)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, int | float | str | bytes | np.generic | None):
        yield repr(value)
    elif isinstance(value, CodeType):
        yield from _ingredients((value.co_code, value.co_names, value.co_varnames, value.co_consts), visited)
    elif isinstance(value, type):
        yield f"{value.__module__}.{value.__qualname__} {getattr(value, '_fields', '')}"
    elif id(value) not in visited:
        visited.add(id(value))
        if hasattr(value, "py_func"):
            yield from _ingredients((value.targetoptions, value.py_func), visited)
        elif hasattr(value, "_defn"):  # An intrinsic.
            yield from _ingredients(value._defn, visited)
        elif isinstance(value, FunctionType) and _is_ours(value.__module__):
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            used = value.__module__, value.__code__, value.__defaults__, cells, _globals_read(value)
            yield from _ingredients(used, visited)


def _globals_read(function: FunctionType) -> list[tuple[str, Any]]:
    names, found = sorted(_names(function.__code__)), []
    for name in names:
        value = function.__globals__.get(name)
        if not isinstance(value, ModuleType):
            found.append((name, value))
        elif _is_ours(value.__name__):
            found += [(attribute, vars(value).get(attribute)) for attribute in names]
    return [(name, value) for name, value in found if not isinstance(value, ModuleType)]


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(part) for part in code.co_consts if isinstance(part, CodeType)))


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] not in _LIBRARIES
