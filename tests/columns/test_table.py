import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from unswayed.columns import Column, Schema, Table, stable_hash

CELLS = {"size": [1.5, None, 3.0], "city": ["Rome", "Oslo", None], "new": [True, False, True]}
POINTS = [[1.5, 1, 1], [np.nan, 0, 0], [3, np.nan, 1]]
CONTAINERS = {
    "pandas": pd.DataFrame,
    "nullable": lambda cells: pd.DataFrame(cells).convert_dtypes(),
    "category": lambda cells: pd.DataFrame(cells).astype({"city": "category"}),
    "polars": pl.DataFrame,
    "polars category": lambda cells: pl.DataFrame(cells).cast({"city": pl.Categorical}),
    "polars enum": lambda cells: pl.DataFrame(cells).cast({"city": pl.Enum(["Rome", "Oslo"])}),
    "arrow": pa.table,
    "objects": lambda cells: np.array(list(cells.values()), object).T,
}


def read(X):
    return Table.read(X, Schema.infer(X))


@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_points_and_gets_witnesses_back(container):
    X = CONTAINERS[container](CELLS)
    table = read(X)
    np.testing.assert_array_equal(table.points, POINTS)
    moved = np.array([[0.25, 2, 0], [np.nan, np.nan, 0], [3, 0, 1]])
    witness = table.decode(moved)
    assert type(witness) is type(X)
    np.testing.assert_array_equal(Table.read(witness, table.schema).points, moved)
    np.testing.assert_array_equal(read(X).points, POINTS)


def test_frames_are_matched_by_name():
    X = pd.DataFrame(CELLS)
    shuffled = X.assign(extra="x")[["extra", "new", "city", "size"]]
    np.testing.assert_array_equal(Table.read(shuffled, Schema.infer(X)).points, POINTS)
    with pytest.raises(ValueError, match=r"lacks columns.*'city'"):
        Table.read(X.drop(columns="city"), Schema.infer(X))


def test_large_integers_are_not_merged_and_witnesses_are_not_truncated():
    table = read(np.array([[2**24], [2**24 + 1]]))
    assert table.decode(table.points + 0.5).tolist() == [[2**24 + 0.5], [2**24 + 1.5]]


def test_hashes_ignore_how_a_value_is_stored():
    for spellings in [1, 1.0, np.int8(1), True], [0.0, -0.0, 0], [None, np.nan, pd.NA]:
        assert len({stable_hash(value) for value in spellings}) == 1
    assert stable_hash("1") != stable_hash(1)


def test_every_bucket_has_a_raw_value():
    column = Column("city", ("Oslo",), buckets=16)
    assert [column.code(column.value(code)) for code in range(16)] == list(range(16))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.empty((0, 2)), "X is empty"),
        (np.array([[1, np.inf]]), "'x1' holds infinity in row 0"),
        (np.arange(3), "Reshape your data"),
        (csr_array(np.eye(2)), "sparse"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is named 'a'"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01"])}), "'day' holds neither"),
        (np.zeros((1, 100_001)), "past the limit"),
    ],
)
def test_a_bad_table_names_its_fault(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read(X)


def test_a_column_never_changes_kind_silently():
    schema = Schema.infer(pd.DataFrame(CELLS))
    with pytest.raises(ValueError, match="'size' is numeric, but row 1 holds the text 'big'"):
        Table.read(pd.DataFrame({**CELLS, "size": [1, "big", 2]}), schema)
    with pytest.raises(ValueError, match="'city' held text in training"):
        Table.read(pd.DataFrame({**CELLS, "city": [1, 2, 3]}), schema)


@pytest.mark.parametrize("values", [["a\0b", "a"], ["\ud800", "'\\ud800'"]])
def test_texts_that_are_one_in_c_keep_their_own_codes(values):
    X = np.array(values, object)[:, None]
    assert len(np.unique(Table.read(X, Schema.infer(X)).points)) == 2


def test_a_missing_cell_does_not_round_large_categories():
    X = pd.DataFrame({"id": pd.Categorical.from_codes([0, 1, -1], [2**60 + 1, 2**60 + 2])})
    assert Table.read(X, Schema.infer(X)).cells(0)[:2].tolist() == [2**60 + 1, 2**60 + 2]
