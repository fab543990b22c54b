"""On realizable data, the robust risk of the bagged vote falls as d / n."""

import numpy as np

from unswayed.theory.criteria import grows_as
from unswayed.theory.instances.oracle import bag
from unswayed.theory.instances.thresholds import Thresholds
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "The vote's robust risk falls as d / n"
DIMENSIONS = [2, 4, 8, 16]
ROWS = [200, 400, 800, 1600, 3200]


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    size = trials.pick(7, 25)

    def risk(d: int, n: int) -> float:
        instance = Thresholds(d)
        model = bag(instance.solve, instance.draw(n, trials.random), size, trials.seed())
        return instance.vote_risk(model)

    risks = trials.repeat(trials.pick(6, 40), risk, DIMENSIONS, ROWS)
    checks = [
        grows_as("Robust risk against n", trials.exponent(ROWS, risks, axis=1), -1),
        grows_as("Robust risk against d", trials.exponent(DIMENSIONS, risks), 1),
    ]
    by_rows = [trials.curve(f"d = {d}", ROWS, risks[i]) for i, d in enumerate(DIMENSIONS)]
    by_rows.append(Curve("slope -1", ROWS, 2 / np.array(ROWS), guide=True))
    by_d = [trials.curve(f"n = {n}", DIMENSIONS, risks[:, i]) for i, n in enumerate(ROWS)]
    by_d.append(Curve("slope 1", DIMENSIONS, np.array(DIMENSIONS) / ROWS[-1], guide=True))
    return checks, [
        Panel(
            f"d thresholds, vote of {size}: against n", "training rows n", "robust risk", by_rows
        ),
        Panel("The same risks against d", "VC dimension d", "robust risk", by_d),
    ]
