"""One drawn hypothesis, as a classifier in its own right."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.estimator import VoteClassifier
from unswayed.runtime.arrays import Array, Bools
from unswayed.votes.forest import Forest, pack_categories


@dataclass(frozen=True, eq=False)
class Split:
    """Numbers up to a threshold go left, or the codes in a mask. Missing goes right."""

    column: int
    goes_left: float | Bools
    left: Split | int
    right: Split | int


class DrawnTree(VoteClassifier):
    """A stump or small tree that was drawn from a fitted `GibbsClassifier`."""

    @classmethod
    def of(cls, root: Split | int, schema: Schema, classes: Array) -> DrawnTree:
        tree = cls()
        tree.schema_, tree.classes_, tree.threat_ = schema, classes, tree._threat()
        tree.vote_ = _as_forest(root, schema, len(classes))
        return tree


def _as_forest(root: Split | int, schema: Schema, n_classes: int) -> Forest:
    nodes = [root]
    for node in nodes:
        if isinstance(node, Split):
            nodes += [node.left, node.right]
    feature, left, sets = (np.full(len(nodes), -1, np.int32) for _ in range(3))
    threshold, masks = np.zeros(len(nodes)), np.zeros((len(nodes), schema.n_codes.max() + 1), bool)
    for place, node in enumerate(nodes):
        if not isinstance(node, Split):
            left[place] = node
            continue
        left[place], feature[place] = 1 + 2 * (feature >= 0).sum(), node.column
        if isinstance(node.goes_left, np.ndarray):
            sets[place], masks[place, : len(node.goes_left)] = place, node.goes_left
        else:
            threshold[place] = node.goes_left
    return Forest(
        roots=np.zeros(1, np.int32),
        feature=feature,
        threshold=threshold,
        left=left,
        right=(left + 1) * (feature >= 0),
        missing_left=np.zeros(len(nodes), bool),
        category_set=sets,
        values=np.eye(n_classes),
        base=np.zeros(n_classes),
        category_sets=pack_categories(masks),
    )
