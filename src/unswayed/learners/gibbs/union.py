"""Trees on the fixed grid, together with the stumps that resolve what it is too coarse for."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema
from unswayed.learners.gibbs.drawn import DrawnTree
from unswayed.learners.gibbs.mechanism import Posterior, draw_index
from unswayed.learners.gibbs.stumps import StumpPosterior
from unswayed.learners.gibbs.trees import TreePosterior
from unswayed.runtime.arrays import Array, require
from unswayed.votes.mixtures import Decision, UnionMixture
from unswayed.votes.mixtures.logs import log_sum


@dataclass(frozen=True, eq=False)
class UnionPosterior(Posterior):
    stumps: StumpPosterior
    trees: TreePosterior

    def mixture(self, decision: Decision) -> UnionMixture:
        return UnionMixture(decision, self.stumps.mixture(decision), self.trees.mixture(decision))

    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> DrawnTree:
        totals = np.array([log_sum(self.stumps.totals()), log_sum(self.trees.totals())])
        return (self.trees if draw_index(totals, rng) else self.stumps).draw(rng, schema, classes)

    def check(self, schema: Schema, n_classes: int) -> None:
        for part, kind in (self.stumps, StumpPosterior), (self.trees, TreePosterior):
            require(isinstance(part, kind), "a part of a union is malformed")
            part.check(schema, n_classes)
