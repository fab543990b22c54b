"""Leaf values as integers, so that the search itself never rounds.

A lead is the label's score minus a rival's. With `units` floored from value * scale, a leaf's
true scaled lead is within 1 of its difference in units. If each term of a sum is a multiple of
2**-10 the model adds them exactly. Any other sum may be off by the model's rounding, which is
charged to each leaf off that grid where this is cheap (so that exact ties stay decidable in a
forest with a few impure leaves), and otherwise once, to the whole sum.
"""

import math
from typing import NamedTuple

import numpy as np

from unswayed.runtime.arrays import Index, Ints
from unswayed.runtime.compiled import subkernel
lazy from unswayed.votes.forest.forest import Forest

_GRID = 2.0**10
SUM_BITS = 46  # any scaled lead is below 2**46, which leaves room for multipliers in int64


class FixedPoint(NamedTuple):
    """The model's computed lead, times `scale`, is within the summed doubts of the summed units."""

    units: Ints  # (leaf values, classes)
    doubts: Ints  # for each leaf value
    base: Ints
    base_doubt: int
    scale: float
    ties_to_higher: bool


def to_fixed_point(forest: Forest) -> FixedPoint:
    terms = len(forest.roots) + 1
    sizes = np.abs(forest.values).max(axis=1, initial=0.0)
    largest = 2 * (sizes.max(initial=0.0) * terms + np.abs(forest.base).max()) + forest.rounding
    scale = 2.0 ** min(SUM_BITS - math.frexp(largest)[1], 500)
    own_rounding = largest * terms * 2.0**-52
    doubt = math.ceil((forest.rounding + own_rounding) * scale) + terms
    exact = forest.exact_on_grid and scale >= _GRID and not (forest.base * _GRID % 1).any()
    off_grid = (np.floor(forest.values * _GRID) != forest.values * _GRID).any(axis=1)
    by_leaf = exact and (not off_grid.any() or doubt * terms < scale * largest * 2.0**-26)
    return FixedPoint(
        units=np.floor(forest.values * scale).astype(np.int64, order="C"),
        doubts=off_grid * np.int64(doubt if by_leaf else 0),
        base=np.floor(forest.base * scale).astype(np.int64),
        base_doubt=0 if by_leaf else doubt,
        scale=scale,
        ties_to_higher=bool(forest.ties_to_higher),
    )


@subkernel
def lead_needed(label: int, rival: Index, ties_to_higher: bool) -> int:
    """The least lead, in units, with which the label beats the rival."""
    return int((rival > label) if ties_to_higher else (rival < label))
