import tracemalloc
from itertools import combinations, product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching
from scipy.spatial.distance import cdist

from unswayed import Ball, Box, Choices, accuracy_ceiling


def best_accuracy(regions, y):
    """The largest share of rows among which no two of different classes share a point."""
    for size in range(len(y), 0, -1):
        for rows in combinations(range(len(y)), size):
            pairs = combinations(rows, 2)
            if not any(y[a] != y[b] and regions[a] & regions[b] for a, b in pairs):
                return size / len(y)


def by_matching(distances, reach):
    matched = maximum_bipartite_matching(csr_array(distances <= reach)) >= 0
    return 1 - matched.sum() / sum(distances.shape)


SWAPS = {"a": ["b", "new"], "c": [None, "other"], "d": ["new"], None: ["a"]}


def points_of(row, swaps, max_changes):
    u, v, kind = row
    kinds = [*"abcd", None] if swaps == "any" else [kind, *swaps.get(kind, [])]
    us = [None] if u is None else range(max(u - 1, 0), u + 2)
    points = product(us, range(v, v + 3), kinds)
    limit = 3 if max_changes is None else max_changes
    return {p for p in points if sum(a != b for a, b in zip(p, row, strict=True)) <= limit}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("max_changes", [None, 0, 1, 2])
@pytest.mark.parametrize("swaps", [{}, "any", SWAPS])
def test_agrees_with_trying_every_set_of_rows(n_classes, max_changes, swaps):
    random = np.random.default_rng(0)
    for trial in range(12):
        choices = [0, 1, 2, 3, None], range(4), [*"abcd", None]
        rows = [tuple(c[random.integers(len(c))] for c in choices) for _ in range(8)]
        y = random.permutation(np.arange(8) % n_classes)
        X = pd.DataFrame(rows, columns=["u", "v", "kind"]).astype({"u": float, "kind": "category"})
        movers = [1] if trial % 3 == 0 else None
        rules = {"u": 1, "v": (0, 2), "kind": swaps}
        threat = Box(0, rules, {"u": (0, None)}, movers, max_changes=max_changes)
        regions = [
            points_of(row, swaps, max_changes) if not movers or label == 1 else {row}
            for row, label in zip(rows, y, strict=True)
        ]
        best = best_accuracy(regions, y)

        def variants(row):
            cells = tuple(None if pd.isna(cell) else cell for cell in row.values())
            cells = (None if cells[0] is None else int(cells[0]), *cells[1:])
            return [dict(zip(row, p, strict=True)) for p in points_of(cells, swaps, max_changes)]

        ceiling = accuracy_ceiling(X, y, threat)
        assert ceiling == best if n_classes == 2 else ceiling >= best
        if trial < 3:
            assert accuracy_ceiling(X, y, Choices(variants, movers)) == ceiling


@pytest.mark.parametrize("radius", [0.002, 0.02, 0.1, 0.3])
@pytest.mark.parametrize("n_columns", [1, 2, 5])
def test_agrees_with_a_matching_of_every_pair(radius, n_columns):
    random = np.random.default_rng(n_columns)
    X = random.random((900, n_columns))
    y = X[:, 0] + random.normal(0, 0.2, len(X)) > 0.55
    for p, metric in [(1, "cityblock"), (2, "euclidean"), (np.inf, "chebyshev")]:
        distances = cdist(X[y], X[~y], metric)
        both, one = Ball(radius, p, bounds=(0, 1)), Ball(radius, p, movers=[True])
        assert accuracy_ceiling(X, y, both) == pytest.approx(by_matching(distances, 2 * radius))
        assert accuracy_ceiling(X, y, one) == pytest.approx(by_matching(distances, radius))


def test_regions_that_only_touch_conflict():
    assert accuracy_ceiling([[0.0], [1.0]], [0, 1], Box(0.5)) == 0.5
    assert accuracy_ceiling([[0.0], [1.0]], [0, 1], Box(0.499)) == 1
    assert accuracy_ceiling([[0.0, 0.0], [3.0, 4.0]], [0, 1], Ball(2.5)) == 0.5


def test_integer_rows_meet_only_at_integers():
    X, y = [[0, 0], [1, 1]], [0, 1]
    assert accuracy_ceiling(X, y, Box(0.9, integers=True)) == 1
    assert accuracy_ceiling(X, y, Ball(1, p=1, integers=True)) == 0.5


def test_three_classes_on_one_point_lose_two_rows():
    assert accuracy_ceiling([[0], [0], [0], [5]], list("abca"), Box()) == 0.5


def test_one_class_loses_nothing():
    assert accuracy_ceiling([[0], [0]], [1, 1], Box(1)) == 1


def test_texts_conflict_through_a_shared_variant():
    threat = Choices(lambda text: [text.replace("great", "okay").replace("poor", "okay")])
    texts = ["great film", "poor film", "great book", "poor play"]
    assert accuracy_ceiling(texts, [1, 0, 1, 0], threat) == 0.75


@pytest.mark.parametrize("rule", ["any", {"a": "b"}])
@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_column_with_no_value_takes_a_rule_for_categories(rule, missing):
    X = pd.DataFrame({"size": [0.0, 0.0, 1.0, 2.0], "kind": [missing] * 4})
    assert accuracy_ceiling(X, [0, 1, 0, 1], Box(columns={"kind": rule})) == 0.75


def test_reads_polars():
    X = pl.DataFrame({"size": [1.0, 1.5, 1.0], "kind": ["a", "a", "b"]})
    assert accuracy_ceiling(X, ["x", "y", "y"], Box(0.3)) == pytest.approx(2 / 3)


def test_memory_is_linear_when_every_pair_conflicts():
    X, y = np.random.default_rng(0).random((30_000, 3)), np.arange(30_000) % 3 == 0
    accuracy_ceiling(X[:9], y[:9], Box(np.inf))
    tracemalloc.start()
    ceiling = accuracy_ceiling(X, y, Box(np.inf))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert ceiling == pytest.approx(2 / 3)
    assert peak < 20 * X.nbytes


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="2 rows, but y has 3"):
        accuracy_ceiling([[0], [1]], [0, 1, 1], Box())
    with pytest.raises(TypeError, match="threat must be"):
        accuracy_ceiling([[0], [1]], [0, 1], 0.1)


@pytest.mark.parametrize(
    ("X", "ceiling"),
    [
        ([{"a": 1}, {"b": 1}], 1),
        ([{"a": 1, "b": 2}, {"b": 2, "a": 1}], 0.5),
        ([{0, 8}, {8, 0}], 0.5),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"] * 2)}), 0.5),
    ],
)
def test_listed_rows_conflict_only_if_equal(X, ceiling):
    assert accuracy_ceiling(X, [0, 1], Choices(lambda row: [])) == ceiling


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_balls_meet_at_any_scale(scale):
    X = np.array([[0, 0], [3, 4]]) * scale
    assert [accuracy_ceiling(X, [0, 1], Ball(r * scale)) for r in (2.4, 2.6)] == [1, 0.5]
