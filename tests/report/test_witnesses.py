from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from unswayed import Box
from unswayed.columns import Schema, Table
from unswayed.report.examples import needed_changes
from unswayed.report.witnesses import in_few_digits
from unswayed.report.words import change, movement


def model_of(rule, X):
    return SimpleNamespace(predict=lambda X: rule(X["a"].to_numpy()), schema_=Schema.infer(X))


@pytest.mark.parametrize(
    ("start", "radius", "found", "limit", "shown"),
    [
        (1, 5, np.nextafter(2.5, 3), np.inf, 2.50001),
        (-1, 5, np.nextafter(-2.5, -3), np.inf, -2.50001),
        (1, 1.5000002, np.nextafter(2.5, 3), np.inf, 2.5000001),  # the threat has little room
        (1, 5, np.nextafter(2.5, 3), 2.500000005, 2.500000001),  # and here the model has
        (1, np.nextafter(2.5, 3) - 1, np.nextafter(2.5, 3), np.inf, np.nextafter(2.5, 3)),
        (1, 1e9, 123456789.0, np.inf, 123456789),
    ],
)
def test_a_witness_is_as_short_as_the_threat_and_the_model_allow(
    start, radius, found, limit, shown
):
    X = pd.DataFrame({"a": [float(start)], "b": [1 / 3], "c": [np.nan], "d": ["x"]})
    model = model_of(lambda a: (abs(a) > 2.5) & (abs(a) < limit), X)
    region = Box(radius).region(Table.read(X, model.schema_))
    pd.testing.assert_frame_equal(
        in_few_digits(model, X.assign(a=found), region), X.assign(a=float(shown)), check_exact=True
    )


def test_the_value_shown_in_an_audit_is_one_that_works():
    X = pd.DataFrame({"a": [1 / 3], "b": [0.0]})
    witness = X.assign(a=np.nextafter(2.5, 3), b=1.0)
    model = SimpleNamespace(predict=lambda X: X["a"].to_numpy() > 2.5, schema=Schema.infer(X))
    _, changes = needed_changes(model, X, witness, False, Box(5))
    assert list(changes) == ["a"]
    assert change(*changes["a"]) == ("0.333333", "2.50001")
    assert change(1.0, float(np.nextafter(2.5, 3))) == ("1", "2.5000000000000004")


def test_offsets_are_signed_unless_they_are_zero():
    assert [movement((-np.inf, 0.0)), movement((0.0, 2.0))] == ["-∞ to 0", "0 to +2"]
