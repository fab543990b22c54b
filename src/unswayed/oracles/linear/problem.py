"""A sample as the linear solvers see it: its own classes and categories, and nothing else."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema
from unswayed.estimator import Sample
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.threats import Region
from unswayed.threats.region import Swaps
from unswayed.votes.counting import beats
from unswayed.votes.halfspaces import kernels, term_starts
from unswayed.votes.halfspaces.terms import LARGEST, Space

_MOST_ROWS_MERGED = 5_000
_LEAST_SPREAD = 1e-60  # keeps slopes within the range of weights


@dataclass(frozen=True, eq=False)
class Problem:
    """Distinct rows, with categories numbered by first appearance and absent classes left out.

    So a fit owes nothing to the codes that other rows gave rise to. Solvers work on coefficients,
    which are weights for columns centred and scaled by their spread. Unbounded moves are kept apart
    from `space`: each is a condition on the sign of a slope.
    """

    space: Space
    labels: Ints
    weights: Floats
    unbounded: Bools  # (2, rows, columns): the cell can go down, or up, without end
    classes: Ints  # the sample's index of each class
    terms: Ints  # for each of the sample's terms, ours

    @classmethod
    def of(cls, sample: Sample) -> Problem:
        region, terms = _renumbered(sample.region)
        space = Space.of(region)
        classes, labels = np.unique(sample.labels, return_inverse=True)
        weights = sample.weights
        if len(labels) <= _MOST_ROWS_MERGED:
            groups = space.offer[:, list(region.swaps)]
            keys = np.column_stack([labels, np.nan_to_num(space.points, nan=np.inf), groups])
            _, first, owner = np.unique(keys, axis=0, return_index=True, return_inverse=True)
            space, labels = space.take(first), labels[first]
            weights = np.bincount(owner, weights).astype(np.float64)
        unbounded = np.stack([space.low == -LARGEST, space.high == LARGEST])
        unbounded &= (space.budgets > 0)[:, None] & (space.low < space.high)
        np.copyto(space.low, space.points, where=unbounded[0])
        np.copyto(space.high, space.points, where=unbounded[1])
        return cls(space, labels, weights, unbounded, classes, terms)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def shape(self) -> tuple[int, int]:
        """(terms, classes)."""
        return int(self.space.starts[-1]) + 1, len(self.classes)

    @cached_property
    def rounding(self) -> kernels.Rounding:
        return kernels.Rounding.of_own(len(self.space.categorical))

    @cached_property
    def scaling(self) -> Floats:
        """(2, columns): each centre, and each factor, which is 0 where a slope has no use."""
        points, known = self.space.points, self.space.points == self.space.points
        top = np.fmax.reduce(points, axis=0)
        varies = (top > np.fmin.reduce(points, axis=0)) & ~self.space.categorical
        total = np.maximum(np.einsum("i,ij->j", self.weights, known), 1e-300)
        centre = np.einsum("i,ij->j", self.weights, np.where(known, points, 0)) / total
        blur = np.minimum(points - self.space.low, self.space.high - points)
        squares = np.where(known, (points - centre) ** 2 + blur**2, 0)
        spread = np.sqrt(np.einsum("i,ij->j", self.weights, squares) / total)
        return np.stack([centre, 1 / np.maximum(spread, _LEAST_SPREAD)]) * varies

    def escapes(self, rows: Bools) -> Bools:
        """(2, columns, classes): whether any of these rows of the class is unbounded that way."""
        own = (rows & (self.labels == label) for label in range(len(self.classes)))
        return np.stack([self.unbounded[:, members].any(axis=1) for members in own], axis=2)

    def gaps(self, weights: Floats) -> Floats:
        """(rows, classes): lower bounds on each row's leads, leaving out unbounded moves."""
        stacked, leaders = np.ascontiguousarray(weights[:, None]), self.labels[:, None].copy()
        return kernels.lowest_gaps(stacked, self.space, leaders, self.rounding)[:, 0]

    def mistakes(self, weights: Floats) -> Bools:
        """The rows that these weights are not proven to keep."""
        slopes = weights[self.space.starts[:-1]].T
        safe = np.stack([slopes <= slopes.min(axis=0), slopes >= slopes.max(axis=0)])
        escaped = (self.unbounded & ~safe[:, self.labels]).any(axis=(0, 2))
        return escaped | ~beats(self.gaps(weights), self.labels).all(axis=1)

    def loss(self, weights: Floats) -> float:
        return float(self.weights[self.mistakes(weights)].sum())


def _renumbered(region: Region) -> tuple[Region, Ints]:
    """The region in codes of its own, and the new term for each old one.

    Categories that no row has or is offered by name share the last code. That loses no model's
    robust loss, as they can all take the weights of any one of them.
    """
    schema = region.table.schema
    points = region.points.copy() if schema.categorical.any() else region.points
    columns, swaps = list(schema.columns), {}
    slots = [np.arange(2)] * len(columns)
    for place in np.flatnonzero(schema.categorical).tolist():
        cells, n_codes = points[:, place], schema.n_codes[place]
        known, offers = ~np.isnan(cells), region.swaps.get(place)
        codes = cells[known].astype(np.int64)
        named = []
        if offers:
            groups, used = pd.factorize(offers.group)
            named = [code for group in used for code in offers.names[group] if code >= 0]
        order = pd.unique(np.append(codes, np.array(named, np.int64)))
        slots[place] = np.append(np.full(n_codes, len(order)), len(order) + 1)
        slots[place][order] = np.arange(len(order))
        cells[known] = slots[place][codes]
        columns[place] = Column(columns[place].name, tuple(range(len(order))))
        if offers:
            allowed = np.zeros((len(used), len(order) + 2), bool)
            group, slot = np.nonzero(offers.allowed[used])
            allowed[group, slots[place][slot]] = True
            swaps[place] = Swaps(groups, allowed, [])
    table = replace(region.table, schema=Schema(tuple(columns)), points=points)
    starts = term_starts(table.schema)
    terms = np.concatenate([*map(np.add, starts[:-1], slots, strict=True), starts[-1:]])
    return replace(region, table=table, swaps=swaps), terms
