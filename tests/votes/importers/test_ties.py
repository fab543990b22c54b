from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import xgboost
from importer_twins import assert_verdicts, mixed
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from unswayed import Ball, Box, certify
from unswayed.columns import Table
from unswayed.votes.importers import import_model, ties

BOOSTERS = {
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=3, n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=3, verbose=-1, n_jobs=1),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=1),
    "histograms": lambda: ensemble.HistGradientBoostingClassifier(max_iter=3),
}


def assert_decided(model, X, radius):
    """For one column, whose splits lie between whole numbers."""
    steps = np.arange(-radius, radius + 0.1, 0.25)
    kept = np.all([model.predict(X + step) == model.predict(X) for step in steps], axis=0)
    assert_verdicts(certify(model, X, threat=Box(radius)), kept, model.predict, model.predict(X))


@pytest.mark.parametrize("radius", [0.25, 1])
@pytest.mark.parametrize("labels", [[0, 0, 0, 1, 1, 1], [0, 0, 1, 2, 1, 2], [0, 1] * 3])
@pytest.mark.parametrize("kind", BOOSTERS)
def test_exact_ties_follow_predict(kind, labels, radius):
    X = np.array([[0.0], [0.0], [1.0], [1.0], [2.0], [2.0]])
    model = BOOSTERS[kind]().fit(np.tile(X, (32, 1)), labels * 32)
    assert_decided(model, X, radius)


def test_ties_between_equal_weights_and_between_thirds():
    X = np.array([[0.0], [1.0], [2.0]])
    model = ensemble.AdaBoostClassifier().fit(X, [0, 1, 1])
    model.estimators_ = [DecisionTreeClassifier().fit(X, y) for y in ([0, 1, 1], [0, 0, 1])]
    model.estimator_weights_ = np.array([0.3, 0.3])
    assert_decided(model, X, 1)
    model = ensemble.RandomForestClassifier(3, bootstrap=False)
    assert_decided(model.fit(X.repeat(3, axis=0), [0, 1, 2] * 2 + [2] * 3), X, 0.25)
    assert not isinstance(import_model(model.set_params(n_jobs=2), X).vote, ties.Replayed)


@pytest.mark.parametrize(
    "threat",
    [
        Box(20),
        Box(5, columns={"the colour": "any"}, max_changes=1),
        Box(30, columns={"the colour": {"red": ["tan", None]}}, max_changes=1),
        Box([0, (-30, 0), 3], bounds=(0, None), integers=["size"]),
        Ball(13, 1),
        Ball(7, 2, integers=["size"]),
    ],
    ids=str,
)
def test_asking_the_original_agrees_with_the_search(threat, monkeypatch):
    X, y = mixed(0, 3)
    y[X["amount"] > 60] = 2
    X = X.astype({"the colour": "category"})
    model = BOOSTERS["lightgbm"]().fit(X, y)
    subject, labels = import_model(model, X), model.predict(X)
    region = threat.region(Table.read(X, subject.schema))
    expected = subject.vote.search(region, labels, np.inf).holds
    monkeypatch.setattr(ties, "_CELLS_PER_BLOCK", 4000)
    doubtful = replace(subject.vote, rounding=100.0)  # every sum is now too near a tie
    asked = doubtful.search(region, labels, np.inf)
    assert (asked.holds == expected).all() and 0 < expected.mean() < 1
    assert ((model.predict(region.decode(asked.points)) == labels) == expected).all()
    assert region.contains(asked.points).all()
    monkeypatch.setattr(ties, "MAX_BOXES", 0)
    assert not doubtful.search(region, labels, np.inf).holds.any()
