import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from poisoning_twins import (
    assert_radii_hold,
    assert_steps_hold,
    edited,
    every_poisoning,
    leaks,
    mixed_table,
    refit,
)
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Perceptron
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from unswayed import Box, PartitionClassifier, certify
from unswayed.columns import Schema, Table
from unswayed.learners import row_hash
from unswayed.learners.partition.plan import Plan
from unswayed.oracles import RobustLinearClassifier

REFERENCE = mixed_table(60, seed=9)[0]
THREAT = Box(columns={"amount": 10, "country": {"c0": ["c3"]}})


def pipeline():
    """It learns codes, fill values and scales, and its last step depends on order and seed."""
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    columns = make_column_transformer((codes, ["country"]), remainder="passthrough")
    return make_pipeline(
        columns, SimpleImputer(), StandardScaler(), Perceptron(max_iter=3, tol=None)
    )


def ballots(model, X):
    return model.vote_.ballots(Table.read(X, model.schema_))


def tiny_table(seed, n_classes):
    rng = np.random.default_rng(seed)
    y = np.arange(12) % n_classes
    return np.column_stack([y + rng.integers(0, 2, 12) * 0.6, rng.integers(0, 2, 12)]), y


class Spy(ClassifierMixin, BaseEstimator):
    """Keeps all that a member could learn from."""

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        types = [repr(dtype) for dtype in X.dtypes]
        self.seen_ = repr((X.to_dict(), types, y.tolist(), self.random_state))
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


@pytest.mark.filterwarnings("ignore")
def test_passes_the_estimator_checks():
    check_estimator(PartitionClassifier())


@pytest.mark.parametrize(
    ("options", "n_classes"),
    [
        ({}, 2),
        ({"threshold": 0.3}, 2),
        ({"spread": 3}, 2),
        ({"spread": 2, "threshold": "random", "random_state": 3}, 3),
        ({"reference": np.array([[0, 0], [0.6, 1], [1, 0], [1.6, 1], [2.6, 1]])}, 3),
    ],
)
def test_no_poisoning_within_the_radius_changes_a_prediction(options, n_classes):
    X, y = tiny_table(1, n_classes)
    y = np.where(np.arange(12) < 6, n_classes - 1, y)  # a lead that reaches 2 needs a majority
    pool = np.array([[0.0, 0], [2.6, 1], [np.nan, 1e9]])
    model = PartitionClassifier(n_partitions=9, classes=range(n_classes), **options).fit(X, y)
    certificates = certify(model, pool)
    assert assert_radii_hold(model, certificates, every_poisoning(X, y, pool, 2), pool) > 15


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"spread": 3, "threshold": "random"},
        {"reference": REFERENCE, "threat": THREAT},
        {"threat": THREAT},
        {"estimator": pipeline(), "n_partitions": 4},
        {"estimator": RobustLinearClassifier(), "n_partitions": 4},
    ],
)
def test_one_edit_changes_the_ballots_of_one_bucket(options):
    X, y = mixed_table(60, n_classes=3 if "spread" in options else 2)
    points = mixed_table(40, seed=1)[0]
    model = PartitionClassifier(budget=1, random_state=5, **options).fit(X, y)
    before = ballots(model, points)
    for name, cost, *table in leaks(X, y):
        if isinstance(model.estimator, RobustLinearClassifier) and name == "outlier":
            table[0] = table[0].replace(1e300, 1e9)
        changed = (ballots(refit(model, *table), points) != before).any(axis=0)
        assert changed.sum() <= cost * model.spread, name
    if model.estimator is None:
        assert_steps_hold(model, X, y, points)


@pytest.mark.parametrize("kind", [object, "category"])
def test_a_member_sees_nothing_of_other_partitions(kind):
    def views(X, y):
        model = PartitionClassifier(Spy(), n_partitions=5).fit(X.astype({"country": kind}), y)
        return [member.estimator.seen_ for member in model.vote_.voters.members]

    X, y = mixed_table(80)
    before = views(X, y)
    for name, cost, *table in leaks(X, y):
        assert sum(a != b for a, b in zip(before, views(*table), strict=True)) <= cost, name


def test_the_container_does_not_matter():
    X, y = mixed_table(80)
    for estimator in (None, pipeline()):
        model = PartitionClassifier(estimator, n_partitions=5)
        expected = ballots(model.fit(X, y), X)
        assert np.array_equal(ballots(model.fit(pl.from_pandas(X), y), X), expected)


