import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from poisoning_twins import mixed_table
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, PartitionClassifier, certify
from unswayed.columns import Table


def scattered(X, y, n_chunks=3):
    frame = dd.from_pandas(X.assign(label=y), npartitions=n_chunks)
    return frame.drop(columns="label"), frame["label"]


def assert_same_model(options, X, y, lazy):
    expected, found = PartitionClassifier(**options).fit(X, y), PartitionClassifier(**options)
    found.fit(*lazy)
    assert found.schema_ == expected.schema_
    assert np.array_equal(found.classes_, expected.classes_)
    table = Table.read(X, expected.schema_)
    assert np.array_equal(found.vote_.ballots(table), expected.vote_.ballots(table))
    assert np.array_equal(certify(found, X).poison_radius, certify(expected, X).poison_radius)


@pytest.mark.parametrize(
    "options",
    [
        {"budget": 2},
        {"budget": 1, "spread": 2, "reference": mixed_table(50, seed=3)[0]},
        {"budget": 1, "threat": Box(columns={"amount": 5, "country": {"c0": ["c2"]}})},
    ],
)
def test_a_cluster_fits_the_same_model_as_memory(cluster, options):
    X, y = mixed_table(150, n_classes=3)
    X.loc[149, "country"], X.loc[0, "country"] = "only in the last chunk", None
    X, y = pd.concat([X, X[:40]], ignore_index=True), np.array(["a", "b", "c"])[[*y, *y[:40]]]
    assert_same_model(options, X, y, scattered(X, y))


def test_other_estimators_empty_chunks_and_chunks_of_one_class():
    X, y = mixed_table(90)
    X, y = X.iloc[np.argsort(y), :2].reset_index(drop=True), np.sort(y)
    frame = dd.from_pandas(X.assign(label=y, place=np.arange(90)), npartitions=4)
    frame = frame[frame["place"] >= 30]
    options = {"estimator": DecisionTreeClassifier(max_features=1), "n_partitions": 3}
    assert_same_model(options, X[30:], y[30:], (frame[["amount", "links"]], frame["label"]))


def test_categorical_columns():
    X, y = mixed_table(90)
    X = X.astype({"country": "category", "links": "category"})
    assert_same_model({"budget": 1}, X, y, scattered(X, y))


def test_labels_must_be_lazy_and_present():
    X, y = mixed_table(30)
    with pytest.raises(TypeError, match="y must be a Dask Series"):
        PartitionClassifier().fit(scattered(X, y)[0], y)
    with pytest.raises(ValueError, match="y is missing"):
        PartitionClassifier().fit(*scattered(X, np.where(y, np.nan, 0)))


def test_booleans_train_as_numbers_as_they_do_in_memory():
    X, y = mixed_table(90)
    X = X.assign(links=y > 0)
    assert_same_model({"budget": 1, "threat": Box(columns={"links": 0.6})}, X, y, scattered(X, y))


def test_a_reference_from_the_table_is_noticed():
    X, y = mixed_table(90)
    with pytest.warns(UserWarning, match="reference is the training table"):
        model = PartitionClassifier(budget=1, reference=X[::3]).fit(*scattered(X, y))
    assert certify(model, X).poison_radius.max() == 0
