"""Radii against poisoning and refitting, and worst gaps against enumeration of U(x)."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from poisoning_twins import (
    assert_radii_hold,
    assert_steps_hold,
    edited,
    every_poisoning,
    mixed_table,
    refit,
    score_leads,
)
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from twins import box_points

from unswayed import Ball, Box, Choices, GibbsClassifier, certify
from unswayed.oracles import RobustTreeClassifier

KINDS = ["stumps", "grid stumps", "trees", "fixed trees", "list"]


def apart(X):
    """Rows like these, but none of them: a reference from the training table earns no radius."""
    return np.nextafter(X, -np.inf) if isinstance(X, np.ndarray) else X.copy()


def gibbs(kind, X, y, **options):
    """A model of this kind. X and y stand in for rows that were trusted before training."""
    options |= {"classes": np.unique(y), "fixed_kinds": True}
    if kind == "list":
        numbers = pd.DataFrame(X).select_dtypes("number").shape[1] == X.shape[1]
        hypotheses = [
            DecisionTreeClassifier(max_depth=2, splitter="random", random_state=seed).fit(X, y)
            if numbers
            else lambda X, cut=seed: (X["links"] > cut) % (max(y) + 1)
            for seed in range(6)
        ]
        return GibbsClassifier(hypotheses, **options)
    reference = apart(X) if kind in ("grid stumps", "trees") else None
    return GibbsClassifier(kind.split()[-1], reference=reference, **options)


def worst_over(model, X, points_of):
    """Each row's least radius at rest among its points, or -1 if any changes the prediction."""
    points = [points_of(x) for x in X]
    owners = np.repeat(np.arange(len(X)), [len(own) for own in points])
    at_rest = certify(model, np.concatenate(points), model.predict(X)[owners], threat=Box())
    return pd.Series(at_rest.poison_radius).groupby(owners).min().to_numpy()


def blobs(seed, n_classes, n_rows=90, n_columns=2):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    return np.round(4 * rng.normal(y[:, None] * 1.5 - 1, size=(n_rows, n_columns))) / 4, y


@pytest.mark.parametrize(
    ("kind", "n_classes", "threshold", "radius"),
    [
        ("stumps", 2, 0.5, 0),
        ("stumps", 2, "random", 0.5),
        ("fixed trees", 3, "random", 0),
        ("grid stumps", 2, 0.3, 0.5),
        ("trees", 2, "random", 0),
        ("trees", 3, 0.5, 0.5),
        ("list", 2, 0.5, 0),
    ],
)
def test_no_small_poisoning_changes_a_certified_prediction(kind, n_classes, threshold, radius):
    y = np.arange(9 if n_classes == 3 else 7) % n_classes
    X = 2.0 * y[:, None] + np.arange(len(y))[:, None] % 2 / 32
    options = {"beta": 5.0, "threshold": threshold, "threat": Box(radius), "random_state": 3}
    model = gibbs(kind, X, y, **options).fit(X, y)
    rows = np.array([[-1], [0.5], [1.25], [2], [4.5], [np.nan]])
    certificates = certify(model, rows)
    points = np.concatenate([rows - radius, rows, rows + radius])
    poisonings = every_poisoning(X, y, rows[[0, 1, 3, 5]], most=2)
    owners = np.tile(np.arange(len(rows)), 3)
    assert certificates.poison_radius.max() >= 2
    assert assert_radii_hold(model, certificates, poisonings, points, owners) > 100


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("threat", [None, Box(1, {"country": {"c1": ["c0"]}})])
def test_one_row_moves_a_lead_by_at_most_the_step(kind, threat):
    X, y = mixed_table(45, n_classes=2 if threat is None else 3)
    if kind == "list" and threat is not None:
        threat = Choices(lambda row: [{"links": row["links"] + 1}])
    model = gibbs(kind, *mixed_table(20, seed=1), threat=threat, beta=0.4, threshold="random")
    model.set_params(classes=None, fixed_kinds=False)
    points = mixed_table(30, seed=2)[0]
    if kind == "list":  # each class needs a hypothesis at each point, for finite leads
        model.hypotheses += [lambda X, c=c: np.full(len(X), c) for c in set(y)]
    assert_steps_hold(model.fit(X, y), X, y, points)


