"""Covers for affine halfspaces in a few dimensions. A missing number counts as 0.

A labelling y is linear exactly when y_i (w . x_i + b) >= 1 can hold for all rows. That polyhedron
then has a vertex, where r independent rows hold with equality, r the rank of the rows. So trying
every r rows with every choice of signs finds each labelling, ties and collinear rows included.
"""

from itertools import combinations, islice, product
from math import comb

import numpy as np

from unswayed.learners.cover.plan import MAX_COVER, Plan, chances, fingerprints
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.halfspaces import LinearMajority
from unswayed.votes.halfspaces.terms import LARGEST, chunks
from unswayed.votes.mixtures.halfspaces import HalfspaceMixture

_SCORES_PER_BATCH = 1 << 20
_TOLERANCE = 1e-9


def halfspace_mixture(plan: Plan) -> tuple[HalfspaceMixture, Ints]:
    """The blocks' average, and the size of each cover."""
    schema, k = plan.sample.table.schema, plan.blocks.shape[1]
    plan.require_two_classes("halfspaces")
    if schema.categorical.any():
        name = schema.names[schema.categorical.argmax()]
        raise InputError(f"Halfspaces need numbers, but column {name!r} is categorical.")
    rank = min(len(schema.columns) + 1, k)
    counted = min(rank, MAX_COVER.bit_length())  # enough to refuse, in a number that can be printed
    plan.refuse_above(comb(k, counted) * 2**counted)
    covers = [cover_halfspaces(_numbers(plan.sample.table.points[rows])) for rows in plan.blocks]
    sizes, planes = np.array([len(cover) for cover in covers]), np.concatenate(covers)
    points, signs = _numbers(plan.scoring.table.points), 2.0 * plan.scoring.labels - 1
    right = np.empty(len(planes))  # up to a constant, which is the same for every plane
    for part in chunks(len(planes), len(points) + 1):
        right[part] = (planes[part, :-1] @ points.T > -planes[part, -1:]) @ signs
    owners = np.repeat(np.arange(len(sizes)), sizes)
    probabilities = chances((plan.betas(sizes)[owners] * right)[:, None], owners, len(sizes))[:, 0]
    weights = np.zeros((2 * len(schema.columns) + 1, len(planes), len(plan.sample.classes)))
    weights[::2, :, -1] = planes.T
    members = LinearMajority(weights, np.arange(len(planes), dtype=np.int64))
    return HalfspaceMixture(plan.decision, members, probabilities), sizes


def cover_halfspaces(points: Floats) -> Floats:
    """(labellings, columns + 1): for each, slopes and an intercept that are positive on class 1."""
    centre, spread = np.median(points, axis=0), np.ptp(points, axis=0)
    spread[spread < 1e-50] = np.inf
    rows = np.column_stack([(points - centre) / spread, np.ones(len(points))])
    basis, lengths, axes = np.linalg.svd(rows, full_matrices=False)
    rank = int((lengths > _TOLERANCE * lengths[0]).sum())
    basis, signs = basis[:, :rank], np.array(list(product((-1.0, 1.0), repeat=rank))).T
    subsets, vertices = combinations(range(len(points)), rank), []
    while batch := list(islice(subsets, 1 + _SCORES_PER_BATCH // (len(points) * 2**rank))):
        stop_if_cancelled()
        systems = basis[np.array(batch)]
        systems = systems[np.abs(np.linalg.det(systems)) > 1e-15]
        solved = np.linalg.solve(systems, signs).swapaxes(1, 2).reshape(-1, rank)
        vertices.append(solved[np.abs(solved @ basis.T).min(axis=1) > 1 - 1e-6])
    found = np.concatenate(vertices)
    planes = found / lengths[:rank] @ axes[:rank]
    widest_first = np.argsort(np.linalg.norm(planes[:, :-1], axis=1), kind="stable")
    names = (found[widest_first] @ basis.T > 0) @ fingerprints(len(points))
    planes = planes[widest_first[np.unique(names, return_index=True)[1]]]
    slopes = planes[:, :-1] / spread
    return np.column_stack([slopes, planes[:, -1] - slopes @ centre])


def _numbers(points: Floats) -> Floats:
    return np.nan_to_num(points).clip(-LARGEST, LARGEST)
