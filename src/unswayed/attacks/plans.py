"""Families of poisonings that grow one row at a time, best rows first.

Copies of the target with the runner-up's label are optimal against `GibbsClassifier`: each moves
the lead by a whole step, and no edit moves it by more. Copies all hash to one partition, so
partitions are attacked with near copies.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.attacks.results import Poisoning
from unswayed.attacks.tables import stack_rows
from unswayed.attacks.victim import Victim
from unswayed.columns import Schema, Table, differing
from unswayed.runtime.arrays import Array, Bools, Floats, Ints

_NUDGE = 2.0**-44
_NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Plan:
    """`build(size)` costs `size * unit` insertions and deletions, for sizes up to `most`."""

    unit: int
    most: float
    build: Callable[[int], Poisoning]


class Scene:
    """The training rows as seen from one target row, which is the last row of `table`."""

    def __init__(self, victim: Victim, X: Any, y: Array, row: Any, before: Any = None) -> None:
        stacked = stack_rows(X, row)
        self.table, self.y = Table.read(stacked, Schema.infer(stacked)), y
        self.target = self._rows(np.array([len(y)]))
        self.before = victim.clean.predict(self.target)[0] if before is None else before
        self.nearest = np.argsort(self.distances(self.table.points[:-1]), kind="stable")
        closeness = [np.argmax(y[self.nearest] == label) for label in victim.classes]
        scores = np.where(victim.classes == self.before, -np.inf, victim.scores(self.target)[0])
        self.rival = victim.classes[
            np.lexsort([closeness, victim.classes == self.before, -scores])[0]
        ]

    def distances(self, points: Floats) -> Floats:
        """From the target, in standard deviations; another category or a gap counts 1."""
        own = self.table.points
        with np.errstate(all="ignore"):
            spread = np.ma.masked_invalid(own).std(axis=0).filled(0)
            moves = np.nan_to_num(np.abs(points - own[-1]) / spread, nan=1, posinf=1)
        moves[:, self.table.schema.categorical] = 1
        return np.where(differing(points, own[-1]), moves, 0).sum(axis=1)

    def plans(self, kind: str) -> Iterator[Plan]:
        """The plans of one kind; a trigger's scene has the stamped row for its target."""
        agrees = self.y[self.nearest] == self.before
        # The farthest row of each class stays, so that the set of labels does.
        spare = np.ones(len(self.y), bool)
        spare[len(self.y) - 1 - np.unique(self.y[self.nearest][::-1], return_index=True)[1]] = False
        backers = self.nearest[agrees & spare]
        if kind == "deletion":
            yield Plan(1, len(backers), lambda size: self.poisoning(kind, backers[:size]))
        elif kind == "flip":
            yield self._plan(kind, lambda size: self._rows(backers[:size]), backers)
        else:
            others = self.nearest[~agrees & spare][::-1]
            deleted = np.append(backers, others) if kind == "replacement" else None
            yield self._plan(kind, self._copies, deleted)
            yield self._plan(kind, self._near_copies, deleted)

    def stamping(self, changed: Bools) -> Plan:
        """Neighbours that take the target's values in the changed columns, and a false label."""
        backers = self.nearest[self.y[self.nearest] == self.before]

        def stamped(size: int) -> Any:
            rows = self.table.take(np.resize(backers if len(backers) else self.nearest, size))
            return rows.decode(np.where(changed, self.table.points[-1], rows.points))

        return self._plan("trigger", stamped, None)

    def poisoning(self, kind: str | None, deleted: Ints = _NO_ROWS, rows: Any = None) -> Poisoning:
        rows = self._rows(_NO_ROWS) if rows is None else rows
        labels = np.full(rows.shape[0], self.rival, self.y.dtype)
        return Poisoning(kind, deleted, rows, labels, self.target, self.before, self.before)

    def _plan(self, kind: str, rows: Callable[[int], Any], deleted: Ints | None) -> Plan:
        if deleted is None:
            return Plan(1, np.inf, lambda size: self.poisoning(kind, rows=rows(size)))
        return Plan(2, len(deleted), lambda size: self.poisoning(kind, deleted[:size], rows(size)))

    def _rows(self, positions: Ints) -> Any:
        return self.table.take(positions).source

    def _copies(self, size: int) -> Any:
        return self._rows(np.full(size, len(self.y)))

    def _near_copies(self, size: int) -> Any:
        """Nudge a column that holds fractions, or else borrow a few cells from other rows."""
        copies, known = self.table.take(np.full(size, len(self.y))), self.table.points
        points = copies.points.copy()
        nudgeable = (known % 1 > 0).any(axis=0) & ~np.isnan(known[-1])
        if nudgeable.any():
            column = np.where(nudgeable, np.abs(known[-1]), -1).argmax()
            points[:, column] += (known[-1, column] or 1) * _NUDGE * np.arange(1, size + 1)
            return copies.decode(points)
        draws = np.random.default_rng(0).random((size, 2, points.shape[1]))
        lent = np.take_along_axis(known, (draws[:, 0] * len(known)).astype(np.int64), axis=0)
        return copies.decode(np.where(draws[:, 1] < min(0.25, 2 / points.shape[1]), lent, points))
