"""Categories placed on a line, so that a threshold splits them as it does numbers."""

import numpy as np

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats, Ints


def slots(sample: Sample, column: int) -> Ints:
    """Each row's code; missing comes after all the others."""
    codes = sample.table.points[:, column]
    return np.where(np.isnan(codes), sample.table.schema.n_codes[column], codes).astype(np.intp)


def class_weights(sample: Sample, column: int, weights: Floats) -> Floats:
    """(slots, classes): the weight of each class in each category."""
    shape = sample.table.schema.n_codes[column] + 1, len(sample.classes)
    cells = slots(sample, column) * shape[1] + sample.labels
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def places_by_class(sample: Sample, column: int) -> Floats:
    """A place for each slot, such that categories with like classes lie together.

    It is the rank along the first principal axis of the class shares. Shares are drawn toward
    the whole sample's, so rare and unseen categories lie in the middle.
    """
    weights = class_weights(sample, column, sample.weights)
    totals = weights.sum(axis=1, keepdims=True)
    excess = (weights - totals * weights.sum(axis=0) / totals.sum()) / (totals + 1)
    axis = np.linalg.eigh(excess.T @ (excess * totals))[1][:, -1]
    return np.argsort(np.argsort(excess @ axis, kind="stable")).astype(np.float64)


def reach(sample: Sample, column: int, places: Floats) -> tuple[Floats, Floats]:
    """The lowest and highest place that each row can take.

    A row can fall on a threshold's left exactly if its lowest place does, and likewise on the
    right, so nothing is lost by treating its set of categories as an interval.
    """
    own = places[slots(sample, column)]
    region = sample.region
    if column not in region.swaps:
        return own, own
    swaps, moves = region.swaps[column], region.scale > 0
    offered = np.broadcast_to(places, swaps.allowed.shape)
    low = offered.min(axis=1, where=swaps.allowed, initial=np.inf)[swaps.group]
    high = offered.max(axis=1, where=swaps.allowed, initial=-np.inf)[swaps.group]
    return np.where(moves, np.minimum(own, low), own), np.where(moves, np.maximum(own, high), own)
