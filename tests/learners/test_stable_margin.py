import numpy as np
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
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.utils.estimator_checks import check_estimator

from unswayed import Box, StableMarginClassifier, certify
from unswayed.columns import Schema, Table
from unswayed.learners.stable_margin import solver
from unswayed.learners.stable_margin.features import grid_features, reference_features

REFERENCE = mixed_table(60, seed=9)[0]
THREAT = Box(columns={"amount": 10, "links": (0, np.inf), "country": {"c0": ["c3"]}})


@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks():
    check_estimator(StableMarginClassifier())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("reference", [None, np.array([[0.0], [1], [40], [np.nan]])])
def test_no_poisoning_within_the_radius_changes_a_prediction(reference, n_classes):
    y = np.append(np.zeros(4, int), np.arange(n_classes))
    X, pool = np.array([[0.0], [1], [40]])[y], np.array([[0.0], [1]])
    model = StableMarginClassifier(reference=reference, margin=4, classes=range(n_classes)).fit(
        X, y
    )
    certificates = certify(model, pool)
    assert certificates.poison_radius.max() >= 2
    assert assert_radii_hold(model, certificates, every_poisoning(X, y, pool, 2), pool) > 30


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_one_edit_moves_a_lead_by_at_most_the_step(reference, n_classes):
    X, y = mixed_table(80, n_classes=n_classes)
    model = StableMarginClassifier(2, reference=reference, threat=THREAT).fit(X, y)
    assert_steps_hold(model, X, y, X, slack=2 * solver.TOLERANCE)


@pytest.mark.parametrize("reference", [None, REFERENCE])
def test_the_step_is_reached_by_a_row_at_the_target(reference):
    X, y = mixed_table(20)
    model = StableMarginClassifier(reference=reference, margin=1000).fit(X, y)
    poisoned = refit(model, *edited(X, y, (), X[:1], [1]))
    moved = score_leads(poisoned, X[:1]) - score_leads(model, X[:1])
    assert moved[0, 1, 0] == pytest.approx(1, abs=2 * solver.TOLERANCE)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize("with_reference", [False, True])
def test_aimed_poison_fails_within_the_radius_on_real_rows(load, with_reference):
    X, y = load(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    test, trusted, train = np.split(order, [40, 80])
    model = StableMarginClassifier(3, reference=X[trusted] if with_reference else None)
    certificates = certify(model.fit(X[train], y[train]), X[test], y[test])
    assert certificates.proven_accuracy(poison=3 if with_reference else 0) > 0.8
    for row in np.flatnonzero(certificates.poison_radius > 0)[:4]:
        target, label, radius = X[test[[row]]], y[test[row]], int(certificates.poison_radius[row])
        rival = np.argsort(score_leads(model, target)[0, label])[1]
        friends = np.argsort(np.abs(X[train] - target).sum(axis=1) + 1e9 * (y[train] != label))
        for edit in (((), target.repeat(radius, 0), [rival] * radius), (friends[:radius],)):
            assert refit(model, *edited(X[train], y[train], *edit)).predict(target) == label


@pytest.mark.parametrize("threat", [Box(), THREAT, Box(1e30, {"links": np.inf, "country": "any"})])
@pytest.mark.parametrize("with_reference", [False, True])
def test_the_forest_adds_up_the_features_and_the_ruler_measures_them(with_reference, threat):
    X = mixed_table(200)[0]
    X.loc[:7, "amount"] = [0, -0.0, 5e-324, -1e-9, 1e308, -1e308, 1, -1024]
    X.loc[8:9, "country"] = [None, "new"]
    schema = Schema.infer(X, buckets=16)
    table = Table.read(X, schema)
    trusted = table.take(np.arange(5, 60))
    features = (reference_features if with_reference else grid_features)(trusted, threat)
    rows, filled = features.occupancy(table.points)
    scaled = sparse.csr_array(rows @ features.embedding[filled]).toarray()
    lengths = np.linalg.norm(scaled, axis=1)
    assert (lengths <= 1).all() and (lengths > 1 - 1e-6).all()
    weights = np.random.default_rng(0).normal(size=(scaled.shape[1], 3))
    forest = features.as_forest(features.embedding @ weights, schema)
    forest.check(schema, 3)
    measured = forest.scores(table) / features.ruler.lengths(table.points)[:, None]
    assert np.allclose(measured, scaled @ weights)


@pytest.mark.parametrize("n_sampled", [3, 1000])
def test_the_solver_is_within_its_tolerance_of_an_independent_one(n_sampled, monkeypatch):
    monkeypatch.setattr(solver, "_FIRST_SAMPLE", n_sampled)
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 4)), rng.integers(0, 3, 200)
    rows[:, :3] += 2 * np.eye(3)[labels]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)

    def objective(flat):
        scores = rows @ flat.reshape(4, 3)
        raised = scores + 5 * (1 - np.eye(3)[labels]) - scores[np.arange(200), labels, None]
        return flat @ flat + 0.5 * logsumexp(raised / 0.5, axis=1).sum()

    expected = minimize(objective, np.zeros(12), method="BFGS", jac="3-point", tol=1e-7).x
    found = solver.solve(sparse.csr_array(rows), np.eye(4), labels, 3, margin=5)
    assert np.sqrt(2) * np.linalg.norm(found.ravel() - expected) <= solver.TOLERANCE / 2


def test_a_fit_that_does_not_converge_raises(monkeypatch):
    monkeypatch.setattr(solver, "_MOST_STEPS", 1)
    with pytest.raises(RuntimeError, match="accuracy that certificates assume"):
        StableMarginClassifier(1).fit(*mixed_table(50))


@pytest.mark.parametrize("reference", [None, np.zeros((3, 2))])
def test_degenerate_tables_give_the_commonest_class(reference):
    X = np.column_stack([np.ones(90), np.full(90, np.nan)])
    model = StableMarginClassifier(1, reference=reference)
    assert model.fit(X, np.arange(90) > 8).predict(X).all()
    assert certify(model.fit(X[:1], ["only"]), X).poison_radius.max() == 0
    model.set_params(classes=["only"], fixed_kinds=True)
    assert certify(model.fit(X[:1], ["only"]), X).poison_radius.min() == np.inf


def test_bad_input_is_named():
    X, y = mixed_table(20)
    with pytest.raises(ValueError, match="margin must be"):
        StableMarginClassifier(margin=0).fit(X, y)
    with pytest.raises(ValueError, match="In reference: X lacks columns"):
        StableMarginClassifier(reference=REFERENCE[["links"]]).fit(X, y)
    with pytest.raises(ValueError, match="columns times classes is past the limit"):
        StableMarginClassifier().fit(np.zeros((60, 2000)), np.arange(60) % 30)
