"""A linear model that keeps all of some rows, or a proof that there is none.

Each point z of a row's U(x) and each rival give a cut: a vector f with f . w > 0 for every model
w that keeps the row. By Gordan's theorem either some w passes all the cuts known so far, or a
mixture of them is zero. Non-negative least squares finds the mixture nearest to zero. If it is
zero, its rows are a core: every linear model loses one of them. If not, it points to the model of
widest margin, whose worst cases give the next cuts. An unbounded move is a cut with f . w >= 0.
"""

from time import monotonic

import numpy as np
from scipy.optimize import nnls

from unswayed.oracles.linear.hinge import add_features, as_weights
from unswayed.oracles.linear.problem import Problem
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.compiled import kernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.halfspaces.kernels import Rounding, descend
from unswayed.votes.halfspaces.terms import Space

MAX_CUT_CELLS = 30_000_000
_ZERO = 1e-13  # a margin this thin, beside the cuts that make it, is lost to rounding
_BLUR = 100 * _ZERO
_WIDE_ENOUGH, _IDLE = 0.8, 1.05  # in units of the widest margin that the known cuts allow
_COST_OF_A_ROUND, _COST_OF_A_CELL = 500_000, 30


class OutOfEffort(Exception):
    """The search ended before it had an answer."""


class Effort:
    """An allowance of arithmetic, which repeats exactly, or else of seconds."""

    def __init__(self, operations: float, seconds: float | None) -> None:
        self._operations = operations if seconds is None else np.inf
        self._deadline = monotonic() + (np.inf if seconds is None else seconds)

    @property
    def seconds(self) -> float:
        return self._deadline - monotonic()

    def spend(self, operations: float, still_to_come: float = 0) -> None:
        stop_if_cancelled()
        self._operations -= operations
        if self._operations < still_to_come or self.seconds <= 0:
            raise OutOfEffort


