"""The d-coin problem in closed form.

An input names one of d coins, uniformly, and its label is a toss of that coin. The class holds
all 2^d labellings. A learner is a `Rule`: its chance of predicting a label, given how many
training rows at the target coin agree with that label and how many disagree.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, gammaln, xlog1py, xlogy
from scipy.stats import binom, hypergeom

from unswayed.estimator import check_real, check_whole
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above
from unswayed.theory.bounds import temperature

Rule = Callable[[Ints, Ints], Floats]

MAX_ROWS = 10_000_000
MAX_COUNTS = 20_000_000
_TAIL = 1e-11


def labellings(d: int) -> list[Callable[[ArrayLike], Ints]]:
    """The class, as functions of rows whose one column names a coin."""

    def hypothesis(bits: int) -> Callable[[ArrayLike], Ints]:
        return lambda X: bits >> np.asarray(X, np.int64)[:, 0] & 1

    return [hypothesis(bits) for bits in range(2**d)]


def majority_rule(agree: Ints, disagree: Ints) -> Floats:
    """ERM: the more frequent label, and a fair toss on a tie."""
    return (1 + np.sign(agree - disagree)) / 2


def mechanism_rule(beta: float) -> Rule:
    """The exponential mechanism. The other coins' factors cancel from its weights."""
    beta = check_real(beta, "beta", 0.0)
    return lambda agree, disagree: expit(beta * (agree - disagree))


def subsample_rule(size: int) -> Rule:
    """The majority of `size` of the coin's rows, drawn without replacement, or of all if fewer."""
    size = check_whole(size, "size", 1)

    def rule(agree: Ints, disagree: Ints) -> Floats:
        rows = np.maximum(agree + disagree, size)
        halves = {size // 2, (size - 1) // 2}  # two for an even size, so that a tie counts a half
        wins = np.mean([hypergeom.sf(half, rows, agree, size) for half in halves], axis=0)
        return np.where(rows > size, wins, majority_rule(agree, disagree))

    return rule


@dataclass(frozen=True)
class Coins:
    """`n` training rows over `d` coins. Results are exact to about 1e-7, one for each bias."""

    n: int
    d: int = 1

    def __post_init__(self) -> None:
        refuse_above(MAX_ROWS, check_whole(self.n, "n", 1), "rows")
        check_whole(self.d, "d", 1)

    def budget(self, eta: float) -> int:
        """The whole rows in a share `eta` of the sample."""
        return int(check_real(eta, "eta", 0.0) * self.n + 1e-9)

    def rules(self, eta: float) -> dict[str, Rule]:
        """The three learners by name, each set for a poisoned share `eta`."""
        beta = temperature(2**self.d, eta) / self.n
        return {
            "exponential mechanism": mechanism_rule(beta),
            "subsample majority": subsample_rule(round(1 / (self.d * eta)) | 1),
            "majority": majority_rule,
        }

    def error(self, rule: Rule, biases: ArrayLike, budget: int = 0, shift: ArrayLike = 0) -> Floats:
        """The expected error at a target coin of each bias, under the optimal attack.

        The attacker knows the test label. It first moves the coin's bias by `shift` away from
        that label (the oblivious attack), then sees the sample and replaces `budget` rows.

        Every rule here rises with `agree` and falls with `disagree`. A flip of an agreeing row
        does both kinds of harm, so flips come first; what is left of the budget turns other
        coins' rows into disagreeing ones.
        """
        budget, chances = check_whole(budget, "budget", 0), _label_chances(biases)
        if not np.all(np.greater_equal(shift, 0)):
            raise InputError(f"shift must be 0 or more, not {shift!r}.")
        agree, disagree, masses = self._counts(np.clip(chances - np.asarray(shift), 0, 1).ravel())
        flips = np.minimum(agree, budget)
        planted = np.minimum(budget - flips, self.n - agree - disagree)
        wrong = 1 - rule(agree - flips, disagree + flips + planted)
        errors = np.reshape([mass @ wrong for mass in masses], chances.shape)
        return (chances * errors).sum(axis=0)

    def excess(
        self, rule: Rule, biases: ArrayLike, budget: int = 0, shift: ArrayLike = 0
    ) -> Floats:
        """`error`, less that of the best hypothesis on clean data."""
        return self.error(rule, biases, budget, shift) - _label_chances(biases).min(axis=0)

    def least_excess(self, biases: Floats, weights: Floats, shifts: Floats) -> float:
        """The least mean excess of any learner, over a prior with an oblivious attack on each bias.

        The counts at the target coin are sufficient, as the coins are drawn independently. For
        each pair of counts, the best learner predicts the label that has more mass with them.
        """
        chances = _label_chances(biases)
        seen = np.clip([chances[0] - shifts, chances[0] + shifts], 0, 1)
        masses = self._counts(seen.ravel())[2]
        joint = [sum(share * next(masses) for share in weights * chance) for chance in chances]
        return float(np.min(joint, axis=0).sum() - weights @ chances.min(axis=0))

    def _counts(self, chances: Floats) -> tuple[Ints, Ints, Iterator[Floats]]:
        """The likely (heads, tails) at one coin, and their masses for each chance of heads."""
        share = 1 / self.d
        totals = np.arange(int(_least(self.n, share)), self.n - int(_least(self.n, 1 - share)) + 1)
        first = _least(totals, chances.min())
        lengths = totals - _least(totals, 1 - chances.max()) - first + 1
        refuse_above(
            MAX_COUNTS, int(lengths.sum()), "pairs of counts", "Lower n, or pass one bias."
        )
        heads = np.arange(lengths.sum()) + np.repeat(first + lengths - lengths.cumsum(), lengths)
        tails = np.repeat(totals, lengths) - heads
        ways = np.repeat(binom.logpmf(totals, self.n, share) + gammaln(totals + 1), lengths)
        ways -= gammaln(heads + 1) + gammaln(tails + 1)
        masses = (np.exp(ways + xlogy(heads, p) + xlog1py(tails, -p)) for p in chances)
        return heads, tails, masses


def _least(tosses: ArrayLike, chance: float) -> Ints:
    """The count of heads below which almost no mass lies."""
    return binom.ppf(_TAIL, tosses, chance).astype(np.int64)


def _label_chances(biases: ArrayLike) -> Floats:
    """The chances of the labels 1 and 0, on a new first axis."""
    ones = np.asarray(biases, np.float64)
    if not (ones.size and np.all((ones >= 0) & (ones <= 1))):
        raise InputError(f"A coin's bias must lie between 0 and 1, not {biases!r}.")
    return np.array([ones, 1 - ones])


def hard_prior(eta: float, d: int = 1) -> tuple[Floats, Floats, Floats]:
    """The biases, their weights and the oblivious attacker's shifts that defeat every learner.

    Half of the weight is on a ladder of biases, two shifts apart. A rung that is shifted up looks
    exactly like the next one shifted down, so the sample says nothing about the test label. The
    other half is on the two ends, unattacked, to punish a learner that ignores its sample.
    """
    shift = min(check_whole(d, "d", 1) * check_real(eta, "eta", 1e-9), 1 / 16)
    reach = int((shift**-0.5 - 1) / 2 + 1e-9)  # the longest ladder; a shorter one is too easy
    rungs, end = 2 * shift * np.arange(-reach, reach + 1), (2 * reach + 1) * shift
    weights = np.r_[0.25, np.full(len(rungs), 0.5 / len(rungs)), 0.25]
    return 0.5 + np.r_[-end, rungs, end], weights, np.r_[0, np.full(len(rungs), shift), 0]
