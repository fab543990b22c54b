"""No model is called robust where a value that is typed one radius away flips it."""

from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from forests import Given
from hypothesis import given, settings
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from twins import readings, typed
from xgboost import XGBClassifier

import unswayed as u
from unswayed import Ball, Box, accuracy_ceiling, certify, min_distance, oracles
from unswayed.columns import Column, Schema
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearMajority, LinearScores
from unswayed.votes.importers.ties import Replayed
from unswayed.votes.majority import Majority, majority
from unswayed.votes.margins import Margins, Ruler
from unswayed.votes.mixtures import GridMixture
from unswayed.votes.mixtures.mixture import Decision
from unswayed.votes.stump_majority import StumpMajority
from unswayed.votes.stumps import Stumps

SCHEMA = Schema((Column("x0"), Column("x1")))
# In hundredths: a threat, and a move that uses all of it.
SURFACES = [
    (lambda r: Box(r), 1, (1, 1)),
    (lambda r: Box([(-r, 0), (0, r)]), 7, (-7, 7)),
    (lambda r: Box(r, max_changes=1), 3, (0, -3)),
    (lambda r: Ball(r, 2), 5, (3, 4)),
    (lambda r: Ball(r, 2), 13, (-12, 5)),
    (lambda r: Ball(r, 2), 1, (1, 0)),
    (lambda r: Ball(r, 1), 2, (1, 1)),
    (lambda r: Ball(r, 1), 10, (-3, -7)),
]


def cuts_before(corner, signs):
    """Thresholds that put a corner just inside its quadrant. A sign of 0 is always met."""
    return np.select([signs > 0, signs < 0], [np.nextafter(corner, -np.inf), corner], -1e30)


def forest(corner, signs):
    """Class 1 at the corner and beyond it; so are the votes below."""
    left, right = np.array([1, 0, 3, 0, 1]), np.array([2, 0, 4, 0, 0])
    for node in 2 * np.flatnonzero(signs < 0):
        left[node], right[node] = right[node], left[node]
    first, second = cuts_before(corner, signs)
    return Forest(
        np.zeros(1, np.int32),
        np.array([0, -1, 1, -1, -1], np.int32),
        np.array([first, 0, second, 0, 0]),
        left.astype(np.int32),
        right.astype(np.int32),
        np.zeros(5, bool),
        np.full(5, -1, np.int32),
        np.eye(2),
        np.zeros(2),
        np.zeros((0, 0), np.uint8),
    )


def stumps(corner, signs):
    cuts = cuts_before(corner, signs)
    low, high = np.where(signs < 0, -np.inf, cuts), np.where(signs < 0, cuts, np.inf)
    questions = Stumps(np.arange(2, dtype=np.int32), low, high)
    one = np.ones((2, 1), np.int32)
    return StumpMajority(questions, np.array([0, 2]), one, -one[:1])


def mixture(corner, signs):
    knots = np.column_stack([cuts_before(corner, signs), [np.inf] * 2, [np.nan] * 2]).ravel()
    met = np.column_stack([signs < 0, signs >= 0, [False] * 2]).ravel()
    shares = np.log(np.column_stack([np.full(6, 3.0), np.where(met, 4.0, 1.0)]))
    return GridMixture(Decision(np.zeros(2), 1.0, 1e-12), np.array([0, 3, 6]), knots, shares)


def halfspaces(corner, signs):
    """Two of three members must be met, and one never is."""
    weights = np.zeros((5, 3, 2))
    for column, sign in enumerate(signs):
        weights[2 * column, column, 1] = sign
        weights[-1, column, 1] = -np.nextafter(sign * corner[column], -np.inf) if sign else 1
    return LinearMajority(weights, np.arange(3))


def plane(corner, slopes):
    """Class 1 from the corner on, along the direction of the move."""
    weights = np.zeros((5, 2))
    weights[[0, 2], 1] = slopes
    weights[-1, 1] = -(slopes @ corner)
    while (weights[-1, 1] + slopes[0] * corner[0]) + slopes[1] * corner[1] <= 0:
        weights[-1, 1] += np.spacing(np.abs(slopes * corner).sum() + 1e-3)
    return LinearScores(weights)


def replayed(corner, signs):
    """A copy whose every sum is too near a tie to call."""
    copy = replace(forest(corner, signs), rounding=1.0, exact_on_grid=False)
    return Replayed.of(copy, Given(forest(corner, signs), 2, SCHEMA).predict)


