"""Probabilities against sums over every hypothesis, and the estimator's manners."""

import pickle
from dataclasses import replace
from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from poisoning_twins import mixed_table
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from unswayed import Box, Choices, GibbsClassifier, certify
from unswayed.learners.gibbs import paper_beta
from unswayed.votes.mixtures.scale import position

# These tests are about probabilities, which a reference from the training rows does not void.
pytestmark = pytest.mark.filterwarnings("ignore:reference is the training table")

CONSTANTS = [lambda X: np.zeros(len(X), int), lambda X: np.ones(len(X), int)]


def tiny(seed, n_classes, n_rows=14):
    rng = np.random.default_rng(seed)
    X = rng.integers(-4, 8, (n_rows, 2)) / 2
    X[rng.random(X.shape) < 0.15] = np.nan
    return X, np.arange(n_rows) % n_classes


def normalised(weights):
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("n_classes", "radius"), [(2, 0), (2, 0.75), (3, 0), (3, 0.5)])
def test_stump_probabilities_are_the_sum_over_all_stumps(n_classes, radius):
    X, y = tiny(n_classes, n_classes)
    points = np.array(list(product([-9, -0.125, 0, 0.375, 1, 2.25, 40, np.nan], repeat=2)))
    weights = np.tile(0.01 / n_classes * np.exp(0.7 * np.bincount(y)), (len(points), 1))
    edges = [-np.inf, *np.arange(-10, 41, 0.125), np.inf]
    labellings = list(product(permutations(range(n_classes), 2), range(n_classes)))
    for column, piece in product(range(2), range(len(edges) - 1)):
        prior = (position(edges[piece + 1]) - position(edges[piece])) / len(labellings)
        for sides, missing in labellings:
            low, high, at = (
                np.where(np.isnan(x), missing, np.where(x <= edges[piece], *sides))
                for x in (X[:, column] - radius, X[:, column] + radius, points[:, column])
            )
            right = ((low == y) & (high == y)).sum()
            weights[np.arange(len(points)), at] += prior * np.exp(0.7 * right)
    model = GibbsClassifier("stumps", beta=0.7, threat=Box(radius)).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(points), normalised(weights), rtol=1e-9)


@pytest.mark.parametrize(("n_classes", "radius"), [(2, 0), (2, 0.5), (3, 0.5)])
@pytest.mark.parametrize("hypotheses", ["stumps", "trees"])
def test_grid_probabilities_are_the_sum_over_all_trees(hypotheses, n_classes, radius):
    X, y = tiny(5, n_classes)
    reference = [[0, 1], [1, np.nan], [2, 1], [2, 2]]
    model = GibbsClassifier(hypotheses, beta=0.6, threat=Box(radius), reference=reference).fit(X, y)
    grid = model.posterior_.grid
    points = np.array(list(product([0, 0.5, 1, 1.5, 3, np.nan], repeat=2)))
    corners = [X + offsets for offsets in product([-radius, radius], repeat=2)]
    rows = np.concatenate([points, *corners])
    passes = (rows[:, grid.columns] <= grid.upto).T
    passes[0] = True
    pairs = list(permutations(range(n_classes), 2))
    # A tree is its log-prior, and each row's leaf and label.
    trees = [
        (prior, ~passed, np.where(passed, *labels))
        for (prior, passed), labels in product(zip(grid.log_prior, passes, strict=True), pairs)
    ]
    if hypotheses == "trees":
        trees = [
            (prior + a[0] + b[0], np.where(passed, a[1], 2 + b[1]), np.where(passed, a[2], b[2]))
            for prior, passed in zip(grid.log_prior, passes, strict=True)
            for a, b in product(trees, repeat=2)
        ]
    weights = np.zeros((len(points), n_classes))
    for prior, leaves, labels in trees:
        met, given = (values[len(points) :].reshape(4, -1) for values in (leaves, labels))
        right = ((met == met[0]) & (given == y)).all(axis=0).sum()
        weights[np.arange(len(points)), labels[: len(points)]] += np.exp(prior + 0.6 * right)
    np.testing.assert_allclose(model.predict_proba(points), normalised(weights), rtol=1e-9)


