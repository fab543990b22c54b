"""Under the optimal attacker, majority fails on a coin, and randomised learners do not."""

import numpy as np

from unswayed.runtime.arrays import Floats
from unswayed.theory.bounds import deterministic_error_lower_bound
from unswayed.theory.criteria import at_least, grows_as
from unswayed.theory.instances.coins import Coins, majority_rule
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials, exponent

TITLE = "Poisoned coins: majority fails, randomness costs √(dη)"
ONE_COIN = Coins(10_001)
ETAS = [0.001, 0.0025, 0.01, 0.04]
DIMENSIONS = [2, 4, 8]
D_COIN_ROWS, D_COIN_ETAS = 1000, [0.002, 0.005, 0.01]
RANDOMISED = ("exponential mechanism", "subsample majority")


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    biases = np.arange(500, 701) / 1000
    excess = {eta: _excesses(ONE_COIN, eta, biases) for eta in ETAS}
    by_bias = [
        Panel(
            f"One coin, n = 10,001, η = {eta}",
            "the coin's bias",
            "excess error",
            [Curve(name, biases, values) for name, values in excess[eta].items()],
            "",
        )
        for eta in (0.001, 0.01, 0.04)
    ]
    checks, by_eta = [], []
    for name in excess[0.01]:
        worst = [excess[eta][name].max() for eta in ETAS]
        by_eta.append(Curve(name, ETAS, worst))
        if name in RANDOMISED:
            checks.append(
                grows_as(f"One coin, {name}: worst excess against η", exponent(ETAS, worst), 0.5)
            )
    by_eta.append(Curve("√η", ETAS, np.sqrt(ETAS), guide=True))
    majority_checks, majority_panel = _majority()
    d_checks, d_panel = _many_coins(trials)
    return [*majority_checks, *checks, *d_checks], [
        *by_bias,
        majority_panel,
        Panel("One coin, at each learner's worst bias", "poisoned share η", "excess error", by_eta),
        d_panel,
    ]


def _excesses(coins: Coins, eta: float, biases: Floats) -> dict[str, Floats]:
    budget = coins.budget(eta)
    return {name: coins.excess(rule, biases, budget) for name, rule in coins.rules(eta).items()}


def _majority() -> tuple[list[Check], Panel]:
    eta, rows = 0.01, [100, 300, 1000, 3000, 10_000, 30_000, 100_000]

    def errors(d: int, sizes: list[int]) -> list[float]:
        return [float(Coins(n, d).error(majority_rule, 0.5, round(eta * n))) for n in sizes]

    one, four = errors(1, rows), errors(4, rows[:-2])
    floor = [max(deterministic_error_lower_bound(eta, n).value, 0) for n in rows]
    checks = [
        at_least(
            "Majority's error on 1 and on 4 fair coins reaches 0.99", [one[-1], four[-1]], 0.99
        ),
        at_least("Majority's error is at least 1 - 2 exp(-η²n/2)", one, floor),
    ]
    curves = [
        Curve("1 coin", rows, one),
        Curve("4 coins", rows[:-2], four),
        Curve("best hypothesis", rows, 0.5, guide=True),
        Curve("lower bound", rows, floor, guide=True),
    ]
    title = "Majority on fair coins, η = 0.01"
    return checks, Panel(title, "training rows n", "error under attack", curves, "x")


def _many_coins(trials: Trials) -> tuple[list[Check], Panel]:
    biases = np.arange(50, 81, trials.pick(5, 1)) / 100
    grid = [
        [_excesses(Coins(D_COIN_ROWS, d), eta, biases) for eta in D_COIN_ETAS] for d in DIMENSIONS
    ]
    loads = np.multiply.outer(DIMENSIONS, D_COIN_ETAS).ravel()
    order = np.argsort(loads, kind="stable")
    checks, curves = [], []
    for name in RANDOMISED:
        worst = np.array([[cell[name].max() for cell in row] for row in grid])
        curves.append(Curve(name, loads[order], worst.ravel()[order]))
        what = f"d coins, {name}: worst excess against"
        checks.append(grows_as(f"{what} d", exponent(DIMENSIONS, worst), 0.5))
        checks.append(grows_as(f"{what} η", exponent(D_COIN_ETAS, worst, axis=1), 0.5))
    curves.append(Curve("√(dη)", loads[order], np.sqrt(loads[order]), guide=True))
    return checks, Panel(
        "2, 4 and 8 coins, n = 1,000, at the worst bias", "d η", "excess error", curves
    )
