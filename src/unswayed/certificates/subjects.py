"""From whatever a user passes as a model to a `Subject`."""

from typing import Any

import numpy as np

from unswayed.certificates.claims import class_indices
from unswayed.columns import Table
from unswayed.runtime.arrays import Array
from unswayed.runtime.errors import InputError
from unswayed.votes.subject import Subject
lazy from unswayed.votes.importers import import_model  # our own models need none of it


def subject_of(model: Any, X: Any, *, opaque: bool = False) -> Subject:
    """Our estimators describe themselves; any other model is imported, or refused by name.

    With `opaque`, only the model's `predict` and classes are needed, so any classifier will do.
    """
    if hasattr(model, "as_subject"):
        return model.as_subject()
    return import_model(model, X, opaque=opaque)


def require_faithful(subject: Subject, table: Table, prediction: Array) -> None:
    """Refuse an imported model whose copy is sure of a class that the original did not give."""
    if not subject.mirrored:
        return
    copied = subject.vote.predict(table)
    rows = np.flatnonzero(copied != class_indices(prediction, subject.classes))
    if len(rows):
        leads = subject.vote.leads(table.take(rows), copied[rows])
        original = class_indices(prediction[rows], subject.classes)
        sure = rows[leads[np.arange(len(rows)), original] >= 0]
        if len(sure):
            raise InputError(
                f"This model cannot be verified: its imported copy predicts differently on "
                f"{len(sure)} of these rows (first on row {sure[0]}), so no proof would hold."
            )