def test_a_coin_has_the_logistic_law():
    y = np.array([1] * 7 + [0] * 3)
    model = GibbsClassifier(CONSTANTS, beta=0.3).fit(np.zeros((10, 1)), y)
    assert model.predict_proba([[0]])[0, 1] == pytest.approx(expit(0.3 * 4))
    assert paper_beta(2, 10, 1000) == pytest.approx(np.sqrt(np.log(2) / 0.01) / 1000)


@pytest.mark.parametrize("hypotheses", ["stumps", "trees"])
def test_listing_the_ends_of_a_box_as_choices_changes_nothing(hypotheses):
    X, y = mixed_table(40)
    box = Box(columns={"amount": 20, "country": {"c0": ["c1"], "c2": [None]}}, movers=[1])

    def variants(row):
        yield from ({"amount": row["amount"] + offset} for offset in (-20, 20))
        yield {"country": {"c0": "c1", "c2": None}.get(row["country"], row["country"])}

    first, second, third = (
        GibbsClassifier(
            hypotheses, threat=threat, reference=None if hypotheses == "stumps" else X[::2]
        )
        .fit(X, y)
        .predict_proba(X)
        for threat in (box, Choices(variants, movers=[1]), None)
    )
    np.testing.assert_array_equal(first, second)
    assert not np.allclose(first, third)


