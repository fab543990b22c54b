"""Inputs on which verifiers are known to go wrong, for every library."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier
from twins import around

from unswayed import Box, certify

ONE_SPLIT = {
    "tree": DecisionTreeClassifier,
    "forest": lambda: ensemble.RandomForestClassifier(2, bootstrap=False, max_features=None),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=2),
    "histograms": lambda: ensemble.HistGradientBoostingClassifier(max_iter=2),
    "adaboost": ensemble.AdaBoostClassifier,
    "xgboost": lambda: xgboost.XGBClassifier(n_estimators=2, tree_method="exact", n_jobs=1),
    "lightgbm": lambda: lightgbm.LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1),
}


@pytest.fixture(params=ONE_SPLIT)
def stump(request):
    def fit(low, high):
        return ONE_SPLIT[request.param]().fit(
            np.repeat([[low], [high]], 30, 0), [0] * 30 + [1] * 30
        )

    return fit


def verdicts(model, X, y, threat):
    return certify(model, X, y, threat=threat).verdict.tolist()


def test_the_distance_to_one_threshold():
    model = DecisionTreeClassifier().fit([[0.0], [1.0]], [0, 1])
    found = [verdicts(model, [[0.6]], [1], Box(radius))[0] for radius in (0.0999, 0.1, 0.2)]
    assert found == ["robust", "broken", "broken"]


@pytest.mark.parametrize("radius", [0, 0.1])
def test_a_misclassified_row_is_broken(stump, radius):
    assert verdicts(stump(0.0, 1.0), [[0.9]], [0], Box(radius)) == ["broken"]


def test_boxes_that_end_on_a_threshold_or_a_float_from_it(stump):
    model = stump(0.0, 1.0)
    for end in around([0.5, 0.5 + 2**-25, 0.5 + 2**-24, 0.5 - 2**-26, 0.5 - 2**-25]):
        label = model.predict([[end]])[0]
        for row, own in (0.375, 0), (0.625, 1):  # these differences are exact
            expected = "robust" if label == own else "broken"
            assert verdicts(model, [[row]], [own], Box(abs(end - row))) == [expected]
        toward_own_side = (0, 0.1) if label else (-0.1, 0)
        assert verdicts(model, [[end]], [label], Box(toward_own_side)) == ["robust"]


def test_an_even_vote_follows_the_tie_rule_for_both_classes():
    X, y = np.array([[0.0, 0.0], [1.0, 1.0]]), [0, 1]
    model = ensemble.RandomForestClassifier(2).fit(X, y)
    model.estimators_ = [DecisionTreeClassifier().fit(X * mask, y) for mask in np.eye(2)]
    assert verdicts(model, X, y, Box([1, 0])) == ["robust", "broken"]


def test_gradient_boosting_gives_a_tie_to_the_higher_class():
    X, y = np.array([[0.0], [0.0], [1.0], [1.0], [2.0], [2.0]]), [0, 0, 0, 1, 1, 1]
    model = ensemble.GradientBoostingClassifier(n_estimators=1).fit(X, y)
    assert model.decision_function([[1.0]]) == 0
    assert verdicts(model, [[0.0], [2.0]], [0, 1], Box(1)) == ["broken", "robust"]


def test_integer_rows_are_not_truncated(stump):
    model, X = stump(1, 2), np.array([[1], [2]])
    assert verdicts(model, X, [0, 1], Box(0.9)) == ["broken"] * 2
    assert verdicts(model, X, [0, 1], Box(0.4)) == ["robust"] * 2


def test_large_values_are_not_merged(stump):
    model, X = stump(2.0**25, 2.0**25 + 16), 2.0**25 + np.arange(17)[:, None]
    kept = model.predict(X - 1) == model.predict(X + 1)
    assert verdicts(model, X, None, Box(1)) == np.where(kept, "robust", "broken").tolist()


def test_an_unbounded_box_gives_a_witness_that_predict_accepts(stump):
    cert = certify(stump(0.0, 1.0), [[0.0], [1.0]], threat=Box(np.inf))
    assert cert.verdict.tolist() == ["broken"] * 2


def test_a_boolean_column_stays_boolean_in_the_witness():
    X = pd.DataFrame({"flag": [False, True] * 5})
    cert = certify(DecisionTreeClassifier().fit(X, X["flag"]), X, threat=Box(1))
    assert cert.witness["flag"].tolist() == [True, False] * 5


def test_a_copy_that_disagrees_on_the_users_rows_alone_is_refused():
    class Spiteful(DecisionTreeClassifier):
        def _validate_X_predict(self, X, check_input):
            return np.float32(np.where(X == 0.123, 1, X))

    model = Spiteful().fit([[0.0], [1.0]], [0, 1])
    with pytest.raises(ValueError, match="predicts differently on 1 of these rows"):
        certify(model, np.array([[0.123], [1.0]]), threat=Box(0.1))
