"""Which rows build the covers, which rows score them, and how covers are weighed."""

from dataclasses import dataclass

import numpy as np

from unswayed.estimator import Sample
from unswayed.learners.gibbs.mechanism import paper_beta
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above
from unswayed.votes.mixtures import Decision

MAX_COVER = 2**25


@dataclass(frozen=True, eq=False)
class Plan:
    """`blocks` is (blocks, k) positions in `sample`; each block gets a cover of its own."""

    sample: Sample
    blocks: Ints
    scoring: Sample
    budget: int
    beta: float | None
    decision: Decision

    def betas(self, cover_sizes: Ints) -> Floats:
        """Each cover's temperature."""
        if self.beta is not None:
            return np.full(len(cover_sizes), self.beta)
        sizes, places = np.unique(cover_sizes, return_inverse=True)
        n_rows = max(len(self.scoring), 1)
        return np.array([paper_beta(size, self.budget, n_rows) for size in sizes])[places]

    def refuse_above(self, per_block: int, limit: int = MAX_COVER) -> None:
        remedy = "Use fewer columns, a larger budget or a smaller subsample_size."
        refuse_above(limit, per_block * len(self.blocks), "hypotheses in the covers", remedy)

    def require_two_classes(self, name: str) -> None:
        if len(self.sample.classes) > 2:
            raise InputError(f"Only binary classification is supported by {name}: use 'stumps'.")


def fingerprints(count: int) -> Array:
    """Fixed random words. A set of rows is known by the sum of its rows' words."""
    return np.random.default_rng(count).integers(0, 2**64, count, np.uint64)


def chances(log_weights: Floats, owners: Ints, n_blocks: int) -> Floats:
    """Probabilities from log-weights whose rows belong to blocks; each block has an equal share."""
    top = np.full(n_blocks, -np.inf)
    np.maximum.at(top, owners, log_weights.max(axis=1))
    weights = np.exp(log_weights - top[owners, None])
    return weights / (n_blocks * np.bincount(owners, weights.sum(axis=1)))[owners, None]
