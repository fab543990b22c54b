"""Integer columns that move where float64 no longer holds every integer.

There a row's number, its ends and its witnesses would all be rounded, so no search is made.
A column of floats is not concerned, however large: its cells are what float64 holds.
"""

import numpy as np

from unswayed.columns.values import EXACT_INTEGERS
from unswayed.threats.region import Region

_LARGEST = np.finfo(np.float64).max
_WHY = "where float64 skips integers, so no proof about it would be exact"


def inexact_integers(region: Region, *, growing: bool = False) -> str | None:
    """Why this region cannot be searched, if it cannot. An unlimited move is no obstacle.

    If the offsets are `growing`, one that is now too short to move a whole number will move it.
    """
    table, moves = region.table, region.scale > 0
    steps = np.maximum(-region.down, region.up)
    free = np.where(region.whole & (not growing), steps >= 1, steps > 0) & table.may_hold_integers
    if not (free.any() and region.moving.any()):
        return None
    sizes = np.fmax(np.fmax.reduce(region.points), -np.fmin.reduce(region.points))
    sides = (region.down, region.floor), (region.up, region.ceiling)
    reaches = [np.where(np.isinf(by), np.abs(to), sizes + np.abs(by)) for by, to in sides]
    reach = np.fmax.reduce([sizes, *np.nan_to_num(reaches, posinf=0)])
    for column in np.flatnonzero(free & (reach >= EXACT_INTEGERS / 2)).tolist():
        name, cells = table.schema.names[column], table.integers(column)
        integer = np.array([cell is not None for cell in cells])
        huge = np.flatnonzero(integer & (np.abs(region.points[:, column]) >= EXACT_INTEGERS))
        if len(huge):
            return (
                f"Column {name!r} moves, and holds {cells[huge[0]]} in row {huge[0]}. That is "
                f"2**53 or more in size, {_WHY}. Subtract an origin or use a coarser unit (seconds "
                "for nanoseconds), convert the column to float, or give it a radius of 0."
            )
        for end, (offsets, bounds) in zip(region.ends(column), sides, strict=True):
            far = np.abs(end) >= EXACT_INTEGERS
            far |= (abs(offsets[column]) >= EXACT_INTEGERS) & (end != bounds[column])
            rows = np.flatnonzero(integer & moves & far & (np.abs(end) < _LARGEST))
            if len(rows):
                return (
                    f"Column {name!r} holds {cells[rows[0]]} in row {rows[0]}, and the threat "
                    f"moves it by 2**53 or to that size, {_WHY}. Give it smaller offsets or "
                    "bounds, or infinite ones for no limit, or convert the column to float."
                )
    return None
