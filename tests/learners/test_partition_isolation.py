"""Ways in which one row, one member or chance could reach the other members."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from poisoning_twins import edited, mixed_table, refit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, PartitionClassifier, certify
from unswayed.columns import Schema, Table
from unswayed.learners.row_hash import row_keys
from unswayed.oracles import AugmentedClassifier


class Witness(ClassifierMixin, BaseEstimator):
    """Keeps its rows, and what the global generators gave it."""

    def fit(self, X, y):
        self.seen_ = ascii((X.to_dict(), np.random.random(), random.random()))
        return self

    def predict(self, X):
        return np.zeros(len(X), int)


def n_changed(model, table, other):
    def views(X, y):
        return [member.estimator.seen_ for member in model.fit(X, y).vote_.voters.members]

    return sum(a != b for a, b in zip(views(*table), views(*other), strict=True))


def encoded_tree(column):
    columns = (OneHotEncoder(handle_unknown="ignore"), [column])
    encoder = make_column_transformer(columns, remainder="passthrough")
    return make_pipeline(encoder, DecisionTreeClassifier())


def test_global_generators_are_seeded_and_put_back():
    table, before = mixed_table(60), (np.random.get_state()[1].tolist(), random.getstate())
    model = PartitionClassifier(Witness(), n_partitions=3).fit(*table)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    first = model.vote_.voters.members[0].estimator.seen_
    np.random.random(), random.random()
    assert model.fit(*table).vote_.voters.members[0].estimator.seen_ == first


@pytest.mark.filterwarnings("ignore")
def test_fits_in_other_threads_do_not_share_a_generator():
    X, y = load_breast_cancer(return_X_y=True)
    together = threading.Barrier(2)

    def shares(wait):
        wait()
        model = PartitionClassifier(LinearSVC(dual=True), n_partitions=6)
        return model.fit(X, y).predict_proba(X)

    alone = shares(lambda: None)
    with ThreadPoolExecutor(2) as pool:
        assert all(np.array_equal(alone, found) for found in pool.map(shares, [together.wait] * 2))


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_a_member_that_writes_over_its_rows_misleads_no_other(container):
    def negate_in_place(X):
        X *= -1
        return X

    X = np.linspace(1, 2, 200)[:, None]
    member = make_pipeline(FunctionTransformer(negate_in_place), DecisionTreeClassifier())
    model = PartitionClassifier(member, n_partitions=4).fit(container(X), X[:, 0] > 1.5)
    assert model.predict_proba(container([[1.0], [2.0]])).tolist() == [[1, 0], [0, 1]]


def test_a_missing_cell_does_not_round_large_categories():
    y = np.arange(61) % 2
    X = pd.DataFrame({"id": pd.Categorical(2**60 + 1 + y)})
    X.loc[60, "id"] = np.nan
    assert n_changed(PartitionClassifier(Witness(), n_partitions=4), (X[:60], y[:60]), (X, y)) == 1


@pytest.mark.parametrize("texts", [("a\0b", "a"), ("\ud800", "'\\ud800'")])
def test_texts_that_are_one_in_c_keep_their_own_hashes(texts):
    def keys(rows):
        return row_keys(Table.read(rows, Schema()))

    assert keys(list(texts))[1] == keys([texts[1]])[0]


def test_a_new_category_is_not_lent_to_other_members_as_a_variant(monkeypatch):
    monkeypatch.setattr(PartitionClassifier, "_buckets", 4)
    X, y = mixed_table(60)
    threat = Box(columns={"country": "any"})
    model = PartitionClassifier(AugmentedClassifier(Witness()), n_partitions=4, threat=threat)
    assert n_changed(model, (X, y), edited(X, y, (), X[:1].assign(country="a"), [0])) == 1


def test_members_are_searched_on_the_rows_that_they_predict():
    """An encoder tells None from NaN, while members only ever get NaN."""
    rng = np.random.default_rng(0)
    size, missing = rng.uniform(0, 1, 400), rng.random(400) < 0.5
    X = pd.DataFrame({"kind": pd.Series(np.where(missing, None, "a"), dtype=object), "size": size})
    X.loc[~missing & (rng.random(400) < 0.5), "kind"] = "b"
    model = PartitionClassifier(encoded_tree("kind"), n_partitions=3).fit(X, missing & (size > 0.5))
    rows = X[missing][:2].assign(size=[0.4, 0.9])
    assert certify(model, rows, threat=Box([0, 0.2])).verdict.tolist() == ["broken", "robust"]


def test_a_number_among_texts_costs_one_ballot_and_not_the_fit():
    X, y = mixed_table(60)
    model = PartitionClassifier(encoded_tree("country"), n_partitions=4).fit(X, y)
    with pytest.warns(FitFailedWarning, match="1 members"):
        poisoned = refit(model, *edited(X, y, (), X[:1].assign(country=7), [0]))
    assert len(poisoned.vote_.numbers) == 3


def test_a_failed_refit_leaves_no_model_behind():
    X, y = mixed_table(60)
    model = PartitionClassifier(n_partitions=4, spread=8).fit(X, y)
    with pytest.raises(ValueError, match="no such column"):
        model.set_params(spread=1, threat=Box(columns={"absent": 1})).fit(X, y)
    with pytest.raises(NotFittedError):
        certify(model, X)
