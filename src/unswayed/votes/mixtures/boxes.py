"""What the kernels of column mixtures read and write: boxes, and the extremes over them."""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.compiled import subkernel


class Boxes(NamedTuple):
    """Closed boxes, (boxes, columns), each inside the region of the row that is its owner.

    In a column whose category may be swapped, the ends are places in the owner's list of codes,
    which is `offers[owner, first_offer[column]:]`. Elsewhere `first_offer` is -1.
    """

    low: Floats
    high: Floats
    owners: Ints
    labels: Ints
    rivals: Ints
    offers: Floats
    first_offer: Ints

    @classmethod
    def at(cls, points: Floats) -> Boxes:
        zeros, no_offers = np.zeros(len(points), np.int64), np.full(points.shape[1], -1)
        points = np.require(points, np.float64, ["C", "W"])
        return cls(points, points, zeros, zeros, zeros, np.empty((1, 0)), no_offers)


class Extremes(NamedTuple):
    """For each box and column, what that column's share of the log-weights does in the box.

    least, most
        (boxes, columns, classes). The label's `least` and every other class's `most` are bounds.
    points, margins
        The value at which the label's share stands lowest against the rival's, and how low.
    cuts
        Where to halve the column, with `low <= cut < high`; NaN if nothing changes along it.
    """

    least: Floats
    most: Floats
    points: Floats
    margins: Floats
    cuts: Floats

    @classmethod
    def allocate(cls, boxes: Boxes, n_classes: int) -> Extremes:
        shape = boxes.low.shape
        least, most = np.full((*shape, n_classes), np.inf), np.full((*shape, n_classes), -np.inf)
        return cls(least, most, boxes.low.copy(), np.full(shape, np.inf), np.full(shape, np.nan))


@subkernel
def note(out: Extremes, boxes: Boxes, box: int, column: int, x: float, share: Floats) -> None:
    """Record that the column's share of each class's log-weight is `share` at the value x."""
    for c in range(len(share)):
        out.least[box, column, c] = min(out.least[box, column, c], share[c])
        out.most[box, column, c] = max(out.most[box, column, c], share[c])
    margin = share[boxes.labels[box]] - share[boxes.rivals[box]]
    if margin < out.margins[box, column]:
        out.margins[box, column], out.points[box, column] = margin, x


@subkernel
def note_all(
    out: Extremes, boxes: Boxes, box: int, column: int, values: Floats, shares: Floats
) -> None:
    """`note` for a long run of values, in tight loops."""
    label, rival, lowest = boxes.labels[box], boxes.rivals[box], 0
    for c in range(shares.shape[1]):
        least, most = out.least[box, column, c], out.most[box, column, c]
        for place in range(len(values)):
            least, most = min(least, shares[place, c]), max(most, shares[place, c])
        out.least[box, column, c], out.most[box, column, c] = least, most
    margin = np.inf
    for place in range(len(values)):
        if shares[place, label] - shares[place, rival] < margin:
            margin, lowest = shares[place, label] - shares[place, rival], place
    note(out, boxes, box, column, values[lowest], shares[lowest])


@subkernel
def first_at_least(knots: Floats, x: float) -> int:
    """The place of the first knot that is at least x. The last knot stands for missing."""
    start, end = 0, len(knots) - 1
    if x != x:
        return end
    while start < end:
        middle = (start + end) >> 1
        if knots[middle] < x:
            start = middle + 1
        else:
            end = middle
    return start
