"""A copied model that rejects some categories, or answers by the type of its input."""

from dataclasses import dataclass, replace

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.threats import Region
from unswayed.votes.vote import Search, Vote


@dataclass(frozen=True, eq=False)
class Guarded(Vote):
    """Searches only where `predict` answers, and proves only what holds for every variant.

    variants
        The model on rows in the user's own number types and, if that differs, in float64.
    rejected
        For a categorical column, the slots of `Swaps.allowed` that "any" leaves out. On these,
        `predict` raises an error or answers as for a known category, so no label is lost.
    """

    variants: tuple[Vote, ...]
    rejected: dict[int, list[int]]

    @property
    def depends_on_dtype(self) -> bool:
        return len(self.variants) > 1

    def scores(self, table: Table) -> Floats:
        return self.variants[0].scores(table)

    def predict(self, table: Table) -> Ints:
        return self.variants[0].predict(table)

    def leads(self, table: Table, labels: Ints) -> Floats:
        return self.variants[0].leads(table, labels)

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        region, seconds = self._accepted(region), time_limit / len(self.variants)
        result = self.variants[-1].search(region, labels, seconds, minimise=minimise)
        for variant in self.variants[:-1]:  # witnesses are float64, so these can only veto
            rows = np.flatnonzero(result.holds)
            if len(rows):
                other = variant.search(region.take(rows), labels[rows], seconds, minimise=minimise)
                result.holds[rows] = other.holds
                result.gaps[rows] = np.minimum(result.gaps[rows], other.gaps)
        return result

    def _accepted(self, region: Region) -> Region:
        swaps = dict(region.swaps)
        for place in swaps.keys() & self.rejected.keys():
            column, slots = region.table.schema.columns[place], self.rejected[place]
            for names in swaps[place].names:
                for code, value in names.items():
                    if code % (column.n_codes + 1) in slots:
                        raise InputError(
                            f"The threat swaps column {column.name!r} to {value!r}, which this "
                            "model was not trained on and has no answer for."
                        )
            allowed = swaps[place].allowed.copy()
            allowed[:, slots] = False
            swaps[place] = replace(swaps[place], allowed=allowed)
        return replace(region, swaps=swaps)

    def check(self, schema: Schema, n_classes: int) -> None:
        for variant in self.variants:
            variant.check(schema, n_classes)
