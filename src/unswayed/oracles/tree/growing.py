"""Growing one tree on binned intervals, depth first.

A row goes down every branch that its U(x) can reach, and is lost at the first leaf with another
label. A lost row is dropped from the rest of the tree, which is then free to serve other rows.
So the leaves' losses add up to the tree's robust loss, and each subtree is pruned by that loss
as soon as it is finished.

Every node's rows are a prefix of one array, so memory is linear however many rows straddle.
"""

from typing import Any, NamedTuple

import numpy as np

from unswayed.oracles.tree.bins import MISSING
from unswayed.oracles.tree.cuts import ROUNDING, Histogram, best_cut
from unswayed.oracles.tree.nodes import FIELDS
from unswayed.runtime.arrays import Array, Bools, Floats, Index, Ints
from unswayed.runtime.compiled import kernel, subkernel

MAX_DEPTH = 200
# A node is not split once straddling has multiplied the rows on its path by more than this. One
# split at most doubles them, so no level holds more than twice this many times the root's rows.
_MAX_COPIES = 12.0
_PATIENCE = 2  # a node that finds no split draws up to this many times its share of columns

_NODE = np.dtype([(field, np.int32) for field in FIELDS])
_OpenNode = Any  # a record of the type below: a node whose subtree is still growing
_OPEN_NODE = np.dtype(
    [(field, np.int64) for field in ("node", "size", "label", "first_side", "sides_done")]
    + [(field, np.float64) for field in ("loss_as_leaf", "loss_as_split", "copies")]
)


class Rows(NamedTuple):
    """What a tree learns from."""

    codes: Array  # as in `Bins`
    labels: Ints  # uint16
    present: Ints  # uint32: the rows that take part; growing reorders them
    weights: Floats  # decide labels and pruning
    split_weights: Floats  # decide splits


class Growth(NamedTuple):
    """How a tree grows."""

    max_depth: int
    min_gain: float  # the fall in impurity that a split must exceed
    leaf_cost: float  # the robust loss that a further leaf must save
    n_draws: int  # of columns, at each node
    max_rows: int  # a larger node chooses its split on at most this many of its rows


class Tree(NamedTuple):
    nodes: Ints  # as `as_forest` takes them
    gains: Floats  # by column: the fall in impurity that its splits brought
    kept: Bools  # by row: the tree is right on all of its U(x), or the row was not present


class _Work(NamedTuple):
    nodes: Any
    gains: Floats  # by node
    path: Array  # the open nodes, from the root down
    alive: Bools
    tickets: Ints
    tried_in: Array  # by column: the last search that tried it
    random: Array


def grow_tree(rows: Rows, n_classes: int, tickets: Ints, growth: Growth, seed: int) -> Tree:
    """Grow a tree whose columns are drawn from `tickets`, where one may stand several times."""
    n_nodes, n_columns = 4 * len(rows.present) + 2 * MAX_DEPTH, len(rows.codes)
    work = _Work(
        nodes=np.empty(n_nodes, _NODE),
        gains=np.empty(n_nodes, np.float32),
        path=np.empty(MAX_DEPTH + 1, _OPEN_NODE),
        alive=np.ones(len(rows.labels), bool),
        tickets=tickets.copy(),
        tried_in=np.zeros(n_columns, np.uint64),
        random=np.array([seed], np.uint64),
    )
    histogram = Histogram.empty(min(len(rows.present), growth.max_rows) + 1, n_classes)
    count = _grow(rows, growth, work, histogram)
    nodes = work.nodes[:count].view(np.int32).reshape(count, len(FIELDS)).copy()
    gains: Any = np.bincount(nodes[:, 0] + 1, work.gains[:count], n_columns + 1)[1:]
    return Tree(nodes, gains, work.alive)


@kernel
def _grow(rows: Rows, growth: Growth, work: _Work, histogram: Histogram) -> Index:
    depth = count = np.int64(0)
    root = work.path[0]
    root.size, root.label, root.copies = len(rows.present), 0, 1.0
    while True:
        here = work.path[depth]
        here.node, here.sides_done, here.loss_as_split = count, 0, growth.leaf_cost
        count += 1
        _choose_label(rows, histogram.totals, here)
        room = depth < growth.max_depth and count + depth + 2 <= len(work.nodes)
        worthwhile = here.loss_as_leaf > growth.leaf_cost and here.copies <= _MAX_COPIES
        if not (room and worthwhile and _choose_split(rows, growth, work, histogram, here)):
            here.sides_done, here.loss_as_split = 2, np.inf
        while here.sides_done == 2:
            loss = here.loss_as_split
            if here.loss_as_leaf <= loss * (1 + ROUNDING):
                _make_leaf(rows, work, here)
                count, loss = here.node + 1, here.loss_as_leaf
            if depth == 0:
                return count
            depth -= 1
            here = work.path[depth]
            here.loss_as_split += loss
            here.sides_done += 1
        depth += 1
        _open_child(rows, work, here, work.path[depth], count)


