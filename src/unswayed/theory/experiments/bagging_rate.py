"""On realizable data, the robust risk of the bagged vote falls as d / n."""

import numpy as np

from unswayed.certificates import certify
from unswayed.learners.bagging import RobustBaggingClassifier
from unswayed.oracles.linear import RobustLinearClassifier
from unswayed.runtime.arrays import Floats
from unswayed.theory.criteria import grows_as
from unswayed.theory.instances.halfspaces import draw_separable
from unswayed.theory.instances.oracle import bag
from unswayed.theory.instances.thresholds import Thresholds
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials
from unswayed.threats import Box

TITLE = "The vote's robust risk falls as d / n"
DIMENSIONS = [2, 4, 8, 16]
ROWS = [200, 400, 800, 1600, 3200]
MEMBERS, RADIUS, TEST_ROWS = 9, 0.1, 10_000


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    def thresholds(d: int, n: int) -> float:
        instance = Thresholds(d)
        model = bag(instance.solve, instance.draw(n, trials.random), MEMBERS, trials.seed())
        return instance.vote_excess(model)

    def halfspaces(p: int, n: int) -> float:
        """A boundary in p columns has p degrees of freedom, and the VC dimension is p + 1."""
        train, test = (draw_separable(rows, p, RADIUS, trials.random) for rows in (n, TEST_ROWS))
        model = RobustBaggingClassifier(
            RobustLinearClassifier(),
            threat=Box(RADIUS),
            n_estimators=MEMBERS,
            random_state=trials.seed(),
        )
        return 1 - certify(model.fit(*train), *test).proven_accuracy()

    risks = trials.repeat(trials.pick(8, 200), thresholds, DIMENSIONS, ROWS)
    checks, panels = _report(trials, "d thresholds", "d", risks)
    if not trials.quick:  # the linear oracle's kernels alone take seconds to compile
        more = _report(
            trials, "Halfspaces in p columns", "p", trials.repeat(10, halfspaces, DIMENSIONS, ROWS)
        )
        checks, panels = checks + more[0], panels + more[1]
    return checks, panels


def _report(trials: Trials, name: str, size: str, risks: Floats) -> tuple[list[Check], list[Panel]]:
    checks = [
        grows_as(f"{name}: robust risk against n", trials.exponent(ROWS, risks, axis=1), -1),
        grows_as(f"{name}: robust risk against {size}", trials.exponent(DIMENSIONS, risks), 1),
    ]
    ratios = np.divide.outer(DIMENSIONS, ROWS)
    by_rows = [trials.curve(f"{size} = {d}", ROWS, risks[i]) for i, d in enumerate(DIMENSIONS)]
    by_rows.append(Curve("slope -1", ROWS, 2 * ratios[-1], guide=True))
    by_d = [trials.curve(f"n = {n}", DIMENSIONS, risks[:, i]) for i, n in enumerate(ROWS)]
    by_d.append(Curve("slope 1", DIMENSIONS, 2 * ratios[:, 0], guide=True))
    return checks, [
        Panel(f"{name}, vote of {MEMBERS}", "training rows n", "robust risk", by_rows),
        Panel(f"The same risks against {size}", f"dimension {size}", "robust risk", by_d),
    ]
