"""Labels as indices into their sorted classes."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from unswayed.columns.values import with_nulls
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_CLASSES, refuse_above


def encode_labels(y: Any, n_rows: int, declared: Any = None) -> tuple[Array, Ints]:
    """The sorted classes, which are y's own unless `declared`, and each row's index into them."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    y = column_or_1d(with_nulls(y), warn=True)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(y)} labels.")
    labels, classes = pd.factorize(y, sort=True)
    if labels.min() < 0:
        raise InputError(f"y is missing (NaN) in row {labels.argmin()}: label or drop that row.")
    classes = np.asarray(classes, y.dtype)
    if declared is None:
        return _checked(classes), labels
    known = sorted_classes(declared)
    places = {label: place for place, label in enumerate(known.tolist())}
    for index, label in enumerate(classes.tolist()):
        if label not in places:
            raise InputError(
                f"y holds {label!r} in row {np.argmax(labels == index)}, which is not among "
                f"classes={list(places)[:20]}: correct that row, or add the label to classes."
            )
    return known, np.array([places[label] for label in classes.tolist()], np.intp)[labels]


def sorted_classes(declared: Any) -> Array:
    """The `classes` parameter as `classes_`."""
    listed = list(declared) if is_list_like(declared) else []
    if not listed or not all(map(np.isscalar, listed)) or pd.isna(listed).any():
        raise InputError(f"classes must be a list of labels, not {declared!r}.")
    if len({isinstance(label, str) for label in listed}) > 1 or len(set(listed)) < len(listed):
        raise InputError(f"classes must be distinct, and all text or all numbers: {listed[:20]}.")
    return _checked(np.array(sorted(listed), object if isinstance(listed[0], str) else None))


def _checked(classes: Array) -> Array:
    try:
        check_classification_targets(np.repeat(classes, 3))  # repeats spare a warning on few rows
    except (TypeError, ValueError) as error:
        raise InputError(f"{error} Labels must be all text or all whole numbers.") from None
    refuse_above(MAX_CLASSES, len(classes), "classes", "Is the target a number or an identifier?")
    return classes
