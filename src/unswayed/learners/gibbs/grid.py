"""The tests that trees may ask: from trusted rows, or from a fixed ladder of numbers."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.oracles.intervals import between
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array

_LEAF_PRIOR = 0.01
_LADDER = -5.0, 9.0  # the fixed cuts are sinh / 4 of even steps over this range: -19 to 1,013


@dataclass(frozen=True, eq=False)
class Grid:
    """Test t asks whether `above[t] < x[columns[t]] <= upto[t]`, which a missing value fails.

    Test 0 is the exception: every row passes it, so a node that asks it is a leaf.
    """

    columns: Ints
    above: Floats
    upto: Floats
    log_prior: Floats

    @classmethod
    def build(cls, schema: Schema, reference: Table | None, size: int) -> Grid:
        """About `size` tests for each column. Columns share the prior equally."""
        parts = [np.array([[0], [-np.inf], [np.inf], [_LEAF_PRIOR]])]
        for column, n_codes in enumerate(schema.n_codes.tolist()):
            if reference is None:
                above, upto, prior = _fixed_tests(n_codes, size)
            else:
                above, upto, prior = _reference_tests(reference.points[:, column], n_codes, size)
            prior = prior / (max(len(prior), 1) * len(schema.columns))
            parts.append(np.stack([np.full(len(prior), column), above, upto, prior]))
        columns, above, upto, prior = np.concatenate(parts, axis=1)
        return cls(columns.astype(np.int64), above, upto, np.log(prior / prior.sum()))

    def __len__(self) -> int:
        return len(self.columns)

    def sides(self, low: Floats, high: Floats, tests: Ints) -> Bools:
        """Whether intervals, one column for each of `tests`, wholly pass them; then wholly fail."""
        above, upto = self.above[tests], self.upto[tests]
        passes = (above < low) & (high <= upto) | (tests == 0)
        fails = ~((above < high) & (low <= upto)) & (tests != 0)
        return np.concatenate([passes, fails], axis=1)

    def knots(self, column: int) -> Floats:
        """The upper ends of the column's cells, then NaN for the cell of missing values."""
        own = self.columns == column
        ends = np.unique(np.concatenate([self.above[own], self.upto[own], [np.inf]]))
        return np.append(ends[ends > -np.inf], np.nan)

    def check(self, schema: Schema) -> None:
        require_array(self.columns, "columns", np.int64, None)
        require(len(self) > 0, "the grid has no tests")
        require((self.columns >= 0) & (self.columns < len(schema.columns)), "no such column")
        for name in "above", "upto", "log_prior":
            require_array(getattr(self, name), name, np.float64, len(self))
        require((self.above < self.upto) & np.isfinite(self.log_prior), "a test is malformed")


def _fixed_tests(n_codes: int, size: int) -> tuple[Floats, Floats, Floats]:
    if n_codes:
        edges = np.linspace(-1, n_codes - 1, size + 1).round()
        above, upto = edges[:-1], edges[1:]
    else:
        above, upto = np.full(size, -np.inf), np.sinh(np.linspace(*_LADDER, size + 2)[1:-1]) / 4
    return np.append(above, -np.inf), np.append(upto, np.inf), np.ones(size + 1)


def _reference_tests(values: Floats, n_codes: int, size: int) -> tuple[Floats, Floats, Floats]:
    """Quantiles or the commonest codes. The prior favours tests that split the rows evenly."""
    present = values[~np.isnan(values)]
    distinct, counts = np.unique(present, return_counts=True)
    if n_codes:
        commonest = np.argsort(-counts, kind="stable")[:size]
        above, upto, passing = distinct[commonest] - 1, distinct[commonest], counts[commonest]
    else:
        passing, wanted = counts.cumsum()[:-1], np.arange(1, size + 1) * len(present) / (size + 1)
        nearest = np.searchsorted((passing[:-1] + passing[1:]) / 2, wanted)
        gaps = np.unique(nearest[nearest < len(passing)])
        upto, passing = between(distinct[gaps], distinct[gaps + 1]), passing[gaps]
        above = np.full(len(gaps), -np.inf)
    above, upto = np.append(above, -np.inf), np.append(upto, np.inf)
    share = np.append(passing, len(present)) / len(values)
    evenness = (4 * share * (1 - share)) ** 2
    return above[evenness > 0], upto[evenness > 0], evenness[evenness > 0]
