"""One spelling and one hash for each cell value, whatever type carried it."""

import hashlib
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

Category = str | int | float


def canonical(value: Any) -> Category | None:
    """The plain value of a cell: 1.0 is 1, -0.0 is 0, and every kind of missing is None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | int):
        return value
    if isinstance(value, float | Decimal):
        number = float(value)
        return None if number != number else int(number) if number.is_integer() else number
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    raise TypeError(
        f"a cell holds a {type(value).__name__}: the argument must be a string or a number"
    )


def stable_hash(value: Any) -> int:
    """A 64-bit hash of the canonical value that is the same in every process."""
    value = canonical(value)
    if isinstance(value, str):
        text = "s" + value
    else:
        text = "n" + repr(int(value) if isinstance(value, bool) else value)
    digest = hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, "little")
