"""The one way kernels are compiled: strict arithmetic, no GIL, cached where possible."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numba.extending

from unswayed.runtime.cache import SafeCache


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls."""
    # numba's cache notices changes to this function's file only, so its key, the function's
    # name, also carries a digest of the other files whose kernels it can call.
    if others := sorted(_kernel_files(function, set()) - {function.__code__.co_filename}):
        sources = b"".join(Path(file).read_bytes() for file in others)
        function.__qualname__ += "_" + hashlib.sha256(sources).hexdigest()[:12]
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    with suppress(RuntimeError):  # no folder is writable: compile in each process instead
        compiled._cache = SafeCache(function)
    return cast(Function, compiled)


def subkernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call and that allocates no array.

    It has no Python wrapper and counts no references, so it compiles and runs faster.
    """
    options: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))


def _kernel_files(function: Any, seen: set[str]) -> set[str]:
    if function.__code__.co_filename not in seen:
        seen.add(function.__code__.co_filename)
        for value in list(function.__globals__.values()):
            if numba.extending.is_jitted(value):
                _kernel_files(value.py_func, seen)
    return seen
