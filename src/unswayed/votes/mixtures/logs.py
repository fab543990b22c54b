"""Sums of weights that are held as logarithms, so that none of them underflows to zero."""

import numpy as np

from unswayed.runtime.arrays import Bools, Floats
from unswayed.runtime.compiled import kernel, subkernel

NEGLIGIBLE = -40.0  # a weight this far below another, in nats, is lost in that one's rounding


def log_sum(values: Floats, axis: int = 0) -> Floats:
    """ln sum(exp(values)). scipy's `logsumexp` costs ten times as much on small arrays."""
    top = np.maximum(values.max(axis=axis, keepdims=True), -np.finfo(float).max)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(values - top).sum(axis=axis)) + top.squeeze(axis)


def log_sum_where(log_weights: Floats, counted: Bools) -> Floats:
    """For each row, the log-weight of the members that (members, rows) marks."""
    return log_sum(np.where(counted, log_weights[:, None], -np.inf))


@subkernel
def log_add(first: float, second: float) -> float:
    top = max(first, second)
    difference = min(first, second) - top
    return top + np.log(1 + np.exp(difference)) if difference > NEGLIGIBLE else top


@subkernel
def weigh_split(own: Floats, other: Floats, out: Floats) -> None:
    """For each label of one leaf, its log-weight averaged over the other leaf's other labels."""
    if len(own) <= 2:
        for c in range(len(own)):
            out[c] = own[c] + other[len(own) - 1 - c]
        return
    before = after = -np.inf
    for c in range(len(own)):
        out[c] = before
        before = log_add(before, other[c])
    for c in range(len(own) - 1, -1, -1):
        out[c] = own[c] + log_add(out[c], after) - np.log(len(own) - 1)
        after = log_add(after, other[c])


@kernel
def weigh_splits(own: Floats, other: Floats) -> Floats:
    """`weigh_split` for each row of two (splits, classes) arrays."""
    out = np.empty_like(own)
    for split in range(len(own)):
        weigh_split(own[split], other[split], out[split])
    return out
