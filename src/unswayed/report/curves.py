"""Proven accuracy against a growing attacker. Every line of a chart is about the same rows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from unswayed.attacks import smallest_poisoning
from unswayed.certificates import Certificates, Distances
from unswayed.certificates.results import BROKEN, ROBUST
from unswayed.columns import Table, canonical, take_rows
from unswayed.conflicts import accuracy_ceiling
from unswayed.report.words import count
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.threats import Ball, Box, NumericThreat, Region

RADIUS_ROWS = 1000
RADIUS_SECONDS_A_ROW = 0.02
ATTACKED_ROWS = 30
ATTACK_SECONDS = 30.0

_SPAN = 2  # a chart runs to this many times the declared attacker
_CEILING_STEPS = 20
_FEWEST_ATTACKED = 8
_OVERTIME = 4  # the fewest rows may take this many times the seconds allowed


@dataclass(frozen=True, eq=False)
class Chart:
    """Curves over the attacker's size, from 0 to `end`.

    A model's curve is each row's distance to a flip, be it a radius or a number of edits.
    `ceiling` is the sizes at which it was worked out and its values there. It never rises, so each
    value is an upper bound until the next. Ticks show sizes times `unit`. Upper bounds are
    drawn only if the rows were `attacked`.
    """

    curves: dict[str, Distances]
    axis: str
    declared: float
    end: float
    all_rows: int
    majority: float | None = None
    ceiling: tuple[Floats, Floats] | None = None
    unit: float = 1.0
    whole_sizes: bool = False
    attacked: bool = True

    @property
    def n_rows(self) -> int:
        return len(next(iter(self.curves.values())).lower)

    @property
    def rows_in_words(self) -> str:
        rows = count(self.all_rows, "row")
        return rows if self.n_rows == self.all_rows else f"{self.n_rows:,} of {rows}, at random"


def random_rows(n_rows: int, most: int, seed: int) -> Ints:
    """Positions in random order, so that any prefix is a fair sample."""
    return np.random.default_rng(seed).permutation(n_rows)[:most]


def ceiling_of(X: Any, y: Array, threat: NumericThreat, size: float = 1.0) -> float:
    """No classifier keeps more of these rows against this multiple of the threat."""
    return float(accuracy_ceiling(X, y, _Scaled(threat, size)))


def sharpened(distances: Distances, certificates: Certificates, rows: Ints) -> Distances:
    """These rows' distances, in multiples of the threat, with what a longer search found at 1."""
    proven = certificates.verdict[rows] == ROBUST
    lower = np.where(proven, np.maximum(distances.lower, np.nextafter(1, 2)), distances.lower)
    better = (certificates.verdict[rows] == BROKEN) & (distances.upper > 1)
    witness = distances.witness
    if better.any():
        both = pd.concat([witness, certificates.witness.iloc[rows]])
        witness = both.iloc[np.arange(len(rows)) + better * len(rows)]
    return Distances(distances.prediction, lower, np.where(better, 1, distances.upper), witness)


def radius_chart(
    curves: dict[str, Distances], X: Any, y: Array, threat: NumericThreat, all_rows: int
) -> Chart:
    """Add the landmarks of these rows to curves that were measured on them."""
    sizes = np.linspace(0, _SPAN, _CEILING_STEPS + 1)
    ceilings = np.array([ceiling_of(X, y, threat, size) for size in sizes])
    radius = _single_radius(threat)
    axis = "Radius" if radius else "Attacker's reach, in multiples of the threat"
    return Chart(curves, axis, 1, _SPAN, all_rows, _majority(y), (sizes, ceilings), radius or 1.0)


def poison_curve(certificates: Certificates) -> Distances:
    """A row that evasion breaks needs no poison; of the others, no attack is known yet."""
    upper = np.where(certificates.verdict == BROKEN, 0.0, np.inf)
    return Distances(certificates.prediction, certificates.poison_radius + 1, upper, None)


