"""A user's finite list of hypotheses, with equal prior weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.estimator import Sample
from unswayed.learners.gibbs.listed_search import search_list
from unswayed.learners.gibbs.mechanism import Posterior, draw_index
from unswayed.oracles.hypotheses import predictions, robust_mistakes
from unswayed.runtime.arrays import Array, Floats, Ints, require, require_array
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.mixtures import Decision, Mixture
from unswayed.votes.mixtures.logs import log_sum_where
from unswayed.votes.vote import Search

_PREDICTIONS_PER_CHUNK = 1 << 22


@dataclass(frozen=True, eq=False)
class ListPosterior(Posterior):
    hypotheses: tuple[Any, ...]
    posterior: Floats  # each hypothesis's log-weight
    classes: Array

    @classmethod
    def fit(cls, sample: Sample, beta: float, hypotheses: tuple[Any, ...]) -> ListPosterior:
        right = len(sample) - robust_mistakes(hypotheses, sample).sum(axis=1)
        return cls(hypotheses, np.float64(beta) * right, sample.classes)

    def mixture(self, decision: Decision) -> ListMixture:
        return ListMixture(decision, self.hypotheses, self.posterior, self.classes)

    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> Any:
        return self.hypotheses[draw_index(self.posterior, rng)]

    def check(self, schema: Schema, n_classes: int) -> None:
        _check_list(self, n_classes)


@dataclass(frozen=True, eq=False)
class ListMixture(Mixture):
    """Functions or fitted estimators, which read the raw rows, with a log-weight each."""

    hypotheses: tuple[Any, ...]
    posterior: Floats
    classes: Array

    def log_weights(self, table: Table) -> Floats:
        size = 1 + _PREDICTIONS_PER_CHUNK // len(table)
        total = np.full((len(table), len(self.classes)), -np.inf)
        for start in range(0, len(self.hypotheses), size):
            stop_if_cancelled()
            part = slice(start, start + size)
            ballots = predictions(self.hypotheses[part], table.source, self.classes)
            for c, so_far in enumerate(total.T):
                np.logaddexp(so_far, log_sum_where(self.posterior[part], ballots == c), out=so_far)
        return total

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        return search_list(self, region, labels, time_limit, minimise)

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        _check_list(self, n_classes)


def _check_list(owner: ListPosterior | ListMixture, n_classes: int) -> None:
    require(isinstance(owner.hypotheses, tuple) and len(owner.hypotheses), "no hypotheses")
    require([hasattr(item, "predict") for item in owner.hypotheses], "a hypothesis is no model")
    require_array(owner.posterior, "posterior", np.float64, len(owner.hypotheses))
    require(np.abs(owner.posterior) < 1e100, "a weight is not finite")
    require(np.shape(owner.classes) == (n_classes,), "the hypotheses have other classes")
