"""Witnesses cut down to few columns, for any vote that can be asked about points."""

from collections.abc import Callable

import numpy as np

from unswayed.columns import differing
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled

_TRIED_SINGLY = 16


def trim(
    points: Floats,
    x: Floats,
    strengths: Floats,
    loses: Callable[[Ints, Floats], Bools],
    singly: int = _TRIED_SINGLY,
) -> Floats:
    """Put cells of witnesses back to x while `loses(rows, points)` still holds.

    Bisection finds how many of the strongest moves are needed, and then the `singly` weakest of
    those are put back one at a time. A point of U(x) stays one when a cell goes back.
    """
    moved = differing(points, x)
    order = np.argsort(np.where(moved, -strengths, np.inf), axis=1, kind="stable")
    ranks = np.empty_like(order)
    np.put_along_axis(ranks, order, np.arange(x.shape[1]), axis=1)
    too_few, enough = np.zeros(len(x), np.int64), moved.sum(axis=1)
    while len(rows := np.flatnonzero(too_few + 1 < enough)):
        stop_if_cancelled()
        middle = (too_few[rows] + enough[rows]) // 2
        lost = loses(rows, np.where(ranks[rows] < middle[:, None], points[rows], x[rows]))
        enough[rows[lost]], too_few[rows[~lost]] = middle[lost], middle[~lost]
    points = np.where(ranks < enough[:, None], points, x)
    for back in range(2, min(singly + 1, int(enough.max(initial=0))) + 1):
        stop_if_cancelled()
        rows = np.flatnonzero(enough >= back)
        columns, fewer = order[rows, enough[rows] - back], points[rows]
        fewer[np.arange(len(rows)), columns] = x[rows, columns]
        lost = loses(rows, fewer)
        points[rows[lost]] = fewer[lost]
    return points
