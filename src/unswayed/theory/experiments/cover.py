"""A cover from k rows is within d / k of the class, and the cover learner pays about √(dη)."""

from functools import partial

import numpy as np

from unswayed.learners.cover import CoverGibbsClassifier
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.bounds import cover_size_bound
from unswayed.theory.criteria import at_most, grows_as
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "The cover learner on infinite classes"
CLASSES = {"thresholds": 1, "intervals": 2}  # VC dimensions
SIZES = [8, 16, 32, 64, 128]
ETAS = [0.0005, 0.002, 0.008]
NOISE = 0.3
GRID = (np.arange(2000)[:, None] + 0.5) / 2000


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    n = trials.pick(4000, 20_000)
    misses, sizes = trials.repeat(
        trials.pick(70, 150), partial(_best_in_cover, trials, n), list(CLASSES), SIZES
    )
    excess = trials.repeat(
        trials.pick(6, 30), partial(_attacked_excess, trials, n), list(CLASSES), ETAS
    )
    checks, by_size, by_load = [], [], []
    for i, (name, d) in enumerate(CLASSES.items()):
        sauer, loads = [[cover_size_bound(d, k)] for k in SIZES], d * np.array(ETAS)
        by_size.append(trials.curve(f"{name}, d = {d}", SIZES, misses[i]))
        by_load.append(trials.curve(f"{name}, d = {d}", loads, excess[i]))
        checks += [
            grows_as(
                f"For {name}, the cover's error against k", trials.exponent(SIZES, misses[i]), -1
            ),
            at_most(f"For {name}, no cover is larger than Sauer's bound", sizes[i], sauer),
            grows_as(
                f"For {name}, attacked excess against η", trials.exponent(ETAS, excess[i]), 0.5
            ),
            at_most(
                f"For {name}, it is below √(dη) ln(e/(dη)), the paper's bound without its 36",
                excess[i].mean(axis=1),
                rate(loads),
            ),
        ]
    by_size.append(Curve("1 / k", SIZES, 1 / np.array(SIZES), guide=True))
    loads = np.unique(np.multiply.outer(list(CLASSES.values()), ETAS))
    by_load.append(Curve("√(dη) ln(e/(dη))", loads, rate(loads), guide=True))
    by_load.append(Curve("√(dη)", loads, np.sqrt(loads), guide=True))
    return checks, [
        Panel(
            "The best hypothesis in a cover, no noise", "rows k in the subsample", "error", by_size
        ),
        Panel(
            f"CoverGibbsClassifier, {NOISE:.0%} noise, n = {n:,}",
            "d η",
            "excess under attack",
            by_load,
        ),
    ]


def rate(loads: Floats) -> Floats:
    """The upper bound at these values of dη, without the constant that makes it vacuous."""
    return np.sqrt(loads) * (1 - np.log(loads))


def _target(name: str, X: Floats) -> Ints:
    inside = X[:, 0] > 0.5 if name == "thresholds" else np.abs(X[:, 0] - 0.5) < 0.25
    return inside.astype(np.int64)


def _best_in_cover(trials: Trials, n: int, name: str, k: int) -> tuple[float, int]:
    """At so high a beta, the mechanism picks the member with fewest mistakes."""
    X = trials.random.random((n, 1))
    model = CoverGibbsClassifier(
        name, subsample="secret", subsample_size=k, beta=50.0, random_state=trials.seed()
    ).fit(X, _target(name, X))
    return float(np.mean(model.predict(GRID) != _target(name, GRID))), model.cover_sizes_[0]


def _attacked_excess(trials: Trials, n: int, name: str, eta: float) -> float:
    """The clean excess over a grid, plus the attacker's gain at one random target.

    With a public threshold the error is the wrong label's probability. The attacker overwrites
    scoring rows with copies of the target, wrongly labelled.
    """
    X, target, budget = trials.random.random((n, 1)), trials.random.random((1, 1)), round(eta * n)
    y = _target(name, X) ^ (trials.random.random(n) < NOISE)
    model = CoverGibbsClassifier(name, budget=budget, random_state=trials.seed()).fit(X, y)
    disagreement = np.abs(model.predict_proba(GRID)[:, 1] - _target(name, GRID)).mean()
    excess, before = (1 - 2 * NOISE) * disagreement, model.predict_proba(target)[0]
    rows = model.scoring_rows_[:budget]
    for label in (0, 1):
        X[rows], y[rows] = target, 1 - label
        chance = 1 - NOISE if label == _target(name, target)[0] else NOISE
        excess += chance * (before[label] - model.fit(X, y).predict_proba(target)[0, label])
    return float(excess)
