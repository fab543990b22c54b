"""What every fitted model is to the verifier."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unswayed.columns import Schema, Table
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.threats import Region


@dataclass(frozen=True, eq=False)
class Search:
    """What a search of each row's region proved and found.

    holds
        Proven: `predict` gives the row's label at every point of the region.
    gaps
        (rows, classes): where `holds`, a proven lower bound over the region on the label's
        score minus each class's, rounding allowed for. The label's own entry is ignored.
    found, points
        Where `found`, a point of the region that should get another label; elsewhere the row.
        It need not be trusted: `certify` replays it.
    """

    holds: Bools
    gaps: Floats
    found: Bools
    points: Floats

    @classmethod
    def undecided(cls, region: Region, n_classes: int) -> Search:
        """Nothing proven and nothing found, in arrays that a search may fill in.

        Every search starts here, so none is made of a region that floats misrepresent.
        """
        region.require_exact()
        n = len(region)
        gaps = np.full((n, n_classes), -np.inf)
        return cls(np.zeros(n, bool), gaps, np.zeros(n, bool), region.points.copy())


class Vote(ABC):
    """A score for each class; the highest wins, and a tie goes to the lower class.

    Votes made of our own members are frozen dataclasses of arrays, numbers and other votes, so
    that a model file can hold them.
    """

    @property
    def depends_on_dtype(self) -> bool:
        """Whether a row may get another label once it is cast to float64, as witnesses are."""
        return False

    @abstractmethod
    def scores(self, table: Table) -> Floats:
        """(rows, classes)."""

    def predict(self, table: Table) -> Ints:
        """Each row's class index."""
        return self.scores(table).argmax(axis=1)

    def leads(self, table: Table, labels: Ints) -> Floats:
        """`Search.gaps` for rows that do not move. A vote whose scores round overrides this."""
        scores = self.scores(table)
        return np.take_along_axis(scores, labels[:, None], axis=1) - scores

    @abstractmethod
    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """Search each row's region for a point that loses its label, `time_limit` seconds a row.

        A proof may stop once the gaps are known to win. With `minimise` it goes on until the
        smallest gap is exact, which poison radii need.
        """

    @classmethod
    def majority_of(cls, members: Sequence[Vote]) -> Vote | None:
        """The members' majority in a form that is verified as a whole, if this kind has one."""
        return None

    @abstractmethod
    def check(self, schema: Schema, n_classes: int) -> None:
        """Raise `ValueError` unless every array and index is safe for kernels to read."""
