"""Where a linear model keeps each column's terms, and tables and regions in that layout."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region

# Numbers count as at most this large, and weights are smaller, so that no score overflows.
LARGEST = 1e100
_CELLS_PER_CHUNK = 1 << 20


def term_starts(schema: Schema) -> Ints:
    """Each column's first term, and last the place of the intercept.

    A numeric column has two terms: its slope, and what a missing value adds. A categorical
    column has one for each code, and then one for a missing value.
    """
    return np.append(0, np.cumsum(np.maximum(schema.n_codes, 1) + 1))


def check_weights(weights: Floats, schema: Schema, *shape: int | None) -> None:
    require_array(weights, "weights", np.float64, int(term_starts(schema)[-1]) + 1, *shape)
    require(np.abs(weights) < LARGEST, "a weight is not finite")


def chunks(n_rows: int, cells_per_row: int) -> Iterator[Ints]:
    """Runs of rows small enough to bound memory and to let Ctrl-C through."""
    size = max(1, _CELLS_PER_CHUNK // cells_per_row)
    for start in range(0, n_rows, size):
        stop_if_cancelled()
        yield np.arange(start, min(start + size, n_rows))


class Space(NamedTuple):
    """A `Region` as kernels read it. A slot is a category's place among its column's terms."""

    starts: Ints
    categorical: Bools
    whole: Bools
    points: Floats
    low: Floats
    high: Floats
    norm: int  # -1 for none
    budgets: Floats
    radii: Floats
    offer: Ints  # (rows, columns): which run of `slots` the cell may swap to; run 0 is empty
    offer_starts: Ints
    slots: Ints

    @classmethod
    def of(cls, region: Region) -> Space:
        offer = np.zeros(region.points.shape, np.int32)
        runs = [np.empty(0, np.int64)]
        for column, swaps in region.swaps.items():
            offer[:, column] = np.where(region.scale > 0, len(runs) + swaps.group, 0)
            runs += [np.flatnonzero(allowed) for allowed in swaps.allowed]
        schema, limits = region.table.schema, np.array([region.budgets, region.radii])
        if region.norm == 1 and region.whole[~schema.categorical].all():
            limits = np.floor(limits)
        budgets, radii = limits.clip(max=LARGEST**2)  # finite, and more than all columns can use
        return cls(
            term_starts(schema),
            schema.categorical,
            region.whole,
            region.points.clip(-LARGEST, LARGEST),
            region.low.clip(-LARGEST, LARGEST),
            region.high.clip(-LARGEST, LARGEST),
            -1 if region.norm is None else region.norm,
            budgets,
            radii,
            offer,
            np.cumsum([0, *map(len, runs)]),
            np.concatenate(runs),
        )

    def take(self, rows: Ints) -> Space:
        by_row = ("points", "low", "high", "budgets", "radii", "offer")
        return self._replace(**{name: getattr(self, name)[rows] for name in by_row})

    def offered(self, row: int, column: int) -> Ints:
        run = self.offer[row, column]
        return self.slots[self.offer_starts[run] : self.offer_starts[run + 1]]
