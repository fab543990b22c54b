"""Yes-or-no questions about one column each."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array
from unswayed.threats import Region


@dataclass(frozen=True, eq=False)
class Stumps:
    """A stump says yes if `low < x <= high` in its column, and no if x is missing.

    A threshold has an infinite `high`, category c is (c - 1, c], and the whole line asks whether
    a value is present.
    """

    column: Ints
    low: Floats
    high: Floats

    @classmethod
    def none(cls) -> Stumps:
        return cls(np.empty(0, np.int32), np.empty(0), np.empty(0))

    def __len__(self) -> int:
        return len(self.column)

    def take(self, which: Ints | Bools | slice) -> Stumps:
        return Stumps(self.column[which], self.low[which], self.high[which])

    def accepts(self, values: Floats) -> Bools:
        """The answers about values that stand, on the last axis, one under each stump."""
        return (self.low < values) & (values <= self.high)

    def answers(self, points: Floats) -> Bools:
        """(rows, stumps)."""
        return self.accepts(points[:, self.column])

    def unsettled(self, region: Region) -> Bools:
        """(rows, stumps): whether the answer may differ from the row's own in its region."""
        low, high = region.low[:, self.column], region.high[:, self.column]
        may_accept = (self.low < high) & (low <= self.high)
        unsettled = may_accept & ~(self.accepts(low) & self.accepts(high))
        for column in region.swaps:
            own, options = self.column == column, region.options(column).astype(np.float32)
            accepted = options @ self.take(own).accepts(_codes(options.shape[1])[:, None])
            unsettled[:, own] = (accepted > 0) & (accepted < options.sum(axis=1, keepdims=True))
        return unsettled

    def cells(self, region: Region) -> dict[int, Floats]:
        """For the region of one row: by column, the nearest value in each part that stumps make.

        The row's own value is first. Any limit on the change as a whole is left to the caller.
        """
        cells = {}
        for column in np.unique(self.column).tolist():
            own, x = self.take(self.column == column), region.points[0, column]
            if column in region.swaps:
                options = region.options(column)[0]
                values = np.append(x, _codes(len(options))[options])
                distinct = np.unique(own.accepts(values[:, None]), axis=0, return_index=True)[1]
                cells[column] = values[np.sort(distinct)]
                continue
            cuts = np.append(own.low, own.high)
            cuts = cuts[(region.low[0, column] <= cuts) & (cuts < region.high[0, column])]
            below, above = cuts[cuts < x], np.nextafter(cuts[cuts >= x], np.inf)
            if region.whole[column]:
                below, above = np.floor(below), np.ceil(above)
            values = np.append(below, above)
            cells[column] = np.append(x, np.unique(values))
        return cells

    def check(self, schema: Schema) -> None:
        require_array(self.column, "column", np.int32, None)
        require_array(self.low, "low", np.float64, len(self))
        require_array(self.high, "high", np.float64, len(self))
        require((self.column >= 0) & (self.column < len(schema.columns)), "no such column")
        require(self.low < self.high, "a stump accepts nothing")


def _codes(n_options: int) -> Floats:
    """The value behind each of `Region.options`."""
    return np.append(np.arange(n_options - 1), np.nan)
