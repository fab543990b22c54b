"""A class with d = d* = 1 that no proper learner can learn robustly.

There are 3m centres, all labelled 1, and the distribution is uniform on a hidden 2m of them. For
each set of m centres there is a hypothesis that says 0 only at its own private points, one in U(c)
for each centre c of the set. So every hypothesis robustly fails on m centres, and m rows cannot
show which are safe to give up. But no two hypotheses fail at the same point.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.instances.oracle import binary_sample, hypotheses_of


@dataclass(frozen=True)
class GivesUp:
    """A hypothesis. An input is a centre, followed by its owner's set if it is a private point."""

    centres: tuple[int, ...]

    def predict(self, X: Floats) -> Ints:
        return (X[:, 1:] != self.centres).any(axis=1).astype(np.int64)


@dataclass(frozen=True, eq=False)
class PrivatePoints:
    m: int
    support: Ints

    @classmethod
    def hide(cls, m: int, random: np.random.Generator) -> PrivatePoints:
        return cls(m, random.permutation(3 * m)[: 2 * m])

    def draw(self, random: np.random.Generator) -> Sample:
        """m centres."""
        X = np.full((self.m, 1 + self.m), -1.0)
        X[:, 0] = random.choice(self.support, self.m)
        return binary_sample(X, np.ones(self.m, np.int64))

    def risk(self, hypothesis: GivesUp) -> float:
        return float(np.isin(self.support, hypothesis.centres).mean())

    def vote_risk(self, model: Any) -> float:
        """A vote errs only at the private points of a hypothesis that has half of it or more."""
        members = hypotheses_of(model)
        lost = [h.centres for h, count in Counter(members).items() if 2 * count >= len(members)]
        return float(np.isin(self.support, lost).mean())


def solve(sample: Sample) -> GivesUp:
    """The oracle gives up the m lowest centres that it has not seen."""
    points = sample.table.points
    m = points.shape[1] - 1
    unseen = np.flatnonzero(np.bincount(points[:, 0].astype(np.int64), minlength=3 * m) == 0)
    return GivesUp(tuple(unseen[:m].tolist()))


def least_proper_risk(m: int) -> float:
    """The mean robust risk of the best proper learner, which gives up unseen centres.

    With s centres seen, each other one is in the support with probability (2m - s) / (3m - s).
    """
    seen, chances = np.arange(m + 1), np.eye(1, m + 1)[0]
    for _ in range(m):
        repeats = chances * seen / (2 * m)
        chances = repeats + np.roll(chances - repeats, 1)
    return float(chances @ ((2 * m - seen) / (3 * m - seen)) / 2)
