"""The one way kernels are compiled: strict arithmetic, no GIL, cached where possible.

numba's cache notices changes to a kernel's own file only, so kernels that call each other
share a file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function that Python calls."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no folder is writable: compile in each process instead
        return cast(Function, numba.njit(**options)(function))


def subkernel(function: Function) -> Function:
    """Compile a function that only kernels call and that allocates no array.

    It has no Python wrapper and counts no references, so it compiles and runs faster.
    """
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
