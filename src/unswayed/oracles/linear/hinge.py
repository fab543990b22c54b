"""The robust hinge loss, minimised by a fixed number of Adam steps on exact worst cases."""

import numpy as np

from unswayed.oracles.linear.problem import Problem
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.votes.halfspaces.kernels import Rounding, arrival, descend, term_of
from unswayed.votes.halfspaces.terms import Space

_BATCH = 64
_PASSES, _FEWEST_STEPS, _MOST_STEPS = 100, 300, 3_000
_STEPS_PER_CALL = 100
_RATE = 0.6


def fit_hinge(problem: Problem, strength: float, random: np.random.RandomState) -> Floats:
    """Weights with a low sum of hinge losses plus `strength / 2` times squared coefficients."""
    n = len(problem)
    n_steps = int(np.clip(_PASSES * n // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    if n <= _BATCH:
        batches = np.tile(np.arange(n), (n_steps, 1))
    else:
        passes = [random.permutation(n) for _ in range(_BATCH * n_steps // n + 1)]
        batches = np.concatenate(passes)[: _BATCH * n_steps].reshape(n_steps, _BATCH)
    shares = problem.weights / problem.weights.mean() / batches.shape[1]
    rates = _RATE / np.sqrt(len(problem.space.categorical)) * np.linspace(1, 0, n_steps) ** 2
    state, escapes = np.zeros((5, *problem.shape)), problem.escapes(np.ones(n, bool))
    fixed = problem.space, problem.labels, shares, problem.scaling, escapes, problem.rounding
    decay = strength / problem.weights.sum()
    for first in range(0, n_steps, _STEPS_PER_CALL):
        stop_if_cancelled()
        _train(*fixed, decay, batches, rates, first, min(first + _STEPS_PER_CALL, n_steps), state)
    return state[1]


def as_weights(coefficients: Floats, problem: Problem, escapes: Bools) -> Floats:
    """Weights on raw columns, with slopes made safe against these unbounded moves."""
    weights = np.empty(problem.shape)
    _unscale(np.array(coefficients, order="C"), problem.space, problem.scaling, escapes, weights)
    return weights


@kernel
def _unscale(
    coefficients: Floats, space: Space, scaling: Floats, escapes: Bools, weights: Floats
) -> None:
    """A class that can go up without end needs the top slope; it gets 0, which cannot overflow."""
    n_terms, n_classes = coefficients.shape
    for side in range(2):
        for column in range(len(space.categorical)):
            slopes, level, count = coefficients[space.starts[column]], 0.0, 0
            for k in range(n_classes):
                if escapes[side, column, k]:
                    level, count = level + slopes[k], count + 1
            for k in range(n_classes if count else 0):
                slope = 0.0 if escapes[side, column, k] else slopes[k] - level / count
                slopes[k] = min(slope, 0.0) if side else max(slope, 0.0)
    for term in range(n_terms):
        for k in range(n_classes):
            weights[term, k] = coefficients[term, k]
    for column in range(len(space.categorical)):
        term = space.starts[column]
        for k in range(0 if space.categorical[column] else n_classes):
            weights[term, k] *= scaling[1, column]
            weights[term + 1, k] += weights[term, k] * scaling[0, column]
            weights[n_terms - 1, k] -= weights[term, k] * scaling[0, column]


@subkernel
def add_features(
    total: Floats, factor: float, space: Space, row: int, work: Floats, scaling: Floats
) -> None:
    """Add the scaled features of the point that `descend` reached, times a factor."""
    total[space.starts[-1]] += factor
    for column in range(len(space.categorical)):
        z = arrival(space, row, column, work)
        if space.categorical[column] or z != z:
            total[term_of(space.starts, column, z)] += factor
        else:
            total[space.starts[column]] += factor * (z - scaling[0, column]) * scaling[1, column]


@kernel
def _train(
    space: Space,
    labels: Ints,
    shares: Floats,
    scaling: Floats,
    escapes: Bools,
    rounding: Rounding,
    decay: float,
    batches: Ints,
    rates: Floats,
    first: int,
    last: int,
    state: Floats,
) -> None:
    """A row's loss is 1 minus its worst gap, if that is positive."""
    coefficients, weights, gradient, mean, square = state[0], state[1], state[2], state[3], state[4]
    n_terms, n_classes = weights.shape
    work, plain = np.empty((4, len(space.categorical))), np.bool_(True)
    for step in range(first, last):
        for row in batches[step]:
            label, least, worst, latest = labels[row], 1.0, -1, -1
            for rival in range(n_classes):
                if rival != label:
                    own, latest = weights[:, label], rival
                    gap = descend(own, weights[:, rival], space, row, rounding, plain, work)
                    if gap < least:
                        least, worst = gap, rival
            if worst >= 0:
                if worst != latest:
                    descend(weights[:, label], weights[:, worst], space, row, rounding, plain, work)
                add_features(gradient[:, label], -shares[row], space, row, work, scaling)
                add_features(gradient[:, worst], shares[row], space, row, work, scaling)
        rate = rates[step] * np.sqrt(1 - 0.99 ** (step + 1.0)) / (1 - 0.9 ** (step + 1.0))
        for term in range(n_terms):
            for k in range(n_classes):
                slope = gradient[term, k] + decay * coefficients[term, k] * (term < n_terms - 1)
                gradient[term, k] = 0.0
                mean[term, k] += 0.1 * (slope - mean[term, k])
                square[term, k] += 0.01 * (slope * slope - square[term, k])
                coefficients[term, k] -= rate * mean[term, k] / (np.sqrt(square[term, k]) + 1e-4)
        _unscale(coefficients, space, scaling, escapes, weights)
