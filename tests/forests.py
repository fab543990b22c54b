"""Small random forests and threats, and the plain way to evaluate them."""

from itertools import product

import numpy as np
import pandas as pd
from twins import around

from unswayed import Ball, Box
from unswayed.columns import Column, Schema, Table
from unswayed.estimator import VoteClassifier
from unswayed.votes.forest import Forest, pack_categories

CUTS = np.array([-1.0, 0.0, 0.5, 1.0, 2.0])
LETTERS = ("a", "b", "c")
SCHEMA = Schema((Column("p"), Column("q"), Column("r"), Column("kind", LETTERS)), named=True)


def random_forest(rng, n_classes, n_trees, values=None, depth=3, **settings):
    values = np.eye(n_classes) if values is None else values
    nodes = []

    def grow(levels):
        node = len(nodes)
        nodes.append([-1, 0.0, rng.integers(len(values)), 0, False, -1])
        if levels and rng.random() < 0.85:
            column = rng.integers(4)
            category_set = rng.integers(6) if column == 3 else -1
            left, right = grow(levels - 1), grow(levels - 1)
            nodes[node] = [column, rng.choice(CUTS), left, right, rng.random() < 0.5, category_set]
        return node

    roots = np.array([grow(depth) for _ in range(n_trees)], np.int32)
    types = np.int32, np.float64, np.int32, np.int32, bool, np.int32
    arrays = [np.array(a, t) for a, t in zip(zip(*nodes, strict=True), types, strict=True)]
    sets = pack_categories(rng.random((6, 4)) < 0.5)
    forest = Forest(roots, *arrays, values, np.zeros(n_classes), sets, **settings)
    forest.check(SCHEMA, n_classes)
    return forest


def random_rows(rng, n_rows, whole=False):
    values = [-2, -1, 0, 1, 2, np.nan] if whole else [*around(CUTS), -0.5, 0.25, 1.5, np.nan]
    frame = pd.DataFrame(rng.choice(values, (n_rows, 3)), columns=["p", "q", "r"])
    return frame.assign(kind=pd.Series(rng.choice([*LETTERS, "new", None], n_rows), dtype=object))


def random_threat(rng, whole=False):
    if rng.random() < 0.25:
        return Ball(rng.choice([0.7, 1.3, 2.1]), rng.choice([1, 2]), integers=whole)
    rules = [0, 0.5, 1, 1.5, (0, 1), (-np.inf, 0), np.inf]
    columns = {name: rules[rng.integers(len(rules))] for name in "pqr"}
    columns["kind"] = [0, "any", {"a": ["b", None], "new": ["c"], None: ["other"]}][rng.integers(3)]
    bounds = (-1, 2) if rng.random() < 0.3 else None
    changes = [None, None, 1, 2][rng.integers(4)]
    return Box(columns=columns, bounds=bounds, integers=whole, max_changes=changes)


def table_of(points):
    return Table(SCHEMA, np.ascontiguousarray(points), np.zeros(4, bool), None)


def points_of(region, row):
    """A point of each cell of U(x) that the cuts make: the one nearest to x is among them."""
    x, axes = region.points[row], []
    for column in range(3):
        values = np.arange(-3.0, 4) if region.whole[column] else np.nextafter(CUTS, np.inf)
        values = np.append(values, x[column] if region.whole[column] else [*CUTS, x[column]])
        inside = (region.low[row, column] <= values) & (values <= region.high[row, column])
        axes.append([np.nan] if np.isnan(x[column]) else np.unique(values[inside]))
    points = np.array(list(product(*axes, np.array([0, 1, 2, 3, np.nan])[region.options(3)[row]])))
    if region.norm is None:
        return points
    change = np.where(np.isnan(points) & np.isnan(x), 0, points - x)
    sizes = (
        (change != 0).sum(axis=1) if region.norm == 0 else np.linalg.norm(change, region.norm, 1)
    )
    return points[sizes <= region.budgets[row]]


def plain_scores(forest, point):
    scores = forest.base.copy()
    for node in forest.roots:
        while forest.feature[node] >= 0:
            value = point[forest.feature[node]]
            if np.isnan(value):
                left = forest.missing_left[node]
            elif forest.category_set[node] >= 0:
                packed = forest.category_sets[forest.category_set[node]]
                left = np.unpackbits(packed, bitorder="little")[int(value)]
            else:
                left = value <= forest.threshold[node]
            node = forest.left[node] if left else forest.right[node]
        scores += forest.values[forest.left[node]]
    return scores


class Given(VoteClassifier):
    """An estimator around a vote that a test built."""

    def __init__(self, vote, n_classes=2, schema=SCHEMA):
        self.vote_, self.schema_, self.threat_ = vote, schema, Box()
        self.classes_ = np.arange(n_classes)
