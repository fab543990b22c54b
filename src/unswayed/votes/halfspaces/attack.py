"""A quick attack on a majority of linear models. It finds witnesses, and proves nothing."""

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.threats import Region
from unswayed.votes.counting import spare
from unswayed.votes.halfspaces.witnesses import lowest_points
lazy from unswayed.votes.halfspaces.majority import LinearMajority

_ROUNDS = 12
_MOMENTUM = 0.7
_TINY = 1e-100


def attack(
    vote: LinearMajority,
    region: Region,
    labels: Ints,
    possible: Bools,
    gaps: Floats,
    minimise: bool,
) -> tuple[Floats, Floats]:
    """Each row's worst point seen, and the votes that its label has to spare there.

    Each round goes as far as it can against a sum of the members that may change, which leans
    more and more on those that the last point left nearest to changing. `possible` and `gaps`
    are the proven bounds, which say when a row or a rival needs no more attention.
    """
    schema, floor = region.table.schema, spare(gaps, labels)
    best, seen = region.points.copy(), np.full(len(region), np.inf)
    rows, points, wavering = np.arange(len(region)), region.points, possible.sum(axis=2) > 1
    pull, spread = np.zeros(possible.shape), np.full(possible.shape, _TINY)
    scores = start = vote.member_scores(schema, points)
    for turn in range(_ROUNDS + 1):
        counts, own = vote.tally(scores), labels[rows]
        margins = spare(np.take_along_axis(counts, own[:, None], axis=1) - counts, own)
        better = margins.min(axis=1) < seen[rows]
        best[rows[better]], seen[rows[better]] = points[better], margins.min(axis=1)[better]
        matters = floor[rows] < (seen[rows, None] if minimise else 0)
        going = np.flatnonzero(matters.any(axis=1) & (seen[rows] >= 0))
        if turn == _ROUNDS or not len(going):
            break
        rows, own = rows[going], own[going]
        rivals = np.where(matters, margins, np.inf).argmin(axis=1)[going]
        lead = scores[going, :, own] - scores[going, :, rivals]
        fall = start[rows, :, own] - start[rows, :, rivals] - lead
        scale = np.maximum(spread[rows, :, rivals], np.abs(fall) + np.abs(lead))
        spread[rows, :, rivals] = scale
        shares = wavering[rows] * np.exp(-turn * np.abs(lead) / scale)
        push = shares / np.maximum(shares.sum(axis=1, keepdims=True), _TINY) / scale
        pull[rows] *= _MOMENTUM
        pull[rows, :, own] += push
        pull[rows, :, rivals] -= push
        directions = np.tensordot(vote.weights, pull[rows], ([1, 2], [1, 2]))
        points = lowest_points(directions, region.take(rows))
        scores = vote.member_scores(schema, points)
    return best, seen
