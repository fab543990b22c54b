"""Witnesses cut down to the columns that must change."""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Floats, Index, Ints
from unswayed.runtime.compiled import subkernel
from unswayed.votes.forest.domain import Domain
from unswayed.votes.forest.fixed_point import FixedPoint, lead_needed
from unswayed.votes.forest.layout import LEAF, goes_right

# `diverted` has bit (column % 64) set if the witness and the row part ways at a test on the path.
PATH = np.dtype([("leaf", "i8"), ("diverted", "u8"), ("new_leaf", "i8"), ("new_diverted", "u8")])


class Trimming(NamedTuple):
    paths: Array  # by tree
    touched: Ints  # a list of trees
    totals: Ints  # units by class, then the doubt

    @classmethod
    def allocate(cls, n_trees: int, n_classes: int) -> Trimming:
        return cls(
            np.empty(n_trees, PATH),
            np.empty(n_trees + 1, np.int64),
            np.empty(n_classes + 1, np.int64),
        )


@subkernel
def trim(
    nodes: Array, domain: Domain, fixed: FixedPoint, label: int, point: Floats, scratch: Trimming
) -> None:
    """Put columns back, one at a time, while the point still surely loses, until none can be."""
    paths, touched, totals = scratch
    for k in range(len(fixed.base)):
        totals[k] = fixed.base[k]
    totals[-1] = fixed.base_doubt
    for tree in range(len(paths)):
        path = paths[tree]
        path.leaf, path.diverted = _walk(nodes, domain, np.int64(tree), point)
        _add(totals, fixed, path.leaf, np.int64(1))
    index = since_change = 0
    while since_change < len(point):
        index, since_change = (index + 1) % len(point), since_change + 1
        x, moved = domain.columns[index].x, point[index]
        if moved == x or (moved != moved and x != x):
            continue
        point[index], n_touched = x, 0
        for tree in range(len(paths)):
            touched[n_touched] = tree
            n_touched += int((paths[tree].diverted >> np.uint64(index & 63)) & np.uint64(1))
        for tree in touched[:n_touched]:
            path = paths[tree]
            path.new_leaf, path.new_diverted = _walk(nodes, domain, tree, point)
            _add(totals, fixed, path.leaf, np.int64(-1))
            _add(totals, fixed, path.new_leaf, np.int64(1))
        loses = False
        for rival in range(len(fixed.base)):
            needed = lead_needed(label, np.int64(rival), fixed.ties_to_higher)
            loses |= rival != label and totals[label] - totals[rival] + totals[-1] < needed
        for tree in touched[:n_touched]:
            path = paths[tree]
            if loses:
                path.leaf, path.diverted = path.new_leaf, path.new_diverted
            else:
                _add(totals, fixed, path.new_leaf, np.int64(-1))
                _add(totals, fixed, path.leaf, np.int64(1))
        if loses:
            since_change = 0
        else:
            point[index] = moved


@subkernel
def _walk(nodes: Array, domain: Domain, tree: Index, point: Floats) -> tuple[Index, np.uint64]:
    node, diverted = nodes[tree], np.uint64(0)
    while node.cut != LEAF:
        test = domain.cuts[node.cut]
        column = np.uint32(test.column)
        right = goes_right(test, domain.category_sets, point[column])
        parts = right != goes_right(test, domain.category_sets, domain.columns[column].x)
        diverted |= np.uint64(parts) << np.uint64(column & 63)
        node = nodes[np.uint32(node.child + right)]
    return np.int64(node.child), diverted


@subkernel
def _add(totals: Ints, fixed: FixedPoint, leaf: int, sign: Index) -> None:
    for k in range(len(fixed.base)):
        totals[k] += sign * fixed.units[leaf, k]
    totals[len(fixed.base)] += sign * fixed.doubts[leaf]
