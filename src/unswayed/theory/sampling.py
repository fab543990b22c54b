"""Repeated trials, and the means and exponents that are estimated from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unswayed.runtime.arrays import Floats
from unswayed.theory.results import Curve

_RESAMPLES = 400


@dataclass(frozen=True)
class Trials:
    """An experiment's randomness and effort. Outcomes have their trials on the last axis."""

    random: np.random.Generator
    quick: bool

    def pick[Size](self, quick: Size, full: Size) -> Size:
        return quick if self.quick else full

    def seed(self) -> int:
        return int(self.random.integers(2**31))

    def repeat(self, count: int, trial: Callable[..., Any], *settings: Sequence[Any]) -> Floats:
        """(*settings, count): `trial(*setting)` for every combination of settings.

        If a trial returns several numbers, they come first, ready to unpack.
        """
        outcomes = np.array([trial(*each) for each in product(*settings) for _ in range(count)])
        shape = (*outcomes.shape[1:], *map(len, settings), count)
        return outcomes.T.reshape(shape).astype(np.float64)

    def estimate(
        self, statistic: Callable[[Floats], Any], outcomes: Floats, paired: bool = False
    ) -> Floats:
        """A statistic of the settings' means, then the two ends of its 95% bootstrap interval.

        `paired` says that each trial used the same data along the first axis.
        """
        means, count = outcomes.mean(axis=-1), outcomes.shape[-1]
        # Resampling one trial fewer than there are undoes the bootstrap's shrinking of variance.
        shape = (*means.shape, max(count - 1, 1))
        shape = (1, *shape[1:]) if paired else shape
        draws = (self.random.integers(count, size=shape) for _ in range(_RESAMPLES))
        values = [statistic(np.take_along_axis(outcomes, rows, -1).mean(-1)) for rows in draws]
        return np.array([statistic(means), *np.quantile(values, [0.025, 0.975], axis=0)])

    def curve(self, label: str, x: ArrayLike, outcomes: Floats) -> Curve:
        """The mean at each x, with its interval."""
        mean, low, high = self.estimate(lambda means: means, outcomes)
        return Curve(label, x, mean, (low, high))

    def exponent(self, x: ArrayLike, outcomes: Floats, axis: int = 0) -> Floats:
        """`exponent` of the means, with its interval."""
        return self.estimate(lambda means: exponent(x, means, axis), outcomes)


def exponent(x: ArrayLike, y: ArrayLike, axis: int = 0) -> float:
    """The least-squares a in y ∝ x^a along one axis of y, averaged over the others."""
    centred = np.log(x) - np.log(x).mean()
    logs = np.log(np.maximum(y, np.finfo(float).tiny))
    return float(np.mean(np.moveaxis(logs, axis, -1) @ centred) / (centred @ centred))
