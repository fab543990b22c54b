"""Exact robust ERM over stumps.

A stump with two different labels is right on all of a row's U(x) exactly if the whole of it lies
on the side with the row's label. That depends on the threshold only through the interval ends
below it, so trying every gap between ends, with the best labels and the best side for missing
values, finds the least robust loss. A stump with equal labels is a constant.

A stump reads one column, and a row can reach that column's ends by changing it alone. So a limit
on the change as a whole, as in a `Ball`, makes no difference.
"""

import numpy as np

from unswayed.estimator import Sample
from unswayed.oracles.tree.bins import at_rest_if_frozen, halfway
from unswayed.oracles.tree.categories import class_weights
from unswayed.oracles.tree.nodes import as_forest
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats.categories import category_ends
from unswayed.votes.forest import Forest

_LARGEST = np.finfo(np.float64).max
_TIE = 1e-14  # sums of weights this close differ by rounding only, and the first is kept


def best_stump(sample: Sample) -> tuple[Forest, bool]:
    """The stump of least robust loss, and whether that is proven."""
    sample = at_rest_if_frozen(sample)
    region, n_classes = sample.region, len(sample.classes)
    labels = sample.labels.astype(np.int64)
    totals = np.bincount(labels, sample.weights, n_classes)
    most, best = float(totals.max()), Forest.constant(np.eye(n_classes)[totals.argmax()])
    n_columns = region.points.shape[1]
    for column in range(n_columns if np.count_nonzero(totals) > 1 else 0):
        stop_if_cancelled()
        places = {}
        if region.table.schema.categorical[column]:
            places[column] = _places(sample, column)
            low, high = category_ends(region, column, places[column])
        else:
            low, high = region.ends(column)
        # In order of their low ends, rows are nearly in order of their high ends too.
        order = low.argsort()
        low, high, own, weights = low[order], high[order], labels[order], sample.weights[order]
        kept, threshold, left, right, missing_left = _scan(
            low, high, high.argsort(kind="stable"), own, weights, np.zeros((3, n_classes))
        )
        if kept > most * (1 + _TIE):
            nodes = [[column, 0, missing_left, 1, 2], [-1, 0, 0, left, 0], [-1, 0, 0, right, 0]]
            thresholds = np.full((n_columns, 1), threshold)
            most, best = kept, as_forest([np.array(nodes, np.int32)], thresholds, places, n_classes)
    listed = any(swaps.allowed.any() != swaps.allowed.all() for swaps in region.swaps.values())
    return best, not (listed and region.moving.any())


def _places(sample: Sample, column: int) -> Floats:
    """Places of the categories among whose thresholds is the best set, unless swaps are listed.

    A row that may take any category is lost by every split. For two given labels, each category
    is best given to the label with more of its remaining weight.
    """
    region, weights = sample.region, sample.weights
    if column in region.swaps and region.swaps[column].allowed.all():
        weights = weights * (region.scale == 0)
    table = class_weights(sample, column, weights)
    kept = np.array([np.maximum(table, own[:, None]).sum(axis=0) for own in table.T])
    left, right = np.unravel_index(kept.argmax(), kept.shape)
    both = table[:, left] + table[:, right]
    return (table[:, right] - table[:, left]) / np.where(both > 0, both, 1)


@kernel
def _scan(
    low: Floats, high: Floats, by_high: Ints, labels: Ints, weights: Floats, sums: Floats
) -> tuple[float, float, int, int, bool]:
    """The most weight that a threshold keeps, the threshold, its labels and the missing side."""
    on_left, on_right, missing = sums[0], sums[1], sums[2]
    n_known = 0
    for row in range(len(low)):
        known = low[row] == low[row]
        sums[1 if known else 2, labels[row]] += weights[row]
        n_known += known
    best = (0.0, 0.0, 0, 0, False)
    passed = 0
    for place in range(n_known + 1):
        above = low[place] if place < n_known else np.inf
        before = passed
        while passed < n_known and high[by_high[passed]] < above:
            on_left[labels[by_high[passed]]] += weights[by_high[passed]]
            passed += 1
        # Only a gap from a high end up to a low end can be best: elsewhere the threshold can
        # move so that one row fewer straddles it. The last gap parts known from missing.
        if passed > before:
            below = high[by_high[passed - 1]]
            threshold = halfway(below, above) if place < n_known else _LARGEST
            kept, left, right = _best_labels(on_left, on_right, missing)
            if kept > best[0] * (1 + _TIE):
                best = (kept, threshold, left, right, False)
            if n_known < len(low):
                kept, right, left = _best_labels(on_right, on_left, missing)
                if kept > best[0] * (1 + _TIE):
                    best = (kept, threshold, left, right, True)
        if place < n_known:
            on_right[labels[place]] -= weights[place]
    return best


@subkernel
def _best_labels(one: Floats, other: Floats, extra: Floats) -> tuple[float, int, int]:
    """The most of `one[a] + other[b] + extra[b]`, with a and b.

    If a equals b the sum understates a constant, and the caller has tried the best constant.
    """
    a = b = 0
    for k in range(1, len(one)):
        if one[k] > one[a]:
            a = k
        if other[k] + extra[k] > other[b] + extra[b]:
            b = k
    return (one[a] + other[b] + extra[b] if a != b else -1.0), a, b
