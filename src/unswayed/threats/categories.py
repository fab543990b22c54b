"""The categories that a row may take, seen as an interval."""

import numpy as np

from unswayed.runtime.arrays import Floats
from unswayed.threats.region import Region


def category_ends(region: Region, column: int, places: Floats) -> tuple[Floats, Floats]:
    """The lowest and the highest place that each row can take, given a place for each slot.

    A row can fall on a threshold's left exactly if its lowest place does, and likewise on the
    right, so for thresholds nothing is lost by treating its set of categories as an interval.
    """
    own = places[region.slots(column)]
    if column not in region.swaps:
        return own, own
    swaps, moves = region.swaps[column], region.scale > 0
    offered = np.broadcast_to(places, swaps.allowed.shape)
    low = offered.min(axis=1, where=swaps.allowed, initial=np.inf)[swaps.group]
    high = offered.max(axis=1, where=swaps.allowed, initial=-np.inf)[swaps.group]
    return np.where(moves, np.minimum(own, low), own), np.where(moves, np.maximum(own, high), own)
