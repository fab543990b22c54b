"""U(x) for many rows, in the numeric form that training and verification both read."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from unswayed.columns import Category, Table, differing
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.floats import first_float
from unswayed.threats import decimals, readings

_SUMMING = 1 + 1e-10  # a float length is off by less, for any number of columns we accept


@dataclass(frozen=True, eq=False)
class Swaps:
    """Where the categories of one column may go. A row may always keep its own."""

    group: Ints  # for each row, its row of `allowed`
    allowed: Bools  # (groups, n_codes + 1): the codes on offer; the last stands for missing
    names: list[dict[int, Category | None]]  # for each group, the raw value behind a code


@dataclass(frozen=True, eq=False)
class Region:
    """A closed interval for each number, a set for each category, and perhaps a budget.

    A missing number stays missing. With `norm`, the change as a whole is limited too: to
    `budget` columns if the norm is 0, and to a length of `budget` times `scale` if it is 1 or 2.

    An interval holds every reading of x plus an offset; see `readings`. A ball's points are
    rounded too, so proofs cover `budgets`, and witnesses keep within the slightly shorter `radii`.
    """

    table: Table
    down: Floats  # per column, at most 0
    up: Floats  # per column, at least 0
    floor: Floats  # per column: the valid range
    ceiling: Floats
    whole: Bools  # per column: only whole numbers are valid
    grids: Array  # per column: the floats of the user's table, which `table` may stand in for
    scale: Floats  # per row: a factor on the offsets; at 0 nothing moves, categories included
    swaps: dict[int, Swaps] = field(default_factory=dict)
    norm: int | None = None
    budget: float = np.inf
    obstacle: str | None = None  # why no proof can be exact here; training may go ahead

    def __len__(self) -> int:
        return len(self.table)

    @property
    def points(self) -> Floats:
        return self.table.points

    @property
    def low(self) -> Floats:
        """Each cell's lowest value; for a categorical column, the row's own code."""
        return self._all_ends[0]

    @property
    def high(self) -> Floats:
        return self._all_ends[1]

    @cached_property
    def _all_ends(self) -> tuple[Floats, Floats]:
        return self.ends(slice(None))

    def ends(self, columns: int | slice) -> tuple[Floats, Floats]:
        """`low` and `high` of some columns only, which spares memory on large tables."""
        if not isinstance(columns, slice):
            low, high = self.ends(slice(columns, columns + 1))
            return low[:, 0], high[:, 0]
        x, moves = self.points[:, columns], self.scale > 0
        top = self.scale.max(initial=0)
        scale = self.scale[:, None] if (moves & (self.scale < top)).any() else np.array([[top]])
        offsets = decimals.products(scale, np.array([self.down, self.up])[:, None, columns])
        low, high = readings.furthest(x, offsets, moves, self.grids[columns])
        valid = np.array([self.floor[columns], self.ceiling[columns]])
        floor, ceiling = readings.widened(valid, self.grids[columns])
        np.maximum(low, floor, out=low)
        np.minimum(high, ceiling, out=high)
        if self.whole[columns].any():
            np.ceil(low, out=low, where=self.whole[columns])
            np.floor(high, out=high, where=self.whole[columns])
        return np.minimum(low, x, out=low), np.maximum(high, x, out=high)

    @property
    def radii(self) -> Floats:
        """Each row's limit on the change as a whole, for witnesses."""
        if self.norm in (1, 2):
            return self.budget * self.scale
        return np.full(len(self), float(self.budget))

    @cached_property
    def budgets(self) -> Floats:
        """Each row's limit on the change as a whole, for proofs.

        Proof. A point that is meant to lie in the ball is, in each cell, within `errors` of
        where it was meant, and within the cell's interval. By the triangle inequality its length
        is at most the radius plus the length of those errors. Small whole numbers have none.
        Nor is the budget less than the longest move of one cell, which a witness may make.
        """
        if self.norm not in (1, 2):
            return self.radii
        with np.errstate(over="ignore"):
            ends = self.points, self.low, self.high
            errors, longest = readings.errors(*ends, self.whole, self.grids)
            spare = self.lengths(errors)
            radii = decimals.products(self.scale, np.array(self.budget))
            # The factor is for the radius's own spelling, and for this sum.
            radii = np.where(spare > 0, (radii + spare) * (1 + 2.0**-50), radii)
        return np.maximum(radii, longest)

    def require_exact(self) -> None:
        """Refuse a region of which floats give no true picture."""
        if self.obstacle:
            raise InputError(self.obstacle)

    @property
    def moving(self) -> Bools:
        """The rows whose U(x) may hold more than x."""
        free = bool(self.swaps) or bool((self.down < self.up).any())
        return (self.scale > 0) & (free and self.budget > 0)

    def slots(self, column: int) -> Ints:
        """Each row's code in a categorical column; missing comes after all the others."""
        return _slots(self.points[:, column], self.table.schema.n_codes[column])

    def options(self, column: int) -> Bools:
        """(rows, n_codes + 1): the codes a categorical column may take; the last is missing."""
        n_codes = self.table.schema.n_codes[column]
        options = np.zeros((len(self), n_codes + 1), bool)
        if column in self.swaps:
            swaps = self.swaps[column]
            options = swaps.allowed[swaps.group] & (self.scale > 0)[:, None]
        options[np.arange(len(self)), self.slots(column)] = True
        return options

    def take(self, rows: Ints) -> Region:
        """The regions of these rows, by position."""
        swaps = {j: replace(swaps, group=swaps.group[rows]) for j, swaps in self.swaps.items()}
        part = replace(self, table=self.table.take(rows), scale=self.scale[rows], swaps=swaps)
        known = vars(self)  # what has been worked out is cheaper to copy
        if "_all_ends" in known:
            vars(part)["_all_ends"] = self.low[rows], self.high[rows]
        if "budgets" in known:
            vars(part)["budgets"] = self.budgets[rows]
        return part

    def scaled(self, factor: float | Floats) -> Region:
        """Offsets and ball radii times a factor, which may differ by row."""
        return replace(self, scale=self.scale * factor)

    def contains(self, points: Floats) -> Bools:
        """Whether each row of `points` surely lies in the region of the same, or the only, row."""
        inside = self._in_box(points)
        return inside if self.norm is None else inside & self.affords(self._changes(points))

    def covers(self, points: Floats) -> Bools:
        """As `contains`, for the points that may lie in it. A proof must hold for these."""
        if self.norm not in (1, 2):
            return self.contains(points)
        lengths = self.lengths(self._changes(points))
        return self._in_box(points) & (lengths <= self.budgets * _SUMMING)

    def may_round_to(self, row: int, point: Floats) -> bool:
        """For a point that is covered but not contained: whether one of the ball's may read as it.

        This is exact, and slow, where the cells that move are float64.
        """
        x, total = self.points[row], Fraction(0)
        moved = np.flatnonzero(differing(point, x))
        if self.norm not in (1, 2) or (self.grids["bytes"][moved] < 8).any():
            return True
        for start, end in zip(x[moved].tolist(), point[moved].tolist(), strict=True):
            total += readings.least_move(start, end) ** self.norm
        radius = float(decimals.products(self.scale[[row]], np.array(self.budget))[0])
        return total <= max(Fraction(radius), Fraction(repr(radius))) ** self.norm

    def affords(self, changes: Floats, rows: Ints | slice = slice(None)) -> Bools:
        """Whether these rows' limits surely allow changes that their intervals allow.

        A ball reaches each end of an interval, however its distance from x rounds.
        """
        within = self.lengths(changes) <= self.radii[rows]
        return within | (np.count_nonzero(changes, axis=1) == 1) if self.norm else within

    def _in_box(self, points: Floats) -> Bools:
        same = ~differing(points, self.points)
        inside = (self.low <= points) & (points <= self.high)
        if self.whole.any():
            inside &= ~self.whole | (points == np.floor(points))
        for column, swaps in self.swaps.items():
            slots = _slots(points[:, column], swaps.allowed.shape[1] - 1)
            inside[:, column] = swaps.allowed[swaps.group, slots] & (self.scale > 0)
        return np.asarray((same | inside).all(axis=1))

    def least_scale(self, points: Floats) -> Floats:
        """For points that some scale reaches, the smallest float that does."""
        rows, columns = np.nonzero(differing(points, self.points))
        least = np.zeros(len(self))
        least[rows] = np.nextafter(0, 1)  # any scale will do for a swap
        several = np.bincount(rows, minlength=len(self)) > 1
        numeric = ~self.table.schema.categorical[columns]
        rows, columns = rows[numeric], columns[numeric]
        x, targets = self.points[rows, columns], points[rows, columns]
        offsets = np.where(targets > x, self.up[columns], self.down[columns])
        readings.raise_to_reach(least, rows, x, targets, offsets, self.grids[columns])
        if self.norm in (1, 2):
            sizes, far = self.lengths(self._changes(points)), np.full(len(self), np.inf)
            enough = first_float(
                lambda scale: sizes <= self.budget * scale, np.zeros(len(self)), far
            )
            least = np.where(several, np.maximum(least, enough), least)
        return least

    def _changes(self, points: Floats) -> Array:
        moved = differing(points, self.points)
        with np.errstate(over="ignore"):
            return np.where(moved, points - self.points, 0.0) if self.norm else moved

    @property
    def unit(self) -> float:
        """Of length: a power of two near a ball's radius, so that squares stay in range."""
        return float(np.ldexp(0.5, np.frexp(self.budget)[1])) if self.norm in (1, 2) else 1.0

    def lengths(self, changes: Array) -> Floats:
        """The norm of each row."""
        unit = self.unit if self.norm == 2 else 1.0
        with np.errstate(over="ignore"):
            return np.linalg.norm(changes / unit, self.norm, axis=1) * unit

    def decode(self, points: Floats) -> Any:
        """Points of the region in the user's container, with categories that the threat offers."""

        def name(row: int, column: int, code: float) -> Category | None:
            swaps = self.swaps[column]
            offered = swaps.names[swaps.group[row]]
            if code in offered:
                return offered[int(code)]
            return self.table.schema.columns[column].value(code)

        return self.table.decode(points, name)


def _slots(codes: Floats, n_codes: int) -> Ints:
    return np.fmin(codes, n_codes).astype(np.intp)
