"""What every learner with a poisoning certificate shares."""

import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from unswayed.columns import Schema, Table, open_frame
from unswayed.estimator import Sample, VoteClassifier, check_whole
from unswayed.learners.kind_counts import KindCounts, counted_schema, declared_columns
from unswayed.learners.label_counts import class_set_radius, label_type_radius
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

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on a frame or array of numbers, categories and missing values."""
        self.__dict__.pop("vote_", None)  # a refused table leaves no model behind
        sample = self._sample(X, y)
        caps = self._caps(sample)
        self.fit_sample(sample)
        self.max_radius_ = float(min(caps.values(), default=np.inf))
        if self.max_radius_ < self._budget() and self.budget:
            warnings.warn(
                f"No poison radius is above {self.max_radius_:.0f}, though budget={self.budget}: "
                f"more edits could change {min(caps, key=caps.__getitem__)}.",
                stacklevel=2,
            )
        return self

    def fit_sample(self, sample: Sample) -> Self:
        """Fit on rows that are already checked and encoded, whose classes and kinds are given."""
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
        schema = Schema.infer(X, self._buckets)
        if self.fixed_kinds or not schema.categorical.any():
            return schema
        return counted_schema(schema, declared_columns(open_frame(X).native))

    def _caps(self, sample: Sample) -> dict[str, float]:
        """What the rows decide for all of them, and the edits that each withstands; or an error."""
        if not isinstance(self.fixed_kinds, bool | np.bool_):
            raise InputError(f"fixed_kinds must be True or False, not {self.fixed_kinds!r}.")
        (sizes, kinds), schema, caps = self._counts(sample), sample.table.schema, {}
        if self.classes is None:
            caps["the labels, unless classes= lists them"] = self._label_cap(sample, sizes)
        if schema.columns and not self.fixed_kinds:
            raw_reach = self._reach() if self._shows_raw_cells() else None
            radii = kinds.radii(schema, self._budget(), raw_reach)
            name = schema.names[radii.argmin()]
            caps[f"the kind of column {name!r}, unless fixed_kinds=True"] = radii.min()
        return caps

    def _label_cap(self, sample: Sample, sizes: Ints) -> float:
        threshold, budget = getattr(self, "threshold", 0.5), self._budget()
        if self._takes_any_label():
            return label_type_radius(sample.classes, sizes, self._reach())
        if len(sizes) == 2 and not is_random(threshold) and threshold != 0.5:
            kept = sizes.min() - 1.0  # such a threshold refuses any third class
        else:
            kept = class_set_radius(sample.classes, sizes, budget)
        return min(kept, label_type_radius(sample.classes, sizes, budget))

    def _counts(self, sample: Sample) -> tuple[Ints, KindCounts]:
        """The size of each class, and what the columns hold."""
        return np.bincount(sample.labels), KindCounts.of(sample.table)

    def _takes_any_label(self) -> bool:
        """Whether `as_subject` allows for poison that adds or removes a class."""
        return False

    def _reach(self) -> float:
        """A bound on all radii that follows from the parameters alone."""
        return np.inf

    def _shows_raw_cells(self) -> bool:
        """Whether the caller's own code may be given the cells, and so tell "1" from 1."""
        return False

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

    For the same reason float32 is read as float64. A column with the rule "any" stays Boolean, as
    the threat refuses it in any other form.
    """
    table, rules = replace(sample.table, types=None), getattr(sample.threat, "columns", None) or {}
    if not table.flags.any():
        return replace(sample, table=table)
    kept = find_columns([key for key, rule in rules.items() if rule == "any"], table.schema)
    flags = table.flags & np.isin(np.arange(len(table.flags)), kept)
    return replace(sample, table=replace(table, flags=flags))
