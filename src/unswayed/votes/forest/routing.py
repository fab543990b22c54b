"""Rows down trees: a forest's scores."""

from typing import Any, NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.compiled import kernel


class Routes(NamedTuple):
    roots: Ints
    feature: Ints
    threshold: Floats
    left: Ints
    right: Ints
    missing_left: Array
    category_set: Ints
    values: Floats
    base: Floats
    category_sets: Array


def lay_out(forest: Any) -> Routes:
    return Routes(*(getattr(forest, name) for name in Routes._fields))


@kernel
def sum_leaves(routes: Routes, points: Floats) -> Floats:
    scores = np.empty((len(points), len(routes.base)))
    for row in range(len(points)):
        for k in range(len(routes.base)):
            scores[row, k] = routes.base[k]
        for node in routes.roots:
            while routes.feature[node] >= 0:
                x = points[row, routes.feature[node]]
                if x != x:
                    left = routes.missing_left[node]
                elif routes.category_set[node] >= 0:
                    byte = routes.category_sets[routes.category_set[node], int(x) >> 3]
                    left = (byte >> (int(x) & 7)) & 1 == 1
                else:
                    left = x <= routes.threshold[node]
                node = routes.left[node] if left else routes.right[node]
            for k in range(len(routes.base)):
                scores[row, k] += routes.values[routes.left[node], k]
    return scores
