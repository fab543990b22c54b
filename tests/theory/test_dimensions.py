"""Exact dimensions against known classes and against trying every subset."""

from itertools import combinations, product

import numpy as np
import pytest

from unswayed.theory import dimensions, dual_vc_dimension, vc_dimension


def by_every_subset(table):
    columns = range(table.shape[1])
    subsets = (subset for size in range(len(columns) + 1) for subset in combinations(columns, size))
    return max(len(s) for s in subsets if len({tuple(row) for row in table[:, s]}) == 2 ** len(s))


@pytest.mark.parametrize("seed", range(150))
def test_random_classes(seed):
    random = np.random.default_rng(seed)
    table = random.random((random.integers(1, 50), random.integers(1, 8))) < random.random()
    assert vc_dimension(table) == dual_vc_dimension(table.T) == by_every_subset(table)


def test_known_classes():
    x = np.arange(12)
    thresholds = np.array([x >= cut for cut in range(13)])
    intervals = [(low <= x) & (x < high) for low in range(13) for high in range(low, 13)]
    plane = np.array(list(product(range(-3, 4), repeat=2))) + 0.1
    lines = [plane @ (a, b) > c for a, b, c in product(range(-2, 3), repeat=3)]
    classes = [thresholds, np.r_[thresholds, ~thresholds], intervals, lines]
    found = [(vc_dimension(table), dual_vc_dimension(table)) for table in classes]
    assert found == [(1, 1), (2, 1), (2, 2), (3, 2)]


def test_any_two_labels_and_a_single_one():
    assert vc_dimension(list(product(["no", "yes"], repeat=3))) == 3
    assert vc_dimension(list(product([-1, 1], repeat=10))) == 10
    assert vc_dimension(np.ones((3, 4))) == dual_vc_dimension([[1]]) == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([0, 1], "shape"),
        (np.empty((0, 3)), "shape"),
        ([[0, 1, 2]], "two different labels"),
        ([[0, np.nan]], "missing"),
        ([[np.nan, 0]], "missing"),
        (np.broadcast_to(True, (10_000, 10_000)), "limit"),
    ],
)
def test_bad_tables_are_named(table, message):
    with pytest.raises(ValueError, match=message):
        vc_dimension(table)


def test_a_long_search_ends_with_what_it_found(monkeypatch):
    monkeypatch.setattr(dimensions, "MAX_WORK", 10**6)
    with pytest.raises(ValueError, match=r"too large to search. The dimension is at least \d"):
        vc_dimension(np.random.default_rng(0).integers(2, size=(200, 200)))
