"""Names for the arrays that pass between layers, and the check for arrays read from a file."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from unswayed.runtime.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[Any]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
# An integer in a kernel, of any width. A cast to an unsigned one spares numba a test for negative
# indices; a cast to a fixed one spares it compiling the callee again for each kind of caller.
Index = int | np.integer[Any]


def require(condition: Any, fault: str) -> None:
    """Raise `ValueError(fault)` unless the condition holds for every element."""
    if not np.all(condition):
        raise InputError(fault)


def require_array(array: Any, name: str, dtype: DTypeLike, *shape: int | None) -> None:
    """Raise unless `array` has this type and shape; None stands for any length."""
    require(
        isinstance(array, np.ndarray)
        and array.dtype == dtype
        and array.ndim == len(shape)
        and all(want in (None, have) for want, have in zip(shape, array.shape, strict=True)),
        f"{name} has the wrong type or shape",
    )
