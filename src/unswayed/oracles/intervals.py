"""Exact robust ERM over intervals of one column: one label inside (s, t], another outside.

The rows kept are the inner label's that lie wholly inside, and the outer label's that lie wholly
at or below s or wholly above t. The first number is (high <= t) - (low <= s), as a count of rows,
unless some row reaches past both ends. But the rows of a class move alike, so their ranges do not
nest: then none lies inside, the formula understates, and a constant is at least as good anyway.
So the weight kept is f(s) + g(t), and a running maximum of f finds the best s below each t.
"""

from itertools import permutations

import numpy as np

from unswayed.estimator import Sample
from unswayed.oracles.tree.nodes import as_forest
from unswayed.runtime.arrays import Floats
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.forest import Forest


def best_interval(sample: Sample) -> Forest | None:
    """The best interval with two finite ends, if any beats a constant.

    Missing values go inside or outside, whichever keeps more.
    """
    region, n_classes = sample.region, len(sample.classes)
    totals = np.bincount(sample.labels, sample.weights, n_classes)
    most, best = totals.max(), None
    for column in np.flatnonzero(~sample.table.schema.categorical).tolist():
        x = region.points[:, column]
        low, high = region.ends(column) if region.moving.any() else (x, x)
        known = ~np.isnan(x)
        ends = np.unique([low[known], high[known]])
        if len(ends) < 3:
            continue
        begun, ended = (_weight_up_to(ends, side, sample) for side in (low, high))
        missing = np.bincount(sample.labels[~known], sample.weights[~known], n_classes)
        for inner, outer in permutations(np.flatnonzero(totals).tolist(), 2):
            stop_if_cancelled()
            by_start = (ended[outer] - begun[inner])[:-2]
            by_end = (ended[inner] + begun[outer, -1] - begun[outer])[1:-1]
            kept = np.maximum.accumulate(by_start) + by_end + missing[[inner, outer]].max()
            if kept.max() > most:
                end = int(kept.argmax()) + 1
                gaps = np.array([by_start[:end].argmax(), end])
                cuts = between(ends[gaps], ends[gaps + 1])
                inside = missing[inner] > missing[outer]
                nodes = [
                    [column, 0, not inside, 1, 2],
                    [-1, 0, 0, outer, 0],
                    [column, 1, True, 3, 4],
                    [-1, 0, 0, inner, 0],
                    [-1, 0, 0, outer, 0],
                ]
                thresholds = np.tile(cuts, (region.points.shape[1], 1))
                most = kept.max()
                best = as_forest([np.array(nodes, np.int32)], thresholds, {}, n_classes)
    return best


def _weight_up_to(ends: Floats, values: Floats, sample: Sample) -> Floats:
    """(classes, ends): the weight of the rows whose value is at most each end."""
    weights = np.zeros((len(sample.classes), len(ends) + 1))  # missing values sort last
    np.add.at(weights, (sample.labels, np.searchsorted(ends, values)), sample.weights)
    return weights[:, :-1].cumsum(axis=1)


def between(lower: Floats, upper: Floats) -> Floats:
    """Thresholds that separate each lower value from its upper one: halfway, where floats allow."""
    middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)