def test_one_hot_rows_and_duplicates_fill_the_partitions():
    for X in (np.eye(200), np.zeros((200, 1))):
        model = PartitionClassifier(n_partitions=20).fit(X, np.arange(200) % 2)
        assert len(model.vote_.numbers) == 20


def test_rows_whose_hashes_collide_still_have_one_order(monkeypatch):
    monkeypatch.setattr(row_hash, "hash_words", lambda words, seed: words[:, -1].copy())
    X, y = tiny_table(0, 2)
    found = []
    for rows in (np.arange(12), np.arange(12)[::-1]):
        order, _, copies = row_hash.content_order(
            Table.read(X[rows], Schema.infer(X)), y[rows], np.arange(2), 0
        )
        found.append(np.column_stack([X[rows][order], y[rows][order], copies]))
    assert np.array_equal(*found)
    assert len(np.unique(found[0], axis=0)) == 12
    assert (found[0][:, -1] == 0).sum() == len(np.unique(np.c_[X, y], axis=0))


def test_the_hash_is_the_same_everywhere():
    X = pd.DataFrame({"number": [1.0, np.nan, -0.0], "text": ["a", None, "é"]})
    table = Table.read(X, Schema.infer(X))
    rows, members = Plan(1000, 1, 0).deal(table, np.array([0, 1, 0]), np.arange(2))
    assert (rows.tolist(), members.tolist()) == ([0, 2, 1], [263, 670, 696])


@pytest.mark.parametrize("seed", range(20))
def test_finite_aggregation_radius_is_the_least_that_buckets_can_overturn(seed):
    rng = np.random.default_rng(seed)
    plan, weights = Plan(4, 2, seed), rng.integers(2, 5, 3) / 4
    cast = rng.choice([-1, 0, 1, 1, 1, 1, 2], (6, plan.n_members))

    def winner(votes):
        return (np.bincount(votes[votes >= 0], minlength=3) * weights).argmax()

    labels = np.array([winner(votes) for votes in cast])
    subsets = (np.arange(256)[:, None] >> np.arange(8)) & 1
    for votes, label, radius in zip(cast, labels, plan.radii(cast, labels, weights), strict=True):
        for chosen in subsets[subsets.sum(axis=1) == radius]:
            members = (np.flatnonzero(chosen)[:, None] + plan.offsets) % plan.n_members
            for rival in range(3):
                assert winner(np.where(np.isin(np.arange(8), members), rival, votes)) == label


def test_finite_aggregation_never_proves_less_than_its_step():
    X, y = load_breast_cancer(return_X_y=True)
    model = PartitionClassifier(budget=10, spread=16).fit(X, y)
    votes = model.vote_.counts(Table.read(X, model.schema_))
    by_step = (np.abs(votes[:, 1] - votes[:, 0]) - 1) // 32
    radii = certify(model, X).poison_radius
    assert (radii >= by_step).all() and radii.sum() > by_step.sum()


def test_the_radius_is_that_of_deep_partition_aggregation():
    X, y = load_wine(return_X_y=True)
    model = PartitionClassifier(n_partitions=300).fit(X, y)
    votes = np.stack([(ballots(model, X) == label).sum(axis=1) for label in range(3)], axis=1)
    assert votes.sum(axis=1).max() < len(X)  # empty partitions abstain
    for row, radius in zip(votes, certify(model, X).poison_radius, strict=True):
        best = row.argmax()
        assert radius == (row[best] - max(row[c] + (c < best) for c in range(3) if c != best)) // 2


@pytest.mark.parametrize("options", [{}, {"spread": 4}, {"estimator": DecisionTreeClassifier()}])
def test_aimed_poison_fails_within_the_radius_on_real_rows(options):
    X, y = load_breast_cancer(return_X_y=True)
    rng = np.random.default_rng(0)
    model = PartitionClassifier(budget=3, **options).fit(X[40:], y[40:])
    certificates = certify(model, X[:40])
    assert np.mean(certificates.prediction == y[:40]) > 0.8
    for row in np.argsort(certificates.poison_radius)[::5]:
        radius, label = int(certificates.poison_radius[row]), certificates.prediction[row]
        near = X[row] * rng.normal(1, 0.01, (radius, X.shape[1]))
        friends = np.argsort(np.abs(X[40:] - X[row]).sum(axis=1) + 1e9 * (y[40:] != label))
        for edit in (((), near, [1 - label] * radius), (friends[:radius],)):
            assert refit(model, *edited(X[40:], y[40:], *edit)).predict(X[[row]]) == label


