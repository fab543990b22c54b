"""Stumps that describe a group of rows: one partition, or the trusted reference."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.threats import NumericThreat, Threat
from unswayed.votes.stumps import Stumps

_BANDS = 8  # a numeric column is cut into this many bands of about equal size
_MOST_CATEGORIES = 24
_MOST_ROWS = 256  # quantiles come from this many rows of a group, evenly spaced
_MOST_REFERENCE_ROWS = 2048
_MOST_REFERENCE_CELLS = 1 << 22  # wide references give fewer rows, down to `_MOST_ROWS`
_LEAST_VARIANCE = 0.1  # keeps a column that is nearly constant from being blown up

_FOUND = np.dtype([(name, "f8") for name in ("column", "low", "high", "centre", "scale")])


@dataclass(frozen=True, eq=False)
class StumpFeatures:
    """The features `(answers - centre) * scale`, in which all columns count about the same."""

    stumps: Stumps
    centre: Floats
    scale: Floats

    def take(self, which: Ints | Bools) -> StumpFeatures:
        return StumpFeatures(self.stumps.take(which), self.centre[which], self.scale[which])


def quantile_stumps(table: Table, starts: Ints, ends: Ints) -> tuple[StumpFeatures, Ints]:
    """Features for each group of rows `starts[i]:ends[i]`, and where each group's begin and end.

    They ask about quantiles, common categories and missing values, and none is constant on its
    group. Nothing outside a group has a say in its features.
    """
    categorical = table.schema.categorical
    room = sum(
        np.minimum(ends - starts, most + 1).sum() * np.sum(categorical == kind)
        for kind, most in ((False, _BANDS - 1), (True, _MOST_CATEGORIES))
    )
    found = np.empty(room, _FOUND)
    firsts = _choose(table.points, categorical, starts, ends, found)
    column, low, high, centre, scale = (
        found[name][: firsts[-1]].copy() for name in _FOUND.fields or ()
    )
    return StumpFeatures(Stumps(column.astype(np.int32), low, high), centre, scale), firsts


def reference_stumps(reference: Table, threat: Threat) -> tuple[StumpFeatures, Floats]:
    """The features of trusted rows, and their values on those rows.

    A stump's scale falls by the shares of its two sides that the threat unsettles, until it is
    left out.
    """
    affordable = max(_MOST_ROWS, _MOST_REFERENCE_CELLS // len(reference.schema.columns))
    n_rows = min(len(reference), _MOST_REFERENCE_ROWS, affordable)
    reference = reference.take(np.arange(n_rows) * len(reference) // n_rows)
    features = quantile_stumps(reference, np.array([0]), np.array([n_rows]))[0]
    stumps, scale = features.stumps, features.scale
    answers = stumps.answers(reference.points)
    if isinstance(threat, NumericThreat) and (region := threat.region(reference)).norm != 0:
        settled = ~stumps.unsettled(region)
        sides = [(settled & side).sum(axis=0) / side.sum(axis=0) for side in (answers, ~answers)]
        scale = scale * (sum(sides) - 1)
    centre, kept = answers.mean(axis=0), scale > 0
    return StumpFeatures(stumps, centre, scale).take(kept), ((answers - centre) * scale)[:, kept]


@kernel
def _choose(points: Floats, categorical: Bools, starts: Ints, ends: Ints, found: Array) -> Ints:
    firsts = np.zeros(len(starts) + 1, np.int64)
    rows, values = np.empty(_MOST_ROWS, np.uint64), np.empty(_MOST_ROWS)
    for group in range(len(starts)):
        size, count = ends[group] - starts[group], firsts[group]
        n_rows = min(size, _MOST_ROWS)
        for i in range(n_rows):
            rows[i] = starts[group] + i * size // n_rows
        for j in range(points.shape[1] if size > 1 else 0):
            n, first = firsts[0], count  # 0, but a literal would compile the subkernels twice
            for i in range(n_rows):
                n = _insert(values, n, points[rows[i], j] + 0.0)
            if 0 < n < n_rows:
                count = _add(found, count, -np.inf, np.inf, n)
            if n > 1 and values[0] < values[n - 1]:
                if categorical[j]:
                    count = _add_categories(values, n, found, count)
                else:
                    count = _add_thresholds(values, n, found, count)
            if count == first:
                continue
            variance = _LEAST_VARIANCE
            for s in range(first, count):
                found[s].centre /= n_rows
                variance += found[s].centre * (1 - found[s].centre)
            scale = 1 / np.sqrt(variance)
            for s in range(first, count):
                found[s].column, found[s].scale = j, scale
        firsts[group + 1] = count
    return firsts


@subkernel
def _insert(values: Floats, n: int, value: float) -> int:
    """Add a number to `n` sorted ones, unless it is missing, and return how many there are."""
    if value != value:
        return n
    for place in range(n):  # without branches, which would be mispredicted
        values[place], value = min(values[place], value), max(values[place], value)
    values[n] = value
    return n + 1


@subkernel
def _add(found: Array, count: int, low: float, high: float, n_accepted: int) -> int:
    found[count].low, found[count].high, found[count].centre = low, high, n_accepted
    return count + 1


@subkernel
def _add_categories(values: Floats, n: int, found: Array, count: int) -> int:
    start = 0
    for end in range(1, n + 1):
        if end == n or values[end] != values[start]:
            if (end - start) * _MOST_CATEGORIES >= n:
                count = _add(found, count, values[start] - 1, values[start], end - start)
            start = end
    return count


@subkernel
def _add_thresholds(values: Floats, n: int, found: Array, count: int) -> int:
    """For each quantile, the nearest gap between two distinct values."""
    passed, gap = 0, 0
    for following in range(1, n + 1):
        if following < n and values[following - 1] == values[following]:
            continue
        # This many quantiles are nearer to the last gap, or an earlier one, than to the next.
        nearer = (gap + following) * _BANDS // (2 * n) if following < n else _BANDS - 1
        if gap and nearer > passed:
            count = _add(found, count, _between(values[gap - 1], values[gap]), np.inf, n - gap)
            passed = nearer
        gap = following
    return count


@subkernel
def _between(below: float, above: float) -> float:
    """A threshold that parts two numbers, midway on a log scale, as raw columns have long tails."""
    middle = below / 2 + above / 2
    if below > 0 or above < 0:
        middle = np.sign(below) * np.sqrt(below * above)
    elif below == 0:
        middle = above / 4
    if below <= np.float32(middle) < above:  # members with such thresholds predict faster
        return np.float64(np.float32(middle))
    return middle if below <= middle < above else below
