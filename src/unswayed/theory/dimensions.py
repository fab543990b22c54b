"""Exact VC dimensions of small finite classes."""

import numpy as np
from numpy.typing import ArrayLike

from unswayed.runtime.arrays import Bools, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above

MAX_CELLS = 10_000_000
MAX_WORK = 2_000_000_000  # cells read by the search: several seconds
_STEP_COST = 5_000  # the overhead of one step, in cells


def vc_dimension(predictions: ArrayLike) -> int:
    """The most inputs on which a class gives every labelling.

    `predictions` has a row for each hypothesis and a column for each input, and holds two labels
    of any kind. The search is exponential, so it stops with a `ValueError` past a fixed effort.
    """
    return _Shattering(_as_bits(predictions)).largest()


def dual_vc_dimension(predictions: ArrayLike) -> int:
    """The most hypotheses on which the inputs give every pattern: see `vc_dimension`."""
    return _Shattering(_as_bits(predictions).T).largest()


def _as_bits(predictions: ArrayLike) -> Bools:
    table = np.asarray(predictions)
    if table.ndim != 2 or not table.size:
        raise InputError(
            "predictions must have a row for each hypothesis and a column for each input, "
            f"not the shape {table.shape}."
        )
    refuse_above(MAX_CELLS, table.size, "predictions")
    bits = table != table[0, 0]
    others = table[bits]
    if (others != others[:1]).any():
        raise InputError("predictions must hold at most two different labels, and none missing.")
    return bits


class _Shattering:
    """A depth-first search for the largest set of columns on which the rows take every pattern."""

    def __init__(self, bits: Bools) -> None:
        # Equal rows add no pattern, and equal or opposite columns are never shattered together.
        self.bits = _distinct_rows(_distinct_rows((bits ^ bits[0]).T).T)
        self.best = self.work = 0

    def largest(self) -> int:
        self._extend(np.zeros(len(self.bits), np.int64), np.arange(self.bits.shape[1]), 0)
        return self.best

    def _extend(self, patterns: Ints, candidates: Ints, size: int) -> None:
        """Grow a shattered set of `size` columns, on which the rows have these `patterns`."""
        self.work += len(patterns) * len(candidates) + _STEP_COST
        if self.work > MAX_WORK:
            raise InputError(
                f"The class is too large to search. The dimension is at least {self.best}."
            )
        counts = np.bincount(patterns)
        grouped = self.bits[:, candidates][np.argsort(patterns)]
        ones = np.add.reduceat(grouped, counts.cumsum() - counts, dtype=np.int32)
        rarest = np.minimum(ones, counts[:, None] - ones).min(axis=0)
        if rarest.any():
            self.best = max(self.best, size + 1)
        # To beat the best, each new pattern needs rows enough to be split `best - size` times more.
        viable = rarest >= 2 ** (self.best - size)
        candidates, rarest = candidates[viable], rarest[viable]
        for place, column in enumerate(candidates):
            if size + len(candidates) - place <= self.best:
                return
            if rarest[place] >= 2 ** (self.best - size):
                self._extend(2 * patterns + self.bits[:, column], candidates[place + 1 :], size + 1)


def _distinct_rows(bits: Bools) -> Bools:
    places = {row.tobytes(): place for place, row in enumerate(np.packbits(bits, axis=1))}
    return bits[list(places.values())]
