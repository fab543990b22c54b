"""The paper's single subsample is safe only while it is secret; disjoint blocks need no secret."""

import numpy as np

from unswayed.learners.cover import CoverGibbsClassifier
from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.experiments.cover import rate
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "A revealed subsample is fatal; revealed blocks are not"
ROWS, ETAS = 20_000, [0.001, 0.002, 0.004]
CASES = {
    "one subsample, revealed": ("secret", True),
    "one subsample, kept secret": ("secret", False),
    "blocks (default), revealed": ("blocks", True),
}


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    def error(case: str, eta: float) -> float:
        """The attacker packs the subsample around a point just past the target.

        The cover then holds the two constants, and one threshold that is wrong at the target.
        """
        (subsample, revealed), budget = CASES[case], round(eta * ROWS)
        X, target = trials.random.random((ROWS, 1)), trials.random.random()
        y, label = X[:, 0] > 0.5, int(target > 0.5)
        model = CoverGibbsClassifier("thresholds", budget=budget, subsample=subsample)
        model.set_params(random_state=trials.seed()).fit(X, y)
        rows = model.subsamples_.ravel()[:budget] if revealed else np.arange(budget)
        X[rows, 0] = target + (2 * label - 1) * 1e-6 * (1 + np.arange(len(rows)) % 2)
        return 1 - model.fit(X, y).predict_proba([[target]])[0, label]

    errors = trials.repeat(trials.pick(16, 150), error, list(CASES), ETAS)
    _, (broken, _, _), (_, secret, blocks) = trials.estimate(lambda means: means, errors)
    allowed = rate(np.array(ETAS))
    checks = [
        at_least("Revealed, one subsample is worse than a guess (interval's low end)", broken, 0.5),
        at_most("Kept secret, its error is below √η ln(e/η) (high end)", secret, allowed),
        at_most("So is that of the default blocks, though revealed (high end)", blocks, allowed),
    ]
    curves = [trials.curve(case, ETAS, errors[i]) for i, case in enumerate(CASES)]
    curves.append(Curve("√η ln(e/η)", ETAS, allowed, guide=True))
    title = f"Thresholds, no noise, n = {ROWS:,}"
    return checks, [Panel(title, "poisoned share η", "error under attack", curves, "x")]
