"""The default member: ridge regression on stumps, fitted for thousands of partitions at once."""

from dataclasses import dataclass

import numpy as np

from unswayed.estimator import Sample
from unswayed.learners.quantile_stumps import StumpFeatures, quantile_stumps
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.stump_majority import StumpMajority

# Both are shares of the rows' mean squared length.
_PENALTY = 0.3
_INTERCEPT = 0.06
_MOST_PASSES = 6
_TOTAL = 2.0**30  # a member's weights are scaled to this sum of sizes, then cut to whole numbers
_AHEAD, _BEHIND = 2**30 - 1, -(2**30)  # on those numbers; their sums still fit in 32 bits


@dataclass(frozen=True, eq=False)
class Ridge:
    """Members on the `trusted` features of a reference, or else each on those of its own rows.

    The former may vote for any class: one that saw a single row votes against it far from that row.
    The latter vote among their own rows' classes, in the same way whatever other classes there are.
    """

    trusted: StumpFeatures | None

    def fit(self, sample: Sample, starts: Ints) -> StumpMajority:
        """One member for each group of rows from `starts[i]` to the next, from those rows alone."""
        labels, ends = sample.labels.astype(np.int64), np.append(starts[1:], len(sample))
        known = np.full((len(starts), len(sample.classes)), self.trusted is not None)
        known[np.repeat(np.arange(len(starts)), ends - starts), labels] = True
        if self.trusted is not None:
            each = len(self.trusted.stumps)
            features = self.trusted.take(np.tile(np.arange(each), len(starts)))
            firsts = np.arange(len(starts) + 1) * each
        else:  # a member that sees one class needs no stumps
            mixed = known.sum(axis=1) > 1
            features, firsts = quantile_stumps(sample.table, starts, np.where(mixed, ends, starts))
        stumps, n_rivals = features.stumps, len(sample.classes) - 1
        weights, bias = np.zeros((len(stumps), n_rivals)), np.zeros((len(starts), n_rivals))
        groups = np.column_stack([starts, ends, firsts[:-1], firsts[1:], known.argmax(axis=1)])
        fields = stumps.column, stumps.low, stumps.high, features.centre, features.scale
        _fit(sample.table.points, labels, groups, known, fields, weights, bias)
        # Class 0 always scores 0, so a member that lacks it keeps its own classes above that.
        bias = np.where(known[:, 1:], np.trunc(bias) + _AHEAD * ~known[:, :1], _BEHIND)
        return StumpMajority(stumps, firsts, weights.astype(np.int32), bias.astype(np.int32))


@kernel
def _fit(
    points: Floats,
    labels: Ints,
    groups: Ints,
    known: Bools,
    fields: tuple[Ints, Floats, Floats, Floats, Floats],
    weights: Floats,
    bias: Floats,
) -> None:
    """Regress each known class's indicator, minus that of the lowest, on the features."""
    column, low, high, centre, scale = fields
    for member in range(len(groups)):
        start, end, first, last, lowest = groups[member]
        n, m = end - start, last - first
        features = np.empty((n, m), np.float32)
        squares, duals, fitted = np.empty(n), np.empty(n), np.empty(m)
        for i in range(n):
            square = 0.0
            for s in range(m):
                stump = np.uint64(first + s)
                x = points[start + i, column[stump]]
                yes = (low[stump] < x) & (x <= high[stump])
                features[i, s] = (yes - centre[stump]) * scale[stump]
                square += features[i, s] ** 2
            squares[i] = square
        total = 1e-9
        for k in range(lowest, bias.shape[1]):
            if not known[member, k + 1]:
                continue
            intercept = _descend(
                features, squares, labels[start:end], (k + 1, lowest), duals, fitted
            )
            for s in range(first, last):
                weights[s, k] = fitted[s - first] * scale[s]
                intercept -= weights[s, k] * centre[s]
                total += abs(weights[s, k])
            bias[member, k], total = intercept, total + abs(intercept)
        factor = _TOTAL / total
        for k in range(bias.shape[1]):
            bias[member, k] *= factor
            for s in range(first, last):
                weights[s, k] *= factor


@subkernel
def _descend(
    features: Array,
    squares: Floats,
    labels: Ints,
    pair: tuple[int, int],
    duals: Floats,
    weights: Floats,
) -> float:
    """Coordinate descent on ridge's dual. It fills in `weights` and returns the intercept."""
    n, m = features.shape
    typical, intercept = 1e-9, 0.0
    for i in range(n):
        typical += squares[i] / n
        duals[i] = 0
    for s in range(m):
        weights[s] = 0
    # With many rows, a heavier penalty keeps the last rows of a pass from having the last word.
    penalty, constant = _PENALTY * np.sqrt(max(1.0, n / 40)) * typical, _INTERCEPT * typical
    for _ in range(min(1 + n // 2, _MOST_PASSES)):
        for i in range(n):
            miss = int(labels[i] == pair[0]) - int(labels[i] == pair[1]) - intercept
            for s in range(m):
                miss -= weights[s] * features[i, s]
            change = (miss - penalty * duals[i]) / (squares[i] + constant + penalty)
            duals[i] += change
            intercept += change * constant
            for s in range(m):
                weights[s] += change * features[i, s]
    return intercept
