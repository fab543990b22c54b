import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib import parallel_config
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_breast_cancer, load_digits, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale
from sklearn.utils.estimator_checks import parametrize_with_checks

from unswayed import Ball, Box, Choices, RobustBaggingClassifier, certify, proven_accuracy_scorer
from unswayed.oracles import AugmentedClassifier, RobustTreeClassifier

ORACLES = [None, RobustTreeClassifier(max_depth=1), RobustTreeClassifier(max_depth=3)]


def bagging(estimator=None, **settings):
    return RobustBaggingClassifier(estimator, **{"n_estimators": 21, "random_state": 0, **settings})


def proven(model, X, y, threat=None):
    return certify(model, X, y, threat=threat).proven_accuracy()


@pytest.fixture(scope="module")
def cancer():
    X, y = load_breast_cancer(return_X_y=True)
    X = minmax_scale(X)
    return X[::2], y[::2], X[1::2], y[1::2]


class Spy(ClassifierMixin, BaseEstimator):
    """Notes the rows that it is given, and votes for the class of the first."""

    bags = None

    def fit(self, X, y):
        Spy.bags.append(X[:, 0].astype(int))
        self.classes_, self.label_, self.n_features_in_ = np.unique(y), y[0], 1
        return self

    def predict(self, X):
        return np.full(len(X), self.label_)


def test_an_explicit_oracle_gets_exactly_algorithm_1():
    Spy.bags, n = [], 10
    X, y = np.arange(n)[:, None] * 1.0, np.arange(n)
    model = bagging(Spy(), n_estimators=1_400).fit(X, y)
    # The k-th row of the shuffle is in every prefix longer than k, and the last is in none.
    prefixes = {t: {row for bag in Spy.bags if len(bag) == t for row in bag} for t in range(n + 1)}
    assert [t for t in prefixes if prefixes[t]] == [3, 4, 5, 6, 7, 8, 9]
    assert all(len(prefixes[t]) == t for t in range(3, n))
    assert all(prefixes[t] < prefixes[t + 1] for t in range(3, n - 1))
    assert prefixes[3] != {0, 1, 2}
    assert np.bincount([len(bag) for bag in Spy.bags])[3:] == pytest.approx(200, abs=45)
    assert any(len(set(bag)) < len(bag) for bag in Spy.bags)
    # Bags of one class never reach the oracle, but they vote too.
    votes = model.predict_proba(X[:1])[0] * model.n_oracle_calls_
    unasked = votes - np.bincount([bag[0] for bag in Spy.bags], minlength=n)
    assert model.n_oracle_calls_ == 1_400
    assert unasked.min() > -1e-9
    assert unasked.sum() == pytest.approx(1_400 - len(Spy.bags))


