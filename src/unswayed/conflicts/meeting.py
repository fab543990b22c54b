"""Whether the regions of two rows share a point."""

from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.compiled import subkernel
from unswayed.threats import Region
from unswayed.threats.categories import category_ends

NO_NORM = -1


class Shapes(NamedTuple):
    """Regions as arrays. Missing is infinity here, which no number's interval reaches."""

    points: Floats
    low: Floats  # for a category that may be swapped, the least and greatest code on offer
    high: Floats
    labels: Ints
    whole: Bools
    norm: int
    budgets: Floats
    unit: float  # as `Region.unit`
    offers: Array  # uint8 (sets, bytes): sets of codes, one bit each; the first is empty
    offer: Ints  # (rows, columns with swaps): the row's set
    slot: Ints  # (rows, columns with swaps): the bit of the row's own category
    swap_of: Ints  # for each column, its place among the columns with swaps, or -1

    @classmethod
    def of(cls, region: Region, labels: Ints) -> Shapes:
        points, low, high = (
            np.where(np.isnan(cells), np.inf, cells)
            for cells in (region.points, *region.ends(slice(None)))
        )
        width = max((swaps.allowed.shape[1] for swaps in region.swaps.values()), default=1)
        sets = [np.zeros((1, width), bool)]
        offer, slot = np.zeros((2, len(region), len(region.swaps)), np.int64)
        swap_of = np.full(points.shape[1], -1)
        moves = region.scale > 0
        for place, (column, swaps) in enumerate(region.swaps.items()):
            n_slots = swaps.allowed.shape[1]
            swap_of[column] = place
            offer[:, place] = moves * (swaps.group + sum(map(len, sets)))
            slot[:, place] = region.slots(column)
            sets.append(np.pad(swaps.allowed, ((0, 0), (0, width - n_slots))))
            points[:, column] = slot[:, place]
            low[:, column], high[:, column] = category_ends(
                region, column, np.arange(n_slots * 1.0)
            )
        offers = np.packbits(np.concatenate(sets), axis=1, bitorder="little")
        norm = NO_NORM if region.norm is None else region.norm
        budgets = np.where(moves, region.budgets, 0.0)
        swapping = offers, offer, slot, swap_of
        return cls(points, low, high, labels, region.whole, norm, budgets, region.unit, *swapping)


@subkernel
def in_conflict(shapes: Shapes, a: int, b: int) -> bool:
    """Whether two rows conflict, given that their intervals overlap in every column."""
    if shapes.labels[a] == shapes.labels[b]:
        return False
    for place in range(shapes.slot.shape[1]):
        shared = _may_take(shapes, a, b, place) or _may_take(shapes, b, a, place)
        for byte in range(0 if shared else shapes.offers.shape[1]):
            first, second = shapes.offer[a, place], shapes.offer[b, place]
            shared |= (shapes.offers[first, byte] & shapes.offers[second, byte]) > 0
        if not shared:
            return False
    if shapes.norm == 0:
        return _changes_suffice(shapes, a, b)
    return shapes.norm == NO_NORM or _lengths_suffice(shapes, a, b)


@subkernel
def _may_take(shapes: Shapes, a: int, b: int, place: int) -> bool:
    """Whether row a may take row b's category."""
    slot = shapes.slot[b, place]
    byte = shapes.offers[shapes.offer[a, place], slot >> 3]
    return slot == shapes.slot[a, place] or (byte >> (slot & 7)) & 1 == 1


@subkernel
def _may_copy(shapes: Shapes, a: int, b: int, column: int) -> bool:
    if shapes.swap_of[column] >= 0:
        return _may_take(shapes, a, b, shapes.swap_of[column])
    return shapes.low[a, column] <= shapes.points[b, column] <= shapes.high[a, column]


@subkernel
def _changes_suffice(shapes: Shapes, a: int, b: int) -> bool:
    """Where two rows differ, one must change; and one that the other cannot copy must."""
    by_a = by_b = by_either = 0
    for column in range(shapes.points.shape[1]):
        if shapes.points[a, column] != shapes.points[b, column]:
            a_copies, b_copies = _may_copy(shapes, a, b, column), _may_copy(shapes, b, a, column)
            by_a += not b_copies
            by_b += not a_copies
            by_either += a_copies and b_copies
    spare_a, spare_b = shapes.budgets[a] - by_a, shapes.budgets[b] - by_b
    return min(spare_a, spare_b) >= 0 and by_either <= spare_a + spare_b


@subkernel
def _lengths_suffice(shapes: Shapes, a: int, b: int) -> bool:
    """Try the point that parts the segment between two rows in the ratio of their radii.

    If two balls meet at all, they meet there. Where that point is not valid, a valid one near
    it is tried, which can miss a conflict but never invents one.
    """
    radius_a, radius_b = shapes.budgets[a], shapes.budgets[b]
    share = radius_a / (radius_a + radius_b) if radius_a > 0 else 0.0
    from_a = from_b = owed = 0.0
    for column in range(shapes.points.shape[1]):
        start, end = shapes.points[a, column], shapes.points[b, column]
        if start != end:
            step = share * abs(end - start)
            if shapes.whole[column]:
                owed += step
                step = np.floor(owed + 0.5)
                owed -= step
            point = start + step if start < end else start - step
            point = max(point, shapes.low[a, column], shapes.low[b, column])
            point = min(point, shapes.high[a, column], shapes.high[b, column])
            from_a += length(abs(point - start), shapes)
            from_b += length(abs(point - end), shapes)
    if shapes.norm == 2:
        from_a, from_b = np.sqrt(from_a), np.sqrt(from_b)
    return from_a <= radius_a / shapes.unit and from_b <= radius_b / shapes.unit


@subkernel
def length(gap: float, shapes: Shapes) -> float:
    """What a gap in one column adds to a length in `unit`s; under the L2 norm, to its square."""
    units = gap / shapes.unit
    return units * units if shapes.norm == 2 else units if shapes.norm == 1 else 1.0 * (gap > 0)
