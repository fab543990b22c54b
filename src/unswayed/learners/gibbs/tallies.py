"""From columns to the weights of all their stumps: one sort and two passes each."""

from collections.abc import Iterator

import numpy as np

from unswayed.learners.gibbs.mechanism import MAX_WEIGHTS
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.compiled import kernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.runtime.limits import refuse_above
from unswayed.votes.mixtures.logs import log_add, weigh_split
from unswayed.votes.mixtures.scale import SPARE_BITS, key_of, position, value_of

_COLUMNS_PER_PASS = 8  # one cache line of each row
_TAG = (1 << SPARE_BITS) - 1


def tally_columns(
    low: Floats, high: Floats, labels: Ints, n_classes: int, n_codes: Ints
) -> Iterator[tuple[Floats, Ints]]:
    """Each column's knots, and the (knots, ends, classes) counts of the rows' ends at them."""
    ends, n_rows = [low] if low is high else [low, high], len(labels)
    tags = [labels.astype(np.int64) + end * n_classes for end in range(len(ends))]
    keys = np.empty((min(_COLUMNS_PER_PASS, len(n_codes)), len(ends) * n_rows + 3), np.int64)
    n_weights = 0
    for column, codes in enumerate(n_codes.tolist()):
        stop_if_cancelled()
        if column % len(keys) == 0:
            for end, values in enumerate(ends):
                _write_keys(values, column, tags[end], keys, end * n_rows)
        own = keys[column % len(keys)]
        if not codes:
            own.sort()
        n_knots = codes + 3 if codes else _count_knots(own)
        n_weights += n_knots * n_classes
        refuse_above(MAX_WEIGHTS, n_weights, "thresholds times classes", "Pass a reference.")
        if codes:
            yield _tally_codes(low[:, column], high[:, column], labels, len(ends), n_classes, codes)
        else:
            yield _tally_keys(own, n_knots, len(ends), n_classes)


def _tally_codes(
    low: Floats, high: Floats, labels: Ints, n_ends: int, n_classes: int, n_codes: int
) -> tuple[Floats, Ints]:
    """A row that can reach two codes is right for neither, so it is left out."""
    knots = np.concatenate([[-np.inf], np.arange(n_codes), [np.inf, np.nan]])
    settled = ~(low < high)
    slots = np.nan_to_num(low[settled] + 1, nan=len(knots) - 1).astype(np.int64)
    counts = np.bincount(slots * n_classes + labels[settled], minlength=len(knots) * n_classes)
    return knots, np.repeat(counts.astype(np.int32).reshape(-1, 1, n_classes), n_ends, axis=1)


@kernel
def _write_keys(values: Floats, first: int, tags: Ints, keys: Ints, offset: int) -> None:
    """Keys with each row's tag in their spare bits; the last three are knots of every column."""
    n_columns = min(len(keys), values.shape[1] - first)
    for start in range(0, len(values), 256):
        block, block_tags = values[start : start + 256], tags[start : start + 256]
        for column in range(n_columns):
            out = keys[column, offset + start :]
            for row in range(len(block)):
                out[row] = key_of(block[row, first + column]) + block_tags[row]
    for column in range(n_columns):
        keys[column, -3] = key_of(-np.inf)
        keys[column, -2] = key_of(np.inf)
        keys[column, -1] = key_of(np.nan)


@kernel
def _count_knots(keys: Ints) -> int:
    n_knots = 1
    for place in range(1, len(keys)):
        n_knots += (keys[place] ^ keys[place - 1]) >> SPARE_BITS != 0
    return n_knots


@kernel
def _tally_keys(keys: Ints, n_knots: int, n_ends: int, n_classes: int) -> tuple[Floats, Ints]:
    width = n_ends * n_classes
    distinct, counts = np.empty(n_knots, np.int64), np.zeros(n_knots * width, np.int32)
    knot, previous = 0, keys[0]
    for key in keys:
        knot += (key ^ previous) >> SPARE_BITS != 0
        distinct[knot] = previous = key
        counts[knot * width + (key & _TAG)] += 1
    knots = np.empty(n_knots)
    for knot in range(n_knots):
        knots[knot] = value_of(distinct[knot] & ~_TAG)
    for knot in (0, n_knots - 2, n_knots - 1):  # these three were not rows
        counts[knot * width] -= 1
    return knots, counts.reshape(n_knots, n_ends, n_classes)


@kernel
def weigh_pieces(knots: Floats, tallies: Ints, beta: float) -> Floats:
    """(pieces, side, label): the log-weight of the stumps whose thresholds lie between two knots.

    A row is wholly left once its high end is passed, and wholly right until its low end is.
    """
    n_pieces, n_classes = len(knots) - 2, tallies.shape[2]
    counts = np.zeros((2, n_classes), np.int64)
    for knot in range(n_pieces + 1):
        for c in range(n_classes):
            counts[1, c] += tallies[knot, 0, c]
    weights = np.empty((n_pieces, 2, n_classes))
    left, right, out = np.empty(n_classes), np.empty(n_classes), np.empty(n_classes)
    end = position(knots[0])
    for piece in range(n_pieces):
        start, end = end, position(knots[piece + 1])
        prior = np.log((end - start) / n_classes)
        for c in range(n_classes):
            counts[0, c] += tallies[piece, -1, c]
            counts[1, c] -= tallies[piece, 0, c]
            left[c], right[c] = beta * counts[0, c], beta * counts[1, c]
        weigh_split(left, right, out)
        for c in range(n_classes):
            weights[piece, 0, c] = prior + out[c]
        weigh_split(right, left, out)
        for c in range(n_classes):
            weights[piece, 1, c] = prior + out[c]
    return weights


@kernel
def accumulate(weights: Floats, missing: Floats, shares: Floats) -> None:
    """A knot is right of the earlier pieces' thresholds, and left of the later ones'."""
    n_pieces, n_classes = len(weights), len(missing)
    before, after = np.full(n_classes, -np.inf), np.full(n_classes, -np.inf)
    any_missing = total = -np.inf
    for c in range(n_classes):
        any_missing = log_add(any_missing, missing[c])
        shares[0, c] = -np.inf
    for piece in range(n_pieces):
        for c in range(n_classes):
            shares[piece + 1, c] = before[c] = log_add(before[c], weights[piece, 1, c])
    for c in range(n_classes):
        total = log_add(total, before[c])
        shares[n_pieces, c] += any_missing
    for piece in range(n_pieces - 1, -1, -1):
        for c in range(n_classes):
            after[c] = log_add(after[c], weights[piece, 0, c])
            shares[piece, c] = log_add(shares[piece, c], after[c]) + any_missing
    for c in range(n_classes):
        shares[n_pieces + 1, c] = total + missing[c]
