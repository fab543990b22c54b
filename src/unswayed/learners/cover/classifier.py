"""The estimator: it splits the rows and picks the subsamples."""

from math import ceil, isqrt, log2
from typing import Any

import numpy as np

from unswayed.estimator import Sample, check_whole
from unswayed.learners.cover.enumerated import enumerated_mixture
from unswayed.learners.cover.halfspaces import halfspace_mixture
from unswayed.learners.cover.intervals import interval_mixture
from unswayed.learners.cover.plan import Plan
from unswayed.learners.gibbs.mechanism import MixtureClassifier
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat
from unswayed.votes.mixtures import Decision
from unswayed.votes.vote import Vote

_ON_ONE_COLUMN = {"thresholds": 1, "intervals": 2, "stumps": 2}  # VC dimensions
_CLASSES = (*_ON_ONE_COLUMN, "halfspaces")
_ROUNDING = 1e-9  # of a sum of at most a few million probabilities


class CoverGibbsClassifier(MixtureClassifier):
    """The learner for any VC class, whose excess error under poisoning is small on average.

    Half of the rows are cut into small blocks. For each block, one hypothesis is kept for each
    way to label it, and the exponential mechanism weighs those on the other half. The split is by
    position, so `poison_radius` is 0: for certificates, use `GibbsClassifier`.

    Parameters
    ----------
    hypotheses
        `"stumps"`; for two classes, `"thresholds"` or `"intervals"` (the higher class is above,
        or inside) or `"halfspaces"`; or a function that takes a block's rows and yields hypotheses
        (functions from X to labels, or fitted estimators), at least one for each labelling.
    budget
        The replaced rows to prepare for.
    threat
        The default of `certify`. The covers are not trained against it.
    subsample
        `"blocks"` averages over disjoint blocks, of which an attacker can spoil few. `"secret"`
        uses one, and is safe only while `subsamples_`, `seed_` and `random_state` stay secret.
    vc_dimension, subsample_size
        The class's d, and the rows in a block: by default sqrt(d n / (4 budget)), and at least d.
        An enumeration needs one of the two.
    threshold, beta, classes, random_state
        As in `GibbsClassifier`. The excess-error bound is for `threshold="random"` and the
        default beta, which is `paper_beta` of each cover.

    Attributes
    ----------
    subsamples_, scoring_rows_
        Positions in the training table: (blocks, subsample_size), and the other half.
    cover_sizes_
        The number of hypotheses in each block's cover.
    """

    step_ = np.inf
    fixed_kinds = True  # without radii, there is nothing to count for

    def __init__(
        self,
        hypotheses: Any = "stumps",
        *,
        budget: int = 10,
        threat: Threat | None = None,
        subsample: str = "blocks",
        vc_dimension: int | None = None,
        subsample_size: int | None = None,
        threshold: float | str = 0.5,
        beta: float | None = None,
        classes: Any = None,
        random_state: Any = None,
    ) -> None:
        self.hypotheses = hypotheses
        self.budget = budget
        self.threat = threat
        self.subsample = subsample
        self.vc_dimension = vc_dimension
        self.subsample_size = subsample_size
        self.threshold = threshold
        self.beta = beta
        self.classes = classes
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # a stump can be right about two classes at most
        return tags

    def _caps(self, sample: Sample) -> dict[str, float]:
        return {}

    def _needs_fresh_seed(self) -> bool:
        return super()._needs_fresh_seed() or self.subsample == "secret"

    def _learn(self, sample: Sample) -> Vote:
        named = isinstance(self.hypotheses, str) and self.hypotheses in _CLASSES
        if not named and not callable(self.hypotheses):
            raise InputError(
                f"hypotheses must be one of {_CLASSES} or a function that enumerates a cover, "
                f"not {self.hypotheses!r}."
            )
        plan = self._plan(sample)
        vote: Vote
        if not named:
            vote, self.cover_sizes_ = enumerated_mixture(plan, self.hypotheses)
        elif self.hypotheses == "halfspaces":
            vote, self.cover_sizes_ = halfspace_mixture(plan)
        else:
            vote, self.cover_sizes_ = interval_mixture(plan, self.hypotheses)
        return vote

    def _plan(self, sample: Sample) -> Plan:
        if self.subsample not in ("blocks", "secret"):
            raise InputError(f"subsample must be 'blocks' or 'secret', not {self.subsample!r}.")
        # Shuffled positions spare a table that is sorted by class, and cost the proof nothing.
        order = np.random.default_rng(self.seed_).permutation(len(sample))
        first, self.scoring_rows_ = np.split(order, [max(len(sample) // 2, 1)])
        size = min(self._block_size(sample), len(first))
        n_blocks = 1 if self.subsample == "secret" else len(first) // size
        self.subsamples_ = first[: n_blocks * size].reshape(n_blocks, size)
        decision = Decision(np.log(self.public_weights_), np.inf, _ROUNDING)
        scoring = sample.take(self.scoring_rows_)
        return Plan(sample, self.subsamples_, scoring, self._budget(), self._beta(), decision)

    def _block_size(self, sample: Sample) -> int:
        n_columns = len(sample.table.schema.columns)
        if self.subsample_size is not None:
            return check_whole(self.subsample_size, "subsample_size", 1)
        if self.vc_dimension is not None:
            dimension = self.vc_dimension
        elif callable(self.hypotheses):
            raise InputError("With your own enumeration, pass vc_dimension or subsample_size.")
        elif self.hypotheses == "halfspaces":
            dimension = n_columns + 1
        else:  # a choice among p columns adds about log2(p)
            dimension = _ON_ONE_COLUMN[self.hypotheses] + ceil(log2(n_columns))
        return paper_subsample_size(dimension, self._budget(), len(sample))


def paper_subsample_size(vc_dimension: int, budget: int, n_rows: int) -> int:
    """sqrt(d / (4 eta)) rounded down, where eta = budget / n; and at least d."""
    vc_dimension = check_whole(vc_dimension, "vc_dimension", 1)
    budget, n_rows = check_whole(budget, "budget", 1), check_whole(n_rows, "n_rows", 1)
    return max(isqrt(vc_dimension * n_rows // (4 * budget)), vc_dimension)
