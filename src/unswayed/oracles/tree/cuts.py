"""The best cut of one column, by Gini impurity under attack."""

from typing import Any, NamedTuple

import numpy as np

from unswayed.oracles.tree.bins import MISSING
from unswayed.runtime.arrays import Array, Floats, Index
from unswayed.runtime.compiled import subkernel

ROUNDING = 1e-9  # relative differences below this count as ties
# Most rows of a sparse column fall in its first bin. They take turns among a few spare bins, so
# that each addition need not wait for the one before.
_SPARE, _N_SPARE = 256, 4
_ROW = np.dtype([("row", np.uint32), ("label", np.uint32), ("weight", np.float64)])


class Histogram(NamedTuple):
    """The rows that choose a split, and room to count them."""

    rows: Array
    totals: Floats  # their weight in each class
    left: Floats  # (classes, 2, bins): the weight that may, and that must, fall left of each cut
    scan: Floats

    @classmethod
    def empty(cls, n_rows: int, n_classes: int) -> Histogram:
        left = np.zeros((n_classes, 2, _SPARE + _N_SPARE))
        return cls(np.empty(n_rows, _ROW), np.empty(n_classes), left, np.empty((5, 256)))


@subkernel
def best_cut(
    ends: Array, histogram: Histogram, n_rows: Index, total: float
) -> tuple[float, int, bool, bool]:
    """The best gain, its cut, whether missing goes left, and whether the left is the larger."""
    left, totals, scan = histogram.left, histogram.totals, histogram.scan
    first, last = np.uint8(MISSING), np.uint8(0)
    for i in range(n_rows):
        entry = histogram.rows[i]
        low, high, label, weight = ends[entry.row, 0], ends[entry.row, 1], entry.label, entry.weight
        spare = np.uint32(_SPARE + (np.int64(i) & (_N_SPARE - 1)))
        left[label, 0, np.uint32(low) + spare * np.uint32(low == 0)] += weight
        left[label, 1, np.uint32(high) + spare * np.uint32(high == 0)] += weight
        first, last = min(first, low), max(last, high)
    start, stop, one = np.uintp(first), np.uintp(last), np.uintp(1)
    for k in range(len(totals)):
        if totals[k] > 0:
            may = must = 0.0
            for turn in range(_SPARE, _SPARE + _N_SPARE):
                may, must = may + left[k, 0, turn], must + left[k, 1, turn]
                left[k, 0, turn] = left[k, 1, turn] = 0.0
            for cut in range(start, stop):
                may, must = may + left[k, 0, cut], must + left[k, 1, cut]
                left[k, 0, cut], left[k, 1, cut] = may, must
    best: Any = (0.0, 0, False, False)
    gains, sent = scan[0], scan[1]
    for missing_left in range(2 if last == MISSING else 1):
        _score_cuts(histogram, start, stop, total, float(missing_left))
        top, begin = best[0], stop
        for cut in range(start, stop):
            if gains[cut] > top * (1 + ROUNDING):
                top, begin = gains[cut], np.uintp(cut)
        if begin < stop:
            end = begin + one
            while end < stop and gains[end] == top and sent[end] == sent[begin]:
                end += one
            middle = np.int64(begin + end - one) // 2  # of a gap in which no interval ends
            best = (top, middle, missing_left == 1, sent[begin] > total / 2 * (1 + ROUNDING))
    for k in range(len(totals)):
        if totals[k] > 0:
            for cut in range(start, stop + one):
                left[k, 0, cut] = left[k, 1, cut] = 0.0
    return best


@subkernel
def _score_cuts(
    histogram: Histogram, start: Index, stop: Index, total: float, missing_left: float
) -> None:
    """Each cut's fall in impurity once an attacker has placed the rows that straddle it.

    The attacker sends to the left, as nearly as it can, the same share of every class; for two
    classes that is its best reply. A cut at which it has room to spare is worthless. One that
    merely gains nothing is still allowed, as later cuts may need it (think of exclusive or).
    """
    left, totals, scan = histogram.left, histogram.totals, histogram.scan
    gains, sent, cross, least, most = scan[0], scan[1], scan[2], scan[3], scan[4]
    for cut in range(start, stop):
        gains[cut], sent[cut], cross[cut], least[cut], most[cut] = 0.0, 0.0, 0.0, 0.0, 1.0
    square = 0.0
    for k in range(len(totals)):
        if totals[k] > 0:
            missing, scale = missing_left * left[k, 0, MISSING], 1 / totals[k]
            square += totals[k] * totals[k]
            for cut in range(start, stop):
                least[cut] = max(least[cut], (left[k, 1, cut] + missing) * scale)
                most[cut] = min(most[cut], (left[k, 0, cut] + missing) * scale)
    for k in range(len(totals)):
        if totals[k] > 0:
            missing, weight = missing_left * left[k, 0, MISSING], totals[k]
            for cut in range(start, stop):
                wanted = (least[cut] + most[cut]) / 2 * weight
                part = min(max(wanted, left[k, 1, cut] + missing), left[k, 0, cut] + missing)
                sent[cut] += part
                gains[cut] += part * part
                cross[cut] += part * weight
    for cut in range(start, stop):
        share = sent[cut] / total
        spread = gains[cut] - 2 * share * cross[cut] + share * share * square
        gain = max(spread / (total * share * (1 - share)), ROUNDING * total)
        parts = (least[cut] > most[cut] - ROUNDING) & (share > ROUNDING) & (share < 1 - ROUNDING)
        gains[cut] = gain if parts else 0.0
