"""Certificates counted up: by outcome, by class and by attacked column."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from unswayed.certificates import Certificates
from unswayed.certificates.results import BROKEN
from unswayed.columns.values import exact_array
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError

OUTCOMES = ("proven", "neither proven nor broken", "broken by a change to the row", "misclassified")


def true_labels(y: Any, n_rows: int) -> Array:
    labels = exact_array(y).ravel()
    if len(labels) != n_rows:
        raise InputError(f"There are {n_rows} rows, but y has {len(labels)} labels.")
    return labels


def outcomes_by_class(certificates: Certificates, y: Any, poison: int = 0) -> pd.DataFrame:
    """Rows of each true class (the index) with each of `OUTCOMES` (the columns)."""
    labels = true_labels(y, len(certificates))
    wrong, broken = certificates.prediction != labels, certificates.verdict == BROKEN
    outcome = np.select([wrong, broken, certificates.poison_radius < poison], [3, 2, 1])
    places, classes = pd.factorize(labels, sort=True)
    counts = np.zeros((len(classes), len(OUTCOMES)), np.int64)
    np.add.at(counts, (places, outcome), 1)
    return pd.DataFrame(counts, classes, OUTCOMES)


def count_attacks(certificates: Mapping[str, Certificates]) -> pd.Series:
    """For each model, the rows that it gets right until they are changed."""
    return pd.Series({name: c.changed.any(axis=1).sum() for name, c in certificates.items()})


def attacked_columns(certificates: Mapping[str, Certificates], top: int) -> pd.DataFrame:
    """(columns, models): shares of each model's attacks, for the columns that most attacks use."""
    shares = pd.DataFrame({name: c.attacked_columns() for name, c in certificates.items()})
    uses = (shares * count_attacks(certificates)).sum(axis=1)
    return shares.fillna(0.0).loc[uses.nlargest(top).index]


def confidence_interval(proven: int, n_rows: int) -> tuple[float, float]:
    """The exact (Clopper-Pearson) 95% interval for the share of all rows from the same source."""
    interval = binomtest(int(proven), int(n_rows)).proportion_ci(0.95, "exact")
    return float(interval.low), float(interval.high)
