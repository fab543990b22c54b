"""From gaps and a step to a poison radius."""

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Floats, Ints
from unswayed.votes.subject import Subject


def poison_radius(gaps: Floats, labels: Ints, step: float | Floats) -> Floats:
    """The insertions plus deletions that each winning row survives.

    Proof. One edit lowers the label's lead over a rival by at most the step s, at every point,
    so after k edits a gap g is at least g - k s. The label beats a higher class while that is
    at least 0, and a lower class while it is above 0. `divmod` is exact on floats.
    """
    n_classes = gaps.shape[1]
    steps = np.broadcast_to(step, (n_classes, n_classes))[labels]
    rivals = np.arange(n_classes) - labels[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        edits, remainder = np.divmod(np.maximum(gaps, 0), steps)
    edits -= (remainder == 0) & (rivals < 0)
    edits[gaps == np.inf] = np.inf
    edits[np.isnan(edits) | (steps == np.inf)] = 0
    edits[rivals == 0] = np.inf
    return np.maximum(edits.min(axis=1), 0)


def radius_from_gaps(subject: Subject, gaps: Floats, labels: Ints) -> Floats:
    """Poison radii of rows that win by these gaps at least."""
    radius = np.minimum(poison_radius(gaps, labels, subject.step), subject.max_radius)
    if subject.n_ballots is None:
        return radius
    lead = _fewest_ballots(gaps, labels, subject.n_ballots)  # over a new label, which may win ties
    return np.minimum(radius, np.maximum(np.ceil(lead / np.max(subject.step)) - 1, 0))


def _fewest_ballots(gaps: Floats, labels: Ints, n_ballots: int) -> Floats:
    """A lower bound on the label's ballots, which is exact if all the gaps are those of one point.

    Proof. If the label has a ballots, a rival at gap g has at most a - g. That is not negative,
    and all of them add up to `n_ballots`.
    """
    gaps = np.where(np.arange(gaps.shape[1]) == labels[:, None], 0, gaps.clip(0, n_ballots))
    return np.maximum(np.ceil((n_ballots + gaps.sum(axis=1)) / gaps.shape[1]), gaps.max(axis=1))


def has_step(subject: Subject) -> bool:
    return bool(np.isfinite(subject.step).any())


def radius_at_rest(subject: Subject, table: Table, labels: Ints) -> Floats:
    """Poison radii of correctly labelled rows that do not move."""
    if not has_step(subject) or not len(table):
        return np.zeros(len(table))
    if subject.radius_at is not None:
        return np.minimum(subject.radius_at(table, labels), subject.max_radius)
    return radius_from_gaps(subject, subject.vote.leads(table, labels), labels)
