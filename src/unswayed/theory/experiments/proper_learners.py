"""On the private-points class, one hypothesis keeps a constant robust risk and a vote does not."""

import numpy as np

from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.instances.oracle import bag
from unswayed.theory.instances.private_points import PrivatePoints, least_proper_risk, solve
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Proper learners fail where a vote succeeds"
ROWS = [8, 20, 50, 100]
MEMBERS = (3, 9)


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    def risks(m: int) -> list[float]:
        instance = PrivatePoints.hide(m, trials.random)
        sample = instance.draw(trials.random)
        votes = [instance.vote_risk(bag(solve, sample, size, trials.seed())) for size in MEMBERS]
        return [instance.risk(solve(sample)), *votes]

    single, few, many = trials.repeat(trials.pick(25, 600), risks, ROWS)
    proper = [least_proper_risk(m) for m in ROWS]
    _, single_low, _ = trials.estimate(np.mean, single)
    _, _, vote_high = trials.estimate(np.mean, many[-1])
    checks = [
        at_least("The best proper learner's exact risk is at least 1/4 at every n", proper, 0.25),
        at_least(
            "One RERM's mean risk is at least 1/4, at its interval's low end", single_low, 0.25
        ),
        at_most(
            "The vote of 9 has risk below 0.025 at n = 100, at its interval's high end",
            vote_high,
            0.025,
        ),
    ]
    curves = [
        trials.curve("one robust ERM", ROWS, single),
        trials.curve("vote of 3", ROWS, few),
        trials.curve("vote of 9", ROWS, many),
        Curve("best proper learner", ROWS, proper, guide=True),
    ]
    title = "A class of VC dimension 1, grown with n"
    return checks, [Panel(title, "training rows n", "mean robust risk", curves, log="x")]
