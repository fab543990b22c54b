"""The estimator: it picks the class and the temperature."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from unswayed.columns import Schema
from unswayed.estimator import Sample
from unswayed.learners.gibbs.grid import Grid
from unswayed.learners.gibbs.listed import ListPosterior
from unswayed.learners.gibbs.mechanism import MixtureClassifier, Posterior, decide
from unswayed.learners.gibbs.stumps import StumpPosterior
from unswayed.learners.gibbs.trees import TreePosterior, tests_that_fit
from unswayed.learners.gibbs.union import UnionPosterior
from unswayed.learners.public_randomness import draw_seed
from unswayed.oracles.hypotheses import KeepsHypotheses, check_hypotheses
from unswayed.oracles.raw_input import schema_or_raw
from unswayed.runtime.errors import InputError
from unswayed.threats import Threat
from unswayed.votes.vote import Vote

_CLASSES = ("auto", "stumps", "trees")
_MANY_TESTS, _FEW_TESTS, _FEWEST_TESTS = 31, 7, 3

# beta is one of these over budget ** 0.75. A prior that knows nothing of the columns needs more.
_BLIND, _BLIND_TREES, _GRID_STUMPS, _GRID_TREES = 0.5, 1.0, 0.1, 0.2


class GibbsClassifier(KeepsHypotheses, MixtureClassifier):
    """The exponential mechanism, computed exactly: a poison radius for every prediction.

    Each hypothesis has weight `prior * exp(-beta * mistakes)`, and the heaviest class wins.

    Parameters
    ----------
    hypotheses
        `"stumps"`, `"trees"` (all of depth 2), or a list of functions from X to labels or of
        fitted estimators. `"auto"` is trees if there is a `reference` or a third class, unless
        the table is too wide for them, and otherwise stumps.
    budget
        The inserted plus deleted rows to prepare for. It sets beta.
    classes, fixed_kinds
        All the labels there are, and whether the columns' kinds owe nothing to the rows. What is
        not declared is counted, which can stop `fit` or lower `max_radius_`.
    threat
        If given, a row is a mistake unless all of U(x) is right, and certificates are joint.
    reference
        Trusted, unlabelled rows, whose quantiles become the thresholds. Never the training rows.
    threshold
        Class 1 wins when its probability is above this. `"random"` draws it once, in public.
    beta
        Overrides the budget's temperature; see `paper_beta`.
    random_state
        Seeds a random threshold.

    Attributes
    ----------
    beta_, posterior_
        The temperature, which is also `step_`, and the distribution that `draw` samples.
    """

    def __init__(
        self,
        hypotheses: Any = "auto",
        *,
        budget: int = 10,
        threat: Threat | None = None,
        reference: Any = None,
        threshold: float | str = 0.5,
        beta: float | None = None,
        classes: Any = None,
        fixed_kinds: bool = False,
        random_state: Any = None,
    ) -> None:
        self.hypotheses = hypotheses
        self.budget = budget
        self.threat = threat
        self.reference = reference
        self.threshold = threshold
        self.beta = beta
        self.classes = classes
        self.fixed_kinds = fixed_kinds
        self.random_state = random_state

    def draw(self, random_state: Any = None) -> Any:
        """One hypothesis, drawn with its exact probability: the proper learner.

        It is an item of the user's list, or else a fitted tree that `predict`s and that `certify`
        takes. It has no poison radius of its own. With `random_state=None` each draw is new.
        """
        check_is_fitted(self, "vote_")
        rng = np.random.default_rng(draw_seed(random_state, fresh=True))
        return self.posterior_.draw(rng, self.schema_, self.classes_)

    def _schema(self, X: Any) -> Schema:
        raw = not isinstance(self.hypotheses, str) and not schema_or_raw(X).columns
        return Schema() if raw else super()._schema(X)

    def _shows_raw_cells(self) -> bool:
        return not isinstance(self.hypotheses, str)

    def _learn(self, sample: Sample) -> Vote:
        self.posterior_ = self._posterior(sample)
        self.step_ = self.beta_
        listed = 0 if isinstance(self.hypotheses, str) else len(self.hypotheses)
        n_terms = len(sample.table.schema.columns) + listed
        return self.posterior_.mixture(
            decide(self.public_weights_, self.beta_, len(sample), n_terms)
        )

    def _posterior(self, sample: Sample) -> Posterior:
        schema, reference = sample.table.schema, self._reference(sample)
        if not isinstance(self.hypotheses, str):
            hypotheses = check_hypotheses(self.hypotheses)
            return ListPosterior.fit(sample, self._set_beta(_BLIND), hypotheses)
        room = tests_that_fit(len(schema.columns), len(sample.classes))
        trees = self._wants_trees(room, len(sample.classes))
        if reference is not None:
            size, scale = (
                (min(_FEW_TESTS, room), _GRID_TREES) if trees else (_MANY_TESTS, _GRID_STUMPS)
            )
            grid = Grid.build(schema, reference, size)
            return TreePosterior.fit(sample, self._set_beta(scale), grid, depth=2 if trees else 1)
        beta = self._set_beta(_BLIND_TREES if trees else _BLIND)
        stumps = StumpPosterior.fit(sample, beta)
        if not trees:
            return stumps
        grid = Grid.build(schema, None, min(_MANY_TESTS, room))
        return UnionPosterior(stumps, TreePosterior.fit(sample, beta, grid, depth=2))

    def _wants_trees(self, room: int, n_classes: int) -> bool:
        if self.hypotheses not in _CLASSES:
            raise InputError(
                f"hypotheses must be one of {_CLASSES} or a list, not {self.hypotheses!r}."
            )
        if self.hypotheses == "auto":
            return room >= _FEWEST_TESTS and (self.reference is not None or n_classes > 2)
        if self.hypotheses == "trees" and room < 1:
            raise InputError(
                f"With {n_classes:,} classes, this many columns are past the limit for trees of "
                "depth 2. Use fewer columns, or hypotheses='stumps'."
            )
        return self.hypotheses == "trees"

    def _set_beta(self, scale: float) -> float:
        default = scale / self._budget() ** 0.75
        self.beta_ = self._beta() or default
        return self.beta_