VOTES = {
    "replayed": replayed,
    "forest": forest,
    "nested": lambda *at: majority([Forest.join([forest(*at)] * 3)] * 3, 2),
    "margins": lambda *at: Margins(forest(*at), Ruler.unit(), 0.0),
    "stumps": stumps,
    "mixture": mixture,
    "halfspaces": halfspaces,
    "mixed": lambda *at: Majority((forest(*at), stumps(*at), mixture(*at)), 2),
    "plane": plane,
}
HUNDREDTHS = st.integers(-999, 999) | st.integers(10**5, 10**6) | st.integers(10**11, 10**12)


@pytest.mark.parametrize("kind", VOTES)
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.tuples(HUNDREDTHS, HUNDREDTHS), st.sampled_from(SURFACES), st.booleans())
def test_a_vote_that_flips_only_from_a_typed_point_on_is_not_robust(kind, row, surface, narrow):
    build, radius, move = surface
    dtype = np.float32 if narrow and max(row) <= 10**6 else float
    X = (np.array([row]) / 100).astype(dtype)
    cells = zip(X[0], move, strict=True)
    corner = np.array([dtype(typed(x, Decimal(by) / 100, dtype=dtype)) for x, by in cells], float)
    threat = build(radius / 100)
    round_ball = kind == "plane" and getattr(threat, "p", None) == 2
    model = Given(VOTES[kind](corner, np.array(move) if round_ball else np.sign(move)), 2, SCHEMA)
    assert model.predict([X[0], corner]).tolist() == [0, 1]
    result = certify(model, X, threat=threat, time_limit=0.05)
    assert result.verdict[0] != "robust"
    if isinstance(threat, Box) and kind not in ("halfspaces", "mixed"):
        assert result.verdict[0] == "broken"
    for x, value in zip(X[0], result.witness[0].tolist(), strict=True):
        assert min(readings(x, -radius / 100, dtype)) <= value
        assert value <= max(readings(x, radius / 100, dtype))
    if kind == "forest":
        assert min_distance(model, X, threat=threat).lower[0] <= 1
    if max(row) <= 999:  # and it is no wider than rounding makes it
        assert certify(model, X, threat=build(radius / 100.1)).verdict[0] == "robust"


@pytest.mark.parametrize("kind", ["forest", "stumps", "mixture", "plane"])
def test_a_region_that_ends_exactly_on_a_boundary_is_still_robust(kind):
    model = Given(VOTES[kind](np.nextafter([1.5, 0.0], 2), np.array([1, 0])), 2, SCHEMA)
    for threat, dtype in product([Box(0.5), Ball(0.5, 1), Ball(0.5, 2)], [float, np.float32]):
        assert certify(model, np.array([[1, 0]], dtype), threat=threat).verdict[0] == "robust"


def test_stumps_that_need_more_than_the_whole_ball_are_still_robust():
    model = Given(stumps(np.nextafter([0.5, 0.5], 1), np.ones(2)), 2, SCHEMA)
    assert certify(model, [[0.0, 0.0]], threat=Ball(1, 1)).verdict[0] == "robust"


def test_a_ball_gives_a_witness_that_changes_one_cell_by_its_radius():
    model = Given(forest(np.array([3.35, 0.0]), np.array([1, 0])), 2, SCHEMA)
    assert certify(model, [[3.34, 0.0]], threat=Ball(0.01)).witness.tolist() == [[3.35, 0.0]]
    assert min_distance(model, [[3.34, 0.0]]).upper[0] <= 0.01


@cache
def grid(dtype):
    """Rows two hundredths apart, so that thresholds between them lie one hundredth from each."""
    rng = np.random.default_rng(0)
    hundredths = 2 * rng.integers(160, 176, (300, 2))
    y = (hundredths.sum(axis=1) + rng.normal(0, 4, 300) > 670).astype(int)
    return hundredths, (hundredths / 100).astype(dtype), y


