"""All stumps at once, with thresholds drawn from the fixed scale."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Floats, Ints, require
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.mixtures.boxes import Boxes, Extremes, first_at_least, note, note_all
from unswayed.votes.mixtures.columnwise import KnotMixture
from unswayed.votes.mixtures.logs import log_add
from unswayed.votes.mixtures.scale import key_of, position, value_of


@dataclass(frozen=True, eq=False)
class StumpMixture(KnotMixture):
    """Between two knots, a share is linear in x's position on the scale.

    Thresholds there all make the same mistakes, and x passes a growing part of them. So over an
    interval, a share is extreme at a knot or at an end. Each column's first knot is -infinity.
    """

    def extremes(self, boxes: Boxes) -> Extremes:
        out = Extremes.allocate(boxes, self.n_classes)
        _scan(self.starts, self.knots, self.shares, boxes, out)
        return out

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        require(self.knots[self.starts[:-1]] == -np.inf, "a column's knots start late")


@kernel
def _scan(starts: Ints, all_knots: Floats, all_shares: Floats, boxes: Boxes, out: Extremes) -> None:
    share = np.empty(all_shares.shape[1])
    for column in range(len(starts) - 1):
        knots = all_knots[starts[column] : starts[column + 1]]
        shares = all_shares[starts[column] : starts[column + 1]]
        for box in range(len(boxes.low)):
            if boxes.first_offer[column] >= 0:
                _scan_offers(knots, shares, boxes, box, column, out, share)
            else:
                _scan_interval(knots, shares, boxes, box, column, out, share)


@subkernel
def _scan_offers(
    knots: Floats, shares: Floats, boxes: Boxes, box: int, column: int, out: Extremes, share: Floats
) -> None:
    low, high = boxes.low[box, column], boxes.high[box, column]
    for place in range(int(low), int(high) + 1):
        code = boxes.offers[boxes.owners[box], boxes.first_offer[column] + place]
        _interpolate(knots, shares, code, share)
        note(out, boxes, box, column, float(place), share)
    if low < high:
        out.cuts[box, column] = (low + high) / 2


@subkernel
def _scan_interval(
    knots: Floats, shares: Floats, boxes: Boxes, box: int, column: int, out: Extremes, share: Floats
) -> None:
    low, high = boxes.low[box, column], boxes.high[box, column]
    first = _interpolate(knots, shares, low, share)
    note(out, boxes, box, column, low, share)
    if key_of(low) == key_of(high):
        return
    last = _interpolate(knots, shares, high, share)
    note(out, boxes, box, column, high, share)
    if last > first:
        note_all(out, boxes, box, column, knots[first:last], shares[first:last])
    cut = knots[(first + last) >> 1] if last > first + 1 else low / 2 + high / 2
    out.cuts[box, column] = cut if low <= cut < high else low


@subkernel
def _interpolate(knots: Floats, shares: Floats, x: float, share: Floats) -> int:
    """Write the shares at x, and return the first knot at or above it on the scale."""
    x = value_of(key_of(x))
    knot = first_at_least(knots, x)
    behind = ahead = 0.0
    if x < knots[knot]:
        here = position(x)
        behind, ahead = here - position(knots[knot - 1]), position(knots[knot]) - here
    if ahead > 0:
        earlier, later = np.log(ahead / (behind + ahead)), np.log(behind / (behind + ahead))
        for c in range(len(share)):
            share[c] = log_add(shares[knot - 1, c] + earlier, shares[knot, c] + later)
    else:
        for c in range(len(share)):
            share[c] = shares[knot, c]
    return knot
