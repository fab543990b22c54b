"""What follows for a majority from knowing which ballots each member may cast."""

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints


def beats(gaps: Floats, leaders: Ints) -> Bools:
    """Whether each gap, on the last axis, is a win: a tie goes to the lower class."""
    return (gaps > 0) | ((gaps == 0) & (np.arange(gaps.shape[-1]) >= leaders[..., None]))


def certain(possible: Bools) -> Bools:
    """Of the ballots that members may cast, on the last axis, those without an alternative."""
    return possible & (possible.sum(axis=-1, keepdims=True) == 1)


def counted_gaps(fewest: Ints, most: Ints, labels: Ints) -> Floats:
    """Lower bounds on the label's leads, from the (rows, classes) range of each count."""
    rows = np.arange(len(labels))
    gaps = (fewest[rows, labels][:, None] - most).astype(np.float64)
    gaps[rows, labels] = 0
    return gaps


def spare(gaps: Floats, labels: Ints) -> Floats:
    """The votes that the label can lose against each rival and still win; negative if it loses."""
    rivals = np.arange(gaps.shape[1]) - labels[:, None]
    return np.where(rivals == 0, np.inf, gaps - (rivals < 0))
