import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from poisoning_twins import mixed_table
from sklearn.tree import DecisionTreeClassifier

from unswayed import Box, PartitionClassifier, certify
from unswayed.columns import Table


@pytest.fixture
def in_process():
    # While the module's cluster is up, Dask would pick a shuffle that only its workers can run.
    with dask.config.set({"scheduler": "synchronous", "dataframe.shuffle.method": "tasks"}):
        yield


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


def test_labels_are_paired_by_position_or_refused(in_process, tmp_path):
    X, y = mixed_table(90)
    for part, rows in enumerate(np.split(np.arange(90), 3)):
        X.iloc[rows].to_csv(tmp_path / f"x{part}.csv", index=False)
    X = pd.concat(map(pd.read_csv, sorted(tmp_path.glob("x*"))), ignore_index=True)

    def labels(name, borders):
        for part, own in enumerate(np.split(y, borders)):
            pd.DataFrame({"y": own}).to_csv(tmp_path / f"{name}{part}.csv", index=False)
        return dd.read_csv(tmp_path / f"{name}*.csv")["y"]

    lazy = dd.read_csv(tmp_path / "x*.csv")
    assert_same_model({"budget": 1}, X, y, (lazy, labels("even", [30, 60])))
    indexed = dd.from_pandas(X, npartitions=3), dd.from_pandas(pd.Series(y), npartitions=2)
    assert_same_model({"budget": 1}, X, y, indexed)
    for other in labels("whole", []), labels("uneven", [31, 60]):
        with pytest.raises(ValueError, match="not cut into chunks of the same rows"):
            PartitionClassifier().fit(lazy, other)


def test_objects_that_dask_spells_as_text_are_read_as_in_memory(in_process):
    X, y = mixed_table(90)
    X["flag"] = np.array([False, True, None])[np.where(np.arange(90) % 7, y, 2)]
    X["links"], X["empty"] = X["links"].astype(object), None
    assert_same_model({"budget": 1}, X, y, scattered(X, y))
    with pytest.raises(ValueError, match="'links' holds numbers or Booleans as text"):
        PartitionClassifier(fixed_kinds=True).fit(*scattered(X, y))


def test_labels_and_kinds_are_counted_over_all_chunks(in_process):
    X, y = mixed_table(90)
    X["note"] = np.where(np.arange(90) % 30 == 0, "word", None)
    assert_same_model({"budget": 2, "classes": [0, 1, 2]}, X, y, scattered(X, y))
    assert PartitionClassifier(budget=2).fit(*scattered(X, y)).max_radius_ == 2
    with pytest.raises(ValueError, match="only 3 of its cells are filled"):
        PartitionClassifier(budget=3).fit(*scattered(X, y))
    rare = np.where(np.arange(90) % 45 == 0, 2, y)
    with pytest.raises(ValueError, match="Only 2 of the rows"):
        PartitionClassifier(budget=2, threshold="random").fit(*scattered(X, rare))
