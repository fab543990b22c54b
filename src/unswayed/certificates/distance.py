"""The smallest change that flips each row, bracketed by proofs and witnesses."""

import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from unswayed.certificates.claims import Claims
from unswayed.certificates.searching import check_time_limit, search_and_replay
from unswayed.certificates.sparse import open_rows
from unswayed.certificates.subjects import require_faithful
from unswayed.columns import Table
from unswayed.runtime.arrays import Array, Bools, Floats
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Box, NumericThreat, Region
from unswayed.threats.integers import inexact_integers
from unswayed.votes.subject import Subject

_CLOSE = 1e-9  # bounds this near, relatively, are as good as equal
_MOST_ROUNDS = 200
_PROBES_PER_LIMIT = 5  # one probe may use this part of a row's time


@dataclass(frozen=True, eq=False)
class Distances:
    """For each row, bounds on the smallest radius at which it is broken.

    Attributes
    ----------
    lower
        Proven: the row is robust at every radius below this. 0 for a misclassified row, and
        infinite for one that no change flips.
    upper, witness
        The radius of the closest attack found (infinite if none was), and X with each row moved
        to its attack, which the model's own `predict` confirmed.
    """

    prediction: Array
    lower: Floats
    upper: Floats
    witness: Any

    @property
    def exact(self) -> Bools:
        """Where the bounds meet: to nine digits for a ball or a linear model, else exactly.

        A ball on float32 rows seldom comes that close.
        """
        return self.lower >= self.upper * (1 - _CLOSE)

    def proven_accuracy(self, radius: Any = 0.0) -> Any:
        """The share of rows proven robust at a radius, or at each of an array of radii."""
        return _share_above(self.lower, radius)

    def unbroken_share(self, radius: Any = 0.0) -> Any:
        """The share of rows with no known attack: an upper bound on the robust accuracy."""
        return _share_above(self.upper, radius)


def min_distance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    threat: NumericThreat | None = None,
    time_limit: float | None = 1.0,
    n_jobs: int | None = None,
) -> Distances:
    """Bound the smallest change that takes each row's label (without `y`, its prediction) away.

    `threat` is the unit of distance. The default, `Box(1)`, gives L-infinity distances in the
    columns' own units, and `Ball(1, 2)` Euclidean ones. For any other the distance is the factor
    on its offsets or radius; its bounds, swaps and `max_changes` apply at every factor above 0.
    `time_limit` is seconds a row, on average. The rest is as in `certify`.
    """
    seconds = check_time_limit(time_limit)
    threat = Box(1.0) if threat is None else threat
    if not isinstance(threat, NumericThreat):
        raise InputTypeError(f"Distances need a Box or a Ball as their unit, not {threat!r}.")
    subject, X, sparse = open_rows(model, X)
    table = Table.read(X, subject.schema)
    claims = Claims.about(np.asarray(subject.predict(X)), y, subject.classes, threat)
    require_faithful(subject, table, claims.prediction)
    region = threat.region(table, claims.moves)
    region = replace(region, obstacle=inexact_integers(region, growing=True))
    lower, upper, points = _bracket(subject, region, claims, seconds, n_jobs)
    witness = region.decode(points)
    return Distances(
        claims.prediction, lower, upper, sparse.restored(witness) if sparse else witness
    )


def _bracket(
    subject: Subject, region: Region, claims: Claims, time_limit: float, n_jobs: int | None
) -> tuple[Floats, Floats, Floats]:
    """Probe each row at one radius a round. Regions grow with the radius, so a proof settles
    all smaller radii and a witness all larger ones; the choice of probes affects only speed."""
    n, points = len(region), region.points.copy()
    proven = np.where(claims.right & ~region.moving, np.inf, 0.0)
    upper = np.where(claims.right, np.inf, 0.0)
    hard_low, hard_high = np.full(n, np.inf), np.zeros(n)  # the span of undecided probes
    seconds, limit = np.full(n, time_limit), time_limit / _PROBES_PER_LIMIT
    for turn in range(_MOST_ROUNDS):
        hard_high[hard_high >= upper] = 0.0
        below = _between(proven, np.minimum(hard_low, upper))
        # One probe just short of the witness often proves it to be the closest.
        short = upper * (1 - _CLOSE / 2) if region.norm in (1, 2) else np.nextafter(upper, 0)
        short[(upper == np.inf) | (short <= proven)] = np.nan
        above = np.where(hard_high > proven, _between(hard_high, upper), short)
        first, second = (above, below) if turn % 2 else (below, above)
        probes = np.where(np.isnan(first), second, first)
        rows = np.flatnonzero(~np.isnan(probes) & (seconds >= 0))
        if not len(rows):
            break
        start = time.perf_counter()
        probed = region.take(rows).scaled(probes[rows])
        everyone = np.arange(len(rows))
        search = search_and_replay(subject, probed, claims.labels[rows], everyone, limit, n_jobs)
        found, held = rows[search.found], rows[search.holds & ~search.found]
        hard = rows[~search.holds & ~search.found]
        proven[held], points[found] = probes[held], search.points[search.found]
        upper[found] = region.take(found).least_scale(points[found])
        hard_low[hard_low <= proven] = np.inf
        hard_low[hard] = np.minimum(hard_low[hard], probes[hard])
        hard_high[hard] = np.maximum(hard_high[hard], probes[hard])
        elapsed = (time.perf_counter() - start) * min(effective_n_jobs(n_jobs), len(rows))
        charge = min(limit, elapsed / max(1, len(hard)))
        seconds[hard] -= charge
        seconds[rows] -= (elapsed - charge * len(hard)) / len(rows) if turn else 0.0
    return np.minimum(np.nextafter(proven, np.inf), upper), upper, points


def _between(low: Floats, high: Floats) -> Floats:
    """A radius worth probing between two others; NaN if there is none."""
    with np.errstate(over="ignore"):
        growing = np.where(low == 0, 1.0, np.where(low < 1e12, low * 64, np.inf))
        middle = np.where(low == 0, high / 4, np.sqrt(low) * np.sqrt(np.where(low > 0, high, 0)))
    probes = np.where(high == np.inf, growing, middle)
    return np.where((probes > low) & (low < high * (1 - _CLOSE / 2)), probes, np.nan)


def _share_above(distances: Floats, radius: Any) -> Any:
    if not np.all(np.asarray(radius) >= 0):
        raise InputError(f"radius must be 0 or more, not {radius!r}.")
    within = np.searchsorted(np.sort(distances[distances < np.inf]), radius, side="right")
    return (len(distances) - within) / len(distances)
