"""The default member: ridge regression on stumps, fitted for thousands of partitions at once."""

from dataclasses import dataclass, field

import numpy as np

from unswayed.columns import Table
from unswayed.learners.quantile_stumps import quantile_stumps, reference_stumps
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.threats import Threat
from unswayed.votes.stump_majority import StumpMajority
from unswayed.votes.stumps import Stumps

# Both are shares of the rows' mean squared length.
_PENALTY = 0.3
_INTERCEPT = 0.06
_PASSES = 5
_UNIT = 2.0**20  # weights are stored as whole multiples of its inverse
_MOST_WEIGHT = 2.0**30


@dataclass(frozen=True, eq=False)
class Ridge:
    """Stumps, centres and scales from trusted rows; without any, each member finds its own."""

    stumps: Stumps = field(default_factory=Stumps.none)
    centre: Floats = field(default_factory=lambda: np.empty(0))
    scale: Floats = field(default_factory=lambda: np.empty(0))

    @classmethod
    def on(cls, reference: Table | None, threat: Threat) -> "Ridge":
        if reference is None:
            return cls()
        stumps, answers, weights = reference_stumps(reference, threat)
        return cls(stumps, answers.mean(axis=0), weights)

    def fit(self, table: Table, labels: Ints, n_classes: int, starts: Ints) -> StumpMajority:
        """One member for each group of rows from `starts[i]` to the next, from those rows alone."""
        points, ends = table.points, np.append(starts[1:], len(labels))
        if len(self.stumps):
            stumps = self.stumps.take(np.tile(np.arange(len(self.stumps)), len(starts)))
            firsts = np.arange(len(starts) + 1) * len(self.stumps)
        else:  # a member that sees one class needs no stumps
            mixed = np.minimum.reduceat(labels, starts) < np.maximum.reduceat(labels, starts)
            described = np.where(mixed, ends, starts)
            stumps, firsts = quantile_stumps(points, table.schema.categorical, starts, described)
        weights, bias = (
            np.zeros((len(stumps), n_classes - 1)),
            np.zeros((len(starts), n_classes - 1)),
        )
        groups = np.column_stack([starts, ends, firsts[:-1], firsts[1:]])
        questions = stumps.column, stumps.low, stumps.high
        _fit(
            points,
            labels.astype(np.int64),
            groups,
            questions,
            self.centre,
            self.scale,
            weights,
            bias,
        )
        return StumpMajority(stumps, firsts, _whole(weights), _whole(bias))


def _whole(weights: Floats) -> Ints:
    return np.rint(np.clip(weights * _UNIT, -_MOST_WEIGHT, _MOST_WEIGHT)).astype(np.int32)


@kernel
def _fit(
    points: Floats,
    labels: Ints,
    groups: Ints,
    questions: tuple[Ints, Floats, Floats],
    centre: Floats,
    scale: Floats,
    weights: Floats,
    bias: Floats,
) -> None:
    """Regress, for each class but 0, its indicator minus class 0's on the centred answers."""
    column, low, high = questions
    for member in range(len(groups)):
        start, end, first, last = groups[member]
        n, m = end - start, last - first
        features, work = np.empty((n, m), np.float32), np.empty((5, max(n, m)))
        means, scales, fitted, squares, duals = work[0], work[1], work[2], work[3], work[4]
        for s in range(m):
            count = 0.0
            for i in range(n):
                x = points[start + i, column[first + s]]
                features[i, s] = (low[first + s] < x) & (x <= high[first + s])
                count += features[i, s]
            means[s], scales[s] = (centre[s], scale[s]) if len(centre) else (count / n, 1.0)
        for i in range(n):
            square = 0.0
            for s in range(m):
                features[i, s] = (features[i, s] - means[s]) * scales[s]
                square += features[i, s] ** 2
            squares[i] = square
        for k in range(bias.shape[1]):
            bias[member, k] = _descend(features, squares, labels[start:end], k + 1, duals, fitted)
            for s in range(m):
                weights[first + s, k] = fitted[s] * scales[s]
                bias[member, k] -= fitted[s] * scales[s] * means[s]


@subkernel
def _descend(
    features: Array, squares: Floats, labels: Ints, label: int, duals: Floats, weights: Floats
) -> float:
    """Coordinate descent on ridge's dual. It fills in `weights` and returns the intercept."""
    n, m = features.shape
    typical, intercept = 1e-9, 0.0
    for i in range(n):
        typical += squares[i] / n
        duals[i] = 0
    for s in range(m):
        weights[s] = 0
    penalty, constant = _PENALTY * typical, _INTERCEPT * typical
    for _ in range(_PASSES):
        for i in range(n):
            miss = int(labels[i] == label) - int(labels[i] == 0) - intercept
            for s in range(m):
                miss -= weights[s] * features[i, s]
            change = (miss - penalty * duals[i]) / (squares[i] + constant + penalty)
            duals[i] += change
            intercept += change * constant
            for s in range(m):
                weights[s] += change * features[i, s]
    return intercept
