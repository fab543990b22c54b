import numpy as np
import pytest
from forests import CUTS, SCHEMA, Given, points_of, random_forest, random_rows, table_of

from unswayed import Ball, Box, Choices, certify, min_distance
from unswayed.columns import Table


def random_model(seed):
    rng = np.random.default_rng(seed)
    n_classes = int(rng.integers(2, 4))
    model = Given(random_forest(rng, n_classes, rng.integers(1, 10)), n_classes)
    X = random_rows(rng, 10)
    X[["p", "q", "r"]] += rng.normal(size=(10, 3))
    return model, X


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("p", [1, 2, np.inf])
def test_distance_is_that_of_the_nearest_cell_with_another_label(p, seed):
    model, X = random_model(seed)
    distances = min_distance(model, X, threat=Ball(1, p), time_limit=None)
    everywhere = Box(np.inf).region(Table.read(X, SCHEMA))
    for row, label in enumerate(distances.prediction):
        points = points_of(everywhere, row)
        flips = points[model.vote_.predict(table_of(points)) != label]
        change = np.nan_to_num(flips - everywhere.points[row])
        nearest = np.linalg.norm(change, p, axis=1).min(initial=np.inf)
        assert distances.lower[row] == pytest.approx(nearest)
        assert distances.upper[row] == pytest.approx(nearest)
    assert distances.exact.all()
    flipped = model.predict(distances.witness) != distances.prediction
    assert np.array_equal(flipped, np.isfinite(distances.upper))


@pytest.mark.parametrize("seed", range(8))
def test_distance_is_the_first_float_at_which_certify_says_broken(seed):
    model, X = random_model(seed)
    distances = min_distance(model, X, time_limit=None)
    assert np.array_equal(distances.lower, distances.upper)
    for radius in distances.upper[np.isfinite(distances.upper)]:
        for probe in radius, np.nextafter(radius, 0):
            certificates = certify(model, X, threat=Box(probe))
            assert np.array_equal(certificates.verdict == "robust", distances.lower > probe)
            assert distances.proven_accuracy(probe) == certificates.proven_accuracy()


def test_misclassified_rows_are_at_zero_and_rows_that_cannot_move_at_infinity():
    model, X = random_model(3)
    y = model.predict(X)
    y[0] = 1 - min(y[0], 1)
    distances = min_distance(model, X, y, threat=Box(1, movers=[1]))
    assert distances.lower[0] == distances.upper[0] == 0
    assert (distances.lower[1:][y[1:] != 1] == np.inf).all()
    assert distances.proven_accuracy([0, CUTS[-1]])[0] == 0.9


def test_choices_are_no_unit_of_distance():
    with pytest.raises(TypeError, match="Box or a Ball"):
        min_distance(*random_model(0), threat=Choices(list))