@pytest.mark.parametrize("kind", ["stumps", "grid stumps", "trees", "fixed trees", "list"])
def test_draws_follow_the_probabilities(kind):
    X, y = mixed_table(24, n_classes=3)
    X["amount"] -= 1040
    options = {
        "stumps": {"hypotheses": "stumps"},
        "fixed trees": {"hypotheses": "trees"},
        "grid stumps": {"hypotheses": "stumps", "reference": X[:6]},
        "trees": {"reference": X[:6]},
        "list": {"hypotheses": [lambda X, cut=cut: X["links"] // cut % 3 for cut in (1, 2, 3)]},
    }
    model = GibbsClassifier(beta=0.45, **options[kind]).fit(X, y)
    drawn = [model.draw(seed) for seed in range(250)]
    votes = np.array([h(X) if kind == "list" else h.predict(X) for h in drawn])
    shares = (votes[..., None] == np.arange(3)).mean(axis=0)
    np.testing.assert_allclose(shares, model.predict_proba(X), atol=0.11)
    if kind != "list":
        drawn[0].vote_.check(model.schema_, 3)
        assert "unknown" not in certify(drawn[0], X, threat=Box(1)).verdict


@pytest.mark.parametrize(
    ("offset", "spread"), [(0, 1e-9), (-5, 1), (40.7, 0.2), (2000, 3), (1e6, 1), (1.7e9, 1e5)]
)
def test_stumps_need_no_scaling(offset, spread):
    noise = np.random.default_rng(0).normal(size=(2000, 2))
    X, y = offset + spread * noise, noise[:, 0] > 0.2
    assert GibbsClassifier(budget=10).fit(X, y).score(X, y) > 0.95


def test_three_classes_far_from_the_fixed_grid_are_still_told_apart():
    y = np.arange(300) % 3
    X = 1e5 * (5 + y + np.random.default_rng(0).normal(0, 0.1, 300))[:, None]
    assert GibbsClassifier(budget=3).fit(X, y).score(X, y) > 0.65


@pytest.mark.parametrize("trusted", [False, True])
def test_categories_and_gaps_are_learnt(trusted):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": rng.choice(list("abcde"), 600), "size": rng.normal(size=600)})
    X.loc[rng.random(600) < 0.3, "size"] = np.nan
    for y in X["kind"].isin(["a", "d"]), X["size"].isna():
        model = GibbsClassifier(budget=2, reference=X[:100] if trusted else None).fit(X, y)
        assert model.score(X, y) == 1


def test_trees_learn_what_no_stump_can():
    X = np.random.default_rng(0).normal(size=(800, 3))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    assert GibbsClassifier(budget=5).fit(X, y).score(X, y) < 0.7
    assert GibbsClassifier("trees", budget=5).fit(X, y).score(X, y) > 0.9
    assert GibbsClassifier(budget=5, reference=X[:200]).fit(X[200:], y[200:]).score(X, y) > 0.9


@pytest.mark.parametrize(("load", "budget"), [(load_breast_cancer, 3), (load_iris, 1)])
def test_defaults_certify_most_of_a_real_table(load, budget):
    X, y = load(return_X_y=True)
    for reference in None, X[1::4]:
        model = GibbsClassifier(budget=budget, reference=reference).fit(X[::2], y[::2])
        assert certify(model, X[1::2], y[1::2]).proven_accuracy(budget) > 0.8


@pytest.mark.parametrize("hypotheses", ["stumps", "trees"])
def test_degenerate_tables(hypotheses):
    X = np.array([[np.nan, 1, 1e308], [np.nan, 1, -1e308], [np.nan, 1, 0]])
    declared = {"classes": ["only"], "fixed_kinds": True}
    for reference in None, X[:1]:
        model = GibbsClassifier(hypotheses, threat=Box(np.inf), reference=reference)
        lone = certify(clone(model).set_params(**declared).fit(X[:1], ["only"]), X)
        assert (lone.prediction == "only").all() and (lone.poison_radius == np.inf).all()
        assert np.isfinite(model.fit(X, [0, 1, 1]).predict_proba(X)).all()
        assert "unknown" not in certify(model, X).verdict


def test_hypotheses_may_read_texts_and_survive_cloning():
    texts, y = ["win cash", "lunch?", "cash now", "see you"], [1, 0, 1, 0]
    rules = [lambda X, word=word: [int(word in text) for text in X] for word in ("cash", "you")]
    model = GibbsClassifier(rules, classes=[0, 1]).fit(texts, y)
    assert certify(model, texts, y).proven_accuracy(2) == 1
    X, y = load_iris(return_X_y=True)
    trees = [DecisionTreeClassifier(max_depth=depth).fit(X, y) for depth in (1, 2)]
    assert clone(GibbsClassifier(trees)).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0.05}, "not the share"),
        ({"budget": -1}, "whole number"),
        ({"beta": 0}, "above 0"),
        ({"threshold": 1}, "between 0 and 1"),
        ({"threshold": 0.3}, "needs two classes"),
        ({"hypotheses": "forests"}, "must be one of"),
        ({"reference": [[1, 2]]}, "In reference"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        GibbsClassifier(**options).fit(*load_iris(return_X_y=True))


def test_what_would_void_a_certificate_is_pointed_out():
    X, y = load_iris(return_X_y=True)
    with pytest.warns(UserWarning, match="reference is the training table"):
        GibbsClassifier(reference=X).fit(X, y)
    with pytest.raises(ValueError, match="StandardScaler"):
        certify(make_pipeline(StandardScaler(), GibbsClassifier()).fit(X, y), X, threat=Box())


def test_wide_tables_get_stumps_unless_trees_are_demanded():
    X = np.random.default_rng(0).normal(size=(12, 800))
    y = X[:, 0] > 0
    assert GibbsClassifier(reference=X[:3]).fit(X, y).vote_.pairs.size == 0
    with pytest.raises(ValueError, match="past the limit"):
        GibbsClassifier("trees").fit(X, y)


@pytest.mark.parametrize("trusted", [False, True])
def test_checks_pass_a_fitted_model_and_refuse_damaged_arrays(trusted):
    X, y = mixed_table(30)
    model = GibbsClassifier(reference=X[:9] if trusted else None).fit(X, y)
    model = pickle.loads(pickle.dumps(model))
    for part in model.vote_, model.posterior_:
        part.check(model.schema_, 2)
        for name, value in vars(part).items():
            if isinstance(value, np.ndarray):
                with pytest.raises(ValueError):
                    replace(part, **{name: value[1:]}).check(model.schema_, 2)
    with pytest.raises(ValueError, match="knot"):
        replace(model.vote_, knots=model.vote_.knots[::-1]).check(model.schema_, 2)


def test_scikit_learn_accepts_it():
    check_estimator(GibbsClassifier(), on_skip=None)


def test_too_many_thresholds_are_refused_before_they_are_tallied(monkeypatch):
    monkeypatch.setattr("unswayed.learners.gibbs.tallies.MAX_WEIGHTS", 10)
    monkeypatch.setattr("unswayed.learners.gibbs.tallies._tally_keys", None)
    with pytest.raises(ValueError, match="14 thresholds times classes"):
        GibbsClassifier().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
