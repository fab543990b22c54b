"""What every learner with a poisoning certificate shares."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from unswayed.columns import Schema, Table, open_frame
from unswayed.estimator import Sample, VoteClassifier, check_whole
from unswayed.learners.public_randomness import draw_seed, is_random, public_weights
from unswayed.runtime.arrays import Floats
from unswayed.threats.ranges import find_columns
from unswayed.votes.subject import Subject

CATEGORY_BUCKETS = 1024


class PoisoningClassifier(VoteClassifier):
    """A `VoteClassifier` that shares nothing learnt from the rows. `_learn` also sets `step_`.

    Categories are hashed, so a new one renumbers no other.

    Attributes
    ----------
    seed_
        The seed that certificates are about: refit with `random_state=seed_`.
    public_weights_
        Each class's factor on its probability or vote count, from `threshold`.
    step_
        The most that one inserted or deleted row moves a lead.
    """

    budget: int
    random_state: Any
    step_: float | Floats

    _buckets = CATEGORY_BUCKETS

    def fit_sample(self, sample: Sample) -> Self:
        """Fit on rows that are already checked and encoded, under the sample's threat."""
        self.seed_ = draw_seed(self.random_state, fresh=self._needs_fresh_seed())
        threshold = getattr(self, "threshold", 0.5)
        self.public_weights_ = public_weights(threshold, len(sample.classes), self.seed_)
        return super().fit_sample(_without_flags(sample))

    def as_subject(self) -> Subject:
        return replace(super().as_subject(), step=self.step_)

    def _needs_fresh_seed(self) -> bool:
        return is_random(getattr(self, "threshold", 0.5))

    def _schema(self, X: Any) -> Schema:
        return Schema.infer(X, self._buckets)

    def _budget(self) -> int:
        """The budget that defaults follow from; 0 is treated as 1."""
        if isinstance(self.budget, Real) and 0 < self.budget < 1:
            raise ValueError(
                f"budget must be a whole number of rows, not the share {self.budget!r}: an "
                "attacker can change the row count. Work out the number once and pass it."
            )
        return max(check_whole(self.budget, "budget", 0), 1)

    def _reference(self, sample: Sample) -> Table | None:
        """The user's trusted rows, if any, encoded as the sample is."""
        reference = getattr(self, "reference", None)
        if reference is None:
            return None
        try:
            table = Table.read(open_frame(reference).native, sample.table.schema)
        except (TypeError, ValueError) as error:
            raise type(error)(f"In reference: {error}") from None
        if reference is sample.table.source:
            warnings.warn(
                "reference is the training table. Certificates take it on trust, so they do not "
                "cover poison that is already in it: pass rows that are kept apart, or none.",
                stacklevel=2,
            )
        return table


def _without_flags(sample: Sample) -> Sample:
    """Train on Booleans as on numbers: one odd cell changes the type, and with it every U(x).

    A column with the rule "any" stays Boolean, as the threat refuses it in any other form.
    """
    table, rules = sample.table, getattr(sample.threat, "columns", None) or {}
    if not table.flags.any():
        return sample
    kept = find_columns([key for key, rule in rules.items() if rule == "any"], table.schema)
    flags = table.flags & np.isin(np.arange(len(table.flags)), kept)
    return replace(sample, table=replace(table, flags=flags))
