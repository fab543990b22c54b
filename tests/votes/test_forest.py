"""The forest verifier against enumeration of U(x)."""

import numpy as np
import pytest
from forests import (
    SCHEMA,
    plain_scores,
    points_of,
    random_forest,
    random_rows,
    random_threat,
    table_of,
)

from unswayed.columns import Table, differing
from unswayed.votes.forest.nested import NestedForest
from unswayed.votes.majority import majority


def random_case(seed):
    rng = np.random.default_rng(seed)
    n_classes, whole = int(rng.integers(2, 4)), bool(seed % 5 == 0)
    values = [None, None, rng.normal(size=(30, n_classes))][seed % 3]
    n_trees, ties = rng.integers(1, 14), bool(rng.integers(2))
    forest = random_forest(rng, n_classes, n_trees, values, ties_to_higher=ties)
    table = Table.read(random_rows(rng, 12, whole), SCHEMA)
    return forest, random_threat(rng, whole).region(table)


@pytest.mark.parametrize("seed", range(10))
def test_scores_are_those_of_a_plain_walk(seed):
    forest, _ = random_case(seed)
    table = Table.read(random_rows(np.random.default_rng(seed), 300), SCHEMA)
    assert np.array_equal(forest.scores(table), [plain_scores(forest, x) for x in table.points])


def random_nested_case(seed):
    rng = np.random.default_rng(seed)
    n_classes = int(rng.integers(2, 4))
    groups = [random_forest(rng, n_classes, rng.integers(2, 5)) for _ in range(rng.integers(1, 7))]
    nested = majority(groups, n_classes)
    assert isinstance(nested, NestedForest)
    return nested, random_case(seed)[1]


@pytest.mark.parametrize("seed", range(200))
@pytest.mark.parametrize("case", [random_case, random_nested_case])
def test_search_agrees_with_enumeration(case, seed):
    forest, region = case(seed)
    labels = forest.predict(region.table)
    search = forest.search(region, labels, np.inf, minimise=True)
    for row, label in enumerate(labels):
        points = table_of(points_of(region, row))
        holds = (forest.predict(points) == label).all()
        assert (search.holds[row], search.found[row]) == (holds, not holds)
        if holds:
            scores = forest.scores(points)
            gaps = np.delete((scores[:, [label]] - scores).min(axis=0), label)
            proven = np.delete(search.gaps[row], label)
            assert (proven <= gaps).all()
            needed = np.delete(np.arange(scores.shape[1]) < label, label)
            if isinstance(forest, NestedForest):  # exact in the margin that poison radii use
                proven, gaps = proven - needed, gaps - needed
            assert proven.min() == pytest.approx(gaps.min(), abs=1e-9)
    assert region.contains(search.points).all()
    assert np.array_equal(forest.predict(table_of(search.points)) != labels, search.found)


@pytest.mark.parametrize("seed", range(60))
def test_every_column_that_a_witness_changes_is_needed(seed):
    forest, region = random_case(seed)
    labels = forest.predict(region.table)
    search = forest.search(region, labels, np.inf)
    for column in range(4):
        undone = search.points.copy()
        undone[:, column] = region.points[:, column]
        changed = differing(search.points, region.points)[:, column]
        assert np.array_equal(forest.predict(table_of(undone))[changed], labels[changed])


@pytest.mark.parametrize("seed", range(60))
def test_sums_within_rounding_of_a_tie_are_never_proven(seed):
    rng = np.random.default_rng(seed)
    values = np.array([[1, 0], [0, 1], [0.1, 0.9], [0.9, 0.1], [0.3, 0.7], [0.6, 0.4]])
    forest = random_forest(rng, 2, 2 * rng.integers(1, 4), values, depth=2)
    region = random_threat(rng).region(Table.read(random_rows(rng, 12), SCHEMA))
    labels = forest.predict(region.table)
    search = forest.search(region, labels, np.inf)
    for row, label in enumerate(labels):
        points = table_of(points_of(region, row))
        worst = forest.leads(points, np.full(len(points), label))[:, 1 - label].min()
        assert (forest.predict(points) == label).all() or not search.holds[row]
        assert search.holds[row] or worst < 1e-9
        assert search.found[row] or worst > -1e-9
