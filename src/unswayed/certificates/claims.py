"""What is to be proven about each row: that it keeps one label."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import canonical
from unswayed.columns.values import exact_array
from unswayed.runtime.arrays import Array, Bools, Ints
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat


@dataclass(frozen=True, eq=False)
class Claims:
    prediction: Array
    labels: Ints  # indices into the classes; -1 for a true label that the model never gives
    right: Bools  # the row itself gets its label
    moves: Bools

    @classmethod
    def about(cls, prediction: Array, y: Any, classes: Array, threat: Threat) -> Claims:
        """Each row should keep its true label, or without `y` its prediction."""
        predicted = class_indices(prediction, classes)
        if y is None:
            everyone = np.ones(len(predicted), bool)
            return cls(prediction, predicted, everyone, everyone)
        y = exact_array(y)
        if y.shape not in ((len(predicted),), (len(predicted), 1)):
            raise InputError(f"X has {len(predicted)} rows, but y has shape {y.shape}.")
        labels = class_indices(y.ravel(), classes)
        return cls(prediction, labels, labels == predicted, threat.moves(labels, classes))


def class_indices(labels: Array, classes: Array) -> Ints:
    """Each label's place among the classes, or -1."""
    indices, distinct = pd.factorize(np.asarray(labels))
    if indices.min(initial=0) < 0:
        raise InputError(f"y is missing in row {indices.argmin()}: label or drop that row.")
    places = {canonical(label): place for place, label in enumerate(classes)}
    kinds = {isinstance(label, str) for label in places}
    for label in distinct:
        if isinstance(label, str) not in kinds:
            raise InputError(
                f"y holds {canonical(label)!r}, but the model's classes are of another type: "
                f"{list(places)[:20]}."
            )
    return np.array([places.get(canonical(label), -1) for label in distinct], np.int64)[indices]
