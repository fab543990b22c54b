"""A forest rearranged for kernels: siblings side by side, and each distinct test listed once."""

from typing import Any, NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.compiled import kernel, subkernel
lazy from unswayed.votes.forest.forest import Forest

# A test of one column: the fields of a `Forest` split. A leaf's column is -1.
TEST = np.dtype(
    [("threshold", "f8"), ("column", "i4"), ("category_set", "i4"), ("missing_left", "?")],
    align=True,
)
# A split tests `cut` and has the children `child` and `child + 1`. A leaf's cut is LEAF, and
# its `child` says where to find its value.
NODE = np.dtype([("cut", "u4"), ("child", "u4")])
LEAF = 0


class Layout(NamedTuple):
    """Node t is the root of tree t. Cuts are sorted by column, then by threshold."""

    nodes: Array
    cuts: Array
    category_sets: Array
    n_trees: int


def lay_out(forest: Forest) -> Layout:
    splits = np.flatnonzero(forest.feature >= 0)
    sets, set_of = forest.category_sets, forest.category_set[splits]
    if len(sets):
        as_bytes = np.ascontiguousarray(sets).view(f"V{sets.shape[1]}").ravel()
        _, first, same = np.unique(as_bytes, return_index=True, return_inverse=True)
        sets, set_of = sets[first], np.where(set_of < 0, -1, same[set_of])
    keys = np.where(set_of < 0, forest.threshold[splits], set_of)
    columns = forest.feature[splits]
    order = np.argsort(keys)
    narrow = columns[order].astype(np.min_scalar_type(columns.max(initial=0)))  # a radix sort
    order = order[np.argsort(narrow, kind="stable")]
    columns, keys, missing_left = columns[order], keys[order], forest.missing_left[splits[order]]
    new = np.ones(len(order), bool)
    new[1:] = (columns[1:] != columns[:-1]) | (keys[1:] != keys[:-1])
    # Equal tests that route missing values differently are two cuts.
    variant = 2 * np.cumsum(new) + missing_left
    used = np.bincount(variant, minlength=1) > 0
    cut_of = np.cumsum(used)[variant]
    cuts = np.zeros(used.sum() + 1, TEST)
    cuts["column"][LEAF] = cuts["category_set"][LEAF] = -1
    fields = keys, columns, set_of[order], missing_left
    for name, values in zip(TEST.names or (), fields, strict=True):
        cuts[name][cut_of] = values
    node_cuts = np.zeros(len(forest.feature), np.uint32)
    node_cuts[splits[order]] = cut_of
    nodes = np.zeros(len(node_cuts), NODE)
    links = (np.require(a, np.int32, ["C", "W"]) for a in (forest.roots, forest.left, forest.right))
    _pair_siblings(*links, node_cuts, nodes)  # type: ignore[call-arg]
    return Layout(nodes, cuts, np.require(sets, np.uint8, ["C", "W"]), len(forest.roots))


@kernel
def _pair_siblings(roots: Ints, left: Ints, right: Ints, node_cuts: Ints, nodes: Array) -> None:
    """Copy the trees one by one, breadth first. A waiting node holds its source in `child`."""
    end = len(roots)
    for tree in range(len(roots)):
        nodes[tree].child = roots[tree]
        node, following = tree, end
        while node < end:
            source = nodes[node].child
            nodes[node].cut = node_cuts[source]
            nodes[node].child = left[source]
            if node_cuts[source] != LEAF:
                nodes[node].child = end
                nodes[end].child = left[source]
                nodes[end + 1].child = right[source]
                end += 2
            node, following = following, following + 1


@subkernel
def goes_right(test: Any, category_sets: Array, value: float) -> bool:
    """The one definition of which way a value goes."""
    if value != value:
        return not test.missing_left
    if test.category_set >= 0:
        code = int(value)
        return (category_sets[test.category_set, code >> 3] >> (code & 7)) & 1 == 0
    return value > test.threshold
