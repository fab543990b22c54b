import copy
import pickle

import numpy as np
import pandas as pd
import pytest

from unswayed import Ball, Box
from unswayed.columns import Schema, Table

FRAME = pd.DataFrame(
    {"amount": [10.0, 80.0, np.nan], "links": [1, 2, 3], "country": ["DE", "AT", None]}
)


def region_of(threat, X=FRAME, moves=None):
    return threat.region(Table.read(X, Schema.infer(X)), moves)


def test_offsets_radii_and_bounds_give_closed_intervals():
    region = region_of(Box(0.9, {"amount": (-50, 0)}, bounds={"amount": (0, None)}))
    np.testing.assert_array_equal(region.low[:, :2], [[0, 1 - 0.9], [30, 2 - 0.9], [np.nan, 2.1]])
    np.testing.assert_array_equal(region.high[:, :2], [[10, 1.9], [80, 2.9], [np.nan, 3.9]])


def test_a_row_outside_its_bounds_is_still_in_its_region():
    region = region_of(Box(1, bounds=(0, 5)))
    assert (region.low[1, 0], region.high[1, 0]) == (79, 80)
    assert region.contains(region.points).all()


def test_integer_and_boolean_columns_keep_valid_values():
    X = pd.DataFrame({"count": [3], "flag": [True], "size": [3]})
    region = region_of(Box(1.5, integers=["count"]), X)
    assert (region.low.tolist(), region.high.tolist()) == ([[2, 0, 1.5]], [[4, 1, 4.5]])


def test_one_radius_for_each_column_and_offsets_for_all():
    X = np.zeros((1, 3))
    assert region_of(Box([1, (0, 2), np.inf]), X).low.tolist() == [[-1, 0, -np.finfo(float).max]]
    assert region_of(Box((0, 2)), X).high.tolist() == [[2, 2, 2]]
    assert region_of(Box((1, 2)), X[:, :2]).high.tolist() == [[1, 2]]


def test_only_movers_move():
    threat = Box(1, {"country": "any"}, movers=["fraud"])
    moves = threat.moves(np.array([0, 1, 0]), np.array(["fine", "fraud"]))
    region = region_of(threat, moves=moves)
    assert region.moving.tolist() == [False, True, False]
    assert region.options(2).sum(axis=1).tolist() == [1, 4, 1]


def test_swaps_follow_raw_values_that_the_model_never_saw():
    X = FRAME.assign(country=["FR", "ES", "DE"])
    threat = Box(columns={"country": {"FR": ["AT"], "DE": ["CH", None]}})
    region = threat.region(Table.read(X, Schema.infer(FRAME)))
    assert region.options(2).astype(int).tolist() == [[1, 0, 1, 0], [0, 0, 1, 0], [0, 1, 1, 1]]
    points = region.points.copy()
    points[:, 2] = 0, 2, 2
    assert region.decode(points)["country"].tolist() == ["AT", "ES", "CH"]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Box(-1), "radius is negative"),
        (lambda: Box(np.nan), "radius is NaN"),
        (lambda: Box([0.1, -0.1, 0]), "radius of column 1 is negative"),
        (lambda: Box(columns={"amount": (5, -5)}), "offsets of column 'amount' are reversed"),
        (lambda: Box(columns={"amount": (1, 5)}), "low <= 0 <= high"),
        (lambda: Box(columns={"amount": (np.nan, 5)}), "column 'amount' is NaN"),
        (lambda: Box(bounds=(1, 0)), "bounds are reversed"),
        (lambda: Box(columns={"country": "all"}), "only word known is 'any'"),
        (lambda: Box(max_changes=1.5), "whole number"),
        (lambda: Box("5%"), "must be a number"),
        (lambda: Ball(1, p=3), "p must be 1, 2 or infinity"),
        (lambda: region_of(Box(columns={"amont": 1})), "'amont'.*Did you mean 'amount'"),
        (lambda: region_of(Box(bounds={"nope": (0, 1)})), "'nope', but there is no such column"),
        (lambda: region_of(Box(columns={"amount": 1, 0: 2})), "'amount' twice"),
        (lambda: region_of(Box(columns={"amount": "any"})), "'amount' is numeric"),
        (lambda: region_of(Box(columns={"country": 1})), "'country' is categorical"),
        (lambda: region_of(Box(columns={"country": {1: [2]}})), "of another type"),
        (lambda: region_of(Box([1, 2])), "2 radii, but there are 3 columns"),
        (lambda: region_of(Box((0, 1)), np.eye(2)), "ambiguous"),
        (lambda: region_of(Box(1, integers=True), np.eye(2) / 2), "holds 0.5"),
        (lambda: Box(movers=["spam"]).moves(np.zeros(1), np.arange(2)), "movers names 'spam'"),
    ],
)
def test_a_bad_threat_names_its_fault(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build()


@pytest.mark.parametrize(
    "threat",
    [
        Box([1, (0, 2)], {"c": {"a": ["b"]}}, {"a": (0, None)}, [1], integers=["a"], max_changes=2),
        Ball(0.5, 1, bounds=(0, 1)),
    ],
)
def test_threats_are_immutable_values(threat):
    copies = copy.deepcopy(threat), pickle.loads(pickle.dumps(threat))
    assert {*copies, type(threat)(**threat.arguments())} == {threat}
    assert eval(repr(threat), {"Box": Box, "Ball": Ball, "inf": np.inf}) == threat
    with pytest.raises(AttributeError, match="cannot be changed"):
        threat.radius = 3


@pytest.mark.parametrize("radius", [1e-200, 1.0, 1e200])
def test_a_ball_is_round_at_any_scale(radius):
    region = region_of(Ball(radius, 2), np.zeros((2, 2)))
    assert region.contains(radius * np.array([[0.7, 0.7], [0.8, 0.8]])).tolist() == [True, False]
