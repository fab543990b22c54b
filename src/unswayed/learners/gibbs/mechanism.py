"""What the exponential mechanism is, whatever the class: temperature, step and rounding.

Hypothesis h has weight prior(h) exp(beta right(h)), where right(h) counts the training rows that
h gets right. The class, the prior and beta owe nothing to the rows, and whether a row counts
depends on that row and h alone. So inserting or deleting one row multiplies each weight by 1 or
by the same exp(+-beta), and moves ln W_a(z) - ln W_b(z) by at most beta at every point z.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from unswayed.columns import Schema
from unswayed.estimator import check_real, check_whole
from unswayed.learners.poisoning import PoisoningClassifier
from unswayed.runtime.arrays import Array, Floats, Ints, require
from unswayed.runtime.errors import InputError
from unswayed.votes.mixtures import Decision, Mixture

MAX_WEIGHTS = 2**28
_BETAS = 1e-100, 1e50
_TILT = 2.0**-12  # of a step, for each class above the lowest
_PRIOR_RANGE = 64.0  # nats, at most, that the prior and the offsets add to a finite lead


class Posterior(ABC):
    """The mechanism's distribution over one class of hypotheses, as counts of rows."""

    @abstractmethod
    def mixture(self, decision: Decision) -> Mixture:
        """The exact weight behind each class, everywhere."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> Any:
        """One hypothesis, with its exact probability."""

    @abstractmethod
    def check(self, schema: Schema, n_classes: int) -> None:
        """Raise `ValueError` unless every array and index is safe for `draw` to read."""


class MixtureClassifier(PoisoningClassifier):
    """An estimator whose vote is a `Mixture`."""

    vote_: Mixture
    beta: float | None

    def predict_proba(self, X: Any) -> Floats:
        """The exact chance that a drawn hypothesis predicts each class, whatever `threshold` is."""
        table = self._table(X)
        return self.vote_.probabilities(table)

    def _beta(self) -> float | None:
        if self.beta is None:
            return None
        if not _BETAS[0] < check_real(self.beta, "beta", 0.0) < _BETAS[1]:
            raise InputError(f"beta must be above 0 and below {_BETAS[1]}, not {self.beta!r}.")
        return float(self.beta)


def paper_beta(n_hypotheses: float, budget: int, n_rows: int) -> float:
    """The beta of the excess-error bound: t / n, where t = sqrt(ln m / eta) and eta = budget / n.

    Pass a row count that is fixed in advance, not that of a table which an attacker may edit.
    """
    check_whole(budget, "budget", 1)
    check_whole(n_rows, "n_rows", 1)
    return float(np.sqrt(np.log(check_real(n_hypotheses, "n_hypotheses", 1)) / (budget * n_rows)))


def decide(public_weights: Floats, beta: float, n_rows: int, n_terms: int) -> Decision:
    """The offsets, and an allowance for the rounding of this fit and of any poisoned one.

    A finite lead is below beta n + `_PRIOR_RANGE`, which bounds the radius and so the poisoned
    table's rows. A score comes from a chain of log-sums no longer than `chain`, each of which errs
    by under 2**-50 of the largest log-weight. A lead has two scores, in each of the two fits.

    The fixed tilt gives an exact tie to the lower class by more than rounding can undo.
    """
    rows = 2 * n_rows + _PRIOR_RANGE / beta
    chain = min(2 * rows, MAX_WEIGHTS) + n_terms + 16384  # codes, classes and tests are fewer
    rounding = 4 * 2.0**-50 * chain * (beta * rows + _PRIOR_RANGE)
    tilt = _TILT * min(beta, 1.0) * np.arange(len(public_weights))
    return Decision(np.log(public_weights) - tilt, beta, float(rounding))


def check_beta(beta: Any) -> None:
    require(isinstance(beta, float) and _BETAS[0] < beta < _BETAS[1], "beta is out of range")


def draw_index(log_weights: Floats, rng: np.random.Generator) -> Ints:
    """An index along the last axis, in proportion to the weights, by the Gumbel-max rule."""
    return (log_weights + rng.gumbel(size=log_weights.shape)).argmax(axis=-1)


def draw_other(log_weights: Floats, label: int, rng: np.random.Generator) -> int:
    """The label of a split's second leaf, which differs from the first's if it can."""
    return int(
        draw_index(np.where(np.arange(len(log_weights)) == label, -np.inf, log_weights), rng)
    )
