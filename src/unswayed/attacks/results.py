"""What an attack returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from unswayed.attacks.tables import stack_rows
from unswayed.columns import open_frame, take_rows
from unswayed.runtime.arrays import Array, Ints


@dataclass(frozen=True, eq=False, repr=False)
class Poisoning:
    """Edits to a training table, and what the refitted model was seen to predict.

    Attributes
    ----------
    kind
        One of `KINDS`, or None if no attack within the budget worked.
    deleted, rows, labels
        The positions of the rows to delete; the rows to insert, in the form of X; their labels.
    target
        The attacked row, in the form of X. A trigger has been stamped on it.
    before, after
        The clean model's prediction for the row, and the poisoned model's for `target`.
    refits
        The fits that the search took, the clean one included.
    """

    kind: str | None
    deleted: Ints
    rows: Any
    labels: Array
    target: Any
    before: Any
    after: Any
    refits: int = 0

    @property
    def succeeded(self) -> bool:
        return self.kind is not None

    @property
    def cost(self) -> float:
        """Insertions plus deletions, as `poison_radius` counts them; infinite without success."""
        return len(self.deleted) + len(self.labels) if self.succeeded else np.inf

    def apply(self, X: Any, y: Any) -> tuple[Any, Array]:
        """The poisoned table and labels. New rows fill the deleted rows' places, then the end."""
        X, y = open_frame(X).native, np.ravel(y)
        order, replaced = (
            np.arange(len(y) + len(self.labels)),
            min(len(self.deleted), len(self.labels)),
        )
        order[self.deleted[:replaced]] = moved = len(y) + np.arange(replaced)
        order = np.delete(order, np.append(self.deleted[replaced:], moved))
        poisoned = take_rows(stack_rows(X, self.rows) if len(self.labels) else X, order)
        if isinstance(poisoned, pd.DataFrame):
            poisoned = poisoned.reset_index(drop=True)
        return poisoned, np.append(y, self.labels)[order]

    def __repr__(self) -> str:
        if not self.succeeded:
            return f"Poisoning(none found in {self.refits} fits)"
        return f"Poisoning({self.kind}, cost {self.cost}: {self.before} becomes {self.after})"
