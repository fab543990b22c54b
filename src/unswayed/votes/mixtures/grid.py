"""All trees of depth 1 or 2 on a grid, summed into tables of one and of two columns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from unswayed.columns import Schema
from unswayed.runtime.arrays import Floats, Ints, require, require_array
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.mixtures.boxes import Boxes, Extremes, first_at_least, note
from unswayed.votes.mixtures.columnwise import KnotMixture
from unswayed.votes.mixtures.logs import NEGLIGIBLE


@dataclass(frozen=True, eq=False)
class GridMixture(KnotMixture):
    """Each knot is the upper end of a cell, inside which no weight changes.

    pairs
        (cells, cells, classes), or empty at depth 1. A column's share is its cell's row of
        `shares`, plus that cell's entry here for each other column's cell.
    """

    pairs: Floats = field(default_factory=lambda: np.empty((0, 0, 0)))

    def extremes(self, boxes: Boxes) -> Extremes:
        out = Extremes.allocate(boxes, self.n_classes)
        size = len(self.knots)
        reach = _Reach(
            np.zeros(len(self.starts), np.int64), np.empty(size, np.int64), np.empty(size)
        )
        _scan(self.starts, self.knots, self.shares, self.pairs, boxes, reach, out)
        return out

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        require_array(self.pairs, "pairs", np.float64, None, None, None)
        shapes = (0, 0, 0), (len(self.knots), len(self.knots), n_classes)
        require(self.pairs.shape in shapes, "the table of pairs has the wrong shape")
        require(np.abs(self.pairs) < 1e100, "a weight is not finite")


class _Reach(NamedTuple):
    """The cells that a box meets, and a value in each: column j's are `starts[j]:starts[j + 1]`."""

    starts: Ints
    cells: Ints
    values: Floats


@kernel
def _scan(
    starts: Ints,
    knots: Floats,
    shares: Floats,
    pairs: Floats,
    boxes: Boxes,
    reach: _Reach,
    out: Extremes,
) -> None:
    n_columns = len(starts) - 1
    share, terms = np.empty(shares.shape[1]), np.empty(n_columns)
    for box in range(len(boxes.low)):
        for column in range(n_columns):
            own_knots = knots[starts[column] : starts[column + 1]]
            _list_cells(own_knots, starts[column], boxes, box, column, reach, out)
        for column in range(n_columns):
            for entry in range(reach.starts[column], reach.starts[column + 1]):
                cell = reach.cells[entry]
                for c in range(len(share)):
                    share[c] = shares[cell, c]
                    if len(pairs):
                        _worst_terms(pairs[cell], c, c == boxes.labels[box], reach, terms)
                        terms[column] = share[c]
                        share[c] = _log_sum(terms)
                note(out, boxes, box, column, reach.values[entry], share)


@subkernel
def _list_cells(
    knots: Floats, offset: int, boxes: Boxes, box: int, column: int, reach: _Reach, out: Extremes
) -> None:
    low, high = boxes.low[box, column], boxes.high[box, column]
    start = end = reach.starts[column]
    if boxes.first_offer[column] >= 0:
        for place in range(int(low), int(high) + 1):
            code = boxes.offers[boxes.owners[box], boxes.first_offer[column] + place]
            cell, entry = offset + first_at_least(knots, code), start
            while entry < end and reach.cells[entry] != cell:
                entry += 1
            if entry == end:
                reach.cells[end], reach.values[end] = cell, place
                end += 1
        if end > start + 1:
            out.cuts[box, column] = reach.values[(start + end) >> 1] - 1
    else:
        first, last = first_at_least(knots, low), first_at_least(knots, high)
        for cell in range(first, last + 1):
            value = low if cell == first else np.nextafter(knots[cell - 1], np.inf)
            reach.cells[end], reach.values[end] = offset + cell, value
            end += 1
        if last > first:
            out.cuts[box, column] = knots[(first + last - 1) >> 1]
    reach.starts[column + 1] = end


@subkernel
def _worst_terms(pairs: Floats, c: int, least: bool, reach: _Reach, terms: Floats) -> None:
    """Each column's least or greatest entry for class c among the cells that it reaches."""
    for column in range(len(terms)):
        term = pairs[reach.cells[reach.starts[column]], c]
        for entry in range(reach.starts[column] + 1, reach.starts[column + 1]):
            other = pairs[reach.cells[entry], c]
            term = min(term, other) if least else max(term, other)
        terms[column] = term


@subkernel
def _log_sum(terms: Floats) -> float:
    top, total = terms[0], 0.0
    for term in terms:
        top = max(top, term)
    for term in terms:
        if term - top > NEGLIGIBLE:
            total += np.exp(term - top)
    return top + np.log(total)
