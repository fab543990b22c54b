"""Thresholding an exact probability in public loses nothing; showing a sampler's seed loses all."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from unswayed.learners.gibbs import GibbsClassifier, paper_beta
from unswayed.learners.public_randomness import PublicRandomnessClassifier
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.instances.coins import (
    Coins,
    labellings,
    majority_rule,
    mechanism_rule,
    subsample_rule,
)
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Public randomness is free, but a visible sample is fatal"
ROWS, SIZE = 2000, 25
BUDGETS = [5, 10, 20, 40, 80]


class SubsampleMajority(ClassifierMixin, BaseEstimator):
    """One coin's subsample majority, with its exact probabilities."""

    def fit(self, X: Any, y: Ints) -> Self:
        counts = np.bincount(y, minlength=2)
        self.classes_, self.chances_ = np.arange(2), subsample_rule(SIZE)(counts, counts[::-1])
        return self

    def predict_proba(self, X: Any) -> Floats:
        return np.tile(self.chances_, (len(X), 1))


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    beta = paper_beta(2, ROWS // SIZE, ROWS)
    learners = {
        "Subsample majority": (
            PublicRandomnessClassifier(SubsampleMajority()),
            subsample_rule(SIZE),
        ),
        "GibbsClassifier": (
            GibbsClassifier(labellings(1), beta=beta, threshold="random", classes=(0, 1)),
            mechanism_rule(beta),
        ),
    }
    etas, count = np.array(BUDGETS) / ROWS, trials.pick(50, 1500)
    checks, panels = [], []
    for name, (model, rule) in learners.items():
        private = np.array([Coins(ROWS).error(rule, 0.5, budget) for budget in BUDGETS])
        public = trials.repeat(count, partial(_attacked_error, trials, model), BUDGETS)
        # A trial's error is ½ or 1, so the private error also fixes its variance.
        deviation = np.sqrt(((private - 0.5) * (1 - private)).sum() * count)
        claim = f"{name}: the public error is within 3 standard errors of the private one"
        checks.append(at_most(claim, abs((public - private[:, None]).sum()) / deviation, 3))
        curves = [
            trials.curve("public threshold, sampled", etas, public),
            Curve("secret randomness, exact", etas, private, guide=True),
        ]
        panels.append(
            Panel(f"{name}, fair coin", "poisoned share η", "error under attack", curves, "x")
        )
    # An attacker who sees which rows are drawn spends its whole budget on them.
    naive = [float(Coins(SIZE).error(majority_rule, 0.5, budget)) for budget in BUDGETS]
    panels[0].curves.append(Curve(f"the {SIZE} drawn rows are visible", etas, naive))
    claim = "With its rows visible, the subsample majority always errs once ηn exceeds half of them"
    checks.append(at_least(claim, np.compress(2 * np.array(BUDGETS) > SIZE, naive), 1))
    return checks, panels


def _attacked_error(trials: Trials, model: Any, budget: int) -> float:
    """The error on one sample and one public seed, over both test labels.

    Whatever the threshold, the attacker's best move is to lower the true label's probability.
    """
    model.set_params(random_state=trials.seed())
    X, ones = np.zeros((ROWS, 1)), trials.random.binomial(ROWS, 0.5)
    errors = []
    for label, left in ((0, ones + budget), (1, ones - budget)):
        y = (np.arange(ROWS) < left).astype(np.int64)
        errors.append(model.fit(X, y).predict(X[:1])[0] != label)
    return float(np.mean(errors))