THREAT = Box(0.01)
LEARNERS = {
    "bagging": lambda: u.RobustBaggingClassifier(threat=THREAT, n_estimators=5, random_state=0),
    "tree": lambda: oracles.RobustTreeClassifier(),
    "linear": lambda: oracles.RobustLinearClassifier(THREAT, time_limit=0),
    "intervals": lambda: oracles.FiniteClassifier("intervals"),
    "gibbs": lambda: u.GibbsClassifier("stumps", threat=THREAT, random_state=0),
    "cover": lambda: u.CoverGibbsClassifier(random_state=0),
    "partition": lambda: u.PartitionClassifier(n_partitions=3, random_state=0),
    "sklearn": lambda: RandomForestClassifier(5, random_state=0),
    "pipeline": lambda: make_pipeline(StandardScaler(), RandomForestClassifier(5, random_state=0)),
    "logistic": lambda: make_pipeline(StandardScaler(), LogisticRegression()),
    "xgboost": lambda: XGBClassifier(n_estimators=5, n_jobs=1),
    "lightgbm": lambda: LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
}


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("name", LEARNERS)
def test_no_typed_neighbour_flips_a_robust_row_of_a_trained_model(name, dtype):
    hundredths, X, y = grid(dtype)
    model = LEARNERS[name]().fit(X, y)
    for threat, most in (THREAT, 2), (Ball(0.01, 2), 1):
        result = certify(model, X[:100], threat=threat)
        robust = result.verdict == "robust"
        assert robust.sum() > 30
        for step in product([-1, 0, 1], repeat=2):
            if np.count_nonzero(step) <= most:
                moved = ((hundredths[:100] + step) / 100).astype(dtype)
                assert (model.predict(moved) == result.prediction)[robust].all()


@pytest.mark.parametrize("dtype", [float, np.float32])
@pytest.mark.parametrize("threat", [Box(0.01), Ball(0.01, 1), Ball(0.01, 2)])
def test_rows_that_touch_on_paper_conflict_in_training_and_in_the_ceiling(threat, dtype):
    for start in range(320, 350):
        X = (np.array([[start - 9], [start], [start + 2], [start + 9]]) / 100).astype(dtype)
        y = [0, 0, 1, 1]
        stump = oracles.RobustTreeClassifier(threat, max_depth=1).fit(X, y)
        assert accuracy_ceiling(X, y, threat) == certify(stump, X, y).proven_accuracy() == 0.75


@pytest.mark.parametrize("n_trees", [1, 2])
def test_members_that_are_given_float64_are_searched_on_float32_ends(n_trees):
    X = (np.arange(100, 300, 2)[:, None] / 100).astype(np.float32)
    member = LGBMClassifier(
        n_estimators=n_trees, num_leaves=99, min_child_samples=1, n_jobs=1, verbose=-1
    )
    model = u.PartitionClassifier(member, n_partitions=1)
    model.fit(X.repeat(9, axis=0), (np.arange(len(X)) % 2).repeat(9))
    flipped = model.predict((np.arange(101, 300, 2)[:, None] / 100).astype(np.float32))
    flipped = flipped != model.predict(X)
    verdicts = certify(model, X, threat=Box((0, 0.01))).verdict
    assert flipped.any() and "robust" not in verdicts[flipped]


def test_balls_that_touch_on_paper_conflict():
    for start in range(320, 350):
        X = np.array([[start, 1000], [start + 6, 1008]]) / 100
        assert accuracy_ceiling(X, [0, 1], Ball(0.05)) == 0.5
        assert accuracy_ceiling(X, [0, 1], Ball(0.04999999)) == 1


def test_a_row_that_widens_the_table_to_float64_moves_no_other_rows_ends():
    X, y = (np.arange(100, 300, 2)[:, None] / 100).astype(np.float32), np.arange(100) % 2
    trees = [oracles.RobustTreeClassifier(max_depth=depth).fit(X, y) for depth in (1, 100)]
    model = u.GibbsClassifier(trees, threat=Box((0, 0.01)), random_state=0)
    narrow, wide = (model.fit(rows, y).predict_proba(X) for rows in (X, X.astype(float)))
    assert narrow.tolist() == wide.tolist()


CARRIERS = {
    "float32 objects": lambda cells: np.array([[np.float32(cell)] for cell in cells], object),
    "float16 objects": lambda cells: pd.Series(list(map(np.float16, cells)), dtype="O").to_frame(),
    "arrow decimals": lambda cells: pa.table({"a": cells}),
}


@pytest.mark.parametrize("carry", CARRIERS.values(), ids=CARRIERS)
def test_no_robust_row_flips_at_a_neighbour_typed_in_its_own_container(carry):
    below, X, above = (
        carry([Decimal(cell + step) / 100 for cell in range(100, 300, 2)]) for step in (-1, 0, 1)
    )
    model = oracles.RobustTreeClassifier(max_depth=100).fit(X, np.arange(100) // 3 % 2)
    flips = (model.predict(below) != model.predict(X)) | (model.predict(above) != model.predict(X))
    robust = certify(model, X, threat=Box(0.01)).verdict == "robust"
    assert flips.sum() > 20 and robust.sum() > 20
    assert not robust[flips].any()
