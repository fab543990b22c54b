"""From the points that kernels and solvers give to witnesses that a user can replay."""

from collections.abc import Callable

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.threats import Region
from unswayed.votes.halfspaces import kernels
from unswayed.votes.halfspaces.terms import LARGEST, Space, term_starts


def lowest_points(directions: Floats, region: Region) -> Floats:
    """For each row, the point of its region where its column of (terms, rows) scores least."""
    rounding = kernels.Rounding.of_own(region.points.shape[1])
    points = kernels.lowest_points(np.ascontiguousarray(directions), Space.of(region), rounding)
    return pull_inside(points, region)


def pull_inside(points: Floats, region: Region) -> Floats:
    """Undo the rounding that took points just past their ends or their budgets."""
    x, numeric = region.points, ~region.table.schema.categorical
    points = np.where(numeric, points.clip(region.low, region.high), points)
    for share in (1e-15, 1e-12, 1e-9, 1e-6, 1e-3) if region.norm in (1, 2) else ():
        outside = ~region.contains(points)
        if not outside.any():
            break
        nearer = np.nextafter(points - share * (points - x), x)
        points = np.where(outside[:, None] & numeric & ~region.whole, nearer, points)
    return points


def draw_in(points: Floats, x: Floats, loses: Callable[[Ints, Floats], Bools]) -> Floats:
    """Bring witnesses back from unbounded ends, to the first power of 16 that still works."""
    points, far = points.copy(), np.abs(points) >= LARGEST
    rows, limit = np.flatnonzero(far.any(axis=1)), 16.0
    while len(rows) and limit < LARGEST:
        nearer = np.where(
            far[rows], points[rows].clip(x[rows] - limit, x[rows] + limit), points[rows]
        )
        lost = loses(rows, nearer)
        points[rows[lost]] = nearer[lost]
        rows, limit = rows[~lost], limit * 16
    return points


def strengths(weights: Floats, schema: Schema, moves: Floats) -> Floats:
    """Roughly how far each cell's move shifts the leads of (terms, members, classes) weights."""
    starts, sways = term_starts(schema), np.ptp(weights, axis=2).sum(axis=1)
    by_swap = np.maximum.reduceat(sways, starts)[:-1]
    return np.where(
        schema.categorical, by_swap, sways[starts[:-1]] * np.abs(moves).clip(0, LARGEST)
    )
