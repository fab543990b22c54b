"""A member of which only `predict` is known."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.threats import Region
from unswayed.votes.vote import Search, Vote


@dataclass(frozen=True, eq=False)
class Opaque(Vote):
    """One vote for whatever a fitted estimator predicts from the raw rows. `classes` are sorted."""

    estimator: Any
    classes: Array

    def scores(self, table: Table) -> Floats:
        predicted = np.asarray(self.estimator.predict(table.source))
        return (predicted[:, None] == self.classes).astype(np.float64)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        return Search.undecided(region, len(self.classes))

    def check(self, schema: Schema, n_classes: int) -> None:
        raise ValueError(f"a {type(self.estimator).__name__} cannot be checked")
