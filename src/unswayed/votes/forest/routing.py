"""Rows down trees: a forest's scores."""

import numpy as np

from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.compiled import kernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.forest.layout import LEAF, Layout, goes_right

_BLOCK = 256
_VISITS_PER_CALL = 1 << 24  # rows times trees; Python sees Ctrl-C between calls


def sum_leaves(layout: Layout, values: Floats, base: Floats, points: Floats) -> Floats:
    """`base` plus each tree's leaf values, added in the order of the trees."""
    scores = np.tile(base, (len(points), 1))
    scratch = np.empty((3, _BLOCK), np.uint32)
    points, values = (np.require(a, np.float64, ["C", "W"]) for a in (points, values))
    size = max(_BLOCK, _VISITS_PER_CALL // max(1, layout.n_trees))
    for start in range(0, len(points), size):
        stop_if_cancelled()
        rows = slice(start, start + size)
        _add_leaves(layout, values, points[rows], scores[rows], *scratch)
    return scores


@kernel
def _add_leaves(
    layout: Layout,
    values: Floats,
    points: Floats,
    scores: Floats,
    rows: Ints,
    places: Ints,
    leaves: Ints,
) -> None:
    """A block of rows steps down each tree together, which leaves no branch to mispredict."""
    nodes, cuts, category_sets, n_trees = layout
    for start in range(0, len(points), _BLOCK):
        block, totals = points[start : start + _BLOCK], scores[start : start + _BLOCK]
        for tree in range(n_trees):
            for row in range(len(block)):
                rows[row], places[row], leaves[row] = row, tree, tree
            active = len(block) * (nodes[tree].cut != LEAF)
            while active:
                kept = np.uint64(0)
                for index in range(active):
                    row, node = rows[index], nodes[places[index]]
                    test = cuts[node.cut]
                    right = goes_right(test, category_sets, block[row, np.uint32(test.column)])
                    place = np.uint32(node.child + right)
                    rows[kept], places[kept], leaves[row] = row, place, place
                    kept += np.uint64(nodes[place].cut != LEAF)
                active = np.int64(kept)
            if values.shape[1] == 2:  # unrolled, as most forests have two classes
                for row in range(len(block)):
                    leaf = nodes[leaves[row]].child
                    totals[row, 0] += values[leaf, 0]
                    totals[row, 1] += values[leaf, 1]
            else:
                for row in range(len(block)):
                    leaf = nodes[leaves[row]].child
                    for k in range(values.shape[1]):
                        totals[row, k] += values[leaf, k]