class Separator:
    """Keeps its useful cuts from one set of rows to the next."""

    def __init__(self, problem: Problem, effort: Effort, start: Floats) -> None:
        self._problem, self._effort = problem, effort
        n_terms, n_classes = problem.shape
        self._width = n_terms * (n_classes - 1)  # the first class's coefficients stay 0
        self._cuts, self._owners = np.empty((0, self._width + 1)), np.empty(0, np.int64)
        self._start = start

    def separate(self, rows: Bools, widen: bool = False) -> tuple[Floats | None, Ints]:
        """Weights that keep all these rows, or None and a core among them."""
        problem, weights, found = self._problem, self._start, None
        escapes = problem.escapes(rows)
        rays, ray_owners = self._rays(escapes, rows)
        if not rows[self._owners].any():
            self._add_cuts(weights, np.where(self._rivals(rows), problem.gaps(weights), np.inf))
        try:
            while True:
                known = np.flatnonzero(rows[self._owners])
                cuts = np.concatenate([self._cuts[known], rays])
                coefficients, used = self._nearest(cuts)
                if coefficients is None:
                    core = np.unique(np.append(self._owners[known], ray_owners)[used])
                    if not self._tells_apart(core):
                        raise OutOfEffort
                    return found, core
                weights = as_weights(coefficients, problem, escapes)
                gaps = np.where(self._rivals(rows), problem.gaps(weights), np.inf)
                found = weights if gaps.min() > 0 else found
                if gaps.min() > _WIDE_ENOUGH * widen:
                    return found, known[:0]
                if len(known) > 2 * self._width + 100:
                    passed_by = self._cuts[known, :-1] @ coefficients[:, 1:].ravel()
                    self._forget(known[passed_by > _IDLE])
                self._add_cuts(weights, np.where(gaps <= _WIDE_ENOUGH, gaps, np.inf))
        except OutOfEffort:
            if found is None:
                raise
            return found, np.empty(0, np.int64)

    def _tells_apart(self, core: Ints) -> bool:
        """Whether the cuts kept these rows' values apart. An outlier's scale can merge them."""
        centres, factors = self._problem.scaling
        values = np.sort(self._problem.space.points[core], axis=0)
        steps, sizes = np.diff(values, axis=0) * factors, np.abs(values[1:] - centres) * factors
        return not ((steps > 0) & (steps < _BLUR * np.maximum(sizes, 1))).any()

    def _forget(self, cuts: Ints) -> None:
        self._cuts = np.delete(self._cuts, cuts, axis=0)
        self._owners = np.delete(self._owners, cuts)

    def _rivals(self, rows: Bools) -> Bools:
        return rows[:, None] & (self._problem.labels[:, None] != np.arange(self._problem.shape[1]))

    def _nearest(self, cuts: Floats) -> tuple[Floats | None, Bools]:
        """The least coefficients that pass each cut by its last entry, and the cuts that bind."""
        problem = self._problem
        scan = _COST_OF_A_CELL * problem.space.points.size * (problem.shape[1] - 1)
        self._effort.spend(_COST_OF_A_ROUND + scan + cuts.size * min(cuts.shape))
        coefficients = np.zeros(problem.shape)
        if not len(cuts):
            return coefficients, np.zeros(0, bool)
        try:
            mixture, distance = nnls(cuts.T, np.append(np.zeros(self._width), 1))
        except RuntimeError:  # it did not converge
            raise OutOfEffort from None
        used, nearest = mixture > 0, mixture @ cuts
        if np.abs(nearest[:-1]).max() < _ZERO * (mixture @ np.abs(cuts)).max():
            return None, used
        if distance > 1e-4:
            solution = nearest[:-1] / distance**2
        else:  # the same, but keeping the digits that a thin margin needs
            solution = np.linalg.lstsq(cuts[used, :-1], cuts[used, -1])[0]
        if (cuts[:, :-1] @ solution < cuts[:, -1] - 0.1).any():  # rounding has won
            raise OutOfEffort
        coefficients[:, 1:] = solution.reshape(len(coefficients), -1)
        return coefficients, used

    def _add_cuts(self, weights: Floats, gaps: Floats) -> None:
        problem, count = self._problem, min(self._width + 30, np.isfinite(gaps).sum())
        if (len(self._cuts) + count) * self._width > MAX_CUT_CELLS:
            raise OutOfEffort
        worst = np.argpartition(gaps.ravel(), max(count - 1, 0))[:count]
        rows, rivals = np.divmod(np.sort(worst), gaps.shape[1])
        given = problem.space, problem.labels, problem.scaling, problem.rounding
        cuts = _cuts_at_worst(weights, *given, rows, rivals)[:, :, 1:].reshape(count, self._width)
        self._cuts = np.concatenate([self._cuts, np.column_stack([cuts, np.ones(count)])])
        self._owners = np.append(self._owners, rows)

    def _rays(self, escapes: Bools, rows: Bools) -> tuple[Floats, Ints]:
        problem, rays, owners = self._problem, [], []
        if escapes.sum() * problem.shape[1] * self._width > MAX_CUT_CELLS:
            raise OutOfEffort
        for side, column, label in np.argwhere(escapes):
            owner = np.argmax(rows & (problem.labels == label) & problem.unbounded[side, :, column])
            for rival in np.delete(np.arange(problem.shape[1]), label):
                ray = np.zeros(problem.shape)
                ray[problem.space.starts[column], [label, rival]] = 2 * side - 1, 1 - 2 * side
                rays.append(np.append(ray[:, 1:], 0))
                owners.append(owner)
        return np.reshape(rays, (-1, self._width + 1)), np.array(owners, np.int64)


@kernel
def _cuts_at_worst(
    weights: Floats,
    space: Space,
    labels: Ints,
    scaling: Floats,
    rounding: Rounding,
    rows: Ints,
    rivals: Ints,
) -> Floats:
    """(cuts, terms, classes): for each row and rival, the cut at the point of least gap."""
    cuts = np.zeros((len(rows), weights.shape[0], weights.shape[1]))
    work = np.empty((4, len(space.categorical)))
    for cut in range(len(rows)):
        row, rival = rows[cut], rivals[cut]
        descend(weights[:, labels[row]], weights[:, rival], space, row, rounding, np.bool_(1), work)
        add_features(cuts[cut, :, labels[row]], np.float64(1), space, row, work, scaling)
        add_features(cuts[cut, :, rival], np.float64(-1), space, row, work, scaling)
    return cuts