@pytest.mark.parametrize("odd", [np.nan, 0.5])
@pytest.mark.parametrize("kind", ["stumps", "list"])
def test_a_cell_that_changes_a_boolean_column_s_type_is_one_step(kind, odd):
    y = np.arange(60) % 2
    X = pd.DataFrame({"flag": y == 1, "other": y == 0})
    trees = [RobustTreeClassifier().fit(X, labels) for labels in (y, 1 - y)]
    threat = Box(0.7, {"other": "any"})
    model = GibbsClassifier(trees if kind == "list" else kind, threat=threat, beta=0.5).fit(X, y)
    poisoned = refit(model, *edited(X, y, (), X[:1].assign(flag=odd), [1]))
    assert np.abs(score_leads(poisoned, X) - score_leads(model, X)).max() <= 0.5 + 1e-9


@pytest.mark.parametrize("kind", ["stumps", "grid stumps", "trees", "list"])
@pytest.mark.parametrize(("load", "threshold"), [(load_breast_cancer, 0.5), (load_wine, "random")])
def test_the_insertion_radius_is_tight_on_real_tables(kind, load, threshold):
    X, y = load(return_X_y=True)
    X = X[:, :6]
    model = gibbs(kind, X[::5], y[::5], budget=5, threshold=threshold, random_state=1).fit(X, y)
    certificates = certify(model, X)
    finite = np.flatnonzero(np.isfinite(certificates.poison_radius))
    for row in finite[:: len(finite) // 3]:
        radius, label = int(certificates.poison_radius[row]), certificates.prediction[row]
        for count in radius, radius + 1:
            after = [
                refit(model, *edited(X, y, (), X[[row] * count], [rival] * count)).predict(X[[row]])
                for rival in set(y) - {label}
            ]
            assert (np.array(after) == label).all() == (count == radius)


@pytest.mark.parametrize("beta", [0.1, 1 / 3, 7.0])
def test_exact_ties_go_to_the_lower_class_and_cost_no_radius(beta):
    constants = [lambda X: np.zeros(len(X), int), lambda X: np.ones(len(X), int)]
    for ones, label, radius in (5, 0, 0), (2, 0, 3), (8, 1, 2):
        y = [0] * 5 + [1] * ones
        model = GibbsClassifier(constants, beta=beta, classes=[0, 1]).fit(np.zeros((len(y), 1)), y)
        certificates = certify(model, [[0.0]])
        assert (certificates.prediction[0], certificates.poison_radius[0]) == (label, radius)


@pytest.mark.parametrize("kind", KINDS)
def test_huge_gaps_do_not_underflow_into_an_infinite_radius(kind):
    y = np.arange(6000) % 2
    X = y[:, None] * 1.0
    model = gibbs(kind, X, y, beta=5.0)
    if kind == "list":
        model.hypotheses += [DecisionTreeClassifier().fit(X, 1 - y)]
    model.fit(X, y)
    assert model.predict_proba(X[:1])[0, 1] == 0
    for threat in Box(), Box(0.001):
        radii = certify(model, [[-0.01], [1.01]], threat=threat).poison_radius
        assert ((radii > 2900) & (radii <= 6000)).all()


def test_the_radius_is_infinite_where_all_hypotheses_agree():
    cuts = [lambda X, cut=cut: (np.asarray(X)[:, 0] > cut).astype(int) for cut in (1, 2)]
    model = GibbsClassifier(cuts, classes=[0, 1], fixed_kinds=True).fit([[0], [3]], [0, 1])
    assert certify(model, [[0], [1.5], [3]]).poison_radius.tolist() == [np.inf, 0, np.inf]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_joint_radii_are_those_of_the_worst_point_of_the_box(kind, n_classes):
    X, y = blobs(n_classes, n_classes)
    model = gibbs(kind, *blobs(9, n_classes, 24), beta=0.25, threshold="random", random_state=4)
    model.set_params(threat=Box(0.25)).fit(X, y)
    rows = blobs(7, n_classes, 25)[0] + 0.1
    rows[::6, 1] = np.nan
    if kind == "list":
        cuts = np.concatenate([tree.tree_.threshold for tree in model.hypotheses])
        cuts = np.append(cuts - 1e-6, cuts + 1e-6)
    else:
        parts = [model.vote_.first, model.vote_.second] if kind == "fixed trees" else [model.vote_]
        cuts = np.concatenate([part.knots[np.isfinite(part.knots)] for part in parts])
    twin = worst_over(model, rows, lambda x: box_points(x, x - 0.5, x + 0.5, [cuts, cuts]))
    certificates = certify(model, rows, threat=Box(0.5))
    assert (twin > 0).any() and (twin < 0).any()
    if kind == "list" and n_classes > 2:
        assert (certificates.poison_radius <= twin).all()
        assert (certificates.poison_radius > 0).any()
    else:
        np.testing.assert_array_equal(certificates.poison_radius, twin)
        assert "unknown" not in certificates.verdict


@pytest.mark.parametrize("kind", ["stumps", "trees"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("norm", [0, 1, 2])
def test_budgets_and_whole_numbers_are_searched_exactly(kind, n_classes, norm):
    X, y = blobs(norm, n_classes, n_columns=3)
    X = np.round(3 * X)
    model = gibbs(kind, X[:30], y[:30], beta=0.2).fit(X, y)
    moves = np.array(list(product(range(-3, 4), repeat=3)))
    moves = moves[np.linalg.norm(moves, norm, axis=1) <= (3 if norm else 1)]
    threat = Ball(3, norm, integers=True) if norm else Box(3.5, integers=True, max_changes=1)
    certificates = certify(model, X[:20], threat=threat, time_limit=None)
    twin = worst_over(model, X[:20], lambda x: x + moves)
    np.testing.assert_array_equal(certificates.poison_radius, twin)
    assert set(certificates.verdict) == {"robust", "broken"}


@pytest.mark.parametrize("kind", ["stumps", "grid stumps", "trees"])
@pytest.mark.parametrize("rule", ["any", {"c0": ["c1", "new"], "c1": [None]}])
def test_swapped_categories_are_searched_exactly(kind, rule):
    X, y = mixed_table(90, n_classes=3)
    model = gibbs(kind, *mixed_table(30, 1, 3), beta=0.15).fit(X, y)

    def variants(row):
        everything = ["c0", "c1", "c2", "c3", "new", None]
        countries = everything if rule == "any" else rule.get(row["country"], [])
        for country, move in product([row["country"], *countries], (-1, 0, 1)):
            yield {"country": country, "links": row["links"] + move}

    box = Box(columns={"links": 1, "country": rule}, integers=["links"])
    searched, listed = (certify(model, X[:40], threat=t) for t in (box, Choices(variants)))
    np.testing.assert_array_equal(searched.poison_radius, listed.poison_radius)
    np.testing.assert_array_equal(searched.verdict, listed.verdict)


@pytest.mark.parametrize("scale", [5e-320, 1e-9, 1.0, 3e4, 1e15, 1e307])
def test_stump_gaps_hold_between_knots_at_any_magnitude(scale):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2)) * scale
    model = GibbsClassifier(beta=0.9).fit(X, X[:, 0] > X[:, 1])
    rows, reach = np.append(X[:10], rng.normal(size=(10, 2)) * scale, axis=0), 0.3 * scale
    cuts = model.vote_.knots[np.isfinite(model.vote_.knots)]
    cuts = np.append(cuts, rng.normal(size=30) * scale)
    twin = worst_over(model, rows, lambda x: box_points(x, x - reach, x + reach, [cuts, cuts]))
    np.testing.assert_array_equal(certify(model, rows, threat=Box(reach)).poison_radius, twin)


def test_a_search_that_is_cut_short_claims_no_more():
    X, y = blobs(0, 3, n_columns=4)
    model = GibbsClassifier(reference=apart(X[:30]), beta=0.1).fit(X, y)
    hurried, patient = (certify(model, X, threat=Ball(0.7), time_limit=t) for t in (0, 0.02))
    assert (hurried.poison_radius <= patient.poison_radius).all()
    assert (hurried.poison_radius < patient.poison_radius).any()


def test_hypotheses_that_cannot_be_verified_count_against_the_label():
    X, y = blobs(0, 2)
    good = LogisticRegression().fit(X, y)
    alone = certify(GibbsClassifier([good]).fit(X, y), X, threat=Box(0.2))
    np.testing.assert_array_equal(alone.verdict, certify(good, X, threat=Box(0.2)).verdict)
    mixed = GibbsClassifier([good, lambda X: np.zeros(len(X), int)]).fit(X, y)
    assert 0 < certify(mixed, X, threat=Box(0.2)).poison_radius.max() < len(X)
    opaque = GibbsClassifier([good.predict]).fit(X, y)
    assert set(certify(opaque, X, threat=Box(0.2)).verdict) == {"unknown"}


def test_our_own_trees_are_verified_as_hypotheses_on_raw_frames():
    X, y = mixed_table(80)
    trees = [RobustTreeClassifier(max_depth=d).fit(*mixed_table(40, seed=d)) for d in (1, 2, 3)]
    model = GibbsClassifier(trees, threat=Box(columns={"country": "any"})).fit(X, y)
    countries = Choices(lambda row: [{"country": c} for c in ("c0", "c1", "c2", "c3", "new", None)])
    bounded, exact = (certify(model, X, threat=t).poison_radius for t in (None, countries))
    assert (bounded <= exact).all() and (bounded > 0).any()


@pytest.mark.parametrize("kind", ["stumps", "trees"])
def test_backdoors_within_the_radius_fail_on_a_real_table(kind):
    X, y = load_wine(return_X_y=True)
    reach, rng = 0.1 * X.std(axis=0), np.random.default_rng(0)
    model = gibbs(kind, X[::4], y[::4], budget=3, threat=Box(reach)).fit(X, y)
    certificates = certify(model, X[::15], y[::15])
    assert certificates.proven_accuracy(3) > 0.5
    for x, label, radius in zip(X[::15], y[::15], certificates.poison_radius, strict=True):
        if radius < 1:
            continue
        corners = x + reach * rng.choice([-1, 1], (60, len(x)))
        chances = model.predict_proba(corners)
        chances[:, label] = 0
        corner, rival = np.unravel_index(chances.argmax(), chances.shape)
        n_deleted = rng.integers(radius // 2 + 1)
        deleted = rng.choice(np.flatnonzero(y == label), n_deleted, replace=False)
        count = int(radius - n_deleted)
        poisoned = refit(model, *edited(X, y, deleted, corners[[corner] * count], [rival] * count))
        assert (poisoned.predict(corners) == label).all()


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("unit", [1e-200, 1.0, 1e200])
def test_a_ball_of_any_size_reaches_the_boundary(unit, p):
    X = np.random.default_rng(0).uniform(0, 10, (200, 2)) * unit
    model = GibbsClassifier(reference=apart(X), beta=1.0).fit(X, X[:, 0] > 5 * unit)
    x, z = np.array([[[4, 5]], [[6, 5]]]) * unit
    assert model.predict(x) != model.predict(z)
    assert certify(model, x, threat=Ball(3 * unit, p)).verdict != "robust"


@pytest.mark.parametrize("hypotheses", ["stumps", "trees"])
def test_a_witness_leaves_idle_columns_alone(hypotheses):
    X = np.random.default_rng(0).normal(size=(400, 8))
    model = GibbsClassifier(hypotheses, beta=0.5).fit(X, X[:, 5] > 0)
    result = certify(model, X[:60], threat=Box(0.5))
    moved = (result.witness != X[:60])[result.verdict == "broken"]
    assert len(moved) > 10
    assert (moved == (np.arange(8) == 5)).all()
