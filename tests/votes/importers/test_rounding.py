import numpy as np
import pytest

from unswayed.votes.importers.rounding import last_at_most, last_below, sum_error

LARGEST = float(np.finfo(np.float32).max)


def narrow(values):
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


@pytest.fixture
def floats():
    bits = np.random.default_rng(0).integers(2**32, size=20_000).astype(np.uint32)
    edges = np.array([0.0, -0.0, 1e-45, -1e-45, 1, -1, 2**24, LARGEST, -LARGEST], np.float32)
    values = np.append(bits.view(np.float32), edges)
    return values[np.isfinite(values)]


def test_last_float_below_a_float32_threshold(floats):
    last = last_below(floats)
    assert (narrow(last) < floats).all()
    assert (narrow(np.nextafter(last, np.inf)) >= floats).all()


@pytest.mark.parametrize("factor", [1, 1 + 2**-24, 1 - 2**-25, 1 + 2**-52, 1 - 2**-52])
def test_last_float_at_most_a_float64_threshold(floats, factor):
    threshold = floats.astype(float) * factor
    last = last_at_most(threshold)
    assert (narrow(last) <= threshold).all()
    assert (narrow(np.nextafter(last, np.inf)) > threshold).all()


def test_an_infinite_threshold_keeps_every_number_left():
    assert last_at_most(np.array([np.inf]))[0] == np.inf


def test_sum_error_covers_a_sum_that_always_rounds_one_way():
    terms = np.array([1.0] + [0.999 * 2**-24] * 999, np.float32)
    error = terms.astype(float).sum() - float(np.cumsum(terms)[-1])
    assert error <= sum_error(999, terms.astype(float).sum(), np.float32) <= 1.01 * error