@subkernel
def _choose_label(rows: Rows, totals: Floats, here: _OpenNode) -> None:
    """The heaviest class; in a tie, the parent's."""
    for k in range(len(totals)):
        totals[k] = 0.0
    if len(totals) == 2:  # sums held in registers are several times faster
        first = second = 0.0
        for i in range(np.uintp(here.size)):
            weight, label = rows.weights[rows.present[i]], rows.labels[rows.present[i]]
            first, second = first + weight * (1 - label), second + weight * label
        totals[0], totals[1] = first, second
    else:
        for i in range(np.uintp(here.size)):
            totals[rows.labels[rows.present[i]]] += rows.weights[rows.present[i]]
    for k in range(len(totals)):
        if totals[k] > totals[here.label]:
            here.label = k
    here.loss_as_leaf = 0.0
    for k in range(len(totals)):
        here.loss_as_leaf += totals[k] * (k != here.label)


@subkernel
def _make_leaf(rows: Rows, work: _Work, here: _OpenNode) -> None:
    """A node's rows were all alive when it was opened, so this also undoes any subtree."""
    node, label = work.nodes[here.node], here.label
    node.column, node.cut, node.missing_left, node.left, node.right = -1, 0, 0, label, 0
    work.gains[here.node] = 0.0
    for i in range(np.uintp(here.size)):
        row = rows.present[i]
        work.alive[row] = rows.labels[row] == label


@subkernel
def _open_child(
    rows: Rows, work: _Work, parent: _OpenNode, child: _OpenNode, number: Index
) -> None:
    """Move to the front those of the parent's rows that are alive and reach its next side."""
    node, side = work.nodes[parent.node], parent.first_side ^ parent.sides_done
    if side == 0:
        node.left = number
    else:
        node.right = number
    ends, present, alive = rows.codes[node.column], rows.present, work.alive
    cut, code_sent_left = node.cut, MISSING if node.missing_left else -1
    size, straddling = np.uintp(0), 0
    for i in range(np.uintp(parent.size)):
        row = present[i]
        low, high = ends[row, 0], ends[row, 1]
        code = high if side else low
        present[i] = present[size]
        present[size] = row
        size += np.uintp((((code <= cut) | (code == code_sent_left)) != side) & alive[row])
        straddling += (low <= cut) & (cut < high)
    child.size, child.label = size, parent.label
    child.copies = parent.copies * (1 + straddling / parent.size)


@subkernel
def _choose_split(
    rows: Rows, growth: Growth, work: _Work, histogram: Histogram, here: _OpenNode
) -> bool:
    """Write the best split of some random columns into the node, and say if it gains enough."""
    totals, tickets, node = histogram.totals, work.tickets, work.nodes[here.node]
    for k in range(len(totals)):
        totals[k] = 0.0
    n_rows, stride = np.uintp(0), 1 + (here.size - 1) // growth.max_rows
    for i in range(0, here.size, stride):
        row, entry = rows.present[np.uintp(i)], histogram.rows[n_rows]
        label, weight = rows.labels[row], rows.split_weights[row]
        entry.row, entry.label, entry.weight = row, label, weight
        totals[label] += weight
        n_rows += np.uintp(weight > 0)
    total = heaviest = 0.0
    for k in range(len(totals)):
        total, heaviest = total + totals[k], max(heaviest, totals[k])
    if heaviest == total:
        return False
    best, search = 0.0, next_random(work.random)
    for draw in range(min(len(tickets), _PATIENCE * growth.n_draws)):
        pick = draw + np.int64(next_random(work.random) >> np.uint64(33)) % (len(tickets) - draw)
        column = tickets[pick]
        tickets[pick], tickets[draw] = tickets[draw], column
        if work.tried_in[column] != search:
            work.tried_in[column] = search
            gain, cut, missing_left, side = best_cut(rows.codes[column], histogram, n_rows, total)
            if gain > best * (1 + ROUNDING):
                best, here.first_side = gain, side
                node.column, node.cut, node.missing_left = column, cut, missing_left
        if best > 0 and draw + 1 >= growth.n_draws:
            break
    work.gains[here.node] = best * stride
    return best * stride > growth.min_gain


@subkernel
def next_random(state: Array) -> int:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state[0]
