"""An attack function can stand in for U: a perceptron needs at most L + 1 passes of it."""

from typing import Any

import numpy as np

from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.oracles.attack_driven import AttackDrivenClassifier
from unswayed.runtime.arrays import Floats
from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.instances.halfspaces import draw_separable
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Learning from an attack alone takes few queries"
MARGINS = [0.02, 0.05, 0.1, 0.2]
ROWS = [16, 64, 256]
RADIUS, MEMBERS = 0.3, 3


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    def one_member(margin: float) -> tuple[float, float]:
        X, y = draw_separable(ROWS[1], 2, RADIUS + margin, trials.random)
        model = _oracle(_best_attack, margin).fit(X, y)
        worst = [_best_attack(model.estimator_, x, label) for x, label in zip(X, y, strict=True)]
        return model.n_queries_ / len(y), np.mean(model.predict(np.array(worst)) == y)

    def vote(n: int) -> int:
        queries = []

        def counted(model: Any, x: Floats, label: int) -> Floats:
            queries.append(x)
            return _best_attack(model, x, label)

        oracle, seed = _oracle(counted, MARGINS[2]), trials.seed()
        model = RobustBaggingClassifier(oracle, n_estimators=MEMBERS, random_state=seed)
        model.fit(*draw_separable(n, 2, RADIUS + MARGINS[2], trials.random))
        return len(queries)

    count = trials.pick(6, 100)
    passes, kept = trials.repeat(count, one_member, MARGINS)
    totals = trials.repeat(count, vote, ROWS)
    most_passes = np.array([_mistake_bound(margin) + 1 for margin in MARGINS])
    most = MEMBERS * most_passes[2] * np.array(ROWS)
    checks = [
        at_least("Every fit ends robustly right on all of its rows", kept, 1),
        at_most("A member makes at most L + 1 queries for each row", passes, most_passes[:, None]),
        at_most("A vote of N makes at most N (L + 1) n queries", totals, most[:, None]),
    ]
    by_margin = [
        trials.curve("AttackDrivenClassifier", MARGINS, passes),
        Curve("L + 1", MARGINS, most_passes, guide=True),
    ]
    by_rows = [trials.curve("bagged", ROWS, totals), Curve("N (L + 1) n", ROWS, most, guide=True)]
    return checks, [
        Panel(
            f"One perceptron, {ROWS[1]} rows",
            "margin left after the attack",
            "queries for each row",
            by_margin,
        ),
        Panel(
            f"Vote of {MEMBERS}, margin {MARGINS[2]}", "training rows n", "queries in all", by_rows
        ),
    ]


def _oracle(attack: Any, margin: float) -> AttackDrivenClassifier:
    """The cap on passes lies past the bound, so that it cannot be what keeps the count low."""
    return AttackDrivenClassifier(attack=attack, max_passes=_mistake_bound(margin) + 2)


def _mistake_bound(margin: float) -> int:
    """The perceptron's L: the longest point's squared length, intercept included, over margin²."""
    return int(((np.hypot(1 + RADIUS + margin, 1) + RADIUS) ** 2 + 1) / margin**2)


def _best_attack(model: Any, x: Floats, label: int) -> Floats:
    slopes = model.coef_[0]
    return x - (2 * label - 1) * RADIUS * slopes / (np.linalg.norm(slopes) or 1)
