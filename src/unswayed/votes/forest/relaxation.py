"""A lower bound on a sum of trees that makes the trees agree on the columns.

Put a toll m >= 0 on each edge below a root. A point z passes only edges whose test it meets, so

    sum of leaves at z  >=  sum over trees of (leaf + tolls on the path to it)
                            - sum of the tolls of all edges whose test z meets.

Let each tree pick its cheapest path below the side of its root that z takes. The right side
then depends on each column separately, and its minimum, column by column, is the bound. A
budget adds price * (cost of z - budget) <= 0 in the same way. Any tolls and price give a valid
bound, in exact integers; subgradient steps only make it tight. The minimising options also form
a point of the domain, which is tried as a witness.
"""

from typing import Any, NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Floats, Index, Ints
from unswayed.runtime.compiled import subkernel
from unswayed.votes.forest.layout import LEAF
from unswayed.votes.forest.pruning import Pruned
from unswayed.votes.forest.variables import Variables

MOMENTUM = 0.7
# The toll of the edge into a node. `visit` is the last round in which a cheapest path used it.
TOLL = np.dtype([("amount", "i8"), ("trend", "f4"), ("visit", "i2"), ("listed", "i2")])
# A leaf's lead in units lies between `low` and `high`.
LEAD = np.dtype([("low", "i8"), ("high", "i8")])


class Relaxation(NamedTuple):
    """Arrays by pruned node, unless noted."""

    edges: Ints
    own: Ints  # a node's toll, plus its lead if it is a leaf
    cheapest: Ints  # the least sum of `own` from a node down to a leaf
    tolls: Array
    tolled: Ints  # a list of the nodes that have a toll or a trend
    open_roots: Ints  # a list: the left child of each root that is a split
    demand: Floats  # by edge: how much the cheapest paths have wanted it

    @classmethod
    def allocate(cls, n_nodes: int, n_trees: int, n_cuts: int) -> Relaxation:
        return cls(
            np.empty(n_nodes, np.uint32),
            np.empty(n_nodes, np.int64),
            np.empty(n_nodes, np.int64),
            np.empty(n_nodes, TOLL),
            np.empty(n_nodes + 1, np.uint32),
            np.empty(n_trees, np.uint32),
            np.empty(2 * n_cuts),
        )


@subkernel
def set_up(
    run: Any, trees: Pruned, leads: Array, saved: Ints, listing: Variables, dual: Relaxation
) -> None:
    """Load the leads, fold constant trees into the run's constant, and restore saved tolls."""
    nodes, n_roots = trees.nodes, np.uint32(run.n_roots)
    run.low, run.high, run.n_open, n_tolled = run.settled_low, run.settled_high, 0, np.uint32(0)
    for root in range(n_roots):
        dual.own[root] = 0
        if nodes[root].cut == LEAF:
            run.low += leads[nodes[root].child].low
            run.high += leads[nodes[root].child].high
        else:
            dual.open_roots[run.n_open] = nodes[root].child
            run.n_open += 1
    for index in range(run.n_splits):
        split = trees.splits[index]
        number = listing.number_of[nodes[split.place].cut]
        for side in range(2):
            place, source = np.uint32(n_roots + 2 * index + side), np.uint32(split.source + side)
            is_leaf = nodes[place].cut == LEAF
            amount = saved[source] * (split.place >= n_roots)
            dual.edges[place] = 2 * number + side
            dual.own[place] = amount + leads[np.uint32(nodes[place].child * is_leaf)].low * is_leaf
            toll = dual.tolls[place]
            toll.amount, toll.trend, toll.visit, toll.listed = amount, 0.0, -1, amount > 0
            dual.tolled[n_tolled] = place
            n_tolled = np.uint32(n_tolled + (amount > 0))
    run.n_tolled = n_tolled
    for edge in range(2 * run.n_live):
        dual.demand[edge] = 0.0


@subkernel
def save_tolls(run: Any, trees: Pruned, dual: Relaxation, saved: Ints) -> None:
    """Keep the tolls by source node: they are a good start for the next domain."""
    for place in dual.tolled[: run.n_tolled]:
        offset = place - run.n_roots
        saved[trees.splits[offset >> 1].source + (offset & 1)] = dual.tolls[place].amount


