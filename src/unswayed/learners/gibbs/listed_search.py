"""The worst gap of a weighted list of hypotheses.

A hypothesis that is proven to keep its prediction on all of U(x) is steady. Counting every other
one for each rival, and not for the label, bounds the gap. With two classes and single trees for
hypotheses, the forest verifier then finds the most weight that can defect at one point.
"""

from dataclasses import replace

import numpy as np

from unswayed.columns import Table
from unswayed.oracles.hypotheses import predictions
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.forest import Forest
from unswayed.votes.majority import try_witnesses
from unswayed.votes.mixtures.logs import log_sum, log_sum_where
from unswayed.votes.opaque import Opaque
from unswayed.votes.vote import Search
lazy from unswayed.learners.gibbs.listed import ListMixture

_WITNESSES_TRIED = 8  # those of the heaviest hypotheses


def search_list(
    vote: ListMixture, region: Region, labels: Ints, time_limit: float, minimise: bool
) -> Search:
    ballots = predictions(vote.hypotheses, region.table.source, vote.classes)
    steady, result = np.zeros(ballots.shape, bool), Search.undecided(region, len(vote.classes))
    trees: dict[int, Forest] = {}
    half = time_limit / 2  # for the members alone, and again for the wavering ones together
    exact = len(vote.classes) == 2 and not region.table.schema.categorical.any()
    for rank, member in enumerate(np.argsort(-vote.posterior, kind="stable").tolist()):
        stop_if_cancelled()
        if not hasattr(vote.hypotheses[member], "predict"):
            continue
        opaque = Opaque(vote.hypotheses[member], vote.classes)
        alone = opaque.search(region, ballots[member], half / len(ballots))
        steady[member] = alone.holds
        if rank < _WITNESSES_TRIED:
            try_witnesses(vote, alone.points, alone.found, region, labels, result)
        if exact and not alone.holds.all() and (tree := _as_tree(opaque, region.table)):
            trees[member] = tree
    offsets, rounding = vote.decision.offsets, vote.decision.rounding
    kept = log_sum_where(vote.posterior, steady & (ballots == labels))
    for c, gaps in enumerate(result.gaps.T):
        rival = log_sum_where(vote.posterior, ~steady | (ballots == c))
        gaps[:] = np.where(labels == c, np.inf, kept + offsets[labels] - rival - offsets[c])
    lost = log_sum_where(vote.posterior, steady & (ballots != labels))
    wanted = ~result.found & (minimise | (result.gaps <= rounding).any(axis=1))
    for row in np.flatnonzero(wanted & ~steady.all(axis=0)):
        wavering = np.flatnonzero(~steady[:, row]).tolist()
        if all(member in trees for member in wavering):
            defection = _Defection([trees[m] for m in wavering], vote.posterior[wavering], offsets)
            own = region.take(np.array([row]))
            gap, found = defection.search(own, labels[row], kept[row], lost[row], half)
            result.gaps[row] = np.maximum(result.gaps[row], gap)
            result.found[row], result.points[row] = found.found[0], found.points[0]
    result.gaps[:] -= rounding
    result.holds[:] = (result.gaps > 0).all(axis=1)
    return result


def _as_tree(member: Opaque, table: Table) -> Forest | None:
    """The hypothesis as one tree that casts a ballot for one of our two classes, if it is one."""
    subject = member.mirror(table)
    if subject is None or len(subject.classes) != 2:
        return None
    return subject.vote if isinstance(subject.vote, Forest) and subject.vote.is_ballot else None


class _Defection:
    """Trees that may change sides, weighed in units of their own total.

    In those units the answer stays precise however far the steady hypotheses outweigh them.
    """

    def __init__(self, trees: list[Forest], log_weights: Floats, offsets: Floats) -> None:
        self.total, self.offsets = log_sum(log_weights), offsets - np.logaddexp(*offsets)
        shares = np.exp(log_weights - self.total)
        weighed = zip(trees, shares, strict=True)
        self.forest = Forest.join([replace(t, values=t.values * share) for t, share in weighed])

    def search(
        self, region: Region, label: int, kept: float, lost: float, time_limit: float
    ) -> tuple[float, Search]:
        """A bound on one row's gap, given the steady log-weights for and against its label."""
        own, other = self.offsets[label], self.offsets[1 - label]
        ahead = np.logaddexp(kept, self.total) + own - self.total
        behind = lost + other - self.total
        # The label wins while less than this defects; at 2 it always does.
        even = 2.0 if ahead > 30 else float(np.clip(np.exp(ahead) - np.exp(min(behind, 40)), 0, 2))
        rival = np.arange(2) != label
        forest = replace(self.forest, values=self.forest.values * rival, base=even * ~rival)
        found = forest.search(region, np.array([label]), time_limit, minimise=True)
        most = even - found.gaps[0, 1 - label] + 1e-12 * len(forest.roots)
        if not (found.holds[0] and most < 1):
            return -np.inf, found
        stays, goes = self.total + np.log1p(-most), self.total + np.log(most)
        return np.logaddexp(kept, stays) + own - np.logaddexp(lost, goes) - other, found
