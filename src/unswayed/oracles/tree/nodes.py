"""Grown trees as a `Forest`."""

from collections.abc import Mapping, Sequence

import numpy as np

from unswayed.runtime.arrays import Floats, Ints
from unswayed.votes.forest import Forest, pack_categories

# A tree is an int32 array with a row of these fields for each node. A leaf's column is -1, and
# its `left` is its class. Children are numbered within the tree.
FIELDS = "column", "cut", "missing_left", "left", "right"


def as_forest(
    trees: Sequence[Ints], thresholds: Floats, places: Mapping[int, Floats], n_classes: int
) -> Forest:
    """One vote for each tree. A node tests `x <= thresholds[column, cut]`.

    For a column in `places`, x is the place of the row's category.
    """
    sizes = [len(tree) for tree in trees]
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    column, cut, missing, left, right = (
        np.concatenate([tree[:, field] for tree in trees]) for field in range(len(FIELDS))
    )
    shift = np.repeat(roots, sizes) * (column >= 0)
    left += shift
    right += shift
    missing_left = missing.astype(bool)
    category_set = np.full(len(column), -1, np.int32)
    width = max(map(len, places.values()), default=1)
    sets = [pack_categories(np.zeros((0, width), bool))]
    for position, place in places.items():
        nodes = np.flatnonzero(column == position)
        cuts, which = np.unique(cut[nodes], return_inverse=True)
        goes_left = np.zeros((len(cuts), width), bool)
        goes_left[:, : len(place)] = place <= thresholds[position, cuts, None]
        missing_left[nodes] = goes_left[which, len(place) - 1]
        category_set[nodes] = which + sum(map(len, sets))
        sets.append(pack_categories(goes_left))
    return Forest(
        roots=roots,
        feature=column,
        threshold=thresholds[column, cut],
        left=left,
        right=right,
        missing_left=missing_left,
        category_set=category_set,
        values=np.eye(n_classes),
        base=np.zeros(n_classes),
        category_sets=np.concatenate(sets),
    )
