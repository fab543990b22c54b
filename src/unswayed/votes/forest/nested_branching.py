"""Branch and bound for a majority of groups of trees.

On a domain, a group's score for a class lies between the sums of its trees' least and greatest
leaves, so a class that is surely beaten cannot get the group's vote. Against a rival, a group
counts -1 if the rival may get its vote, +1 if only the label may, and otherwise 0. The margin is
the least such sum, less the lead needed; it is exact once each group has one candidate left.
Domains are split and closed as in `branching`.
"""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Index, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.forest.branching import CERTAIN, FAR, NOTHING, WORK_PER_CALL, Rows
from unswayed.votes.forest.domain import (
    BUDGET_MARGIN,
    Domain,
    backtrack,
    decide,
    enter_row,
    total_spent,
)
from unswayed.votes.forest.layout import LEAF
from unswayed.votes.forest.pruning import Pruned, prune

# How much the undecided groups hang on a cut, and how much better its right side is for the label.
PULL = np.dtype([("weight", "f8"), ("lean", "f8")])


class Groups(NamedTuple):
    ends: Ints  # each group's last tree, plus one
    values: Floats
    roots: Ints
    low: Floats  # (pruned nodes, classes): the range of the scores below a node
    high: Floats
    mean: Floats  # the label's score below a node, if each split were a fair coin
    sums: Floats  # (2, classes)
    possible: Bools
    leads: Ints
    pulls: Array  # by cut, all zero between uses

    @classmethod
    def allocate(cls, ends: Ints, values: Floats, n_nodes: int, n_cuts: int) -> Groups:
        n_classes = values.shape[1]
        return cls(
            ends,
            np.array(values, order="C"),
            np.arange(ends[-1], dtype=np.uint32),
            np.empty((n_nodes, n_classes)),
            np.empty((n_nodes, n_classes)),
            np.empty(n_nodes),
            np.empty((2, n_classes)),
            np.empty(n_classes, bool),
            np.empty(n_classes, np.int64),
            np.zeros(n_cuts, PULL),
        )


@kernel
def advance(
    runs: Array,
    forest: Array,
    groups: Groups,
    rows: Rows,
    domain: Domain,
    reach: Pruned,
    trees: Pruned,
) -> None:
    """As `branching.advance`, against all rivals at once. A row's first gap holds its margin."""
    run, work = runs[0], 0
    while run.row < len(rows.labels) and work < WORK_PER_CALL:
        row, budget, run.work = run.row, rows.budgets[run.row] * BUDGET_MARGIN, 0
        if not run.started:
            enter_row(domain, rows.points[row], rows.low[row], rows.high[row], rows.offers[row])
            prune(forest, groups.roots, domain, budget, reach)
            run.started, run.found, run.depth, run.rival = True, NOTHING, 0, 0
            run.target, rows.gaps[row, 0] = FAR if run.minimise else 0, -FAR
        while True:
            if run.work > WORK_PER_CALL:
                return
            spare = budget - total_spent(domain)
            n_splits = prune(reach.nodes, groups.roots, domain, spare, trees)
            run.work += (len(groups.roots) + 2 * n_splits) * (4 + len(groups.leads))
            _score_ranges(groups, trees, n_splits, rows.labels[row])
            margin = _bound(groups, trees.nodes, rows.labels[row])
            cut, right = _strongest_pull(groups, trees.nodes)
            if spare >= 0 and margin < run.target:
                if cut != LEAF:
                    run.depth = decide(domain, run.depth, cut, right, margin)
                    continue
                run.target = margin
                if margin < 0:
                    run.found = CERTAIN
                    for index in range(len(domain.columns)):
                        rows.witnesses[row, index] = domain.columns[index].nearest
                    break
            run.depth = backtrack(domain, run.depth, run.target)
            if run.depth == 0:
                rows.gaps[row, 0] = run.target
                break
        rows.found[row], run.row, run.started = run.found, row + 1, False
        work += run.work


@subkernel
def _score_ranges(groups: Groups, trees: Pruned, n_splits: Index, label: int) -> None:
    low, high, mean = groups.low, groups.high, groups.mean
    for place in range(len(groups.roots) + 2 * n_splits - 1, -1, -1):
        child = np.int64(trees.nodes[place].child)
        if trees.nodes[place].cut == LEAF:
            mean[place] = groups.values[child, label]
            for k in range(len(groups.leads)):
                low[place, k] = high[place, k] = groups.values[child, k]
        else:
            mean[place] = (mean[child] + mean[child + 1]) / 2
            for k in range(len(groups.leads)):
                low[place, k] = min(low[child, k], low[child + 1, k])
                high[place, k] = max(high[child, k], high[child + 1, k])


@subkernel
def _bound(groups: Groups, nodes: Array, label: int) -> int:
    """The margin's lower bound. Open trees of undecided groups pull on the cuts at their roots."""
    low, high, possible, leads = groups.sums[0], groups.sums[1], groups.possible, groups.leads
    for k in range(len(leads)):
        leads[k] = FAR if k == label else -np.int64(k < label)
    start = 0
    for end in groups.ends:
        leader = 0
        for k in range(len(leads)):
            low[k] = high[k] = 0.0
            for tree in range(start, end):
                low[k] += groups.low[tree, k]
                high[k] += groups.high[tree, k]
            leader = k if low[k] > low[leader] else leader
        candidates = 0
        for k in range(len(leads)):
            possible[k] = high[k] > low[leader] or (high[k] == low[leader] and k <= leader)
            candidates += possible[k]
        for k in range(len(leads)):
            leads[k] += -1 if possible[k] else np.int64(possible[label] and candidates == 1)
        for tree in range(start, end if candidates > 1 else start):
            if nodes[tree].cut != LEAF:
                pull, left = groups.pulls[nodes[tree].cut], np.int64(nodes[tree].child)
                lean = groups.mean[left + 1] - groups.mean[left]
                pull.weight += 0.25 + abs(lean)
                pull.lean += lean
        start = end
    margin = FAR
    for lead in leads:
        margin = min(margin, lead)
    return margin


@subkernel
def _strongest_pull(groups: Groups, nodes: Array) -> tuple[Index, bool]:
    """The cut to branch on and its worse side; LEAF if every group is decided."""
    best, chosen, right = 0.0, np.int64(LEAF), False
    for tree in range(len(groups.roots)):
        pull = groups.pulls[nodes[tree].cut]
        if pull.weight > best:
            best, chosen, right = pull.weight, np.int64(nodes[tree].cut), pull.lean < 0
        pull.weight = pull.lean = 0.0
    return chosen, right
