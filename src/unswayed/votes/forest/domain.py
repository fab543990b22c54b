"""The part of one row's U(x) that a search is looking at, and what it makes of each cut."""

from typing import Any, NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Index
from unswayed.runtime.compiled import subkernel
from unswayed.votes.forest.layout import goes_right

# The sides of a cut that the domain reaches. The pseudo-cut of leaves stays 0.
LEFT, RIGHT, BOTH = 1, 2, 3
NO_NORM = -1
# Float sums of costs are off by less than this factor, for any number of columns we accept.
BUDGET_MARGIN = 1 + 1e-10

COLUMN = np.dtype(
    [
        ("first_cut", "i8"),
        ("end_cut", "i8"),
        ("categorical", "?"),
        ("whole", "?"),
        ("first_offer", "i8"),  # its span of `offers` and `codes`; empty unless it can swap
        ("end_offer", "i8"),
        ("x", "f8"),
        ("row_low", "f8"),
        ("row_high", "f8"),
        ("low", "f8"),  # the interval that the decisions leave of the row's
        ("high", "f8"),
        ("end_code", "i8"),  # the end of the codes that the decisions leave
        ("nearest", "f8"),  # the value left that is closest to x
        ("spent", "f8"),  # what reaching it costs of the budget
    ],
    align=True,
)
DECISION = np.dtype(
    [("cut", "i8"), ("right", "?"), ("last", "?"), ("bound", "i8")],  # last: other side is done
    align=True,
)


class Domain(NamedTuple):
    cuts: Array
    category_sets: Array
    columns: Array
    sides: Array  # for each cut
    offers: Bools  # the categories that the row may take; each column's last is missing
    codes: Floats
    decisions: Array  # a stack; each sends one cut one way
    norm: int


@subkernel
def cost(norm: int, x: float, value: float) -> float:
    """What moving a column from x to a value takes of the budget (radius**norm, or columns)."""
    if norm == NO_NORM or value == x or (value != value and x != x):
        return 0.0
    if norm == 0:
        return 1.0
    change = abs(value - x)
    return min(change if norm == 1 else change * change, 1e300)  # too low is safe; inf is not


@subkernel
def last_left(column: Any, threshold: float) -> float:
    return np.floor(threshold) if column.whole else threshold


@subkernel
def first_right(column: Any, threshold: float) -> float:
    above = np.nextafter(threshold, np.inf)
    return np.ceil(above) if column.whole else above


@subkernel
def enter_row(domain: Domain, x: Floats, low: Floats, high: Floats, offers: Bools) -> None:
    """Make the domain the whole of a row's region."""
    for index in range(len(offers)):
        domain.offers[index] = offers[index]
    for index in range(len(x)):
        column = domain.columns[index]
        column.x = column.nearest = x[index]
        if column.first_cut < column.end_cut:
            column.row_low, column.row_high = low[index], high[index]
            narrow(domain, np.int64(index), np.int64(0))


@subkernel
def narrow(domain: Domain, index: Index, depth: Index) -> None:
    """Recompute one column, and the sides of its cuts, from the first `depth` decisions."""
    cuts, sets, sides, column = (
        domain.cuts,
        domain.category_sets,
        domain.sides,
        domain.columns[index],
    )
    if column.first_offer < column.end_offer:
        _narrow_categories(domain, index, depth)
    elif column.categorical or column.x != column.x:
        for cut in range(column.first_cut, column.end_cut):
            sides[cut] = LEFT + goes_right(cuts[cut], sets, column.x)
    else:
        low, high = column.row_low, column.row_high
        for decision in domain.decisions[:depth]:
            test = cuts[decision.cut]
            if test.column == index and decision.right:
                low = max(low, first_right(column, test.threshold))
            elif test.column == index:
                high = min(high, last_left(column, test.threshold))
        column.low, column.high, column.nearest = low, high, min(max(column.x, low), high)
        first_open = _first_at_least(cuts, column.first_cut, column.end_cut, low)
        end_open = _first_at_least(cuts, first_open, column.end_cut, high)
        for cut in range(np.uint64(column.first_cut), np.uint64(first_open)):
            sides[cut] = RIGHT
        for cut in range(np.uint64(first_open), np.uint64(end_open)):
            sides[cut] = BOTH
        for cut in range(np.uint64(end_open), np.uint64(column.end_cut)):
            sides[cut] = LEFT
    column.spent = cost(domain.norm, column.x, column.nearest)


@subkernel
def _narrow_categories(domain: Domain, index: Index, depth: Index) -> None:
    cuts, sets, codes, column = (
        domain.cuts,
        domain.category_sets,
        domain.codes,
        domain.columns[index],
    )
    first = end = column.first_offer
    for offer in range(first, column.end_offer):
        if domain.offers[offer]:
            codes[end] = offer - first if offer + 1 < column.end_offer else np.nan
            end += 1
    for decision in domain.decisions[:depth]:
        if cuts[decision.cut].column == index:
            kept = first
            for place in range(first, end):
                codes[kept] = codes[place]
                kept += goes_right(cuts[decision.cut], sets, codes[place]) == decision.right
            end = kept
    column.end_code, column.nearest = end, codes[first]
    for code in codes[first:end]:
        if code == column.x or (code != code and column.x != column.x):
            column.nearest = code
    for cut in range(column.first_cut, column.end_cut):
        reached = 0
        for code in codes[first:end]:
            reached |= LEFT + goes_right(cuts[cut], sets, code)
            if reached == BOTH:
                break
        domain.sides[cut] = reached


@subkernel
def _first_at_least(cuts: Array, start: int, end: int, value: float) -> int:
    count = end - start
    while count > 0:
        half = count >> 1
        below = cuts[np.uint64(start + half)].threshold < value
        start += below * (count - half)
        count = half
    return start


@subkernel
def decide(domain: Domain, depth: int, cut: Index, right: bool, bound: int) -> int:
    """Push a decision on an open cut; return the new depth. `bound` holds for both sides."""
    decision = domain.decisions[depth]
    decision.cut, decision.right, decision.last, decision.bound = cut, right, False, bound
    narrow(domain, np.int64(domain.cuts[cut].column), depth + 1)
    return depth + 1


@subkernel
def backtrack(domain: Domain, depth: int, target: int) -> int:
    """Turn the latest decision whose other side may fall below `target`; 0 if there is none."""
    while depth > 0:
        decision = domain.decisions[depth - 1]
        index = np.int64(domain.cuts[decision.cut].column)
        if not decision.last and decision.bound < target:
            decision.right, decision.last = not decision.right, True
            narrow(domain, index, depth)
            break
        depth -= 1
        narrow(domain, index, depth)
    return depth


@subkernel
def total_spent(domain: Domain) -> float:
    total = 0.0
    if domain.norm != NO_NORM:
        for column in domain.columns:
            total += column.spent
    return total
