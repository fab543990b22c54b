"""Labels as indices into their sorted classes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_CLASSES, refuse_above


def encode_labels(y: Any, n_rows: int) -> tuple[Array, Ints]:
    """The sorted classes, and each row's index into them."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(y)} labels.")
    labels, classes = pd.factorize(y, sort=True)
    if labels.min() < 0:
        raise InputError(f"y is missing (NaN) in row {labels.argmin()}: label or drop that row.")
    classes = np.asarray(classes, y.dtype)
    check_classification_targets(np.repeat(classes, 3))  # repeats spare a warning on few rows
    refuse_above(MAX_CLASSES, len(classes), "classes", "Is the target a number or an identifier?")
    return classes, labels
