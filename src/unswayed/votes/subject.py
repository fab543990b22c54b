"""A model of any origin, as the verifier sees it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.threats import Threat
from unswayed.votes.vote import Vote


@dataclass(frozen=True, eq=False)
class Subject:
    """Everything that `certify` needs to know about a model.

    predict
        The model's own `predict`, from raw rows to labels. It confirms every witness.
    threat
        The threat that the model was trained against, if any.
    step
        The most that one inserted or deleted training row moves a lead: one number, or a
        (label, rival) matrix. Infinite without a poisoning guarantee.
    radius_at
        Poison radii of rows that do not move, from a table and its labels, for a learner that
        can prove more than its step does.
    mirrored
        The vote copies another library's model, so the two are compared before any proof.
    max_radius
        No poison radius is above this, as more edits could change what all rows share.
    n_ballots
        If poison may bring labels that are not among `classes`: the sum of a row's scores, which
        count ballots. Such a label starts with none.
    """

    schema: Schema
    classes: Array
    vote: Vote
    predict: Callable[[Any], Array]
    threat: Threat | None = None
    step: float | Floats = np.inf
    radius_at: Callable[[Table, Ints], Floats] | None = None
    mirrored: bool = False
    max_radius: float = np.inf
    n_ballots: int | None = None
