"""The worst gap of a column mixture, by best-first branch and bound over boxes.

Soundness. In a box, the label's weight is at least the sum of its columns' least shares, and a
rival's is at most the sum of their greatest. A box is dropped only if no point of the region lies
in it, so the lowest bound among the boxes that remain, open or closed, holds on the whole region.

With two classes a column's two shares have a constant sum, so one value makes the label's least
and the rival's greatest. For stumps under a `Box`, the first bound is therefore already exact.
"""

from dataclasses import dataclass, fields
from time import thread_time

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.mixtures.boxes import Boxes, Extremes
from unswayed.votes.mixtures.logs import log_sum
from unswayed.votes.trimming import trim
from unswayed.votes.vote import Search
lazy from unswayed.votes.mixtures.columnwise import ColumnMixture

_BOXES_PER_ROUND = 8
_SLACK = 1 + 1e-9  # on a ball's budget, so that rounding never drops one of its points


@dataclass(frozen=True, eq=False)
class _Nodes:
    """Boxes that have been bounded, each with one of its points and a way to halve it."""

    low: Floats
    high: Floats
    bounds: Floats  # on the label's smallest lead in the box
    rivals: Ints
    points: Floats
    leads: Floats  # at the points: -inf if the label loses, inf if the point is outside the ball
    swings: Floats
    columns: Ints
    cuts: Floats

    def take(self, rows: Ints | Bools) -> _Nodes:
        return _Nodes(*(getattr(self, field.name)[rows] for field in fields(self)))

    def join(self, other: _Nodes) -> _Nodes:
        names = (field.name for field in fields(self))
        return _Nodes(*(np.concatenate([getattr(self, n), getattr(other, n)]) for n in names))


def search_boxes(
    vote: ColumnMixture, region: Region, labels: Ints, time_limit: float, minimise: bool
) -> Search:
    result = Search.undecided(region, vote.n_classes)
    for rows in vote.chunks(region.points):
        searcher = _Searcher(vote, region.take(rows), labels[rows], minimise)
        bounds, leads, points = searcher.run(time_limit)
        result.gaps[rows] = bounds[:, None] - vote.decision.rounding
        result.holds[rows] = bounds > vote.decision.rounding
        result.found[rows] = lost = leads == -np.inf
        result.points[rows[lost]] = points[lost]
    return result


