"""What is left of the trees within a domain."""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Floats, Index, Ints
from unswayed.runtime.compiled import subkernel
from unswayed.votes.forest.domain import BOTH, NO_NORM, Domain, cost, first_right, last_left
from unswayed.votes.forest.layout import NODE, goes_right

# `place` is the split's own node in the pruned trees; `source` is its left child in their source.
SPLIT = np.dtype([("place", "u4"), ("source", "u4")])
VISIT = np.dtype([("node", "u4"), ("place", "u4")])


class Pruned(NamedTuple):
    """Trees whose every split can go both ways. Roots come first; then split s has its children
    at `n_roots + 2 s` and the next place, so that children always follow their parent."""

    nodes: Array
    splits: Array
    costs: Floats  # under a budget: what the path to a node takes of it, at least
    queue: Array

    @classmethod
    def allocate(cls, n_nodes: int) -> Pruned:
        size = n_nodes + 2
        return cls(
            np.empty(size, NODE), np.empty(size, SPLIT), np.empty(size), np.empty(size, VISIT)
        )


@subkernel
def prune(source: Array, roots: Ints, domain: Domain, spare: float, pruned: Pruned) -> Index:
    """Copy the trees at `roots` without their decided splits; return the number of splits.

    At each point of the domain that takes at most `spare` more of the budget, the copy reaches
    the same leaves. The loop writes every outcome and then counts the one that applies, because
    a branch here would be mispredicted half of the time.
    """
    nodes, splits, costs, queue = pruned
    sides, n_roots, budgeted = domain.sides, np.uint32(len(roots)), domain.norm != NO_NORM
    for tree in range(len(roots)):
        queue[tree].node, queue[tree].place, costs[tree] = roots[tree], tree, 0.0
    head, tail, n_splits = np.uint32(0), n_roots, np.uint32(0)
    while head < tail:
        node, place = source[queue[head].node], queue[head].place
        cut, child, side = node.cut, node.child, np.uint32(sides[node.cut])
        if budgeted and side == BOTH:
            side = np.uint32(_affordable(domain, pruned, n_roots, n_splits, place, cut, spare))
        is_open = np.uint32(side & (side >> 1))
        first = np.uint32(n_roots + 2 * n_splits)
        nodes[place].cut, nodes[place].child = cut, first if is_open else child
        splits[n_splits].place, splits[n_splits].source = place, child
        queue[tail].node, queue[tail].place = child + (~side & 1), first if is_open else place
        queue[np.uint32(tail + 1)].node, queue[np.uint32(tail + 1)].place = child + 1, first + 1
        head, n_splits = np.uint32(head + 1), np.uint32(n_splits + is_open)
        tail = np.uint32(tail + (side & 1) + (side >> 1))
    return np.int64(n_splits)


@subkernel
def _affordable(
    domain: Domain,
    pruned: Pruned,
    n_roots: Index,
    n_splits: Index,
    place: int,
    cut: Index,
    spare: float,
) -> int:
    """The sides of an open cut that the budget allows after the path to `place`.

    A column that several tests on the path push away costs at least the dearest of them.
    """
    test, sets = domain.cuts[cut], domain.category_sets
    column = domain.columns[test.column]
    home = goes_right(test, sets, column.nearest)
    extra, paid, above = _cost_of_leaving(domain, np.int64(cut)), column.spent, np.int64(place)
    while above >= n_roots:
        right = (above - n_roots) & 1
        above = np.int64(pruned.splits[(above - n_roots) >> 1].place)
        earlier = domain.cuts[pruned.nodes[above].cut]
        if earlier.column == test.column and right != goes_right(earlier, sets, column.nearest):
            paid = max(paid, _cost_of_leaving(domain, np.int64(pruned.nodes[above].cut)))
    total = pruned.costs[place] + (extra - paid if extra > paid else 0.0)
    if total > spare:
        return 1 + home
    first = np.int64(n_roots + 2 * n_splits)
    pruned.costs[first + home], pruned.costs[first + 1 - home] = pruned.costs[place], total
    return BOTH


@subkernel
def _cost_of_leaving(domain: Domain, cut: Index) -> float:
    """The least cost of the side of a cut on which the column's nearest value is not."""
    test = domain.cuts[cut]
    column = domain.columns[test.column]
    if column.categorical:
        return 1.0
    if column.nearest > test.threshold:
        return cost(domain.norm, column.x, last_left(column, test.threshold))
    return cost(domain.norm, column.x, first_right(column, test.threshold))
