"""Growing one tree on binned intervals."""

from typing import NamedTuple

import numpy as np

from unswayed.oracles.tree.bins import MISSING, Bins
from unswayed.oracles.tree.nodes import COLUMN, CUT, LEFT, MISSING_LEFT, RIGHT
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel

MAX_DEPTH = 64
_MAX_COPIES = 32.0


class Growth(NamedTuple):
    """How far a tree grows."""

    max_depth: int
    n_columns: int  # tried at each node
    min_leaf: float  # the least weight that cannot leave a child
    leaf_cost: float  # the robust loss that a further leaf must save


def grow_tree(
    bins: Bins, labels: Ints, weights: Floats, n_classes: int, growth: Growth, seed: int
) -> Ints:
    """A tree's nodes. Rows of weight zero take no part."""
    rows = np.flatnonzero(weights).astype(np.uint32)
    nodes = np.empty((2 * len(rows) + 2 * MAX_DEPTH, 5), np.int32)
    count = _grow(
        bins.codes,
        labels.astype(np.uint16, copy=False),
        weights,
        rows,
        np.ones(len(labels), bool),
        bins.useful.copy(),
        growth,
        np.array([seed], np.uint64),
        nodes,
        np.zeros((MAX_DEPTH + 2, 3), np.int64),
        np.zeros((MAX_DEPTH + 2, 3)),
        np.zeros((256, 2, n_classes)),
        np.zeros((3, n_classes)),
    )
    return nodes[:count].copy()


@kernel
def _grow(
    codes: Array,
    labels: Ints,
    weights: Floats,
    rows: Ints,
    alive: Bools,
    columns: Ints,
    growth: Growth,
    random: Array,
    nodes: Ints,
    path: Ints,
    costs: Floats,
    histogram: Floats,
    sums: Floats,
) -> int:
    totals = sums[0]
    depth, size, count, copies = 0, len(rows), 0, 1.0
    while True:
        node = count
        count += 1
        for k in range(len(totals)):
            totals[k] = 0.0
        for i in range(size):
            totals[labels[rows[i]]] += weights[rows[i]]
        label, total = (path[depth - 1, 2] if depth else 0), 0.0
        for k in range(len(totals)):
            total += totals[k]
            if totals[k] > totals[label]:
                label = k
        cost = total - totals[label]
        path[depth, 0], path[depth, 1], path[depth, 2] = node, size, label
        costs[depth, 0], costs[depth, 1], costs[depth, 2] = cost, growth.leaf_cost, copies
        best, column, cut, missing_left, straddling = 1e-12 * total, -1, 0, False, 0.0
        room = count + depth + 2 <= len(nodes) and copies <= _MAX_COPIES
        if depth < growth.max_depth and cost > growth.leaf_cost and room:
            for tried in range(len(columns)):
                if tried >= growth.n_columns and column >= 0:
                    break
                random[0] = random[0] * np.uint64(6364136223846793005) + np.uint64(1)
                pick = tried + np.int64(random[0] >> np.uint64(33)) % (len(columns) - tried)
                columns[tried], columns[pick] = columns[pick], columns[tried]
                found = _best_cut(
                    codes[columns[tried]], labels, weights, rows[:size], histogram, sums, growth
                )
                if found[0] > best:
                    column = columns[tried]
                    best, cut, missing_left, straddling = found
        side = 0
        if column >= 0:
            nodes[node, COLUMN], nodes[node, CUT] = column, cut
            nodes[node, MISSING_LEFT], nodes[node, RIGHT] = missing_left, 0
            costs[depth, 2] *= 1 + straddling / total
        else:
            side, prune = 1, True
            while True:
                node, size, label = path[depth, 0], path[depth, 1], path[depth, 2]
                if prune:
                    for field in range(5):
                        nodes[node, field] = 0
                    nodes[node, COLUMN], nodes[node, LEFT] = -1, label
                    count = node + 1
                    for i in range(size):
                        alive[rows[i]] = labels[rows[i]] == label
                if depth == 0:
                    return count
                costs[depth - 1, 1] += costs[depth, 0 if prune else 1]
                depth -= 1
                node = path[depth, 0]
                if nodes[node, RIGHT] == 0:
                    break
                prune = costs[depth, 0] <= costs[depth, 1]
        nodes[node, LEFT + side] = count
        ends, cut = codes[nodes[node, COLUMN]], nodes[node, CUT]
        missing_left = nodes[node, MISSING_LEFT] == 1
        size = 0
        for i in range(path[depth, 1]):
            row = rows[i]
            code = ends[row, side]
            left = (code <= cut) | ((code == MISSING) & missing_left)
            rows[i] = rows[size]
            rows[size] = row
            size += (left != side) & alive[row]
        copies = costs[depth, 2]
        depth += 1


@subkernel
def _best_cut(
    ends: Array,
    labels: Ints,
    weights: Floats,
    rows: Ints,
    histogram: Floats,
    sums: Floats,
    growth: Growth,
) -> tuple[float, int, bool, float]:
    totals, may, must = sums[0], sums[1], sums[2]
    first, last = MISSING, 0
    for row in rows:
        histogram[ends[row, 0], 0, labels[row]] += weights[row]
        histogram[ends[row, 1], 1, labels[row]] += weights[row]
        first, last = min(first, ends[row, 0]), max(last, ends[row, 1])
    best = (0.0, 0, False, 0.0)
    for side in range(2 if last == MISSING else 1):
        for k in range(len(totals)):
            may[k] = must[k] = side * histogram[MISSING, 0, k]
        for cut in range(first, last):
            bottom, top, total, sure, reach = 0.0, 1.0, 0.0, 0.0, 0.0
            for k in range(len(totals)):
                may[k] += histogram[cut, 0, k]
                must[k] += histogram[cut, 1, k]
                if totals[k] > 0:
                    bottom, top = max(bottom, must[k] / totals[k]), min(top, may[k] / totals[k])
                total, sure, reach = total + totals[k], sure + must[k], reach + may[k]
            if bottom <= top or min(sure, total - reach) < growth.min_leaf:
                continue
            left = on_left = on_right = before = 0.0
            for k in range(len(totals)):
                weight = min(max((bottom + top) / 2 * totals[k], must[k]), may[k])
                left += weight
                on_left += weight * weight
                on_right += (totals[k] - weight) ** 2
                before += totals[k] ** 2
            gain = on_left / left + on_right / (total - left) - before / total
            if gain > best[0]:
                best = (gain, cut, side == 1, reach - sure)
    for cut in range(first, last + 1):
        for k in range(len(totals)):
            histogram[cut, 0, k] = histogram[cut, 1, k] = 0.0
    return best
