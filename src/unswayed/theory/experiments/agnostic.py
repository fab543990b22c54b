"""With label noise, boosting reaches the best robust risk, at a cost in calls like ln n."""

import numpy as np

from unswayed.learners.agnostic import AgnosticRobustClassifier
from unswayed.theory.bounds import agnostic_excess_bound
from unswayed.theory.criteria import at_most, grows_at_most_as
from unswayed.theory.instances.oracle import Oracle
from unswayed.theory.instances.thresholds import Thresholds
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Agnostic boosting: excess falls, calls grow like ln n"
INSTANCE = Thresholds(2, noisy=True)
MEMBERS = 3


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    def fit(n: int) -> tuple[float, int, int]:
        oracle, seed = Oracle(INSTANCE.solve), trials.seed()
        model = AgnosticRobustClassifier(oracle, n_estimators=MEMBERS, random_state=seed)
        model.fit_sample(INSTANCE.draw(n, trials.random))
        return INSTANCE.vote_excess(model), model.n_oracle_calls_, model.n_rounds_

    # Well above a round's sample of 16 rows: with fewer, boosting has next to nothing to do.
    rows = [64, 256, 1024, 4096][: trials.pick(3, 4)]
    excess, calls, rounds = trials.repeat(trials.pick(12, 24), fit, rows)
    logs = np.log(rows)
    checks = [
        grows_at_most_as("Excess robust risk against n", trials.exponent(rows, excess), -0.5),
        grows_at_most_as(
            "Oracle calls over ln n, against n", trials.exponent(rows, calls / logs[:, None]), 0
        ),
        at_most("No fit takes more than 17 ln n + 1 rounds", rounds, 17 * logs[:, None] + 1),
    ]
    rate = [agnostic_excess_bound(INSTANCE.d, n).value for n in rows]
    risks = [
        trials.curve("AgnosticRobustClassifier", rows, excess),
        Curve("the bound, with constant 1", rows, rate, guide=True),
    ]
    cost = [trials.curve("all calls, rejected votes included", rows, calls)]
    length = [
        trials.curve("accepted votes", rows, rounds),
        Curve("17 ln n + 1", rows, 17 * logs + 1, guide=True),
    ]
    x_label = "training rows n"
    return checks, [
        Panel(f"{INSTANCE.d} thresholds, noisy labels", x_label, "excess robust risk", risks),
        Panel("On this axis, ln n is a straight line", x_label, "oracle calls", cost, "x"),
        Panel(f"Rounds, of {MEMBERS} calls each", x_label, "rounds", length, "x"),
    ]
