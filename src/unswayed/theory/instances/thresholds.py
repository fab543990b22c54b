"""d thresholds: a class of any VC dimension, with an exact oracle that takes one sort.

A row is (line, position), uniform over d lines. A hypothesis has a cut on each line and predicts
1 above it. The attacker may move the position by `radius`, so what counts is a row's worst point:
its lowest if the label is 1, and its highest otherwise. Worst points are uniform on (-½, ½).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.instances.oracle import binary_sample
from unswayed.threats import Choices


@dataclass(frozen=True, eq=False)
class Cuts:
    cuts: Floats

    def predict(self, X: Floats) -> Ints:
        return (X[:, 1] > self.cuts[X[:, 0].astype(np.int64)]).astype(np.int64)


@dataclass(frozen=True)
class Thresholds:
    """The label of a row with worst point u is 1 if u > 0, or with probability ½ + u if `noisy`."""

    d: int
    radius: float = 0.1
    noisy: bool = False

    def draw(self, n: int, random: np.random.Generator) -> Sample:
        worst = random.uniform(-0.5, 0.5, n)
        y = (worst > (random.uniform(-0.5, 0.5, n) if self.noisy else 0)).astype(np.int64)
        X = np.column_stack([random.integers(self.d, size=n), worst + (2 * y - 1) * self.radius])
        step = np.array([0, self.radius])  # every vote is monotone, so the two ends stand for U(x)
        return binary_sample(X, y, Choices(lambda row: (row - step, row + step)))

    def solve(self, sample: Sample) -> Cuts:
        """The lowest cuts of least robust loss."""
        (lines, positions), signs = sample.table.points.T, 2 * sample.labels - 1
        worst, cuts = positions - signs * self.radius, np.full(self.d, -0.5)
        order = np.lexsort((worst, lines))
        for line, rows in enumerate(np.split(order, lines[order].searchsorted(range(1, self.d)))):
            losses = signs[rows].cumsum()  # of a cut at each row, less that of a cut below them all
            if losses.min(initial=0) < 0:
                cuts[line] = worst[rows[losses.argmin()]]
        return Cuts(cuts)

    def vote_excess(self, model: Any) -> float:
        """The robust risk of a vote, less that of the best cuts, which are at 0."""
        distances = np.abs(vote_cuts(model.vote_))
        return float(np.mean(distances**2 if self.noisy else distances))

    def low_margin_share(self, sample: Sample, gamma: float) -> float:
        """The share of rows whose leave-one-out bootstrap vote has robust margin at most gamma.

        Without noise, only a row of class 0 can be lost, and it is lost exactly when the
        bootstrap misses all of the rows of class 0 that lie higher on its line.
        """
        n, lines = len(sample), sample.table.points[sample.labels == 0, 0]
        higher = np.concatenate([np.arange(count) for count in np.bincount(lines.astype(np.int64))])
        margins = 1 - 2 * (1 - higher / (n - 1)) ** (n - 1)
        return float((margins <= gamma).sum() / n)


def vote_cuts(vote: Any) -> Floats:
    """A majority of cuts, nested or not, cuts at their median; the upper one, as a tie gives 0."""
    if not hasattr(vote, "members"):
        return vote.estimator.cuts
    return np.sort([vote_cuts(member) for member in vote.members], axis=0)[len(vote.members) // 2]
