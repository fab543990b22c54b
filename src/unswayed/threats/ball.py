"""The threat in which the change as a whole has a limited length."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from unswayed.columns import Table
from unswayed.runtime.arrays import Bools
from unswayed.runtime.errors import InputError
from unswayed.threats import ranges
from unswayed.threats.integers import inexact_integers
from unswayed.threats.region import Region
from unswayed.threats.threat import NumericThreat


class Ball(NumericThreat):
    """The numeric columns may change by a vector whose Lp length is at most `radius`.

    `p` is 1, 2 or infinity. Categories and missing numbers stay. `bounds`, `movers` and
    `integers` are as in `Box`.

    Examples
    --------
    >>> Ball(0.5, p=1, bounds=(0, 1))
    Ball(0.5, p=1, bounds=(0.0, 1.0))
    """

    radius: float
    p: float
    bounds: ranges.Bounds
    integers: ranges.Integers

    def __init__(
        self,
        radius: float,
        p: float = 2,
        bounds: ranges.Bounds = None,
        movers: Iterable[Any] | None = None,
        *,
        integers: ranges.Integers = None,
    ) -> None:
        if p not in (1, 2, np.inf):
            raise InputError(f"p must be 1, 2 or infinity, not {p!r}. For L0, use max_changes.")
        self._freeze(
            movers,
            radius=ranges.check_radius(radius, "The radius"),
            p=np.inf if p == np.inf else int(p),
            bounds=ranges.check_bounds(bounds),
            integers=ranges.check_integers(integers),
        )

    def region(self, table: Table, moves: Bools | None = None) -> Region:
        offsets = np.tile([-self.radius, self.radius], (len(table.schema.columns), 1))
        region = ranges.numeric_region(table, moves, offsets, self.bounds, self.integers)
        region = replace(region, obstacle=inexact_integers(region))
        if np.inf in (self.p, self.radius):
            return region
        return replace(region, norm=int(self.p), budget=self.radius)
