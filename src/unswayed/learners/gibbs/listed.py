"""A user's finite list of hypotheses, with equal prior weights."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unswayed.certificates.subjects import subject_of
from unswayed.columns import Schema, Table, open_frame
from unswayed.estimator import Sample
from unswayed.learners.gibbs.mechanism import Posterior, draw_index
from unswayed.oracles.hypotheses import predictions, robust_mistakes
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.votes.forest import Forest
from unswayed.votes.mixtures import Decision, Mixture
from unswayed.votes.mixtures.logs import log_sum
from unswayed.votes.vote import Search, Vote

_PREDICTIONS_PER_CHUNK = 1 << 22
_WITNESSES_TRIED = 8


@dataclass(frozen=True, eq=False)
class ListPosterior(Posterior):
    hypotheses: tuple[Any, ...]
    posterior: Floats  # each hypothesis's log-weight
    classes: Array

    @classmethod
    def fit(cls, sample: Sample, beta: float, hypotheses: tuple[Any, ...]) -> "ListPosterior":
        right = len(sample) - robust_mistakes(hypotheses, sample).sum(axis=1)
        return cls(hypotheses, beta * right, sample.classes)

    def mixture(self, decision: Decision) -> "ListMixture":
        return ListMixture(decision, self.hypotheses, self.posterior, self.classes)

    def draw(self, rng: np.random.Generator, schema: Schema, classes: Array) -> Any:
        return self.hypotheses[draw_index(self.posterior, rng)]


@dataclass(frozen=True, eq=False)
class ListMixture(Mixture):
    """Functions or fitted estimators, which read the raw rows, with a log-weight each."""

    hypotheses: tuple[Any, ...]
    posterior: Floats
    classes: Array

    def log_weights(self, table: Table) -> Floats:
        size = 1 + _PREDICTIONS_PER_CHUNK // len(table)
        total = np.full((len(table), len(self.classes)), -np.inf)
        for start in range(0, len(self.hypotheses), size):
            part = slice(start, start + size)
            ballots = predictions(self.hypotheses[part], table.source, self.classes)
            for c, weights in enumerate(total.T):
                np.logaddexp(weights, _weigh(self.posterior[part], ballots == c), out=weights)
        return total

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """A hypothesis that is not proven to keep its prediction counts for every rival.

        With two classes and trees for hypotheses, the forest verifier makes that bound exact.
        """
        ballots = predictions(self.hypotheses, region.table.source, self.classes)
        steady, result = np.zeros(ballots.shape, bool), Search.undecided(region, len(self.classes))
        trees: dict[int, Forest] = {}
        for rank, member in enumerate(np.argsort(-self.posterior, kind="stable").tolist()):
            stop_if_cancelled()
            vote, own_region = self._verifiable(self.hypotheses[member], region)
            if vote is None:
                continue
            found = vote.search(own_region, ballots[member], time_limit / len(self.hypotheses))
            steady[member] = found.holds
            if rank < _WITNESSES_TRIED:
                self._try(found.points, found.found & ~result.found, region, labels, result)
            if isinstance(vote, Forest) and vote.is_ballot and len(self.classes) == 2:
                trees[member] = vote
        kept = _weigh(self.posterior, steady & (ballots == labels))
        for c, gaps in enumerate(result.gaps.T):
            gaps[:] = self._gap(kept, _weigh(self.posterior, ~steady | (ballots == c)), labels, c)
        for row in np.flatnonzero(~result.found & ~region.table.schema.categorical.any()):
            wavering = np.flatnonzero(~steady[:, row])
            settled = not minimise and result.gaps[row, labels[row] - 1] > 0
            if len(wavering) and not settled and all(member in trees for member in wavering):
                lost = _weigh(self.posterior, steady[:, [row]] & (ballots[:, [row]] != labels[row]))
                members = {member: trees[member] for member in wavering}
                self._refine(members, kept[row], lost[0], region, row, labels, time_limit, result)
        result.gaps[np.arange(len(labels)), labels] = np.inf
        result.holds[:] = (result.gaps > 0).all(axis=1)
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        raise ValueError("a list of the user's own hypotheses cannot be checked")

    def _gap(self, own: Any, rival: Any, labels: Any, c: int) -> Any:
        offsets = self.decision.offsets
        with np.errstate(invalid="ignore"):
            return own + offsets[labels] - rival - offsets[c] - self.decision.rounding

    def _verifiable(self, hypothesis: Any, region: Region) -> tuple[Vote | None, Region]:
        """The hypothesis's vote and the region in its codes, if its columns are laid out as ours."""
        schema, source = region.table.schema, region.table.source
        with suppress(TypeError, ValueError):
            subject, frame = subject_of(hypothesis, source), open_frame(source)
            alike = (
                subject.schema.locate(frame) == schema.locate(frame)
                and np.array_equal(subject.schema.categorical, schema.categorical)
                and np.array_equal(subject.classes, self.classes)
            )
            if alike and not region.swaps:
                return subject.vote, replace(region, table=Table.read(source, subject.schema))
        return None, region

    def _try(
        self, points: Floats, rows: Bools, region: Region, labels: Ints, result: Search
    ) -> None:
        """Keep those of a member's witnesses that change the whole mixture's prediction."""
        if rows.any():
            points = np.where(region.table.schema.categorical, region.points, points)
            moved = Table.read(region.decode(points), region.table.schema)
            lost = rows & (self.predict(moved) != labels)
            result.found[lost], result.points[lost] = True, points[lost]

    def _refine(
        self,
        trees: dict[int, Forest],
        kept: float,
        lost: float,
        region: Region,
        row: int,
        labels: Ints,
        time_limit: float,
        result: Search,
    ) -> None:
        """Find the most weight of these trees that can go to the rival at one point.

        In units of their total, the label wins while that is below `even`. Working in those units
        keeps the answer precise however far the steady hypotheses outweigh them.
        """
        label, total = labels[row], log_sum(self.posterior[list(trees)])
        offsets = self.decision.offsets - np.logaddexp(*self.decision.offsets)
        ahead, behind = np.logaddexp(kept, total) + offsets[label], lost + offsets[1 - label]
        even = (
            2.0 if ahead - total > 30 else np.exp(ahead - total) - np.exp(min(behind - total, 40))
        )
        for_rival = np.arange(2) != label
        forest = Forest.join(
            [
                replace(tree, values=tree.values * for_rival * np.exp(self.posterior[m] - total))
                for m, tree in trees.items()
            ]
        )
        base = float(np.clip(even, 0, 2))
        found = replace(forest, base=base * ~for_rival).search(
            region.take(np.array([row])), labels[[row]], time_limit, minimise=True
        )
        result.found[row], result.points[row] = found.found[0], found.points[0]
        most = base - found.gaps[0, 1 - label] + 1e-12 * len(trees)
        if found.holds[0] and most < 1:
            own = np.logaddexp(kept, total + np.log1p(-most))
            rival = np.logaddexp(lost, total + np.log(most))
            result.gaps[row, 1 - label] = self._gap(own, rival, label, 1 - label)


def _weigh(posterior: Floats, counted: Bools) -> Floats:
    """For each row, the log-weight of the hypotheses that (hypotheses, rows) marks."""
    return log_sum(np.where(counted, posterior[:, None], -np.inf))
