"""The three steps of the proof: swap the supremum, leave one row out, and sample the vote."""

from collections import Counter

import numpy as np

from unswayed.runtime.arrays import Floats
from unswayed.theory.criteria import grows_as, grows_at_most_as
from unswayed.theory.instances import private_points
from unswayed.theory.instances.oracle import bag, hypotheses_of
from unswayed.theory.instances.thresholds import Thresholds
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "Why bagging works, step by step"
DIMENSIONS = [2, 8, 32]
ROWS = [256, 1024, 4096]
CENTRES = [3, 4, 6, 9, 12]
MEMBERS = [1, 3, 9, 27]
GAMMA = 0.5


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    steps = [step(trials) for step in (_swap, _second_moment, _leave_one_out, _sample_the_vote)]
    return [check for checks, _ in steps for check in checks], [panel for _, panel in steps]


def _swap(trials: Trials) -> tuple[list[Check], Panel]:
    def failures(m: int) -> tuple[float, float]:
        instance = private_points.PrivatePoints.hide(m, trials.random)
        answers = [private_points.solve(instance.draw(trials.random)) for _ in range(runs)]
        # A private point is lost only when its owner is returned, so the likeliest owner is worst.
        chances = np.zeros(3 * m)
        for hypothesis, count in reversed(Counter(answers).most_common()):
            chances[list(hypothesis.centres)] = count / runs
        inside = np.mean([instance.risk(hypothesis) for hypothesis in answers])
        return float(inside), float(np.mean(chances[instance.support] ** 2))

    runs = trials.pick(25, 200)
    inside, outside = trials.repeat(trials.pick(20, 50), failures, CENTRES)
    checks = [
        grows_as(
            "With the supremum inside, failure against n", trials.exponent(CENTRES, inside), 0
        ),
        grows_at_most_as("With it outside, E[a²] against n", trials.exponent(CENTRES, outside), -1),
    ]
    curves = [
        trials.curve("attack after training: risk", CENTRES, inside),
        trials.curve("attack before it: E[a²]", CENTRES, outside),
    ]
    return checks, Panel(
        "1. Swap the supremum (private points)", "training rows n", "failure", curves
    )


def _second_moment(trials: Trials) -> tuple[list[Check], Panel]:
    def both_fail(d: int, n: int) -> float:
        """E[a²] is the chance that two independent runs both fail at the row's worst point."""
        instance = Thresholds(d)
        first, second = (instance.solve(instance.draw(n, trials.random)).cuts for _ in range(2))
        return float(-np.maximum(first, second).mean())

    moments = trials.repeat(trials.pick(20, 400), both_fail, DIMENSIONS, ROWS)
    return _against_d_over_n(trials, moments, "E[a²]", "2. The swapped moment (d thresholds)")


def _leave_one_out(trials: Trials) -> tuple[list[Check], Panel]:
    def share(d: int, n: int) -> float:
        instance = Thresholds(d)
        return instance.low_margin_share(instance.draw(n, trials.random), GAMMA)

    shares = trials.repeat(trials.pick(5, 100), share, DIMENSIONS, ROWS)
    what = f"Share of rows with margin ≤ {GAMMA}"
    return _against_d_over_n(trials, shares, what, "3. Leave one row out (d thresholds)")


def _against_d_over_n(
    trials: Trials, outcomes: Floats, what: str, title: str
) -> tuple[list[Check], Panel]:
    checks = [
        grows_as(f"{what} against n", trials.exponent(ROWS, outcomes, axis=1), -1),
        grows_as(f"{what} against d", trials.exponent(DIMENSIONS, outcomes), 1),
    ]
    ratios = np.divide.outer(DIMENSIONS, ROWS)
    curves = [trials.curve(f"d = {d}", ratios[i], outcomes[i]) for i, d in enumerate(DIMENSIONS)]
    curves.append(Curve("d / n", np.unique(ratios), np.unique(ratios), guide=True))
    return checks, Panel(title, "d / n", what, curves)


def _sample_the_vote(trials: Trials) -> tuple[list[Check], Panel]:
    """Separate members of one fit make the small votes, and a large one for the ideal."""
    count, instance = trials.pick(12, 100), Thresholds(4)
    used, n_ideal = count * sum(MEMBERS), trials.pick(400, 4000)
    model = bag(instance.solve, instance.draw(400, trials.random), used + n_ideal, trials.seed())
    spare, ideal = np.split(np.array([member.cuts for member in hypotheses_of(model)]), [used])
    points, members = np.unique(np.concatenate([spare, ideal]), axis=0), iter(spare)
    ideal_shares = (points[:, None] > ideal).mean(axis=1)

    def largest_gap(size: int) -> float:
        cuts = np.array([next(members) for _ in range(size)])
        return float(np.abs((points[:, None] > cuts).mean(axis=1) - ideal_shares).max())

    gaps = trials.repeat(count, largest_gap, MEMBERS)
    checks = [
        grows_as(
            "The vote's largest gap to the ideal against N", trials.exponent(MEMBERS, gaps), -0.5
        )
    ]
    curves = [
        trials.curve("sampled against ideal", MEMBERS, gaps),
        Curve("1 / √N", MEMBERS, np.array(MEMBERS) ** -0.5, guide=True),
    ]
    y_label = "largest gap in vote share"
    return checks, Panel("4. Sample the vote (4 thresholds)", "members N", y_label, curves)
