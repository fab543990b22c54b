"""What every learner with a poisoning certificate shares."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from unswayed.columns import Schema, Table, open_frame
from unswayed.estimator import Sample, VoteClassifier, check_whole
from unswayed.learners.public_randomness import draw_seed, is_random, public_weights
from unswayed.learners.row_hash import count_copies, row_keys
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.threats.ranges import find_columns
from unswayed.votes.subject import Subject

CATEGORY_BUCKETS = 1024

_CHANCE_ROWS = 3  # added to small counts of shared rows, to allow for their noise


class PoisoningClassifier(VoteClassifier):
    """A `VoteClassifier` that shares nothing learnt from the rows. `_learn` also sets `step_`.

    Categories are hashed, so a new one renumbers no other.

    Parameters
    ----------
    classes
        All the labels there are. A class may then have no rows, any other label is an error, and
        the labels put no cap on radii.
    fixed_kinds
        True says that no row has a say in any column's kind or type, as the caller has settled
        them. They are then taken as they come, with no count and no cap.

    Attributes
    ----------
    seed_
        The seed that certificates are about: refit with `random_state=seed_`.
    public_weights_
        Each class's factor on its probability or vote count, from `threshold`.
    step_
        The most that one inserted or deleted row moves a lead. Infinite, so that no poison
        radius is above 0, if `reference` was taken from the training table.
    max_radius_
        No poison radius is above this. A caller whose own reading of the rows withstands fewer
        edits lowers it after `fit`; model files keep it.
    """

    # Defaults for models that were saved without these.
    classes: Any = None
    fixed_kinds: bool = False
    max_radius_: float = np.inf

    budget: int
    random_state: Any
    step_: float | Floats

    _buckets = CATEGORY_BUCKETS

    def fit_sample(self, sample: Sample) -> Self:
        """Fit on rows that are already checked and encoded, under the sample's threat."""
        self.__dict__.pop("vote_", None)  # or a failed refit pairs the old vote with a new step
        self.max_radius_ = np.inf
        self.seed_ = draw_seed(self.random_state, fresh=self._needs_fresh_seed())
        threshold = getattr(self, "threshold", 0.5)
        self.public_weights_ = public_weights(threshold, len(sample.classes), self.seed_)
        borrowed = self._reference_is_borrowed(sample)
        super().fit_sample(_without_flags(sample))
        if borrowed:
            self.step_ = np.inf
            warnings.warn(
                "reference is the training table, or shares many rows with it. Poison could reach "
                "it, so no poison radius is above 0: pass rows that are kept apart, or none.",
                stacklevel=3,
            )
        return self

    def as_subject(self) -> Subject:
        return replace(super().as_subject(), step=self.step_, max_radius=self.max_radius_)

    def _needs_fresh_seed(self) -> bool:
        return is_random(getattr(self, "threshold", 0.5))

    def _schema(self, X: Any) -> Schema:
        return Schema.infer(X, self._buckets)

    def _budget(self) -> int:
        """The budget that defaults follow from; 0 is treated as 1."""
        if isinstance(self.budget, Real) and 0 < self.budget < 1:
            raise InputError(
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
            return Table.read(open_frame(reference).native, sample.table.schema)
        except (TypeError, ValueError) as error:
            raise type(error)(f"In reference: {error}") from None

    def _reference_is_borrowed(self, sample: Sample) -> bool:
        """Whether the training table holds more of the reference than chance explains.

        Only the step depends on this, never a prediction, so no other fit's certificate is at
        stake. Let n_k distinct trusted rows have k copies in the table. If the two are drawn apart,
        copies are mixed Poisson, and n_1^2 <= 2 n_0 n_2 in expectation by Cauchy-Schwarz, however
        common duplicates are. Each row that is taken from the table adds a copy.
        """
        reference = self._reference(sample)
        if reference is None or len(sample.classes) == 1:
            return False
        keys, own = np.unique(row_keys(reference), return_counts=True)
        copies = self._count_copies(sample, keys)
        none, once, twice = np.bincount(copies, minlength=3)[:3]
        by_chance = np.sqrt(2 * (none + _CHANCE_ROWS) * (twice + _CHANCE_ROWS))
        return bool(once > 2 * by_chance or (copies == own).all())

    def _count_copies(self, sample: Sample, keys: Array) -> Ints:
        return count_copies(sample.table, keys)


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
