"""U(x) for many rows, in the numeric form that training and verification both read."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from unswayed.columns import Category, Table, differing
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.floats import first_float

_LARGEST = np.finfo(np.float64).max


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
    """

    table: Table
    down: Floats  # per column, at most 0
    up: Floats  # per column, at least 0
    floor: Floats  # per column: the valid range
    ceiling: Floats
    whole: Bools  # per column: only whole numbers are valid
    scale: Floats  # per row: a factor on the offsets; at 0 nothing moves, categories included
    swaps: dict[int, Swaps] = field(default_factory=dict)
    norm: int | None = None
    budget: float = np.inf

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
        x = self.points[:, columns]
        scale: Any = self.scale if x.ndim == 1 else self.scale[:, None]
        if len(self) and self.scale.min() == self.scale.max():
            scale = self.scale[0]
        low, high = (_moved(x, scale, offsets[columns]) for offsets in (self.down, self.up))
        np.maximum(low, np.maximum(self.floor[columns], -_LARGEST), out=low)
        np.minimum(high, np.minimum(self.ceiling[columns], _LARGEST), out=high)
        if self.whole[columns].any():
            np.ceil(low, out=low, where=self.whole[columns])
            np.floor(high, out=high, where=self.whole[columns])
        return np.minimum(low, x, out=low), np.maximum(high, x, out=high)

    @property
    def budgets(self) -> Floats:
        """Each row's limit on the change as a whole."""
        if self.norm in (1, 2):
            return self.budget * self.scale
        return np.full(len(self), float(self.budget))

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

    def take(self, rows: Ints) -> "Region":
        """The regions of these rows, by position."""
        swaps = {j: replace(swaps, group=swaps.group[rows]) for j, swaps in self.swaps.items()}
        return replace(self, table=self.table.take(rows), scale=self.scale[rows], swaps=swaps)

    def scaled(self, factor: float | Floats) -> "Region":
        """Offsets and ball radii times a factor, which may differ by row."""
        return replace(self, scale=self.scale * factor)

    def contains(self, points: Floats) -> Bools:
        """Whether each row of `points` lies in the region of the same row."""
        same = ~differing(points, self.points)
        inside = (self.low <= points) & (points <= self.high)
        if self.whole.any():
            inside &= ~self.whole | (points == np.floor(points))
        for column, swaps in self.swaps.items():
            slots = _slots(points[:, column], swaps.allowed.shape[1] - 1)
            inside[:, column] = swaps.allowed[swaps.group, slots] & (self.scale > 0)
        reached: Any = (same | inside).all(axis=1)
        return reached if self.norm is None else reached & (self._sizes(points) <= self.budgets)

    def least_scale(self, points: Floats) -> Floats:
        """For points that some scale reaches, the smallest float that does."""
        rows, columns = np.nonzero(differing(points, self.points))
        x, target = self.points[rows, columns], points[rows, columns]
        rising, swapped = target > x, self.table.schema.categorical[columns]
        offsets = np.where(rising, self.up[columns], self.down[columns])

        def reaches(scale: Floats) -> Bools:
            end = _moved(x, scale, offsets)
            return swapped | np.where(rising, end >= target, end <= target)

        least = np.zeros(len(self))
        np.maximum.at(least, rows, first_float(reaches, np.zeros(len(x)), np.full(len(x), np.inf)))
        if self.norm in (1, 2):
            sizes, far = self._sizes(points), np.full(len(self), np.inf)
            enough = first_float(
                lambda scale: sizes <= self.budget * scale, np.zeros(len(self)), far
            )
            least = np.where(least > 0, np.maximum(least, enough), 0.0)
        return least

    def _sizes(self, points: Floats) -> Floats:
        moved = differing(points, self.points)
        with np.errstate(over="ignore"):
            return self.lengths(np.where(moved, points - self.points, 0.0) if self.norm else moved)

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


def _moved(x: Floats, scale: Any, offsets: Any) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):  # 0 times infinity is no move
        return x + np.where((scale > 0) & (offsets != 0), scale * offsets, 0.0)


def _slots(codes: Floats, n_codes: int) -> Ints:
    return np.fmin(codes, n_codes).astype(np.intp)
