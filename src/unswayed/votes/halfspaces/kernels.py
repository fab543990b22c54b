"""Linear scores, and their extremes over a region in closed form.

Weights are (terms, members, classes), in the layout of `term_starts`.
"""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.halfspaces.terms import LARGEST, Space

_GRID, _GRID_END = 2.0**10, 2.0**30  # sums of products of grid numbers are exact below the end


class Rounding(NamedTuple):
    """A gap at z is computed to within `fixed + slopes . |z| + relative * (sum of |terms|)`."""

    relative: float
    fixed: float
    slopes: Floats
    own: bool  # `sum_terms` is the very computation to decide about
    exact_on_grid: bool

    @classmethod
    def of_own(cls, n_columns: int) -> Rounding:
        """A sum of d products errs by under (d + 1) 2**-53 of its terms; bounds add as much."""
        return cls((n_columns + 8) * 2.0**-49, 1e-300, np.zeros(n_columns), True, True)


@subkernel
def term_of(starts: Ints, column: int, code: float) -> int:
    """The term of a category, or of a missing value."""
    return starts[column + 1] - 1 if code != code else starts[column] + int(code)


@kernel
def sum_terms(weights: Floats, starts: Ints, categorical: Bools, points: Floats) -> Floats:
    """(rows, members, classes), added from the intercept through the columns in order."""
    flat = weights.reshape(len(weights), -1)
    scores = np.empty((len(points), flat.shape[1]))
    for row in range(len(points)):
        for k in range(flat.shape[1]):
            scores[row, k] = flat[starts[-1], k]
        for column in range(points.shape[1]):
            x = points[row, column]
            if categorical[column] or x != x:
                term, x = term_of(starts, column, x), 1.0
            else:
                term, x = starts[column], min(max(x, -LARGEST), LARGEST)
            for k in range(flat.shape[1]):
                scores[row, k] += flat[term, k] * x
    return scores.reshape(len(points), weights.shape[1], weights.shape[2])


@subkernel
def _on_grid(value: float) -> bool:
    return abs(value) < _GRID_END and value * _GRID == np.floor(value * _GRID)


@subkernel
def _extreme(w: Floats, sign: float, space: Space, row: int, any_order: bool) -> float:
    """The least of `sign` times a score over the row's box, exactly as `sum_terms` rounds it.

    Rounding is monotone, so the least terms give the least sum. With `any_order`, the answer
    must hold for every order of addition: it does if no step rounds, and is otherwise -inf.
    """
    total = sign * w[space.starts[-1]]
    size, exact = abs(total), _on_grid(total)
    for column in range(space.points.shape[1]):
        x, start = space.points[row, column], space.starts[column]
        if space.categorical[column] or x != x:
            weight, x = sign * w[term_of(space.starts, column, x)], 1.0
            run = space.offer[row, column]
            for index in range(space.offer_starts[run], space.offer_starts[run + 1]):
                weight = min(weight, sign * w[start + space.slots[index]])
        else:
            weight = sign * w[start]
            x = space.low[row, column] if weight > 0 else space.high[row, column]
        total += weight * x
        size += abs(weight * x)
        exact = exact and (weight == 0 or (_on_grid(weight) and _on_grid(x)))
    return total if not any_order or (exact and size < _GRID_END) else -np.inf


@subkernel
def _never_rounds(a: Floats, b: Floats, space: Space, row: int) -> bool:
    """Whether the gap is least at one of finitely many points, all of them computed exactly.

    That is so on the grid if each moving column holds whole numbers or, when only the number of
    changes is limited, has one end that is worst for both scores.
    """
    if space.norm == 2:
        return False
    size = 0.0
    for term in range(len(a)):
        size += abs(a[term]) + abs(b[term])
        if not (_on_grid(a[term]) and _on_grid(b[term])):
            return False
    for column in range(space.points.shape[1]):
        low, high, term = space.low[row, column], space.high[row, column], space.starts[column]
        if space.categorical[column] or low != low or (a[term] == 0 and b[term] == 0):
            continue
        size += (abs(a[term]) + abs(b[term])) * 2 * max(abs(low), abs(high))
        if not (_on_grid(low) and _on_grid(high) and _on_grid(space.points[row, column])):
            return False
        if low < high and not space.whole[column] and (space.norm == 1 or a[term] * b[term] > 0):
            return False
    # Whole numbers have no use for the rest of the budget, unless it pays for another step.
    radius = space.radii[row]
    whole_steps = _on_grid(radius) and np.floor(space.budgets[row]) <= radius
    return size < _GRID_END and (space.norm != 1 or whole_steps)


@subkernel
def _spend(norm: int, budget: float, rate: Floats, reach: Floats, step: Floats) -> None:
    """Choose steps in [0, reach], within the budget, with the largest sum of rate * step.

    Norms 0 and 1 take the best columns first. Norm 2 steps in proportion to the rates, holds the
    columns that reach their ends there, and shares out what is left again. It squares shares of
    the budget, as the squares of lengths can underflow or overflow.
    """
    for j in range(len(rate)):
        step[j] = reach[j] if norm < 0 and rate[j] > 0 else 0.0
    left = 1.0 if norm == 2 and budget > 0 else budget
    while norm >= 0 and left > 0:
        best, top = -1, 0.0
        for j in range(len(rate)):
            worth = rate[j] * reach[j] if norm == 0 else rate[j]
            if step[j] < reach[j] and worth > top:
                best, top = j, worth
        if best < 0:
            return
        if norm < 2:
            step[best] = reach[best] if norm == 0 else min(reach[best], left)
            left -= 1.0 if norm == 0 else step[best]
            continue
        squares = 0.0
        for j in range(len(rate)):
            if step[j] < reach[j]:
                squares += (rate[j] / top) ** 2
        length, held = budget * np.sqrt(left / squares), False
        for j in range(len(rate)):
            if step[j] < reach[j]:
                step[j] = min(reach[j], rate[j] / top * length)
                if step[j] == reach[j]:
                    left, held = left - (reach[j] / budget) ** 2, True
        if not held:
            return


