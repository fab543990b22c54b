"""One linear model over numbers, categories and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array
from unswayed.threats import Box, Region
from unswayed.votes.counting import beats
from unswayed.votes.halfspaces import kernels
from unswayed.votes.halfspaces.majority import LinearMajority
from unswayed.votes.halfspaces.terms import LARGEST, Space, check_weights, chunks, term_starts
from unswayed.votes.halfspaces.witnesses import draw_in, lowest_points, strengths
from unswayed.votes.trimming import trim
from unswayed.votes.vote import Search, Vote


@dataclass(frozen=True, eq=False)
class LinearScores(Vote):
    """A class's score is its intercept plus one term for each column.

    weights
        float64 (terms, classes), laid out by `term_starts`, with the intercepts last. With two
        classes, keep the first class's weights at zero: ties are then decided exactly.
    rounding, rounding_slopes
        For a copy of another library's model: the difference of two of its scores at z is within
        `rounding + rounding_slopes . |z|` of ours, one slope a column. A float64 sum of our own
        terms in any order is already allowed for, but a copy must set `rounding` above 0.
    exact_on_grid
        The original adds these very terms in float64, so it is exact on multiples of 2**-10.
    """

    weights: Floats
    rounding: float = 0.0
    rounding_slopes: Floats = field(default_factory=lambda: np.zeros(0))
    exact_on_grid: bool = True

    @classmethod
    def among(cls, weights: Floats, classes: Ints, n_classes: int) -> LinearScores:
        """From the weights of some of the classes. The others always trail the first of those."""
        full = np.repeat(weights[:, :1], n_classes, axis=1)
        full[-1] -= 1 + np.abs(full[-1])
        full[:, classes] = weights
        return cls(full - full[:, :1] if n_classes == 2 else full)

    def scores(self, table: Table) -> Floats:
        return self._scores(table.schema, table.points)

    def leads(self, table: Table, labels: Ints) -> Floats:
        return self._gaps(Box().region(table), labels)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """Each gap is linear, so its least value and the point that gives it have closed forms.

        With `minimise` that point is the witness; otherwise it is trimmed to few columns.
        """
        result = Search.undecided(region, self.weights.shape[1])
        result.gaps[:] = self._gaps(region, labels)
        beaten = beats(result.gaps, labels)
        result.holds[:] = beaten.all(axis=1)
        for rival in np.flatnonzero(~beaten.all(axis=0)).tolist():
            open_rows = np.flatnonzero(~beaten[:, rival] & ~result.found)
            for chunk in chunks(len(open_rows), len(self.weights)):
                rows = open_rows[chunk]
                points, lost = self._attack(region.take(rows), labels[rows], rival, minimise)
                result.found[rows[lost]], result.points[rows[lost]] = True, points[lost]
        if region.norm == 1 and region.whole.any():
            bounded = np.isfinite(result.gaps).all(axis=1)
            for row in np.flatnonzero(bounded & ~result.holds & ~result.found).tolist():
                self._settle(region, row, labels, time_limit, result)
        return result

    @classmethod
    def majority_of(cls, members: Sequence[Vote]) -> Vote | None:
        return LinearMajority.majority_of(members)

    def linear_members(self) -> Floats | None:
        """(terms, 1, classes), unless this is a copy, whose ballot is not ours to compute."""
        return None if self.is_copy else self._stacked

    def check(self, schema: Schema, n_classes: int) -> None:
        check_weights(self.weights, schema, n_classes)
        require_array(self.rounding_slopes, "rounding_slopes", np.float64, None)
        require(len(self.rounding_slopes) in (0, len(schema.columns)), "bad rounding slopes")
        require(isinstance(self.rounding, float), "bad rounding")
        allowances = np.append(self.rounding_slopes, self.rounding)
        require((allowances >= 0) & (allowances < 1e100), "bad rounding")
        require(isinstance(self.exact_on_grid, bool), "exact_on_grid is not a Boolean")

    @property
    def is_copy(self) -> bool:
        return bool(self.rounding or self.rounding_slopes.any())

    @property
    def _stacked(self) -> Floats:
        return np.ascontiguousarray(self.weights[:, None])

    def _scores(self, schema: Schema, points: Floats) -> Floats:
        starts = term_starts(schema)
        return kernels.sum_terms(self._stacked, starts, schema.categorical, points)[:, 0]

    def _rounding(self, region: Region) -> kernels.Rounding:
        rounding = kernels.Rounding.of_own(region.points.shape[1])
        if self.is_copy:
            rounding = rounding._replace(
                fixed=rounding.fixed + self.rounding,
                slopes=self.rounding_slopes if len(self.rounding_slopes) else rounding.slopes,
                own=False,
                exact_on_grid=self.exact_on_grid,
            )
        return rounding

    def _gaps(self, region: Region, labels: Ints) -> Floats:
        leaders, rounding = labels.astype(np.int64)[:, None].copy(), self._rounding(region)
        return kernels.lowest_gaps(self._stacked, Space.of(region), leaders, rounding)[:, 0]

    def _settle(
        self, region: Region, row: int, labels: Ints, time_limit: float, result: Search
    ) -> None:
        """An L1 budget shared by whole and real numbers has no closed form: ask the solver.

        The label is first handicapped by twice the most that rounding can take from it.
        """
        region, label = region.take(np.array([row])), labels[row]
        rounding, weights = self._rounding(region), self._stacked.copy()
        sizes = np.nan_to_num(np.maximum(-region.low[0], region.high[0])).clip(1, LARGEST)
        terms = 2 * np.abs(weights).max() * (1 + sizes.sum())
        allowance = rounding.fixed + rounding.slopes @ sizes + rounding.relative * terms
        weights[-1, 0, label] -= 2 * allowance
        part = LinearMajority(weights, np.zeros(1, np.int64)).search(
            region, labels[[row]], time_limit
        )
        if part.holds[0]:
            result.holds[row], result.gaps[row] = True, result.gaps[row].clip(min=rounding.fixed)
        elif self._scores(region.table.schema, part.points).argmax() != label:
            result.found[row], result.points[row] = True, part.points[0]

    def _attack(
        self, region: Region, labels: Ints, rival: int, minimise: bool
    ) -> tuple[Floats, Ints]:
        schema = region.table.schema
        points = lowest_points(self.weights[:, labels] - self.weights[:, [rival]], region)
        lost = np.flatnonzero(self._scores(schema, points).argmax(axis=1) != labels)
        x, own = region.points[lost], labels[lost]

        def loses(rows: Ints, moved: Floats) -> Bools:
            """By more than a tie, which a copy's original may settle the other way."""
            scores = self._scores(schema, moved)
            return scores[:, rival] > scores[np.arange(len(rows)), own[rows]]

        points[lost] = near = draw_in(points[lost], x, loses)
        if not minimise:
            sways = strengths(self._stacked, schema, near - x)
            points[lost] = trim(near, x, sways, loses, singly=0)
        return points, lost
