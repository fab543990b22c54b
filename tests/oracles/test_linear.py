from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from unswayed import Ball, Box, certify
from unswayed.columns import Schema, Table
from unswayed.estimator import Sample
from unswayed.oracles import RobustLinearClassifier


def lost(model, X, y, threat=None):
    return certify(model, X, y, threat=threat).verdict != "robust"


def separable(corners, y, n_classes):
    """By one linear program over every listed point of every row."""
    cuts = [
        np.kron(np.eye(n_classes)[rival] - np.eye(n_classes)[label], [*point, 1])
        for points, label in zip(corners, y, strict=True)
        for point in points
        for rival in range(n_classes)
        if rival != label
    ]
    return linprog(0 * cuts[0], cuts, -np.ones(len(cuts)), bounds=(None, None)).status == 0


def least_loss(corners, y, weights):
    rows = range(len(y))
    sets = [list(dropped) for size in rows for dropped in combinations(rows, size)]
    for dropped in sorted(sets, key=lambda dropped: weights[dropped].sum()):
        kept = np.delete(rows, dropped)
        if separable(corners[kept], y[kept], y.max() + 1):
            return weights[dropped].sum()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("threat", "offsets"),
    [
        (Box(0.15), list(product([-0.15, 0.15], repeat=2))),
        (Box([(0, 0.4), (-0.1, 0)]), list(product([0, 0.4], [-0.1, 0]))),
        (Box([(0, np.inf), 0]), [(0, 0), (1e5, 0)]),
        (Ball(0.2, p=1), [(0.2, 0), (-0.2, 0), (0, 0.2), (0, -0.2)]),
        (Box(0.2, max_changes=1), [(0.2, 0), (-0.2, 0), (0, 0.2), (0, -0.2)]),
    ],
    ids=repr,
)
def test_fewest_mistakes_match_trying_every_subset(threat, offsets, n_classes):
    rng = np.random.default_rng(n_classes)
    for weights in (np.ones(8), rng.uniform(0.5, 3, 8)):
        X, y = rng.uniform(-1, 1, (8, 2)), rng.permutation(8) % n_classes
        model = RobustLinearClassifier(threat, random_state=0).fit(X, y, weights)
        assert model.exact_
        best = least_loss(X[:, None] + np.array(offsets), y, weights)
        assert weights[lost(model, X, y)].sum() == pytest.approx(best)


@pytest.mark.parametrize(("p", "dual"), [(1, np.inf), (2, 2), (np.inf, 1)])
@pytest.mark.parametrize("n_columns", [2, 10])
def test_finds_a_separator_however_little_room_there_is(p, dual, n_columns):
    rng = np.random.default_rng(0)
    normal, X = rng.normal(size=n_columns), rng.normal(size=(300, n_columns))
    y, needed = X @ normal > 0, 0.1 * np.linalg.norm(normal, dual) * 1.001
    targets = np.where(y, 1, -1) * np.maximum(needed, np.abs(X @ normal) - 0.5)
    X += np.outer(targets - X @ normal, normal) / (normal @ normal)
    model = RobustLinearClassifier(Ball(0.1, p), random_state=0).fit(X + 1000, y)
    assert model.exact_
    assert not lost(model, X + 1000, y).any()


def test_l2_minimum_lies_between_those_of_polygons_inside_and_around_the_disc():
    rng = np.random.default_rng(1)
    X, y = rng.uniform(-1, 1, (8, 2)), np.arange(8) % 2
    angles = np.arange(24) * np.pi / 12
    circle = 0.2 * np.column_stack([np.cos(angles), np.sin(angles)])
    model = RobustLinearClassifier(Ball(0.2), random_state=0).fit(X, y)
    inner, outer = (least_loss(X[:, None] + circle * f, y, np.ones(8)) for f in (1, 1.01))
    assert model.exact_
    assert inner <= lost(model, X, y).sum() <= outer


def noisy(n_rows, n_columns=3):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(n_rows, n_columns))
    return X, (X[:, 0] > 0) ^ (rng.random(n_rows) < 0.1)


