"""The class on which a vote needs as many oracle calls as the dual VC dimension.

With B = 2^d - 1, an input is a label s and a set J of at most B hypotheses: those in J predict
the other label, and the rest predict s. An example has a fair label and a set A that holds each
hypothesis but the target with probability p; the attacker may pick any J within A. Among endlessly
many hypotheses some fit any sample, so each different query can be answered by a fresh one.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import binom

from unswayed.estimator import Sample
from unswayed.runtime.arrays import Floats, Ints
from unswayed.theory.instances.oracle import bag, binary_sample, hypotheses_of


@dataclass(frozen=True)
class Numbered:
    """A hypothesis. An input is s, then the numbers in J, padded with -1."""

    number: int

    def predict(self, X: Floats) -> Ints:
        return (X[:, 0] != (X[:, 1:] == self.number).any(axis=1)).astype(np.int64)


@dataclass(frozen=True)
class OracleGame:
    d: int
    p: float = 0.9

    @property
    def reach(self) -> int:
        """B, the most hypotheses that one input can turn."""
        return 2**self.d - 1

    @property
    def dual_dimension(self) -> int:
        return 2 * self.reach + 1

    def inputs(self, numbers: list[int]) -> Floats:
        """Every input that concerns only these hypotheses."""
        sets = (J for size in range(self.reach + 1) for J in combinations(numbers, size))
        padded = [(*J, *[-1] * (self.reach - len(J))) for J in sets]
        return np.array([(s, *J) for s in (0, 1) for J in padded], np.float64)

    def predictions(self, n_hypotheses: int) -> Ints:
        """(hypotheses, inputs): a finite version of the class."""
        X = self.inputs(list(range(n_hypotheses)))
        return np.array([Numbered(number).predict(X) for number in range(n_hypotheses)])

    def risk(self, n_members: int) -> float:
        """The robust risk of a vote of different hypotheses. A tie loses one label of the two."""
        in_set = np.arange(n_members + 1)
        lost = (1 + np.sign(2 * np.minimum(in_set, self.reach) - n_members)) / 2
        return float(binom.pmf(in_set, n_members, self.p) @ lost)

    def fit(self, n: int, n_members: int, seed: int) -> Any:
        """Bagging on n examples. Their sets are endless, so a row only names its example."""
        answers: dict[bytes, int] = {}

        def solve(sample: Sample) -> Numbered:
            query = np.unique(sample.table.points[:, 1]).tobytes()
            return Numbered(answers.setdefault(query, len(answers)))

        X = np.full((n, 1 + self.reach), -1.0)
        X[:, 0], X[:, 1] = np.arange(n) % 2, -2 - np.arange(n)
        return bag(solve, binary_sample(X, np.arange(n) % 2), n_members, seed)

    def vote_risk(self, model: Any) -> float:
        """The robust risk, from the model's own answer to every input that involves its members."""
        numbers = sorted({hypothesis.number for hypothesis in hypotheses_of(model)})
        X = self.inputs(numbers)
        wrong = X[model.predict(X) != X[:, 0]]
        turned = (wrong[:, 1:, None] == numbers).any(axis=1) @ 2 ** np.arange(len(numbers))
        sets = np.arange(2 ** len(numbers))
        sizes, within = np.bitwise_count(sets), (turned[:, None] & ~sets) == 0
        masses = self.p**sizes * (1 - self.p) ** (len(numbers) - sizes)
        return float(np.mean([within[wrong[:, 0] == s].any(axis=0) @ masses for s in (0, 1)]))
