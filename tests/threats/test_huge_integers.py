"""Integers that float64 cannot hold are exact or refused."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier

from unswayed import Ball, Box, Choices, accuracy_ceiling, certify, min_distance
from unswayed.columns import open_frame
from unswayed.oracles import RobustLinearClassifier, RobustTreeClassifier
from unswayed.runtime.errors import InputError

TIME = 1_700_000_000_000_000_001  # in nanoseconds
Y = [0, 0, 1, 1]


def frame(rows, dtype):
    columns = zip("ab", zip(*rows, strict=True), [dtype, None], strict=True)
    return pd.DataFrame({name: pd.Series(cells, dtype=kind) for name, cells, kind in columns})


def polars(rows, dtype):
    return pl.DataFrame(rows, {"a": dtype, "b": pl.Int64}, orient="row")


CONTAINERS = {
    "list": lambda rows: rows,
    "list with floats": lambda rows: [[a, float(b)] for a, b in rows],
    "int64": np.array,
    "uint64": lambda rows: np.array(rows, np.uint64),
    "objects": lambda rows: np.array(rows, object),
    "pandas": lambda rows: frame(rows, np.int64),
    "nullable": lambda rows: frame(rows, "Int64"),
    "arrow in pandas": lambda rows: frame(rows, "uint64[pyarrow]"),
    "decimals": lambda rows: frame([(Decimal(a), b) for a, b in rows], object),
    "polars": lambda rows: polars(rows, pl.Int64),
    "polars decimals": lambda rows: polars([(Decimal(a), b) for a, b in rows], pl.Decimal(30, 0)),
    "arrow": lambda rows: polars(rows, pl.UInt64).to_arrow(),
}
each_container = pytest.mark.parametrize("build", CONTAINERS.values(), ids=CONTAINERS)


def rows_from(start):
    return [[start + 2 * row, 10 * row] for row in range(4)]


@each_container
@pytest.mark.parametrize("threat", [Box(100), Box(1, integers=True), Ball(3), Box(math.inf)])
def test_a_column_that_moves_is_trained_on_but_not_certified(build, threat):
    X = build([[5, 0], *rows_from(TIME)[1:]])
    model = RobustTreeClassifier(threat).fit(X, Y)
    assert len(model.predict(X)) == 4
    message = f"Column '(a|x0)' moves, and holds {TIME + 2} in row 1.*Subtract an origin"
    for call in certify, min_distance:
        with pytest.raises(InputError, match=message):
            call(model, X, threat=threat)
    with pytest.raises(InputError, match=message):
        accuracy_ceiling(X, Y, threat)


@each_container
@pytest.mark.parametrize("model", [RobustTreeClassifier(), RobustLinearClassifier(time_limit=0)])
def test_a_column_that_stays_is_certified_and_keeps_its_cells(build, model):
    X = build(rows_from(TIME))
    result = certify(model.fit(X, Y), X, threat=Box([0, 6.5]))
    assert result.verdict.tolist() == ["robust", "broken", "broken", "robust"]
    assert open_frame(result.witness).values(0) == [TIME, TIME + 2, TIME + 4, TIME + 6]
    assert model.predict(result.witness).tolist() == [0, 1, 0, 1]


@each_container
def test_the_ceiling_tells_apart_integers_that_share_a_float(build):
    X = build([[TIME, 0], [TIME + 1, 0], [TIME + 2, 0], [TIME + 1, 1]])
    assert accuracy_ceiling(X, Y, Box([0, 1])) == 0.75


@pytest.mark.parametrize("build", [lambda rows: frame(rows, "Int64"), CONTAINERS["polars"]])
def test_categories_that_share_a_float_are_told_apart_beside_a_missing_one(build):
    training = frame([[TIME, 0], [TIME, 0], [TIME + 1, 0], [TIME + 1, 0]], "category")
    model, X = RobustTreeClassifier().fit(training, Y), build([[TIME, 0], [TIME + 1, 0], [None, 0]])
    result = certify(model, X, threat=Box(columns={"a": {TIME: [TIME + 1]}}))
    assert result.prediction[:2].tolist() == [0, 1]
    assert result.verdict.tolist() == ["broken", "robust", "robust"]
    assert open_frame(result.witness).values(0)[:2] == [TIME + 1, TIME + 1]


def test_listed_variants_that_share_a_float_do_not_conflict():
    X = pd.DataFrame({"a": [Decimal(TIME), Decimal(TIME + 1)]})
    assert accuracy_ceiling(X, [0, 1], Choices(lambda row: [])) == 1


@pytest.mark.parametrize(
    ("start", "threat", "row"),
    [
        (2**53 - 8, Box(3), 3),
        (-(2**53) + 1, Box(1), 0),
        (0, Box(2**53 + 1), 0),
        (0, Box(math.inf, bounds=(0, 2**63 - 1)), 0),
        (-(2**53) + 1, Box([(0, 2**53 + 1), 0]), 0),
    ],
)
def test_a_move_past_the_last_exact_integer_is_refused(start, threat, row):
    X = np.array(rows_from(start))
    with pytest.raises(InputError, match=f"'x0' holds {X[row, 0]} in row {row}, and the threat"):
        certify(RobustTreeClassifier().fit(X, Y), X, threat=threat)


@pytest.mark.parametrize(
    ("X", "threat"),
    [
        (np.array(rows_from(2**53 - 10)), Box(3)),
        (np.array(rows_from(0)), Box([(0, math.inf), 0], integers=True)),
        (np.array(rows_from(0)), Box(10**30, bounds=(0, 100))),
        (np.array(rows_from(0)), Box(3, bounds=(0, 2**63 - 1))),
        (np.array(rows_from(TIME)), Box(0.5, integers=True)),
        (np.array(rows_from(TIME)), Box(5, max_changes=0)),
        (np.array(rows_from(TIME), float), Box(100)),
        (np.array(rows_from(TIME), float).astype(object), Box(100)),
    ],
)
def test_what_floats_hold_exactly_is_decided(X, threat):
    assert "unknown" not in certify(RobustTreeClassifier().fit(X, Y), X, threat=threat).verdict


def test_an_integer_that_float32_reads_otherwise_than_its_float64_is_not_called_robust():
    low, high = 2**60, 2**60 + 2**37  # neighbours in float32
    model = DecisionTreeClassifier().fit([[low, 0], [low, 10], [high, 0], [high, 10]], [0, 0, 0, 1])
    X = np.array([[(low + high) // 2 + 1, 4]])
    assert model.predict(X + np.array([0, 2])) != model.predict(X)
    assert certify(model, X, threat=Box([0, 2])).verdict[0] != "robust"


def test_integers_beyond_every_float_are_named():
    with pytest.raises(InputError, match="'x0' holds a number too large for float64 in row 1"):
        RobustTreeClassifier().fit([[0], [10**400]], [0, 1])
    with pytest.raises(InputError, match="The radius is too large for float64"):
        Box(10**400)


@pytest.mark.parametrize("kind", ["list with floats", "int64", "pandas", "nullable"])
def test_variants_see_exact_cells_and_witnesses_keep_them(kind):
    X, seen = CONTAINERS[kind](rows_from(TIME)), []

    def variants(row):
        a, b = row.values() if isinstance(row, dict) else row.tolist()
        seen.append(a)
        for cells in [a, b + 6.5], [0.5, b]:
            yield dict(zip(row, cells, strict=True)) if isinstance(row, dict) else cells

    result = certify(RobustTreeClassifier().fit(X, Y), X, threat=Choices(variants))
    assert result.verdict.tolist() == ["robust", "broken", "robust", "robust"]
    assert seen == open_frame(result.witness).values(0) == [TIME, TIME + 2, TIME + 4, TIME + 6]


def test_variants_that_polars_would_round_are_refused():
    X = CONTAINERS["polars"](rows_from(TIME))
    with pytest.raises(InputError, match="'a' would hold floats beside integers"):
        certify(RobustTreeClassifier().fit(X, Y), X, threat=Choices(lambda row: [{"a": 0.5}]))


def test_a_distance_is_refused_where_only_a_larger_radius_would_move_the_integers():
    X = np.array(rows_from(TIME))
    with pytest.raises(InputError, match=f"'x0' moves, and holds {TIME} in row 0"):
        min_distance(RobustTreeClassifier().fit(X, Y), X, threat=Box(0.5, integers=True))