class _Searcher:
    """Some rows' regions as boxes. A swappable category is a place in a list, its own first."""

    def __init__(self, vote: ColumnMixture, region: Region, labels: Ints, minimise: bool) -> None:
        self.vote, self.region, self.minimise = vote, region, minimise
        self.labels, self.budgets = labels.astype(np.int64), region.budgets
        self.x, self.low, self.high = region.points.copy(), region.low.copy(), region.high.copy()
        self.first_offer = np.full(self.x.shape[1], -1)
        self.offers = np.empty((len(region), 0))
        for column in region.swaps:
            options = region.options(column)
            codes = np.append(np.arange(options.shape[1] - 1), np.nan)
            order = np.argsort(~options, axis=1, kind="stable")[:, : options.sum(axis=1).max()]
            self.first_offer[column] = self.offers.shape[1]
            self.offers = np.column_stack([self.offers, self.x[:, column], codes[order]])
            self.x[:, column] = self.low[:, column] = 0
            self.high[:, column] = options.sum(axis=1)
        self.whole = region.whole | (self.first_offer >= 0)

    def run(self, time_limit: float) -> tuple[Floats, Floats, Floats]:
        """Each row's proven bound, the lowest lead that was seen, and the point that had it."""
        rows = np.arange(len(self.x))
        rivals = (self.labels + 1) % self.vote.n_classes
        if self.vote.n_classes > 2:
            scores = self.vote.scores(self.region.table)
            scores[rows, self.labels] = -np.inf
            rivals = scores.argmax(axis=1)
        roots = self._bound(rows, self.low, self.high, rivals)
        for row in np.flatnonzero(self._is_open(roots, roots.leads)).tolist():
            refined = self._refine(row, roots.take(np.array([row])), thread_time() + time_limit)
            roots.bounds[row], roots.leads[row], roots.points[row] = refined
        lost = np.flatnonzero(roots.leads == -np.inf)
        roots.points[lost] = trim(
            roots.points[lost],
            self.region.points[lost],
            roots.swings[lost],
            lambda some, points: self._scores(points).argmax(axis=1) != self.labels[lost[some]],
        )
        return roots.bounds, roots.leads, roots.points

    def _scores(self, points: Floats) -> Floats:
        return self.vote.log_weights_at(points) + self.vote.decision.offsets

    def _is_open(self, nodes: _Nodes, lowest_lead: Floats | float) -> Bools:
        """Whether a box could still change the verdict or, when minimising, the radius."""
        rounding = self.vote.decision.rounding
        with np.errstate(invalid="ignore"):
            spare = np.maximum(lowest_lead - rounding, 0) if self.minimise else 0.0
            needed = np.nan_to_num(spare - spare % self.vote.decision.step, nan=np.inf)
        short = (nodes.bounds - rounding <= needed) & (nodes.bounds + rounding < lowest_lead)
        return short & ~np.isnan(nodes.cuts)

    def _refine(self, row: int, nodes: _Nodes, deadline: float) -> tuple[float, float, Floats]:
        closed, lead, point = np.inf, nodes.leads[0], nodes.points[0]
        while len(nodes.bounds) and thread_time() < deadline:
            stop_if_cancelled()
            order = np.argsort(nodes.bounds, kind="stable")
            children = self._halve(row, nodes.take(order[:_BOXES_PER_ROUND]))
            if children.leads.min() < lead:
                lead, point = children.leads.min(), children.points[children.leads.argmin()]
            nodes = nodes.take(order[_BOXES_PER_ROUND:]).join(children)
            still_open = self._is_open(nodes, lead)
            closed = nodes.bounds[~still_open].min(initial=closed)
            nodes = nodes.take(still_open)
        return nodes.bounds.min(initial=closed), lead, point

    def _halve(self, row: int, nodes: _Nodes) -> _Nodes:
        count, whole = len(nodes.cuts), self.whole[nodes.columns]
        low, high = np.tile(nodes.low, (2, 1)), np.tile(nodes.high, (2, 1))
        below = np.where(whole, np.floor(nodes.cuts), nodes.cuts)
        high[np.arange(count), nodes.columns] = below
        above = np.nextafter(below, np.inf)
        low[np.arange(count) + count, nodes.columns] = np.where(whole, np.ceil(above), above)
        return self._bound(np.full(2 * count, row), low, high, np.tile(nodes.rivals, 2))

    def _bound(self, owners: Ints, low: Floats, high: Floats, rivals: Ints) -> _Nodes:
        vote, labels, each = self.vote, self.labels[owners], np.arange(len(owners))
        nearest = np.clip(self.x[owners], low, high)
        if self.region.norm is not None:
            low, high = self._tighten(owners, low, high, nearest)
        found = vote.extremes(
            Boxes(low, high, owners, labels, rivals, self.offers, self.first_offer)
        )
        least = log_sum(found.least[each, :, labels], axis=1) + vote.decision.offsets[labels]
        most = log_sum(found.most, axis=1) + vote.decision.offsets
        most[each, labels] = -np.inf
        bounds, rivals = least - most.max(axis=1), most.argmax(axis=1)
        points = np.clip(np.where(self.whole, np.ceil(found.points), found.points), low, high)
        swings = _swings(found, labels, rivals)
        if self.region.norm is not None:
            bounds[self._costs(owners, nearest).sum(axis=1) > _SLACK] = np.inf
            points = self._afford(owners, nearest, points, swings)
        columns = np.where(np.isnan(found.cuts), -1, swings).argmax(axis=1)
        leads, points = self._leads(owners, points)
        cuts = found.cuts[each, columns]
        return _Nodes(low, high, bounds, rivals, points, leads, swings, columns, cuts)

    def _leads(self, owners: Ints, points: Floats) -> tuple[Floats, Floats]:
        """The label's smallest lead at these points, and the points with their true codes."""
        labels, each = self.labels[owners], np.arange(len(owners))
        outside = self.region.norm is not None and self._is_outside(owners, points)
        for column in self.region.swaps:
            places = self.first_offer[column] + points[:, column].astype(np.int64)
            points[:, column] = self.offers[owners, places]
        scores = self._scores(points)
        lost, own = scores.argmax(axis=1) != labels, scores[each, labels]
        scores[each, labels] = -np.inf
        leads = np.where(lost, -np.inf, own - scores.max(axis=1))
        return np.where(outside, np.inf, leads), points

    def _is_outside(self, owners: Ints, points: Floats) -> Bools:
        """As the region itself rounds it. No box is dropped by this."""
        with np.errstate(over="ignore"):
            moves = np.nan_to_num(points - self.x[owners])
        return ~self.region.affords(moves, owners)

    def _costs(self, owners: Ints, points: Floats) -> Floats:
        """The share of its row's budget that each cell of the points uses up."""
        moves, budgets = np.nan_to_num(np.abs(points - self.x[owners])), self.budgets[owners, None]
        norm, budgets = self.region.norm, np.maximum(budgets, np.finfo(float).tiny)
        return (moves / budgets) ** norm if norm else (moves > 0) / budgets

    def _tighten(
        self, owners: Ints, low: Floats, high: Floats, nearest: Floats
    ) -> tuple[Floats, Floats]:
        """Shorten each column to what the budget allows once the other columns are paid for."""
        costs, budgets, x = self._costs(owners, nearest), self.budgets[owners, None], self.x[owners]
        left = np.maximum(_SLACK - costs.sum(axis=1, keepdims=True) + costs, 0)
        if self.region.norm:
            reach = budgets * left ** (1 / self.region.norm)
        else:
            reach = np.where(left * budgets >= 1, np.inf, 0)
        lowest = np.where(self.whole, np.ceil(x - reach), x - reach)
        highest = np.where(self.whole, np.floor(x + reach), x + reach)
        return np.clip(lowest, low, nearest), np.clip(highest, nearest, high)

    def _afford(self, owners: Ints, nearest: Floats, points: Floats, swings: Floats) -> Floats:
        """From the nearest points, take the wanted values of as many columns as the budget pays."""
        paid = self._costs(owners, nearest)
        order = np.argsort(-swings, axis=1, kind="stable")
        extra = np.take_along_axis(self._costs(owners, points) - paid, order, axis=1)
        affordable = np.empty(points.shape, bool)
        within = paid.sum(axis=1, keepdims=True) + extra.cumsum(axis=1) <= 1
        np.put_along_axis(affordable, order, within, axis=1)
        return np.where(affordable, points, nearest)


def _swings(found: Extremes, labels: Ints, rivals: Ints) -> Floats:
    """(boxes, columns): roughly how far each column alone can move the lead, in nats."""
    each, swings = np.arange(len(labels)), np.zeros(found.points.shape)
    for classes, bounding in (labels, found.least), (rivals, found.most):
        total = log_sum(bounding[each, :, classes], axis=1)[:, None]
        swings += np.logaddexp(total, found.most[each, :, classes])
        swings -= np.logaddexp(total, found.least[each, :, classes])
    return swings
