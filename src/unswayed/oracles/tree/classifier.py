"""The tree oracle as an estimator."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from unswayed.estimator import Sample, WeightedVoteClassifier, check_real, check_whole
from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.growing import MAX_DEPTH, Growth, Rows, grow_tree
from unswayed.oracles.tree.nodes import as_forest
from unswayed.oracles.tree.stump import best_stump
from unswayed.runtime.limits import refuse_above
from unswayed.threats import Threat
from unswayed.votes.vote import Vote

_MAX_ROWS_PER_SPLIT = 100_000


class RobustTreeClassifier(WeightedVoteClassifier):
    """A decision tree that minimises robust loss: the weight of the rows that an attack can flip.

    Under a `Ball` or `max_changes`, a tree deeper than a stump trains against the enclosing box.

    Parameters
    ----------
    threat
        A `Box` or `Ball`; by default nothing moves.
    max_depth
        1 gives the best of all stumps. Deeper trees are greedy, on up to 254 cuts a column.
    leaf_cost
        The robust loss, in rows, that each further leaf of a deeper tree must save. By default
        it grows with the loss of the unpruned tree, so data that can be fitted without loss is.
    tolerance
        Train against the threat enlarged by the factor `1 + tolerance`.
    random_state
        Settles ties between columns.

    Attributes
    ----------
    exact_
        Whether no tree of this depth has less robust loss. True for a stump, unless categories
        have listed swaps, and for any tree that loses no row.
    """

    def __init__(
        self,
        threat: Threat | None = None,
        *,
        max_depth: int | None = None,
        leaf_cost: float | None = None,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.threat = threat
        self.max_depth = max_depth
        self.leaf_cost = leaf_cost
        self.tolerance = tolerance
        self.random_state = random_state

    def _learn(self, sample: Sample) -> Vote:
        depth = MAX_DEPTH if self.max_depth is None else check_whole(self.max_depth, "max_depth", 1)
        refuse_above(MAX_DEPTH, depth, "levels in a tree", "Lower max_depth.")
        cost = 0.0 if self.leaf_cost is None else check_real(self.leaf_cost, "leaf_cost", 0.0)
        if depth == 1:
            stump, self.exact_ = best_stump(sample)
            return stump
        bins, n_classes = Bins.of(sample), len(sample.classes)
        # Whole weights count as repeated rows, and small ones as shares of the rows there are.
        weights = sample.weights / min(1.0, sample.weights.mean())
        labels = sample.labels.astype(np.uint16)
        seed = check_random_state(self.random_state).randint(2**31 - 1)

        def grow(leaf_cost: float) -> Any:
            present = np.arange(len(sample), dtype=np.uint32)
            growth = Growth(depth, 0.0, leaf_cost, len(bins.useful), _MAX_ROWS_PER_SPLIT)
            rows = Rows(bins.codes, labels, present, weights, weights)
            return grow_tree(rows, n_classes, bins.useful, growth, seed)

        tree = grow(cost)
        if self.leaf_cost is None and not tree.kept.all():
            tree = grow(float(weights[~tree.kept].sum() ** 0.25))
        self.exact_ = bool(tree.kept.all())
        return as_forest([tree.nodes], bins.thresholds, bins.places, n_classes)
