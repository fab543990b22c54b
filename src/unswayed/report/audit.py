"""An audit: ordinary and robust models, trained on the same rows and proven on the same rows.

It is computed once. The terminal, the JSON output and the HTML report all read the result.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from unswayed.certificates import Certificates, certify
from unswayed.certificates.searching import check_time_limit
from unswayed.columns import canonical
from unswayed.conflicts import accuracy_ceiling
from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.report.examples import Evasion, Poisoned, find_evasion, find_poisoning
from unswayed.runtime.errors import InputError
from unswayed.threats import Box

ORDINARY = "ordinary forest"


@dataclass(frozen=True, eq=False)
class Entry:
    """One fitted model, and its certificates for the test rows under the audit's threat.

    `given` says that it came fitted, on rows that the audit does not know.
    """

    name: str
    model: Any
    certificates: Certificates
    accuracy: float
    given: bool = False


@dataclass(frozen=True, eq=False)
class Audit:
    """What an audit found. Rows are known by their index, which for a file is their line.

    Attributes
    ----------
    threat, budget
        What the attacker may do to a row, and how many training rows they may insert or delete.
    entries
        The ordinary model first, and the one with the fullest defence last.
    majority_class, majority_share
        The commonest test label, and the accuracy of always answering it.
    ceiling
        No classifier has a higher proven accuracy on the test rows.
    evasion, poisoning
        An attack of each kind on the ordinary model, if one was found.
    command
        The command line that repeats the audit, if it came from one.
    """

    X_train: pd.DataFrame
    y_train: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series
    threat: Box
    budget: int
    seed: int
    time_limit: float
    entries: tuple[Entry, ...]
    majority_class: Any
    majority_share: float
    ceiling: float
    evasion: Evasion | None
    poisoning: Poisoned | None
    command: str = ""

    @property
    def ordinary(self) -> Entry:
        return self.entries[0]

    @property
    def defended(self) -> Entry:
        return self.entries[-1]

    @property
    def proven_accuracy(self) -> float:
        """The defended model's, against the threat and the budget together."""
        return self.defended.certificates.proven_accuracy(self.budget)


def run_audit(
    X_train: pd.DataFrame,
    y_train: pd.Series,
    X_test: pd.DataFrame,
    y_test: pd.Series,
    *,
    threat: Box,
    budget: int = 0,
    models: Mapping[str, Any] | None = None,
    seed: int = 0,
    time_limit: float | None = 1.0,
    command: str = "",
    announce: Callable[[str], None] = lambda stage: None,
    prove: Callable[..., Certificates] = certify,
) -> Audit:
    """Compare `models`, by default a robust forest, with an ordinary forest.

    A fitted model is taken as it is. Of any other, a clone is fitted on the training rows.
    `announce` is told of each stage as it begins, and `prove` stands in for `certify`, so that a
    caller can show progress.
    """
    seconds = check_time_limit(time_limit)
    if models and ORDINARY in models:
        raise InputError(f"The audit has its own {ORDINARY!r}: give your model another name.")
    models = models or {"robust forest": RobustBaggingClassifier(threat=threat, random_state=seed)}
    entries = []
    for name, model in {ORDINARY: RobustBaggingClassifier(random_state=seed), **models}.items():
        if not (given := _is_fitted(model)):
            announce(f"Training the {name}")
            model = clone(model)
            model.fit(X_train, y_train)
        announce(f"Proving the {name}")
        certificates = prove(model, X_test, y_test, threat=threat, time_limit=time_limit)
        entries.append(Entry(name, model, certificates, accuracy_of(certificates, y_test), given))
    announce("Finding the ceiling")
    ceiling = float(accuracy_ceiling(X_test, y_test, threat))
    announce("Attacking the ordinary forest")
    ordinary, defended = entries[0], entries[-1].certificates
    evasion = find_evasion(ordinary.model, X_test, y_test, threat, ordinary.certificates, defended)
    poisoning = find_poisoning(ordinary.model, (X_train, y_train), X_test, y_test, defended, budget)
    majority_class, majority_share = majority_of(y_test)
    return Audit(
        X_train, y_train, X_test, y_test, threat, budget, seed, seconds, tuple(entries),
        majority_class, majority_share, ceiling, evasion, poisoning, command,
    )  # fmt: skip


def _is_fitted(model: Any) -> bool:
    if not hasattr(model, "fit"):  # such as a booster
        return True
    try:
        check_is_fitted(model)
    except NotFittedError:
        return False
    return True


def accuracy_of(certificates: Certificates, y: pd.Series) -> float:
    return float(np.mean(certificates.prediction == y.to_numpy()))


def majority_of(y: pd.Series) -> tuple[Any, float]:
    """The commonest label, and its share."""
    shares = y.value_counts(normalize=True).sort_index()
    return canonical(shares.idxmax()), float(shares.max())
