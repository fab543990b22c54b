"""Covers for thresholds, intervals and stumps, all blocks at once.

Each hypothesis labels the inside and the outside of an interval (above, upto] of one column.
Missing values are outside. Categories count as their hashed codes.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from unswayed.learners.cover.plan import Plan, chances, fingerprints
from unswayed.oracles.intervals import between
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.mixtures import GridMixture
from unswayed.votes.mixtures.logs import weigh_splits

_INSIDE_LABEL = {"thresholds": 0, "intervals": 1}  # a stump may have any two labels


class Intervals(NamedTuple):
    """In order of their columns."""

    blocks: Ints
    columns: Ints
    above: Floats
    upto: Floats


def interval_mixture(plan: Plan, kind: str) -> tuple[GridMixture, Ints]:
    """The blocks' average, and the size of each cover."""
    n_classes, n_blocks = len(plan.sample.classes), len(plan.blocks)
    if kind != "stumps":
        plan.require_two_classes(kind)
    cover = cover_intervals(plan, kind)
    sizes = np.bincount(cover.blocks)
    if kind == "stumps":  # each interval takes any two labels, and the empty one any one
        sizes = (sizes - 1) * n_classes * (n_classes - 1) + n_classes
    starts = np.searchsorted(cover.columns, np.arange(plan.sample.table.points.shape[1] + 1))
    parts = [slice(*ends) for ends in pairwise(starts)]
    counts = np.concatenate([_count(plan, j, cover, part) for j, part in enumerate(parts)])
    betas = plan.betas(sizes)[cover.blocks, None]
    inside = betas * counts
    outside = betas * (np.bincount(plan.scoring.labels, minlength=n_classes) - counts)
    if kind != "stumps" and n_classes == 2:
        inside[:, 1 - _INSIDE_LABEL[kind]] = outside[:, _INSIDE_LABEL[kind]] = -np.inf
    inside[cover.above == cover.upto] -= np.log(max(n_classes - 1, 1))
    weights = np.hstack([weigh_splits(inside, outside), weigh_splits(outside, inside)])
    inside, outside = np.hsplit(2 * chances(weights, cover.blocks, n_blocks), 2)
    tables = [_tabulate(cover.above[p], cover.upto[p], inside[p], outside[p]) for p in parts]
    knots, shares = map(np.concatenate, zip(*tables, strict=True))
    starts = np.cumsum([0, *(len(table[0]) for table in tables)], dtype=np.int64)
    return GridMixture(plan.decision, starts, knots, np.log(np.maximum(shares, 1e-300))), sizes


def cover_intervals(plan: Plan, kind: str) -> Intervals:
    """One interval for each way to split a block's rows; a stump's two sides are alike."""
    points, (n_blocks, k) = plan.sample.table.points, plan.blocks.shape
    per_column = 1 + k * (k + 1) // 2 if kind == "intervals" else k + 1
    plan.refuse_above(per_column * points.shape[1] * len(plan.sample.classes))
    first, last = np.triu_indices(k + 1, 1) if kind == "intervals" else (0, np.arange(1, k + 1))
    first, last = (np.append(0, ends) for ends in np.broadcast_arrays(first, last))
    words, salts = np.split(fingerprints(k + n_blocks), [k])
    found = []
    for column in range(points.shape[1]):
        stop_if_cancelled()
        values = np.full((n_blocks, k + 2), np.inf)
        values[:, 0], values[:, 1:-1] = -np.inf, np.fmin(points[plan.blocks, column], np.inf)
        sums = np.zeros((n_blocks, k + 1), np.uint64)
        np.cumsum(words[values[:, 1:-1].argsort(axis=1)], axis=1, out=sums[:, 1:])
        values.sort(axis=1)
        lower, upper = values[:, :-1], values[:, 1:]
        with np.errstate(invalid="ignore"):
            edges = np.where((upper == np.inf) & (lower > -np.inf), np.inf, between(lower, upper))
        block, pair = np.nonzero((lower < upper)[:, first] & (lower < upper)[:, last])
        rows = sums[block, last[pair]] - sums[block, first[pair]]
        if kind == "stumps":
            rows = np.minimum(rows, sums[0, -1] - rows)
        ends = edges[block, first[pair]], edges[block, last[pair]]
        found.append((rows + salts[block], block, np.full(len(block), column), *ends))
    names, *fields = map(np.concatenate, zip(*found, strict=True))
    kept = np.sort(np.unique(names, return_index=True)[1])
    return Intervals(*(field[kept] for field in fields))


def _count(plan: Plan, column: int, cover: Intervals, part: slice) -> Ints:
    """(intervals, classes): the scoring rows inside."""
    values, labels = plan.scoring.table.points[:, column], plan.scoring.labels
    counts = []
    for label in range(len(plan.sample.classes)):
        ordered = np.sort(values[labels == label])
        above, upto = ordered.searchsorted([cover.above[part], cover.upto[part]], "right")
        counts.append(upto - above)
    return np.column_stack(counts)


def _tabulate(
    above: Floats, upto: Floats, inside: Floats, outside: Floats
) -> tuple[Floats, Floats]:
    """One column's knots, and each cell's probability of each class."""
    edges, places = np.unique(np.concatenate([above, upto, [-np.inf, np.inf]]), return_inverse=True)
    jumps = np.concatenate([inside - outside, outside - inside])
    changes = np.column_stack([np.bincount(places[:-2], jump, len(edges)) for jump in jumps.T])
    return np.append(edges[1:], np.nan), changes.cumsum(axis=0) + outside.sum(axis=0)