@subkernel
def descend(
    a: Floats, b: Floats, space: Space, row: int, rounding: Rounding, exact: np.bool_, work: Floats
) -> float:
    """A lower bound on score a minus score b over the row's region, rounding allowed for.

    The computed gap at z is at least g(z) - e(z), for the true gap g and the allowance e. Moving
    a column by t lowers that by at most rate * t, with t at most its reach: `_spend` finds the
    largest total. A swap is a step of length 1. `work` is left holding each column's rate, reach,
    step and the value that it steps toward. With `exact`, nothing is allowed for rounding.
    """
    relative = 0.0 if exact else rounding.relative
    last = space.starts[-1]
    gap = a[last] - b[last] - relative * (abs(a[last]) + abs(b[last]))
    for column in range(space.points.shape[1]):
        x, start = space.points[row, column], space.starts[column]
        rate, reach, end = 0.0, 0.0, x
        if space.categorical[column] or x != x:
            term = term_of(space.starts, column, x)
            here = a[term] - b[term] - relative * (abs(a[term]) + abs(b[term]))
            run = space.offer[row, column]
            for index in range(space.offer_starts[run], space.offer_starts[run + 1]):
                term = start + space.slots[index]
                there = a[term] - b[term] - relative * (abs(a[term]) + abs(b[term]))
                if here - there > rate:
                    rate, reach = here - there, 1.0
                    end = np.nan if term + 1 == space.starts[column + 1] else term - start
            gap += here
        else:
            slope, low, high = a[start] - b[start], space.low[row, column], space.high[row, column]
            doubt = relative * (abs(a[start]) + abs(b[start]))
            doubt += 0.0 if exact else rounding.slopes[column]
            gap += slope * x - doubt * abs(x)
            rate, end = abs(slope) + doubt, low if slope > 0 else high if slope < 0 else x
            reach = abs(end - x) if doubt <= abs(slope) else max(x - low, high - x)
            if not rounding.own and max(-low, high) == LARGEST:
                # The original reads on past our largest number, where two scores can overflow.
                harmful = slope != 0 and abs(end) == LARGEST
                if harmful or a[start] * b[start] > 0:
                    gap = -np.inf
        work[0, column], work[1, column], work[3, column] = rate, reach, end
    budget = space.radii[row] if exact else space.budgets[row]
    _spend(space.norm, budget, work[0], work[1], work[2])
    for column in range(space.points.shape[1]):
        gap -= work[0, column] * work[2, column] * (1 + relative)
    return gap if exact else gap - rounding.fixed


@subkernel
def arrival(space: Space, row: int, column: int, work: Floats) -> float:
    """Where the last `descend` took a cell. A whole number stops short of a fraction."""
    x, step, end = space.points[row, column], work[2, column], work[3, column]
    if step > 0 and step == work[1, column]:
        return end
    step = np.floor(step) if space.whole[column] else step
    return x + step if end > x else x - step


@kernel
def lowest_gaps(weights: Floats, space: Space, leaders: Ints, rounding: Rounding) -> Floats:
    """(rows, members, classes): lower bounds on each leading class's score minus each class's."""
    gaps = np.zeros((len(leaders), weights.shape[1], weights.shape[2]))
    work = np.empty((4, space.points.shape[1]))
    for row in range(len(leaders)):
        for member in range(weights.shape[1]):
            a = weights[:, member, leaders[row, member]]
            for rival in range(weights.shape[2]):
                if rival == leaders[row, member]:
                    continue
                b = weights[:, member, rival]
                gap = descend(a, b, space, row, rounding, np.bool_(False), work)
                if gap <= 0 and rounding.exact_on_grid:
                    copy = not rounding.own
                    corner = _extreme(a, np.float64(1), space, row, copy)
                    corner += _extreme(b, np.float64(-1), space, row, copy)
                    gap = max(gap, corner - abs(corner) * rounding.relative)
                    if gap <= 0 and _never_rounds(a, b, space, row):
                        gap = max(gap, descend(a, b, space, row, rounding, np.bool_(True), work))
                gaps[row, member, rival] = gap
    return gaps


@kernel
def lowest_points(directions: Floats, space: Space, rounding: Rounding) -> Floats:
    """For each row, the point of its region where its column of (terms, rows) scores least."""
    points: Floats = np.empty(space.points.shape)
    work, zero = np.empty((4, points.shape[1])), np.zeros((len(directions), 2))
    for row in range(len(points)):
        descend(directions[:, row], zero[:, 0], space, row, rounding, np.bool_(True), work)
        for column in range(points.shape[1]):
            points[row, column] = arrival(space, row, column, work)
    return points
