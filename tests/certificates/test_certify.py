import _thread
import signal
import threading
from dataclasses import dataclass
from itertools import count

import numpy as np
import pandas as pd
import pytest
from forests import Given, random_forest, random_rows, random_threat
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from unswayed import Box, certify
from unswayed.certificates.radius import poison_radius
from unswayed.columns import Column, Schema
from unswayed.votes.forest import Forest


def stumps(columns, thresholds, right_class):
    """Trees that vote `right_class` above their threshold, and the other class up to it."""
    starts = 3 * np.arange(len(columns))
    nodes = np.zeros((4, len(columns), 3), np.int32) - 1
    nodes[0, :, 0] = columns
    nodes[1] = np.c_[starts + 1, 1 - np.array(right_class), right_class]
    nodes[2, :, 0] = starts + 2
    feature, left, right, sets = nodes.reshape(4, -1)
    arrays = feature, np.repeat(thresholds, 3).astype(float), left, right, feature > 0, sets
    forest = Forest(starts.astype(np.int32), *arrays, np.eye(2), np.zeros(2))
    return Given(forest, schema=Schema(tuple(Column(f"x{j}") for j in range(max(columns) + 1))))


def verdicts(model, X, radius, y=None):
    return certify(model, np.array(X), y, threat=Box(radius)).verdict.tolist()


def test_a_stump_is_broken_from_the_distance_at_which_the_region_touches_it():
    model = stumps([0], [0.5], [1])
    assert verdicts(model, [[0.6]], 0.0999999) == ["robust"]
    assert verdicts(model, [[0.6]], 0.1) == ["broken"]
    assert verdicts(model, [[0.25], [0.75]], 0.25) == ["robust", "broken"]


@pytest.mark.parametrize("radius", [0, 0.01, 5])
def test_a_misclassified_row_is_broken_at_any_radius(radius):
    certificates = certify(stumps([0], [0.5], [1]), [[0.9], [0.9]], [0, 7], threat=Box(radius))
    assert certificates.verdict.tolist() == ["broken", "broken"]
    assert certificates.poison_radius.tolist() == [-1, -1]
    assert certificates.witness.tolist() == [[0.9], [0.9]]


def test_rows_on_a_threshold_and_one_float_either_side():
    X = [[np.nextafter(0.5, 0)], [0.5], [np.nextafter(0.5, 1)]]
    assert verdicts(stumps([0], [0.5], [1]), X, 0, [0, 0, 1]) == ["robust"] * 3
    assert verdicts(stumps([0], [0.5], [1]), X, 5e-17) == ["robust", "robust", "broken"]


def test_a_tie_goes_to_the_lower_class():
    model = stumps([0, 1], [0.5, 0.5], [1, 1])
    assert verdicts(model, [[0.4, -9], [0.6, 9]], 0.2) == ["robust", "broken"]


def test_integer_rows_are_not_truncated_or_merged():
    assert verdicts(stumps([0], [0.5], [1]), [[0], [2]], 0.9) == ["broken", "robust"]
    model = stumps([0], [2**24 + 0.5], [1])
    assert verdicts(model, [[2**24], [2**24 + 1]], 0.25, [0, 1]) == ["robust", "robust"]


def test_members_that_fail_at_different_points_still_make_a_robust_vote():
    model = stumps([0, 0, 0], [-0.5, 0.5, -9], [1, 0, 1])
    assert verdicts(model, [[0.0]], 1) == ["robust"]


def test_without_labels_every_row_moves():
    model, threat = stumps([0], [0.5], [1]), Box(1, movers=[1])
    assert certify(model, [[0.4]], [0], threat=threat).verdict.tolist() == ["robust"]
    assert certify(model, [[0.4]], threat=threat).verdict.tolist() == ["broken"]


