"""Categories placed on a line, so that a threshold splits them as it does numbers."""

import numpy as np

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats
from unswayed.threats.categories import category_ends

_MANY = 32  # categories, past which chance alone makes some look telling
_FOLDS = 5


def class_weights(sample: Sample, column: int, weights: Floats) -> Floats:
    """(slots, classes): the weight of each class in each category."""
    shape = sample.table.schema.n_codes[column] + 1, len(sample.classes)
    cells = sample.region.slots(column) * shape[1] + sample.labels
    return np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)


def line_up(sample: Sample, column: int, cross_fit: bool) -> tuple[Floats, Floats, Floats]:
    """A place for each slot, and the lowest and highest place that each row can take.

    Places follow the first principal axis of the class shares, so like categories lie together,
    and rare or unseen ones in the middle. With `cross_fit` and many categories, a row's ends come
    from other rows' labels only; otherwise a column of identifiers would seem to tell everything.
    """
    table = class_weights(sample, column, sample.weights)
    shares, unit = table.sum(axis=0) / table.sum(), sample.weights.min()

    def excess(weights: Floats) -> Floats:
        totals = weights.sum(axis=1, keepdims=True)
        return (weights - totals * shares) / (totals + unit)

    axis = np.linalg.eigh(excess(table).T @ (table - np.outer(table.sum(axis=1), shares)))[1][:, -1]
    places = excess(table) @ axis
    if len(table) <= _MANY:  # so that categories with equal shares can still be parted
        places += np.arange(len(table)) * 1e-12
    low, high = (ends.copy() for ends in category_ends(sample.region, column, places))
    if cross_fit and len(table) > _MANY:
        folds = sample.region.slots(column).argsort(kind="stable").argsort() % _FOLDS
        for held_out in folds == np.arange(_FOLDS)[:, None]:
            others = excess(class_weights(sample, column, sample.weights * ~held_out)) @ axis
            ends = category_ends(sample.region, column, others)
            low[held_out], high[held_out] = ends[0][held_out], ends[1][held_out]
    return places, low, high
