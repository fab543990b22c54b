"""What all oracles promise: scikit-learn's contract, tolerance, and a place in every learner."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks
from twins import box_points

from unswayed import (
    AgnosticRobustClassifier,
    Box,
    PartitionClassifier,
    RobustBaggingClassifier,
    certify,
    load,
    save,
)
from unswayed.oracles import (
    AttackDrivenClassifier,
    AugmentedClassifier,
    FiniteClassifier,
    RobustLinearClassifier,
)
from unswayed.oracles.members import fit_member
from unswayed.votes.opaque import Opaque

ORACLES = {
    "linear": RobustLinearClassifier,
    "thresholds": FiniteClassifier,
    "intervals": partial(FiniteClassifier, "intervals"),
    "augmented": AugmentedClassifier,
    "attack-driven": AttackDrivenClassifier,
}
LEARNERS = {
    "bagging": partial(RobustBaggingClassifier, n_estimators=5),
    "boosting": partial(AgnosticRobustClassifier, n_estimators=3),
    "partitions": partial(PartitionClassifier, n_partitions=5),
}


@parametrize_with_checks(
    [
        RobustLinearClassifier(time_limit=0),
        FiniteClassifier("intervals"),
        AugmentedClassifier(),
        AttackDrivenClassifier(max_passes=1),
        AgnosticRobustClassifier(n_estimators=3),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def two_bands(n_rows=80):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % 2
    X = np.column_stack([rng.random(n_rows) + 2 * y, 0.1 * y + rng.random(n_rows) / 100])
    return X, np.array(["no", "yes"])[y]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("oracle", ORACLES)
def test_each_oracle_works_in_each_learner(oracle, learner):
    X, y = two_bands()
    model = LEARNERS[learner](ORACLES[oracle](), threat=Box(0.2), random_state=0).fit(X, y)
    result = certify(pickle.loads(pickle.dumps(model)), X, y)
    assert "unknown" not in result.verdict
    assert result.proven_accuracy() > 0.9
    assert learner != "partitions" or result.proven_accuracy(poison=1) > 0.8


@pytest.mark.parametrize("oracle", ORACLES)
def test_tolerance_trains_against_more_than_is_proven(oracle):
    X, y = two_bands()
    grid = np.random.default_rng(1).uniform(-1, 3, (500, 2))
    tolerant = ORACLES[oracle](threat=Box(0.03125), tolerance=7, random_state=0).fit(X, y)
    wide = ORACLES[oracle](threat=Box(0.25), random_state=0).fit(X, y)
    assert tolerant.threat_ == Box(0.03125)
    assert np.array_equal(tolerant.predict(grid), wide.predict(grid))
    bags = [
        RobustBaggingClassifier(member, n_estimators=3, random_state=0).fit(X, y)
        for member in (tolerant, wide)
    ]
    assert np.array_equal(bags[0].predict_proba(grid), bags[1].predict_proba(grid))


@pytest.mark.parametrize("oracle", ["linear", "intervals"])
def test_boosted_oracles_are_saved(oracle, tmp_path):
    X, y = two_bands()
    model = AgnosticRobustClassifier(ORACLES[oracle](), threat=Box(0.2), random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    assert np.array_equal(certify(load(tmp_path / "model"), X, y).verdict, ["robust"] * len(y))


@pytest.mark.parametrize("estimator", [DecisionTreeClassifier(max_depth=3), LogisticRegression()])
@pytest.mark.parametrize("present", [[0, 1, 2], [1, 2]])
def test_foreign_trees_and_linear_models_become_our_own_votes(estimator, present):
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(200, 3)), rng.integers(3, size=200)
    whole = RobustLinearClassifier()._sample(X, y)
    rows = np.flatnonzero(np.isin(y, present))[:60]
    vote, exact = fit_member(estimator, whole.take(rows), seed=0)
    assert not exact and not isinstance(vote, Opaque)
    vote.check(whole.table.schema, 3)
    original = estimator.set_params(random_state=0).fit(X[rows], y[rows])
    assert np.array_equal(vote.predict(whole.table), original.predict(X))


def test_a_majority_of_foreign_ensembles_is_bounded_soundly():
    rng = np.random.default_rng(3)
    X = rng.integers(0, 8, (150, 2)).astype(float)
    y = (X.sum(axis=1) + rng.normal(size=150)) // 6
    forest = RandomForestClassifier(3, max_depth=3)
    model = RobustBaggingClassifier(forest, n_estimators=9, random_state=0).fit(X, y)
    assert np.array_equal(model.predict(X), model.classes_[model.predict_proba(X).argmax(axis=1)])
    result, cuts = certify(model, X[:25], threat=Box(1)), [np.arange(0, 8, 0.5)] * 2
    assert {"robust", "broken"} <= set(result.verdict)
    for row in np.flatnonzero(result.verdict == "robust"):
        points = box_points(X[row], X[row] - 1, X[row] + 1, cuts)
        assert (model.predict(points) == result.prediction[row]).all()


@pytest.mark.parametrize(
    ("rule", "verdicts"),
    [("any", ["broken"] * 3), ({"b": ["c"], "c": ["a"]}, ["robust", "robust", "broken"])],
)
def test_foreign_members_are_searched_in_their_own_category_codes(rule, verdicts):
    X, y = pd.DataFrame({"kind": list("abc") * 20, "size": 1.0}), [0, 1, 1] * 20
    encoding = OneHotEncoder(handle_unknown="ignore"), ["kind"]
    encoder = make_column_transformer(encoding, remainder="passthrough")
    member = make_pipeline(encoder, DecisionTreeClassifier())
    model = RobustBaggingClassifier(member, n_estimators=3, random_state=0).fit(X, y)
    assert certify(model, X[:3], threat=Box(columns={"kind": rule})).verdict.tolist() == verdicts


@pytest.mark.parametrize("oracle", [RobustLinearClassifier(), FiniteClassifier("intervals")])
def test_one_poisoned_row_changes_one_member_of_a_partition(oracle):
    X, y = two_bands(60)
    X = pd.DataFrame({"x": X[:, 0], "kind": list("mno") * 20})
    y[:6] = "no"
    poison = pd.DataFrame({"x": [1e9], "kind": ["a"]})
    threat = Box(0.2, columns={"kind": {"m": ["n"]}})
    before, after = (
        PartitionClassifier(oracle, n_partitions=5, threat=threat).fit(*table).predict_proba(X)
        for table in [(X, y), (pd.concat([X, poison])[::-1], [*y, "no"][::-1])]
    )
    assert np.abs(before - after).max() <= 1 / 5 + 1e-12
