"""Poisoning and evasion together, against listing every point of U(x)."""

from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from poisoning_twins import assert_radii_hold, every_poisoning
from sklearn.tree import DecisionTreeClassifier

from unswayed import Ball, Box, PartitionClassifier, StableMarginClassifier, certify
from unswayed.columns import Table, stable_hash
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.votes import stump_majority

WHOLE = {"integers": True, "bounds": (0, 7)}
THREATS = [
    Box(1, **WHOLE),
    Box(0, {"a": (0, 3), "kind": {"x": ["y", None]}}, **WHOLE),
    Box(0, {"b": 1, "kind": "any"}, **WHOLE),
    Box(2, {"kind": "any"}, max_changes=1, **WHOLE),
    Ball(2, 1, **WHOLE),
]
BUCKETS = 7
OF_EACH_BUCKET = {stable_hash(kind) % BUCKETS: kind for kind in ascii_lowercase}
EVERY_POINT = pd.DataFrame(
    product([*range(8), np.nan], range(8), [*OF_EACH_BUCKET.values(), None]),
    columns=["a", "b", "kind"],
)


@pytest.fixture(autouse=True)
def few_buckets(monkeypatch):
    """Few enough to list a category from each."""
    assert len(OF_EACH_BUCKET) == BUCKETS and {"x", "y", "z"} < set(OF_EACH_BUCKET.values())
    monkeypatch.setattr(PoisoningClassifier, "_buckets", BUCKETS)


def table(n_rows, seed, n_classes):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    a, b = np.clip(np.round(y * 7 / (n_classes - 1) + rng.normal(0, 1.5, (2, n_rows))), 0, 7)
    kind = np.array(["x", "y", "z"])[np.where(rng.random(n_rows) < 0.5, y, 2)]
    return pd.DataFrame(
        {"a": np.where(rng.random(n_rows) < 0.1, np.nan, a), "b": b, "kind": kind}
    ), y


def reachable(model, threat, X):
    """For each row, which of EVERY_POINT lie in its U(x)."""
    region = threat.region(Table.read(X, model.schema_))
    points = Table.read(EVERY_POINT, model.schema_).points
    return [region.take(np.full(len(points), row)).contains(points) for row in range(len(X))]


def enumerated_radii(model, threat, X, y):
    at_rest = certify(model, EVERY_POINT, threat=Box())
    return np.array(
        [
            np.where(at_rest.prediction == label, at_rest.poison_radius, -1)[inside].min()
            for inside, label in zip(reachable(model, threat, X), y, strict=True)
        ]
    )


REFERENCE = table(40, 7, 3)[0]
MODELS = {
    "trees": (PartitionClassifier(budget=4, threat=THREATS[0]), True),
    "random trees": (PartitionClassifier(budget=4, threat=THREATS[0], threshold="random"), True),
    "ridge": (PartitionClassifier(budget=4), True),
    "ridge with a reference": (PartitionClassifier(budget=3, reference=REFERENCE), True),
    "random ridge": (PartitionClassifier(budget=4, threshold="random"), False),
    "spread": (PartitionClassifier(budget=2, threat=THREATS[0], spread=3), False),
    "margin": (StableMarginClassifier(3), True),
    "margin with a reference": (StableMarginClassifier(3, reference=REFERENCE), False),
}


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_joint_radii_are_the_least_over_the_region(name, n_classes):
    model, exact = MODELS[name]
    model.set_params(random_state=2).fit(*table(200, 0, n_classes))
    X, y = table(24, 1, n_classes)
    for threat in THREATS:
        found = certify(model, X, y, threat=threat, time_limit=None)
        expected = enumerated_radii(model, threat, X, y)
        assert (found.poison_radius <= expected).all()
        assert found.poison_radius.max() > 0 or threat.max_changes
        # The search minimises the least gap, which need not be the least in steps if they differ.
        if exact and (n_classes == 2 or "random" not in name):
            assert np.array_equal(found.poison_radius, expected)
        if name != "random ridge":
            assert np.array_equal(found.verdict, np.where(expected < 0, "broken", "robust"))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_ridge_members_are_bounded_soundly_where_cells_are_too_many(n_classes, monkeypatch):
    monkeypatch.setattr(stump_majority, "_MOST_CELLS", 0)
    model = PartitionClassifier(budget=4).fit(*table(200, 0, n_classes))
    X, y = table(40, 1, n_classes)
    for threat in THREATS:
        radii = certify(model, X, y, threat=threat).poison_radius
        assert (radii <= enumerated_radii(model, threat, X, y)).all()
    found = certify(model, X, y, threat=THREATS[0])
    assert np.mean(found.verdict == "unknown") < 0.2 and found.changed.any()


def test_scikit_learn_trees_get_exact_joint_radii():
    X, y = table(200, 0, 2)
    X = X[["b"]].assign(c=X["b"].shift(2, fill_value=0))
    model = PartitionClassifier(DecisionTreeClassifier(), budget=2).fit(X, y)
    moves = [
        certify(model, X + np.array(move), y).poison_radius
        for move in product([-1, 0, 1], repeat=2)
    ]
    found = certify(model, X, y, threat=Box(1, integers=True))
    assert np.array_equal(found.poison_radius, np.min(moves, axis=0))


@pytest.mark.parametrize(
    "model",
    [
        PartitionClassifier(n_partitions=7, threat=THREATS[0]),
        StableMarginClassifier(1, threat=THREATS[0]),
        StableMarginClassifier(1, threat=THREATS[0], reference=REFERENCE),
    ],
)
def test_no_backdoor_within_the_radius_works_at_any_point(model):
    X, y = table(24, 0, 2)
    targets = X[:6]
    certificates = certify(model.fit(X, y), targets)
    owners, places = np.nonzero(reachable(model, THREATS[0], targets))
    points = EVERY_POINT.iloc[places]
    poisonings = every_poisoning(X, y, points[::4], 1)
    assert assert_radii_hold(model, certificates, poisonings, points, owners) > 100