def test_beats_an_ordinary_forest_and_independent_trees_under_attack(cancer):
    X, y, X_test, y_test = cancer
    threat = Box(0.1)
    ours = proven(RobustBaggingClassifier(threat=threat, random_state=0).fit(X, y), X_test, y_test)
    assert ours > proven(bagging().fit(X, y), X_test, y_test, threat) + 0.2
    assert ours >= proven(
        bagging(RobustTreeClassifier(threat, leaf_cost=0)).fit(X, y), X_test, y_test
    )


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
def test_radius_zero_is_as_accurate_as_an_ordinary_forest(load):
    X, y = load(return_X_y=True)
    ours, theirs = (
        kind(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for kind in (RobustBaggingClassifier, RandomForestClassifier)
    )
    assert ours > theirs - 0.01


@pytest.mark.parametrize("oracle", ORACLES)
def test_any_number_of_jobs_gives_the_same_model(oracle):
    X, y = make_moons(3_000, noise=0.3, random_state=0)
    one, two = (bagging(oracle, threat=Box(0.1), n_jobs=n).fit(X, y).vote_ for n in (1, 2))
    assert pickle.dumps(one) == pickle.dumps(two)


def test_processes_give_the_same_model(cancer, cluster):
    X, y, X_test, _ = cancer
    with parallel_config(backend="dask"):
        remote = bagging(threat=Box(0.1)).fit(X, y)
    local = bagging(threat=Box(0.1)).fit(X, y)
    assert np.array_equal(remote.predict_proba(X_test), local.predict_proba(X_test))


@pytest.mark.parametrize("oracle", ORACLES)
def test_a_row_of_weight_zero_has_no_effect(cancer, oracle):
    X, y, X_test, _ = cancer
    weights = np.arange(len(y)) % 3
    weighted = bagging(oracle, threat=Box(0.05)).fit(X, np.where(weights, y, 1 - y), weights)
    without = clone(weighted).fit(X[weights > 0], y[weights > 0], weights[weights > 0])
    assert np.array_equal(weighted.predict_proba(X_test), without.predict_proba(X_test))


@pytest.mark.parametrize("oracle", ORACLES)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_heavy_rows_win(oracle, scale):
    X, y = np.zeros((200, 1)), np.arange(200) % 4 == 0
    assert bagging(oracle).fit(X, y, scale * np.where(y, 10, 1)).predict(X[:1])[0]


@pytest.mark.parametrize("oracle", ORACLES)
@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_tables_of_fewer_than_four_rows(oracle, n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) > 0
    assert bagging(oracle, threat=Box(0.1)).fit(X, y).score(X, y) == 1


def test_a_class_of_three_rows_is_learnt():
    X = np.concatenate([np.linspace(0, 1, 200), [5, 5.1, 5.2]])[:, None]
    y = np.digitize(X[:, 0], [0.5, 2])
    assert proven(bagging(threat=Box(0.01)).fit(X, y), X[-3:], y[-3:]) == 1


@pytest.mark.parametrize("threat", [Box(np.inf), Box(np.inf, max_changes=2), Ball(50.0)])
def test_an_impossible_threat_gives_the_majority_class(cancer, threat):
    X, y, X_test, y_test = cancer
    assert proven(bagging(threat=threat).fit(X, y), X_test, y_test) == y_test.mean()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_of_mixed_types(frame):
    random = np.random.default_rng(0)
    amount, country = random.random(300), random.choice(["AT", "CH", "DE"], 300)
    y = np.where((amount > 0.5) & (country != "DE"), "fraud", "fine")
    columns = {"amount": amount, "country": country.tolist(), "flag": amount > 2}
    columns |= {"constant": np.ones(300), "empty": np.full(300, np.nan)}
    threat = Box(columns={"amount": (-0.02, 0), "country": {"AT": "CH"}}, movers=["fraud"])
    model = pickle.loads(pickle.dumps(bagging(threat=threat).fit(frame(columns), y)))
    assert proven(model, frame(columns), y) > 0.95
    unseen = frame({**columns, "country": ["FR"] * 300})
    assert set(model.predict(unseen)[amount < 0.4]) == {"fine"}


def test_many_categories_are_used_only_if_they_tell_something():
    random = np.random.default_rng(0)
    shop, x = random.integers(300, size=8_000), random.random(8_000)
    ticket = random.integers(10_000, size=8_000)
    X = pd.DataFrame({"ticket": ticket.astype(str), "shop": shop.astype(str), "x": x})
    y = (shop % 2 == 0) & (x > 0.3)
    assert bagging().fit(X[:6_000], y[:6_000]).score(X[6_000:], y[6_000:]) > 0.98


@pytest.mark.parametrize("oracle", ORACLES[:2])
def test_the_out_of_bag_figure_tracks_new_rows(oracle):
    X, y = make_moons(2_300, noise=0.3, random_state=0)
    model = bagging(oracle, threat=Box(0.1), tolerance=0.1, oob_score=True).fit(X[:300], y[:300])
    assert model.oob_score_ == pytest.approx(proven(model, X[300:], y[300:]), abs=0.06)
    assert model.oob_optimistic_ == (oracle is None)
    shares = model.predict_proba(X)
    model.set_params(oob_score=False).fit(X[:300], y[:300])
    assert np.array_equal(model.predict_proba(X), shares)
    assert not hasattr(model, "oob_score_")


def test_the_out_of_bag_figure_is_not_fooled_by_memorising():
    random = np.random.default_rng(0)
    X, y = random.random((300, 8)), random.integers(2, size=300)
    assert bagging(oob_score=True).fit(X, y).oob_score_ < 0.6


def test_takes_the_threat_and_the_input_of_its_oracle():
    threat = Choices(lambda text: [text.replace("good", "decent")])
    oracle = AugmentedClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), threat=threat)
    texts, y = ["a good film", "a bad film"] * 10, [1, 0] * 10
    model = bagging(oracle, n_estimators=3, oob_score=True).fit(texts, y)
    assert model.threat_ == threat
    assert model.oob_score_ == proven(model, texts, y) == 1


def test_a_grid_search_by_proven_accuracy_picks_the_robust_model(cancer):
    grid = {"threat": [Box(0.0), Box(0.1)]}
    search = GridSearchCV(bagging(), grid, scoring=proven_accuracy_scorer(Box(0.1)), cv=2)
    assert search.fit(*cancer[:2]).best_params_ == {"threat": Box(0.1)}


def test_bad_settings_are_named():
    X, y = [[0], [1]], [0, 1]
    with pytest.raises(TypeError, match="goes in threat="):
        RobustBaggingClassifier(Box(0.1)).fit(X, y)
    with pytest.raises(ValueError, match="n_estimators"):
        bagging(n_estimators=0).fit(X, y)
    with pytest.raises(ValueError, match="at least 4 rows"):
        bagging(oob_score=True).fit(X, y)


@parametrize_with_checks(
    [RobustBaggingClassifier(n_estimators=11)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "repeating rows changes the bootstraps"
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_member_that_works_in_place_changes_nothing(container):
    X, y = make_moons(100, noise=0.2, random_state=0)
    results = []
    for copy in (True, False):
        member = make_pipeline(StandardScaler(copy=copy), RandomForestClassifier(2))
        rows = container(10 * X)
        model = bagging(member, n_estimators=3, threat=Box(0.5)).fit(rows, y)
        results.append(certify(model, rows, y).to_frame())
        np.testing.assert_array_equal(rows, 10 * X)
    pd.testing.assert_frame_equal(*results)
