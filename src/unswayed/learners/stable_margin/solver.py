"""The strongly convex problem behind the stable margin, solved to a proven accuracy.

Rows have features f of length at most 1 and scores s = f V. We minimise

    F(V) = |V|^2 + sum over rows of t log sum over classes c of exp((s_c + m [c != y]) / t) - s_y,

a hinge loss with margin m for any number of classes, its corner rounded over a width t.

Claim. One inserted or deleted row moves any lead, at a point with features g, by at most |g|.

Proof. A row's loss has the gradient f (p - e_y), with p a probability vector, so its length is at
most sqrt 2. At the minimum of the edited problem, F's gradient is thus at most sqrt 2 long, and
as F is 2-strongly convex, that point is within sqrt 2 / 2 of F's minimum. A lead is the inner
product of V with g (e_a - e_b), whose length is sqrt 2 |g|.

In the same way, a V where F has the gradient G gives leads within |G| |g| / sqrt 2 of the exact
ones; |G|^2 / 4 is the duality gap there. Every fit brings that factor under TOLERANCE / 2 or
raises. The other half covers rounding, in G and in the scores, which is many times smaller.
"""

from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled

TOLERANCE = 0.01

_CORNER = 0.1  # t over m
_MOST_STEPS = 200
_MOST_HALVINGS = 60
_FIRST_SAMPLE = 20_000
_FLAT = 1e-4  # a row whose loss bends less than this is left out of Newton's matrix


def solve(rows: Any, embedding: Any, labels: Ints, n_classes: int, margin: float) -> Floats:
    """V, for the features `rows @ embedding`, by Newton's method with conjugate gradients."""
    weights = np.zeros((embedding.shape[1], n_classes))
    truth = labels == np.arange(n_classes)[:, None]
    width = _CORNER * margin

    def scores_of(weights: Floats) -> Floats:
        return np.ascontiguousarray((rows @ (embedding @ weights)).T)

    def shares_at(scores: Floats) -> Floats:
        raised = scores - margin * truth
        shares = np.exp((raised - raised.max(axis=0)) / width)
        return shares / shares.sum(axis=0)

    n_sampled = _FIRST_SAMPLE
    for _ in range(_MOST_STEPS):
        scores = scores_of(weights)
        shares = shares_at(scores)
        gradient = 2 * weights + embedding.T @ (rows.T @ (shares - truth).T)
        if np.linalg.norm(gradient) / np.sqrt(2) <= TOLERANCE / 2:
            return weights
        step = _newton_step(rows, embedding, shares, width, gradient, n_sampled)
        change, start = scores_of(step), np.vdot(gradient, step)
        # F is convex along the step: bisect on its slope, which rounds far less than F does.
        short, long, size = 0.0, 1.0, 1.0
        for _ in range(_MOST_HALVINGS):
            slope = np.vdot(shares_at(scores + size * change) - truth, change)
            slope += 2 * np.vdot(weights + size * step, step)
            if abs(slope) <= -start / 10 or (size == 1 and slope < 0):
                break
            short, long = (size, long) if slope < 0 else (short, size)
            size = (short + long) / 2
        weights = weights + size * step
        if size < 0.5:  # the sample may have missed rows that matter
            n_sampled *= 2
    raise RuntimeError(
        "The solver did not reach the accuracy that certificates assume. Try a larger budget."
    )


def _newton_step(
    rows: Any, embedding: Any, shares: Floats, width: float, gradient: Floats, n_sampled: int
) -> Floats:
    """A step downhill, from the curvature of about `n_sampled` evenly spaced rows."""
    bent = np.flatnonzero(shares.max(axis=0) < 1 - _FLAT)
    stride = 1 + len(bent) // n_sampled
    rows, shares = rows[bent[::stride]], shares[:, bent[::stride]].T

    def curve(flat: Floats) -> Floats:
        stop_if_cancelled()
        direction = flat.reshape(gradient.shape)
        moved = shares * (rows @ (embedding @ direction))
        moved -= shares * (moved @ np.ones(shares.shape[1]))[:, None]
        return (2 * direction + embedding.T @ (rows.T @ moved) * (stride / width)).ravel()

    matrix = LinearOperator((gradient.size, gradient.size), curve, dtype=np.float64)
    return cg(matrix, -gradient.ravel(), rtol=0.1, maxiter=250)[0].reshape(gradient.shape)