def poison_chart(
    curves: dict[str, Distances], budget: int, y: Array | None = None, ceiling: float | None = None
) -> Chart:
    """Without a budget, the chart runs until nine in ten of the best model's proofs have ended."""
    finite = [curve.lower[curve.lower < np.inf] for curve in curves.values()]
    reach = max((np.quantile(limits, 0.9) for limits in finite if len(limits)), default=0)
    return Chart(
        curves,
        "Training rows inserted or deleted",
        declared=budget,
        end=max(_SPAN * budget or int(reach), 2),
        all_rows=len(next(iter(curves.values())).lower),
        majority=None if y is None else _majority(y),
        ceiling=None if ceiling is None else (np.zeros(1), np.array([ceiling])),
        whole_sizes=True,
        attacked=False,
    )


def attacked_chart(
    chart: Chart,
    models: Mapping[str, Any],
    training: tuple[Any, Any],
    X: Any,
    y: Array,
    threat: NumericThreat,
    seed: int,
    seconds: float = ATTACK_SECONDS,
) -> Chart | None:
    """A poison chart cut down to the random rows that there was time to attack with refits.

    A row that was not attacked says nothing about the attacks, so it is left out of every line.
    None as soon as the pace shows that too few rows would be left to draw. Triggers cost many
    refits, so they get what time is left, on rows that have a proof to test.
    """

    costs = {name: curve.upper.copy() for name, curve in chart.curves.items()}

    def attack(name: str, row: int, kind: str) -> None:
        most = int(min(chart.end, costs[name][row] - 1))
        if most >= chart.curves[name].lower[row]:  # or else it is settled all along the chart
            target = take_rows(X, np.array([row]))
            found = smallest_poisoning(
                models[name], *training, target, most, kinds=kind, threat=threat
            )
            if found.after != y[row]:
                costs[name][row] = found.cost

    rows, start = random_rows(len(y), ATTACKED_ROWS, seed), monotonic()
    for done, row in enumerate(rows):
        spent = monotonic() - start
        if done >= _FEWEST_ATTACKED and spent > seconds:
            rows = rows[:done]
            break
        if spent >= _OVERTIME * seconds * (done + 1) / _FEWEST_ATTACKED:
            return None
        for name in costs:
            attack(name, row, "insertion")
    for row, name in product(rows, costs):
        moves = threat != Box() and (threat.movers is None or canonical(y[row]) in threat.movers)
        if moves and chart.curves[name].lower[row] > 1 and monotonic() - start < seconds:
            attack(name, row, "trigger")
    curves = {
        name: Distances(curve.prediction[rows], curve.lower[rows], costs[name][rows], None)
        for name, curve in chart.curves.items()
    }
    ceiling = ceiling_of(take_rows(X, rows), y[rows], threat)
    sampled = poison_chart(curves, int(chart.declared), y[rows], ceiling)
    return replace(sampled, end=chart.end, all_rows=len(y), attacked=True)


def _majority(y: Array) -> float:
    return float(pd.Series(y).value_counts(normalize=True).max())


def _single_radius(threat: NumericThreat) -> float | None:
    plain = isinstance(threat, Ball) or (isinstance(threat, Box) and not threat.columns)
    radius = getattr(threat, "radius", None)
    return radius if plain and isinstance(radius, float) and radius < np.inf else None


class _Scaled(Box):
    """A threat with its offsets multiplied as `min_distance` does, for a sample of the rows.

    It shows its rules as a `Box`, from which the ceiling learns the categories that swaps offer.
    """

    threat: NumericThreat
    factor: float

    def __init__(self, threat: NumericThreat, factor: float) -> None:
        rules = getattr(threat, "columns", None)
        self._freeze(threat.movers, threat=threat, factor=float(factor), columns=rules)

    def moves(self, labels: Ints, classes: Array) -> Bools:
        """A sample may lack a class that attacks."""
        movers = [self.movers is None or canonical(label) in self.movers for label in classes]
        return np.array(movers)[labels]

    def region(self, table: Table, moves: Bools | None = None) -> Region:
        return self.threat.region(table, moves).scaled(self.factor)
