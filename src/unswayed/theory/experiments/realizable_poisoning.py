"""With no label noise, the partition vote's poisoned error is linear in dη, not its square root."""

import numpy as np

from unswayed.certificates import certify
from unswayed.learners.partition import PartitionClassifier
from unswayed.theory.criteria import grows_as
from unswayed.theory.instances.oracle import Oracle
from unswayed.theory.instances.thresholds import Thresholds
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Without noise, poison costs only dη"
DIMENSIONS = [1, 2, 4]
ETAS = [0.00025, 0.0005, 0.001]


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    n, n_tests = trials.pick((12_000, 4000), (48_000, 8000))
    positions = (np.arange(n_tests) + 0.5) / n_tests - 0.5  # an even grid adds no sampling noise

    def unproven(d: int, eta: float) -> float:
        """The share of rows that lack a certificate, which no attacker's success can exceed."""
        instance, edits = Thresholds(d, radius=0), 2 * round(eta * n)
        train, test = (
            instance.draw(n, trials.random),
            np.column_stack([np.arange(n_tests) % d, positions]),
        )
        model = PartitionClassifier(
            Oracle(instance.solve), budget=edits, classes=(0, 1), random_state=trials.seed()
        )
        model.fit(train.table.points, train.labels)
        return 1 - certify(model, test, (positions > 0).astype(np.int64)).proven_accuracy(
            poison=edits
        )

    errors = trials.repeat(trials.pick(5, 8), unproven, DIMENSIONS, ETAS)
    checks = [
        grows_as("Certified error against η", trials.exponent(ETAS, errors, axis=1), 1),
        grows_as("Certified error against d", trials.exponent(DIMENSIONS, errors), 1),
    ]
    loads = np.multiply.outer(DIMENSIONS, ETAS)
    curves = [trials.curve(f"d = {d}", loads[i], errors[i]) for i, d in enumerate(DIMENSIONS)]
    ends = np.array([loads.min(), loads.max()])
    curves += [
        Curve("10 dη", ends, 10 * ends, guide=True),
        Curve("√(dη)", ends, np.sqrt(ends), guide=True),
    ]
    title = f"PartitionClassifier, d thresholds, n = {n:,}"
    return checks, [Panel(title, "d η", "certified error (the best is 0)", curves)]
