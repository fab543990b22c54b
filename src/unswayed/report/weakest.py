"""The correctly classified rows that are closest to falling."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from unswayed.certificates import Distances
from unswayed.certificates.subjects import subject_of
from unswayed.columns import canonical
from unswayed.report.audit import Audit
from unswayed.report.examples import needed_changes
from unswayed.runtime.arrays import Ints

WEAKEST_ROWS = 6
_ROOM_TO_ROUND = 1.001  # a reach is shown to three digits


@dataclass(frozen=True)
class WeakRow:
    """A test row of the defended model, with the closest attack on it if there is one.

    `reach` is the attack's size in multiples of the threat. It turns the answer to `prediction`
    through `changes`, which maps each column to its value before and after.
    """

    name: Any
    label: Any
    poison_radius: float
    reach: float = np.inf
    prediction: Any = None
    changes: dict[str, tuple[Any, Any]] = field(default_factory=dict)


def nearest_to_a_flip(audit: Audit, searches: list[tuple[Ints, Distances]]) -> list[WeakRow]:
    """Each search is some test rows, and the defended model's distances on them."""
    attacks = [
        (float(distances.upper[place]), int(rows[place]), distances.witness, place)
        for rows, distances in searches
        for place in np.flatnonzero((distances.upper > 0) & (distances.upper < np.inf))
    ]
    weakest, model = [], subject_of(audit.defended.model, audit.X_test)
    for reach, row, witness, place in sorted(attacks, key=lambda attack: attack[:2])[:WEAKEST_ROWS]:
        name, label, radius = _about(audit, row)
        before, after = audit.X_test.iloc[[row]], witness.iloc[[place]]
        size = min(reach * _ROOM_TO_ROUND, 1) if reach <= 1 else reach * _ROOM_TO_ROUND
        attack = needed_changes(model, before, after, label, audit.threat, size)
        weakest.append(WeakRow(name, label, radius, reach, *attack))
    return weakest


def least_poison(audit: Audit) -> list[WeakRow]:
    """The robust rows with the smallest poison radii."""
    radii = audit.defended.certificates.poison_radius
    order = np.argsort(radii, kind="stable")
    return [WeakRow(*_about(audit, row)) for row in order[radii[order] >= 0][:WEAKEST_ROWS]]


def _about(audit: Audit, row: int) -> tuple[Any, Any, float]:
    radius = audit.defended.certificates.poison_radius[row]
    return audit.X_test.index[row], canonical(audit.y_test.iloc[row]), radius
