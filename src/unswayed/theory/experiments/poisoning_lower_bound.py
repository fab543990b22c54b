"""On the hard prior every learner pays √(dη), and the mechanism no more than its bound."""

import numpy as np

from unswayed.learners.gibbs import GibbsClassifier, paper_beta
from unswayed.theory.bounds import finite_excess_bound, stability_bound
from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.instances.coins import Coins, hard_prior, labellings
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "No learner beats √(dη), and the mechanism is stable"
ETAS = [0.001, 0.0025, 0.005, 0.01]


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    parts = [_hard_prior(Coins(10_000)), _hard_prior(Coins(1000, 4)), _stability(trials)]
    return [check for checks, _ in parts for check in checks], [panel for _, panel in parts]


def _hard_prior(coins: Coins) -> tuple[list[Check], Panel]:
    means: dict[str, list[float]] = {}
    for eta in ETAS:
        biases, weights, shifts = hard_prior(eta, coins.d)
        for name, rule in coins.rules(eta).items():
            excess = coins.excess(rule, biases, shift=shifts)
            means.setdefault(name, []).append(float(weights @ excess))
        best = coins.least_excess(biases, weights, shifts)
        means.setdefault("the best possible learner", []).append(best)
    lower = np.sqrt(coins.d * np.array(ETAS)) / 4
    upper = [finite_excess_bound(2**coins.d, eta, coins.n).value for eta in ETAS]
    checks = [
        at_least(
            f"d = {coins.d}: every learner's mean excess is at least √(dη)/4",
            list(means.values()),
            lower,
        ),
        at_most(
            f"d = {coins.d}: the mechanism's is within its bound",
            means["exponential mechanism"],
            upper,
        ),
    ]
    curves = [Curve(name, ETAS, values) for name, values in means.items()]
    curves.append(Curve("lower bound √(dη)/4", ETAS, lower, guide=True))
    curves.append(Curve("the mechanism's upper bound", ETAS, upper, guide=True))
    title = f"Oblivious attacker, d = {coins.d}, n = {coins.n:,}"
    return checks, Panel(title, "poisoned share η", "mean excess over the hard prior", curves)


def _stability(trials: Trials) -> tuple[list[Check], Panel]:
    """Under one public threshold, a prediction changes as often as its probability moves."""
    n, d = 2000, 2

    def change(eta: float) -> float:
        budget = round(eta * n)
        X, y = trials.random.integers(d, size=(n, 1)), trials.random.integers(2, size=n)
        model = GibbsClassifier(labellings(d), beta=paper_beta(2**d, budget, n), classes=(0, 1))
        before = model.fit(X, y).predict_proba([[0]])[0, 1]
        y[np.flatnonzero((X[:, 0] == 0) & (y == 1))[:budget]] = 0
        return float(before - model.fit(X, y).predict_proba([[0]])[0, 1])

    changes = trials.repeat(trials.pick(5, 100), change, ETAS)
    sharp = np.array([stability_bound(2**d, eta).value for eta in ETAS])
    checks = [
        at_most(
            "No attack moves GibbsClassifier's probability by over tanh(tη/2)",
            changes,
            sharp[:, None],
        ),
        at_least(
            "The largest move comes within 10% of that bound", changes.max(axis=1), 0.9 * sharp
        ),
    ]
    curves = [
        Curve("largest change measured", ETAS, changes.max(axis=1)),
        Curve("our bound tanh(tη/2)", ETAS, sharp, guide=True),
        Curve(
            "the paper's 4√(η ln m)", ETAS, 4 * np.sqrt(np.array(ETAS) * np.log(2**d)), guide=True
        ),
    ]
    title = "GibbsClassifier on 2 fair coins"
    return checks, Panel(title, "poisoned share η", "chance that the prediction changes", curves)
