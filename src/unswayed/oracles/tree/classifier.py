"""The tree oracle as an estimator."""

from typing import Any

from sklearn.utils import check_random_state

from unswayed.estimator import Sample, WeightedVoteClassifier, check_whole
from unswayed.oracles.tree.bins import Bins
from unswayed.oracles.tree.growing import MAX_DEPTH, Growth, grow_tree
from unswayed.oracles.tree.nodes import as_forest
from unswayed.oracles.tree.stump import best_stump
from unswayed.threats import Threat
from unswayed.votes.vote import Vote


class RobustTreeClassifier(WeightedVoteClassifier):
    """A decision tree that minimises robust loss."""

    def __init__(
        self,
        threat: Threat | None = None,
        *,
        max_depth: int | None = None,
        tolerance: float = 0.0,
        random_state: Any = None,
    ) -> None:
        self.threat = threat
        self.max_depth = max_depth
        self.tolerance = tolerance
        self.random_state = random_state

    def _learn(self, sample: Sample) -> Vote:
        depth = MAX_DEPTH if self.max_depth is None else check_whole(self.max_depth, "max_depth", 1)
        if depth == 1:
            stump, self.exact_ = best_stump(sample)
            return stump
        self.exact_ = False
        bins, n_classes = Bins.of(sample), len(sample.classes)
        unit = min(1.0, float(sample.weights.mean()))
        growth = Growth(min(depth, MAX_DEPTH), len(bins.useful), unit / 2, unit / 2)
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        tree = grow_tree(bins, sample.labels, sample.weights, n_classes, growth, seed)
        return as_forest([tree], bins.thresholds, bins.places, n_classes)
