"""Halfspaces, each with a probability."""

from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Bools, Floats, Ints, require, require_array
from unswayed.threats import Region
from unswayed.votes.counting import beats
from unswayed.votes.halfspaces import LinearMajority, kernels
from unswayed.votes.halfspaces.terms import Space, chunks
from unswayed.votes.halfspaces.witnesses import lowest_points
from unswayed.votes.mixtures.mixture import Mixture
from unswayed.votes.vote import Search


@dataclass(frozen=True, eq=False)
class HalfspaceMixture(Mixture):
    """At most two classes. Each of the majority's members has its entry of `chances`."""

    members: LinearMajority
    chances: Floats

    def log_weights(self, table: Table) -> Floats:
        return self._log_weights_at(table.schema, table.points)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """A member that may change counts for the rival; the attack goes against their mean."""
        schema, weights = region.table.schema, self.members.weights
        result = Search.undecided(region, weights.shape[2])
        rounding = kernels.Rounding.of_own(len(schema.columns))
        normals = weights[..., -1] / (np.linalg.norm(weights[:-1, :, -1], axis=0) + 1e-300)
        for rows in chunks(len(region), weights[0].size):
            part, own = region.take(rows), labels[rows]
            leaders = self.members.member_scores(schema, part.points).argmax(axis=2)
            gaps = kernels.lowest_gaps(weights, Space.of(part), leaders, rounding)
            steady = beats(gaps, leaders).all(axis=2)
            kept = steady & (leaders == own[:, None])
            lead = self._weigh(kept) + self.decision.offsets[own] - self.decision.rounding
            result.gaps[rows] = (lead - self._weigh(~kept))[:, None] - self.decision.offsets
            points = lowest_points(normals @ (~steady * self.chances).T * (2 * own - 1), part)
            scores = self._log_weights_at(schema, points) + self.decision.offsets
            result.found[rows] = lost = scores.argmax(axis=1) != own
            result.points[rows[lost]] = points[lost]
        result.gaps[np.arange(len(labels)), labels] = np.inf
        result.holds[:] = (result.gaps > 0).all(axis=1)
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        super().check(schema, n_classes)
        require(isinstance(self.members, LinearMajority) and n_classes <= 2, "bad halfspaces")
        self.members.check(schema, n_classes)
        require_array(self.chances, "chances", np.float64, self.members.weights.shape[1])
        require((self.chances >= 0) & (self.chances <= 1), "a chance is not a probability")

    def _log_weights_at(self, schema: Schema, points: Floats) -> Floats:
        log_weights = np.empty((len(points), self.members.weights.shape[2]))
        for rows in chunks(len(points), self.members.weights[0].size):
            ballots = self.members.member_scores(schema, points[rows]).argmax(axis=2)
            for c in range(log_weights.shape[1]):
                log_weights[rows, c] = self._weigh(ballots == c)
        return log_weights

    def _weigh(self, counted: Bools) -> Floats:
        return np.log(np.maximum((counted * self.chances).sum(axis=1), 1e-300))
