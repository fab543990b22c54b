"""d thresholds: a class of any VC dimension, with an oracle that takes one pass.

A row is (line, position), uniform over d lines. A hypothesis has a cut on each line and predicts
1 above it. The label is 1 above 0, and the attacker may move the position by `radius`. Positions
keep that far from 0 and no farther, so the problem is realizable with nothing to spare.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.instances.oracle import binary_sample, hypotheses_of
from unswayed.threats import Box


@dataclass(frozen=True, eq=False)
class Cuts:
    cuts: Floats

    def predict(self, X: Floats) -> Ints:
        return (X[:, 1] > self.cuts[X[:, 0].astype(np.int64)]).astype(np.int64)


@dataclass(frozen=True)
class Thresholds:
    """Each class fills a length of ½, so a cut at -u robustly fails on a share u of its line."""

    d: int
    radius: float = 0.1

    def draw(self, n: int, random: np.random.Generator) -> Sample:
        slack = random.uniform(-0.5, 0.5, n)
        X = np.column_stack([random.integers(self.d, size=n), slack + np.sign(slack) * self.radius])
        return binary_sample(X, (slack > 0).astype(np.int64), Box([0, self.radius]))

    def solve(self, sample: Sample) -> Cuts:
        """The lowest cuts with no robust loss."""
        points, cuts = sample.table.points[sample.labels == 0], np.full(self.d, -0.5)
        np.maximum.at(cuts, points[:, 0].astype(np.int64), points[:, 1] + self.radius)
        return Cuts(cuts)

    def vote_risk(self, model: Any) -> float:
        """The robust risk of an odd vote, which cuts each line at its members' median."""
        return float(np.abs(np.median(member_cuts(model), axis=0)).mean())

    def low_margin_share(self, sample: Sample, gamma: float) -> float:
        """The share of rows whose leave-one-out bootstrap vote has robust margin at most gamma.

        Only a row of class 0 can be lost, and it is lost exactly when the bootstrap misses all
        of the rows of class 0 that lie higher on its line.
        """
        n, lines = len(sample), sample.table.points[sample.labels == 0, 0]
        higher = np.concatenate([np.arange(count) for count in np.bincount(lines.astype(np.int64))])
        margins = 1 - 2 * (1 - higher / (n - 1)) ** (n - 1)
        return float((margins <= gamma).sum() / n)


def member_cuts(model: Any) -> Floats:
    """(members, lines)."""
    return np.array([hypothesis.cuts for hypothesis in hypotheses_of(model)])
