"""The ends of U(x), against sums that are worked out in `decimal`."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from twins import readings, typed

from unswayed import Ball, Box
from unswayed.columns import Schema, Table

SHORT = st.builds(
    lambda digits, power: float(f"{digits}e{power}"), st.integers(0, 9999), st.integers(-6, 3)
)
SIZES = SHORT | st.floats(0, 1e300) | st.integers(-80, 80).map(lambda power: 2.0**power)
NUMBERS = SIZES | SIZES.map(lambda size: -size)
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def region_of(threat, X):
    return threat.region(Table.read(X, Schema.infer(X)))


def ends_of(threat, X):
    region = region_of(threat, X)
    return region.low.ravel().tolist(), region.high.ravel().tolist()


@quick
@given(st.lists(NUMBERS, min_size=1, max_size=8), SIZES, SIZES)
@example([3.34, 3.36, -0.01, 0.30000000000000004, 1e23, 5e-324], 0.3, 0.01)
def test_each_end_is_the_furthest_reading(values, down, up):
    low, high = ends_of(Box((-down, up)), np.array(values)[:, None])
    assert low == [min(readings(x, -down)) for x in values]
    assert high == [max(readings(x, up)) for x in values]


@pytest.mark.parametrize("dtype", [float, np.float32, np.float16])
@pytest.mark.parametrize("radius", [0.01, 0.5, 1 / 3, 2.0**-30])
def test_so_it_is_for_numbers_of_all_lengths(dtype, radius):
    rng = np.random.default_rng(0)
    long = rng.normal(size=300) * 10.0 ** rng.integers(-16, 4, 300)
    values = np.concatenate([long, long.round(2), long.astype(np.float32) * 8]).astype(dtype)
    low, high = ends_of(Box(radius), values[:, None])
    assert low == [min(float(x), *readings(x, -radius, dtype)) for x in values]
    assert high == [max(float(x), *readings(x, radius, dtype)) for x in values]


def test_every_power_of_two_is_spelled_as_python_spells_it():
    values = 2.0 ** np.arange(-1074, 1023, 1.0)
    offsets = [(-x * 0.99, 0) for x in values.tolist()]  # what is left shows x's last digits
    low, _ = ends_of(Box(offsets), values[None])
    assert low == [min(readings(x, by)) for x, (by, _) in zip(values, offsets, strict=True)]


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_narrow_numbers_are_spelled_as_numpy_spells_them(dtype):
    limits, size = np.finfo(dtype), np.dtype(dtype).itemsize
    powers = (2.0 ** np.arange(limits.minexp - limits.nmant, 12)).astype(dtype)
    bits = np.random.default_rng(0).integers(1, dtype(2000).view(f"i{size}"), 3000, f"i{size}")
    values = np.concatenate([powers, np.nextafter(powers, dtype(9e3)), bits.view(dtype)])
    low, high = ends_of(Box(1e-99), values[:, None])
    spelled = values.astype(str).astype(float)
    assert low == np.minimum(values, spelled).tolist()
    assert high == np.maximum(values, spelled).tolist()


def test_exact_sums_are_not_widened():
    for dtype in float, np.float32, int:
        X = np.array([[1], [-3], [1000]], dtype)
        assert ends_of(Box(0.5), X) == ([0.5, -3.5, 999.5], [1.5, -2.5, 1000.5])
    assert region_of(Ball(2, 1, integers=True), X).budgets.tolist() == [2, 2, 2]


def test_bounds_and_integers_come_after_the_sum():
    assert ends_of(Box(0.01, bounds=(3.335, 3.35)), [[3.34]]) == ([3.335], [3.35])
    assert ends_of(Box((-1.9, 2), integers=True), [[3]]) == ([2], [5])
    X = np.array([[0.09]], np.float32)  # such a column holds the bound 0.1 as a larger number
    assert ends_of(Box((0, 1), bounds=(0, 0.1)), X)[1] == [float(np.float32(0.1))]


@pytest.mark.parametrize(
    "build",
    [
        lambda cells: pd.DataFrame(cells),
        lambda cells: pd.DataFrame(cells).astype({"narrow": "Float32"}),
        lambda cells: pd.DataFrame(cells).astype({"narrow": "float32[pyarrow]"}),
        lambda cells: pd.DataFrame(cells).astype({"narrow": pd.SparseDtype(np.float32)}),
        lambda cells: pl.DataFrame(cells),
        lambda cells: pl.DataFrame(cells).to_arrow(),
    ],
)
def test_each_column_of_a_frame_is_read_in_its_own_type(build):
    values = np.arange(300, 340) / 100
    region = region_of(Box(0.01), build({"wide": values, "narrow": values.astype(np.float32)}))
    for column, dtype in enumerate([float, np.float32]):
        expected = [max(readings(dtype(x), 0.01, dtype)) for x in values]
        assert region.high[:, column].tolist() == region.ends(column)[1].tolist() == expected


@quick
@given(SHORT, SHORT.filter(bool), st.lists(SHORT, min_size=1, max_size=4))
@example(0.0, 0.7, [3.0])
def test_a_factor_on_the_offsets_is_worked_out_on_paper_too(x, radius, factors):
    region = region_of(Box(radius), [[x]] * len(factors)).scaled(np.array(factors))
    for high, factor in zip(region.high[:, 0], factors, strict=True):
        on_paper = float(Decimal(repr(factor)) * Decimal(repr(radius)))
        assert high == max(readings(x, max(on_paper, factor * radius)))


@quick
@given(SHORT, SHORT.filter(bool), SHORT.filter(bool), st.sampled_from([float, np.float32]))
def test_the_least_scale_reaches_a_point_and_the_float_below_does_not(x, move, radius, dtype):
    region = region_of(Ball(radius), np.array([[x, x]], dtype))
    points = np.array([[typed(x, move), region.points[0, 1]]])
    least = region.least_scale(points)
    assert region.scaled(least).contains(points)
    assert not region.scaled(math.nextafter(least[0], 0)).contains(points)