def test_texts_go_to_a_pipeline():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    words = np.array([["bad", "poor", "awful"], ["good", "fine", "great"]])
    texts = [" ".join([*rng.choice(words[label], 2), f"item{rng.integers(9)}"]) for label in y]
    model = PartitionClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), budget=1)
    certificates = certify(model.fit(texts, y), texts, y)
    assert certificates.proven_accuracy(poison=2) > 0.9
    shuffled = refit(model, pd.Series(texts[::-1]), y[::-1])
    assert np.array_equal(ballots(shuffled, texts), ballots(model, texts))


def test_members_that_cannot_be_fitted_abstain_unless_most_do():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(FitFailedWarning, match="abstain"):
        model = PartitionClassifier(KNeighborsClassifier(5), budget=12).fit(X, y)
    assert model.score(X, y) > 0.8
    with pytest.raises(ValueError, match="'C' parameter"):
        PartitionClassifier(LogisticRegression(C=-1), n_partitions=400).fit(X, y)


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_features=1)])
def test_workers_and_pickling_change_nothing(estimator):
    X, y = load_breast_cancer(return_X_y=True)
    one, two = (
        PartitionClassifier(
            estimator, budget=1, spread=20 if estimator is None else 4, n_jobs=n
        ).fit(X, y)
        for n in (1, 2)
    )
    assert np.array_equal(ballots(one, X), ballots(pickle.loads(pickle.dumps(two)), X))


@pytest.mark.parametrize("shift", [0, 2.0**40])
def test_ballots_are_those_of_the_plain_sums(shift):
    X, y = mixed_table(300, n_classes=3)
    X["links"] += shift  # past float32, where thresholds must not merge
    model = PartitionClassifier(budget=2).fit(X, y)
    vote, points = model.vote_.voters, Table.read(X, model.schema_).points
    cuts = vote.stumps.low[(vote.stumps.column == 0) & np.isfinite(vote.stumps.low)][:50]
    points[: 2 * len(cuts), 0] = np.append(cuts, np.nextafter(cuts, np.inf))
    answers = vote.stumps.answers(points).astype(int)
    assert 1 in vote.stumps.column
    for member, cast in enumerate(vote.ballots(points)):
        own = slice(*vote.starts[member : member + 2])
        scores = answers[:, own] @ vote.weights[own] + vote.bias[member]
        assert np.array_equal(cast, np.pad(scores, ((0, 0), (1, 0))).argmax(axis=1))


@pytest.mark.parametrize("reference", [None, np.zeros((3, 2))])
def test_degenerate_tables_give_the_commonest_class(reference):
    X = np.column_stack([np.ones(90), np.full(90, np.nan)])
    model = PartitionClassifier(budget=1, reference=reference)
    assert model.fit(X, np.arange(90) > 8).predict(X).all()
    assert certify(model.fit(X[:1], ["only"]), X).poison_radius.max() == 0
    model.set_params(classes=["only"], fixed_kinds=True)
    assert certify(model.fit(X[:1], ["only"]), X).poison_radius.min() == np.inf


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0.01}, "whole number of rows"),
        ({"budget": 10**7}, "past the limit"),
        ({"estimator": make_pipeline(RobustLinearClassifier(time_limit=5))}, "on the clock"),
        ({"n_partitions": 0}, "n_partitions must be"),
        ({"spread": 256}, "past the limit"),
        ({"estimator": Spy(), "reference": np.zeros((2, 2))}, "reference is for the default"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        PartitionClassifier(**options).fit(*tiny_table(0, 2))


def test_rows_that_cannot_be_hashed_are_refused():
    with pytest.raises(ValueError, match="one text for each row"):
        PartitionClassifier(Spy()).fit(np.zeros((4, 2, 2)), [0, 1, 0, 1])


def test_too_many_weights_are_refused_at_once():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.raises(ValueError, match="weights is past the limit"):
        PartitionClassifier(budget=100_000, reference=X[:50]).fit(X[50:], y[50:])
    with pytest.raises(ValueError, match="weights is past the limit"):
        PartitionClassifier(budget=100).fit(np.zeros((1000, 200)), np.arange(1000))
    with pytest.raises(ValueError, match="rows times spread is past the limit"):
        PartitionClassifier(spread=255).fit(np.zeros((200_000, 1)), np.zeros(200_000))


def test_an_estimator_that_cannot_do_the_job_is_named():
    with pytest.raises(TypeError, match="must be a classifier"):
        PartitionClassifier(make_pipeline(LinearRegression())).fit(*tiny_table(0, 2))
    with pytest.raises(ValueError, match="a pipeline that reads them"):
        PartitionClassifier().fit(["good", "bad"], [0, 1])