@pytest.mark.parametrize("seed", range(15))
def test_witnesses_are_rows_that_predict_gets_wrong_for_any_number_of_jobs(seed):
    rng = np.random.default_rng(seed)
    model, X = Given(random_forest(rng, 3, 9), 3), random_rows(rng, 40).set_axis(range(5, 45))
    threat = random_threat(rng)
    one, two = (certify(model, X, threat=threat, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert np.array_equal(model.predict(one.witness) != one.prediction, one.verdict == "broken")
    pd.testing.assert_frame_equal(one.to_frame(), two.to_frame())
    assert one.to_frame().index.equals(X.index)
    assert one.proven_accuracy() == np.mean(one.verdict == "robust")
    assert one.proven_accuracy(poison=1) == 0


def test_columns_are_ranked_by_the_attacks_that_need_them():
    model = stumps([0, 1, 2], [0.5] * 3, [1] * 3)
    X = [[0.6, 9, -9], [0.6, -9, 9], [9, 0.6, -9], [0.6, 9, -9], [9, 9, 9]]
    ranking = certify(model, X, threat=Box(0.2)).attacked_columns()
    assert ranking.to_dict() == {"x0": 0.75, "x1": 0.25}


@dataclass(frozen=True, eq=False)
class Lying(Forest):
    point: float = 0.0

    def search(self, region, labels, time_limit, *, minimise=False):
        result = super().search(region, labels, time_limit)
        result.holds[:], result.found[:], result.points[:] = False, True, self.point
        return result


@pytest.mark.parametrize("point", [0.7, 0.1], ids=["keeps its label", "outside the region"])
def test_a_point_that_is_no_witness_breaks_nothing(point):
    model = stumps([0], [0.5], [1])
    model.vote_ = Lying(**model.vote_.__getstate__(), point=point)
    assert verdicts(model, [[0.8]], 0.2) == ["unknown"]


def hard_model():
    """Random clauses over 80 columns, with a lead that no point loses but no quick bound proves."""
    rng, n_trees = np.random.default_rng(0), 1500
    inner, starts = np.arange(15) < 7, 15 * np.arange(n_trees)[:, None]
    feature = np.where(inner, rng.integers(80, size=(n_trees, 15)), -1)
    left = np.where(inner, starts + 2 * np.arange(15) + 1, rng.integers(2, size=(n_trees, 15)))
    feature, left = feature.ravel().astype(np.int32), left.ravel().astype(np.int32)
    arrays = feature, np.zeros(len(left)), left, left + 1, feature < 0, np.full_like(left, -1)
    forest = Forest(starts.ravel().astype(np.int32), *arrays, np.eye(2), np.array([560.0, 0]))
    return Given(forest, schema=Schema(tuple(Column(f"x{j}") for j in range(80))))


def test_a_row_out_of_time_is_unknown():
    certificates = certify(hard_model(), np.zeros((2, 80)), threat=Box(1), time_limit=0.01)
    assert certificates.verdict.tolist() == ["unknown", "unknown"]
    assert certificates.proven_accuracy() == 0


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_search_that_has_no_time_limit(request, n_jobs):
    model, X = hard_model(), np.zeros((2, 80))
    certify(model, X, threat=Box(1), time_limit=0)
    before = set(threading.enumerate())
    # A shell starts its background jobs with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, handler))
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        certify(model, X, threat=Box(1), time_limit=None, n_jobs=n_jobs)
    for thread in set(threading.enumerate()) - before:
        thread.join(20)
        assert not thread.is_alive()


@pytest.mark.parametrize("step", [2.0, 0.75, np.array([[1, 2, 3], [4, 5, 0.5], [1.5, 1, 1]])])
def test_the_radius_is_the_last_edit_before_a_rival_wins(step):
    rng = np.random.default_rng(0)
    labels, gaps = rng.integers(3, size=200), rng.integers(1, 30, (200, 3)) / 2
    steps = np.broadcast_to(step, (3, 3))
    for label, gap, radius in zip(labels, gaps, poison_radius(gaps, labels, step), strict=True):
        others = np.arange(3) != label
        scores = (others * (edits * steps[label] - gap) for edits in count())
        assert radius == next(edits for edits, s in enumerate(scores) if s.argmax() != label) - 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"y": [0, 1]}, "1 rows, but y has shape"),
        ({"y": ["0"]}, "of another type"),
        ({"y": [np.nan]}, "y is missing in row 0"),
        ({"threat": 0.1}, "must be a Box"),
        ({"time_limit": -1}, "time_limit"),
    ],
)
def test_a_bad_call_names_its_fault(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        certify(stumps([0], [0.5], [1]), [[0.0]], **settings)


@pytest.mark.parametrize("radius", [0, 0.02])
def test_a_misclassified_float32_row_has_a_witness_that_predict_confirms(radius):
    X, y = load_iris().data.astype("f4"), np.random.default_rng(0).integers(2, size=150)
    model = make_pipeline(StandardScaler(), XGBClassifier(n_jobs=1)).fit(X[::2], y[::2])
    certificates = certify(model, X, y, threat=Box(radius))
    assert (model.predict(certificates.witness) != y)[certificates.verdict == "broken"].all()
