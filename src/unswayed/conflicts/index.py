"""A k-d tree over regions, which finds a row in conflict with a given one."""

from typing import NamedTuple

import numpy as np

from unswayed.conflicts.meeting import NO_NORM, Shapes, in_conflict, length
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.compiled import subkernel

_LEAF_ROWS = 16
_SAMPLED_ROWS = 64  # that choose the column on which a node is halved


class Index(NamedTuple):
    """Node 1 is the root, and node k has the children 2k and 2k + 1."""

    rows: Ints  # in the order of the leaves
    starts: Ints  # where each leaf's rows begin, and where the last one's end
    leaf: Ints  # for each place in `rows`, its node
    ends: Floats  # (places, 2, columns): the rows' low and high ends, in that order too
    hulls: Floats  # (nodes, 4, columns): least low, greatest high, least point, greatest point
    label: Ints  # of all of a node's rows, or -1 if they differ
    budget: float  # the greatest of any row

    @classmethod
    def of(cls, shapes: Shapes, rows: Ints) -> Index:
        n_leaves = 1 << max(0, (len(rows) - 1) // _LEAF_ROWS).bit_length()
        starts = np.arange(n_leaves + 1) * len(rows) // n_leaves
        rows = rows[np.argsort(shapes.labels[rows], kind="stable")]
        with np.errstate(invalid="ignore", over="ignore"):
            _arrange(shapes, rows, starts)
        hulls = np.empty((2 * n_leaves, 4, shapes.points.shape[1]))
        for part, cells in enumerate((shapes.low, shapes.high, shapes.points, shapes.points)):
            hulls[:, part] = _by_node((np.minimum, np.maximum)[part % 2], cells[rows], starts)
        least, most = (_by_node(f, shapes.labels[rows], starts) for f in (np.minimum, np.maximum))
        leaf = n_leaves + np.repeat(np.arange(n_leaves), np.diff(starts))
        label = np.where(least == most, least, -1)
        ends = np.stack([shapes.low[rows], shapes.high[rows]], axis=1)
        return cls(rows, starts, leaf, ends, hulls, label, float(shapes.budgets[rows].max()))

    def stock(self) -> Stock:
        """All of the rows, to be taken out one by one."""
        counts = _by_node(np.add, np.ones(len(self.rows), np.int64), self.starts)
        return Stock(np.ones(len(self.rows), bool), counts)


class Stock(NamedTuple):
    """The places in `Index.rows` that a search may still return."""

    held: Bools
    counts: Ints  # by node


def _arrange(shapes: Shapes, rows: Ints, starts: Ints) -> None:
    """Halve the rows, in place: by class, and then on the column that parts the most pairs."""
    if len(starts) == 2:
        return
    own = rows[starts[0] : starts[-1]]
    half = len(starts) // 2
    if shapes.labels[own[0]] == shapes.labels[own[-1]]:
        some = own[:: 1 + len(own) // _SAMPLED_ROWS]
        points = shapes.points[some].clip(-1e150, 1e150)
        widths = np.fmax(shapes.high[some] - shapes.low[some], 0).clip(max=1e150).mean(axis=0)
        spread = points.std(axis=0)
        column = np.argmax(spread / (widths + spread + 1e-300))
        own[:] = own[np.argpartition(shapes.points[own, column], starts[half] - starts[0])]
    _arrange(shapes, rows, starts[: half + 1])
    _arrange(shapes, rows, starts[half:])


def _by_node(combine: np.ufunc, cells: Floats, starts: Ints) -> Floats:
    levels = [combine.reduceat(cells, starts[:-1])]
    while len(levels[-1]) > 1:
        levels.append(combine(levels[-1][::2], levels[-1][1::2]))
    return np.concatenate([levels[-1], *reversed(levels)])


@subkernel
def take_out(index: Index, stock: Stock, place: int) -> None:
    node = index.leaf[place] if stock.held[place] else 0
    stock.held[place] = False
    while node:
        stock.counts[node] -= 1
        node >>= 1


@subkernel
def find_conflicts(
    shapes: Shapes, index: Index, stock: Stock, row: int, turns: int, found: Ints
) -> int:
    """Fill `found` with places in stock that conflict with the row, and return how many.

    The bits of `turns` say, level by level, which child is searched first.
    """
    n_leaves, n_found = len(index.starts) - 1, 0
    low, high = shapes.low[row], shapes.high[row]
    step, flips, depth = 1, 0, 0
    while True:
        node = step ^ flips
        possible = stock.counts[node] > 0 and index.label[node] != shapes.labels[row]
        possible = possible and _overlap(low, high, index.hulls[node])
        if possible and (shapes.norm == NO_NORM or _near(shapes, index, row, node)):
            if node < n_leaves:
                step, flips, depth = 2 * step, 2 * flips + ((turns >> depth) & 1), depth + 1
                continue
            for place in range(index.starts[node - n_leaves], index.starts[node - n_leaves + 1]):
                possible = stock.held[place] and _overlap(low, high, index.ends[place])
                if possible and in_conflict(shapes, row, index.rows[place]):
                    found[n_found] = place
                    n_found += 1
                    if n_found == len(found):
                        return n_found
        while step & 1:
            step, flips, depth = step >> 1, flips >> 1, depth - 1
        if step == 0:
            return n_found
        step += 1


@subkernel
def _overlap(low: Floats, high: Floats, ends: Floats) -> bool:
    """Whether two boxes meet. Columns are tested in groups, without a branch for each."""
    for start in range(0, len(low), 32):
        apart = False
        for column in range(np.uintp(start), np.uintp(min(start + 32, len(low)))):
            apart |= (low[column] > ends[1, column]) | (high[column] < ends[0, column])
        if apart:
            return False
    return True


@subkernel
def _near(shapes: Shapes, index: Index, row: int, node: int) -> bool:
    """Whether two budgets can bridge the distance from the row to the node's points."""
    hull, distance = index.hulls[node], 0.0
    for column, x in enumerate(shapes.points[row]):
        least, most = hull[2, column], hull[3, column]
        distance += length(least - x if x < least else x - most if x > most else 0.0, shapes)
    reach = (shapes.budgets[row] + index.budget) / shapes.unit
    reach *= 1 + 1e-9  # so that rounding drops no pair
    return distance <= (reach * reach if shapes.norm == 2 else reach)