@subkernel
def price_edges(run: Any, trees: Pruned, dual: Relaxation, edge_costs: Ints) -> None:
    """What each side of each live cut adds to the bound if the point takes it."""
    cheapest, n_roots = dual.cheapest, np.uint64(run.n_roots)
    for place in range(np.uint64(run.n_roots + 2 * run.n_splits)):
        cheapest[place] = dual.own[place]
    for index in range(run.n_splits - 1, -1, -1):
        left = n_roots + np.uint64(2 * index)
        least = min(cheapest[left], cheapest[left + np.uint64(1)])
        cheapest[trees.splits[np.uint64(index)].place] += least
    for edge in range(np.uint64(2 * run.n_live)):
        edge_costs[edge] = 0
    for place in dual.tolled[: run.n_tolled]:
        edge_costs[dual.edges[place]] -= dual.tolls[place].amount
    for left in dual.open_roots[: run.n_open]:
        edge_costs[dual.edges[left]] += cheapest[left]
        edge_costs[dual.edges[left] + 1] += cheapest[left + 1]


@subkernel
def lead_of_choice(
    run: Any, nodes: Array, leads: Array, dual: Relaxation, taken: Ints
) -> tuple[int, int]:
    """The lowest and highest that the lead can be at the chosen options."""
    low, high = run.low, run.high
    for left in dual.open_roots[: run.n_open]:
        node = nodes[np.uint32(left + 1 - taken[dual.edges[left]])]
        while node.cut != LEAF:
            node = nodes[np.uint32(node.child + 1 - taken[dual.edges[node.child]])]
        low += leads[node.child].low
        high += leads[node.child].high
    return low, high


@subkernel
def follow_paths(run: Any, nodes: Array, dual: Relaxation, taken: Ints, visit: Index) -> float:
    """Turn the trends toward the subgradient; return their squared length.

    A toll should rise where a cheapest path uses an edge that the point does not take, and fall
    where the point takes an edge that no path uses.
    """
    cheapest, edges, tolls, n_tolled = (
        dual.cheapest,
        dual.edges,
        dual.tolls,
        np.uint32(run.n_tolled),
    )
    for left in dual.open_roots[: run.n_open]:
        place = np.uint32(left + 1 - taken[edges[left]])
        dual.demand[edges[place]] += 2
        while nodes[place].cut != LEAF:
            left = nodes[place].child
            right = cheapest[np.uint32(left + 1)] - cheapest[left] + taken[edges[left]] <= 0
            place = np.uint32(left + right)
            toll = tolls[place]
            toll.visit = visit
            dual.demand[edges[place]] += 1
            dual.tolled[n_tolled] = place
            joins = (toll.listed == 0) & (taken[edges[place]] == 0)
            toll.listed |= joins
            n_tolled = np.uint32(n_tolled + joins)
    run.n_tolled, length = n_tolled, 0.0
    for place in dual.tolled[:n_tolled]:
        toll = tolls[place]
        trend = MOMENTUM * toll.trend + (np.int64(toll.visit == visit) - taken[edges[place]])
        trend *= (toll.amount > 0) | (trend > 0)
        toll.trend = trend
        length += trend * trend
    return length


@subkernel
def move_tolls(run: Any, dual: Relaxation, step: float) -> None:
    ceiling = float((1 << 60) // (run.n_roots + 2 * run.n_splits))  # no sum of tolls overflows
    for place in dual.tolled[: run.n_tolled]:
        toll = dual.tolls[place]
        amount = np.int64(max(0.0, min(toll.amount + step * toll.trend, ceiling, run.toll_limit)))
        dual.own[place] += amount - toll.amount
        toll.amount = amount


@subkernel
def most_disputed(demand: Floats) -> int:
    """The edge to branch into: the more wanted side of the cut most wanted both ways."""
    best, chosen = -1.0, 0
    for number in range(len(demand) // 2):
        left, right = demand[2 * number], demand[2 * number + 1]
        score = left * right
        if score > best:
            best, chosen = score, 2 * number + (right > left)
    return chosen
