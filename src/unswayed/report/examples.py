"""One attack of each kind on the ordinary model, to set beside the proofs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unswayed.attacks import smallest_poisoning
from unswayed.certificates import Certificates
from unswayed.columns import Table, canonical
from unswayed.report.witnesses import in_few_digits
from unswayed.threats import Box
from unswayed.votes.subject import Subject

_POISONED_ROWS_TRIED = 3  # each try refits the model several times


@dataclass(frozen=True)
class Evasion:
    """A test row that the ordinary model gets right, until these cells change.

    `changes` maps each column to its value before and after. `defended_verdict` is the defended
    model's verdict on the same row.
    """

    row: Any
    label: Any
    prediction: Any
    changes: dict[str, tuple[Any, Any]]
    defended_verdict: str


@dataclass(frozen=True)
class Poisoned:
    """A test row that the ordinary model gets right, until it trains on `inserted` more rows.

    The defended model is proven right on it after `defended_radius` edits of any kind.
    """

    row: Any
    label: Any
    prediction: Any
    inserted: int
    defended_radius: float


def find_evasion(
    model: Any,
    X: pd.DataFrame,
    y: pd.Series,
    threat: Box,
    attacked: Certificates,
    defended: Certificates,
) -> Evasion | None:
    """The attack that changes the fewest columns, on a row that the defence holds if possible."""
    rows = np.flatnonzero(attacked.changed.any(axis=1))
    if not len(rows):
        return None
    row = rows[
        np.lexsort((attacked.changed[rows].sum(axis=1), defended.poison_radius[rows] < 0))[0]
    ]
    label = canonical(y.iloc[row])
    before, after = X.iloc[[row]], attacked.witness.iloc[[row]]
    prediction, changes = needed_changes(model.as_subject(), before, after, label, threat)
    return Evasion(canonical(X.index[row]), label, prediction, changes, str(defended.verdict[row]))


def needed_changes(
    model: Subject,
    before: pd.DataFrame,
    after: pd.DataFrame,
    label: Any,
    threat: Box,
    size: float = 1,
) -> tuple[Any, dict[str, tuple[Any, Any]]]:
    """The prediction for a one-row witness, and its changes, less those it can do without.

    They are rounded as far as `size` times the threat has room for.
    """

    def changes() -> dict[str, tuple[Any, Any]]:
        cells = {n: (canonical(before[n].iloc[0]), canonical(after[n].iloc[0])) for n in before}
        return {name: (was, now) for name, (was, now) in cells.items() if was != now}

    for name in changes():
        undone = after.copy()
        undone[name] = before[name].array
        if model.predict(undone)[0] != label:
            after = undone
    region = threat.region(Table.read(before, model.schema)).scaled(size)
    after = in_few_digits(model, after, region)
    return canonical(model.predict(after)[0]), changes()


def find_poisoning(
    model: Any,
    training: tuple[pd.DataFrame, pd.Series],
    X: pd.DataFrame,
    y: pd.Series,
    defended: Certificates,
    budget: int,
) -> Poisoned | None:
    """An attack within the budget on one of the model's weakest rows that the defence holds."""
    if not budget:
        return None
    rows = np.flatnonzero((defended.poison_radius >= budget) & (model.predict(X) == y.to_numpy()))
    confidence = model.predict_proba(X).max(axis=1)[rows]
    for row in rows[np.argsort(confidence, kind="stable")[:_POISONED_ROWS_TRIED]]:
        attack = smallest_poisoning(model, *training, X.iloc[[row]], budget, kinds="insertion")
        if attack.succeeded:
            return Poisoned(
                row=canonical(X.index[row]),
                label=canonical(y.iloc[row]),
                prediction=canonical(attack.after),
                inserted=int(attack.cost),
                defended_radius=float(defended.poison_radius[row]),
            )
    return None
