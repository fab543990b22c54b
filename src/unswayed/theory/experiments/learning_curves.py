"""With a fixed share of poison, more data does not remove the excess on one fixed distribution."""

import numpy as np

from unswayed.theory.bounds import poisoned_excess_lower_bound
from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.instances.coins import Coins, hard_prior, majority_rule
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Poisoned learning curves do not go to zero"
ETA, BIAS = 0.02, 0.51
ROWS = [100, 500, 2000, 10_000, 50_000, 200_000]


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    poisoned: dict[str, list[float]] = {}
    clean, best, best_clean = [], [], []
    biases, weights, shifts = hard_prior(ETA)
    for coins in map(Coins, ROWS):
        for name, rule in coins.rules(ETA).items():
            poisoned.setdefault(name, []).append(float(coins.excess(rule, BIAS, coins.budget(ETA))))
        clean.append(float(coins.excess(majority_rule, BIAS)))
        best.append(coins.least_excess(biases, weights, shifts))
        best_clean.append(coins.least_excess(biases, weights, 0 * shifts))
    floor, prior_floor = poisoned_excess_lower_bound(1, ETA, ROWS[-1]).value, np.sqrt(ETA) / 4
    checks = [
        at_least(
            "On one coin, each learner's excess stays above √η/36", list(poisoned.values()), floor
        ),
        at_most("Without poison, majority's excess on that coin falls below 1e-6", clean[-1], 1e-6),
        at_least(
            "At every n, the best learner's mean excess on the hard prior is at least √η/4",
            best,
            prior_floor,
        ),
    ]
    one = [Curve(name, ROWS, values) for name, values in poisoned.items()]
    one += [Curve("majority, no poison", ROWS, clean), Curve("√η/36", ROWS, floor, guide=True)]
    every = [
        Curve("the best learner at each n", ROWS, best),
        Curve("the same, no poison", ROWS, best_clean),
        Curve("√η/4", ROWS, prior_floor, guide=True),
    ]
    return checks, [
        Panel(f"One coin of bias {BIAS}, η = {ETA}", "training rows n", "excess error", one, "x"),
        Panel(
            "Any learner, on one finite set of coins", "training rows n", "mean excess", every, "x"
        ),
    ]