def test_large_noisy_data_is_learnt_but_not_called_exact():
    X, y = noisy(2000)
    model = RobustLinearClassifier(Box(0.05), random_state=0).fit(X * [1, 1e6, 1e-6], y)
    assert not model.exact_
    assert lost(model, X * [1, 1e6, 1e-6], y).mean() < 0.16


def test_time_limit_skips_or_extends_the_exact_search():
    X, y = noisy(110, 1)
    fits = [
        RobustLinearClassifier(Box(0.02), time_limit=seconds, random_state=0).fit(X, y)
        for seconds in (0, None, 60)
    ]
    assert [fit.exact_ for fit in fits] == [False, False, True]
    assert lost(fits[2], X, y).sum() <= lost(fits[0], X, y).sum()


def shop(n_rows=200):
    rng = np.random.default_rng(3)
    y = rng.choice(["fraud", "fair"], n_rows)
    fraud = y == "fraud"
    frame = pd.DataFrame(
        {
            "amount": 1e4 * (fraud + rng.random(n_rows) / 2),
            "age": np.where(fraud & (rng.random(n_rows) < 0.5), np.nan, rng.normal(size=n_rows)),
            "country": np.where(fraud, "X", rng.choice(["A", "B"], n_rows)),
            "card": np.where(fraud, rng.choice(["p", "q"], n_rows), "r"),
            "empty": np.nan,
            "constant": 7,
        }
    )
    return frame, y


def test_leans_only_on_what_the_attacker_cannot_change():
    X, y = shop()
    rules = {"amount": (-np.inf, 0), "country": "any", "card": {"p": ["q", "new"]}}
    for movers in (["fraud"], None):
        model = RobustLinearClassifier(Box(columns=rules, movers=movers), random_state=0).fit(X, y)
        assert model.exact_
        assert not lost(model, X, y).any()


def test_fit_ignores_codes_and_the_categories_and_classes_of_other_rows():
    X, y = shop(90)
    y[:9] = "fair"
    threat = Box(0.1, columns={"country": "any", "card": {"p": ["r", "new"]}})
    others = pd.concat([X, X[:2].assign(country=["0", "AA"], card=["a", "pp"])])
    probes, scores = pd.concat([X, others[-2:]]), []
    for schema, classes in [
        (Schema.infer(X, 1024), ["fair", "fraud", "other"]),
        (Schema.infer(others, 512), ["fair", "fraud", "other", "more"]),
        (Schema.infer(others), ["fair", "fraud", "other"]),
    ]:
        labels, ones = (y == "fraud").astype(int), np.ones(len(y))
        sample = Sample(Table.read(X, schema), labels, ones, np.array(classes), threat)
        vote = RobustLinearClassifier(random_state=0).fit_sample(sample).vote_
        assert vote.predict(Table.read(probes, schema)).max() == 1
        scores.append(vote.scores(Table.read(probes, schema))[:, :2])
    assert np.array_equal(scores[0], scores[1])
    assert np.array_equal(scores[0][:-2], scores[2][:-2])


def test_one_class_and_identical_rows():
    X = np.zeros((5, 2))
    assert RobustLinearClassifier(Box(1)).fit(X, [3] * 5).predict(X).tolist() == [3] * 5
    model = RobustLinearClassifier(Box(1)).fit(X, [0, 1, 1, 0, 1])
    assert model.exact_
    assert model.predict(X).tolist() == [1] * 5


@pytest.mark.parametrize("bad", [{"C": 0}, {"time_limit": -1}, {"tolerance": -1}])
def test_bad_parameters_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        RobustLinearClassifier(**bad).fit(*noisy(10))


@pytest.mark.parametrize("outlier", [1e9, 1e12, 1e14, 1e16, 1e30])
def test_an_outlier_that_blurs_the_other_rows_gives_no_false_claim_of_exactness(outlier):
    X, y = np.array([[0], [1], [2], [3], [outlier]]), np.array([0, 1, 1, 1, 1])
    model = RobustLinearClassifier(Box(0.1), random_state=0).fit(X, y)
    assert model.exact_ == (not lost(model, X, y).any())
    assert model.exact_ or outlier > 1e12
