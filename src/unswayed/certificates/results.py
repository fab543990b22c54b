"""What `certify` returns."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Bools, Floats
from unswayed.runtime.errors import InputError

ROBUST, BROKEN, UNKNOWN = "robust", "broken", "unknown"


@dataclass(frozen=True, eq=False, repr=False)
class Certificates:
    """One entry for each row of X.

    Attributes
    ----------
    prediction
        Exactly `model.predict(X)`.
    verdict
        `"robust"`: the label (without `y`, the prediction) holds on all of U(x). `"broken"`: it
        does not; a misclassified row is broken. `"unknown"`: out of time, or no sound method.
    witness
        X in its own kind of container, with each broken row moved to a point of U(x) at which
        the model's own `predict` gave another label. Other rows are unchanged.
    poison_radius
        Training rows that may be inserted or deleted without changing the verdict; a replacement
        or a label flip counts two. 0 without a poisoning guarantee, and -1 unless robust.
    changed, columns
        (rows, columns): the cells in which the witness differs from X, and the columns' names.
    """

    prediction: Array
    verdict: Array
    witness: Any
    poison_radius: Floats
    changed: Bools
    columns: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.verdict)

    def proven_accuracy(self, poison: float = 0) -> float:
        """The share of rows that are robust, also after `poison` insertions or deletions."""
        if not poison >= 0:
            raise InputError(f"poison must be 0 or more rows, not {poison!r}.")
        return float(np.mean(self.poison_radius >= poison))

    def attacked_columns(self) -> pd.Series:
        """For each column that attacks use, the share of them that change it, highest first."""
        attacks = max(1, int(self.changed.any(axis=1).sum()))
        shares = pd.Series(self.changed.sum(axis=0) / attacks, self.columns, name="share")
        return shares[shares > 0].sort_values(ascending=False, kind="stable")

    def to_frame(self) -> pd.DataFrame:
        """Everything as a pandas table; `witness_*` columns are empty unless a row is broken."""
        fields = ("prediction", "verdict", "poison_radius")
        frame = pd.DataFrame({name: getattr(self, name) for name in fields})
        witness = self.witness
        if isinstance(witness, pd.DataFrame | pd.Series):
            frame.index = witness.index
        elif nw.dependencies.is_into_dataframe(witness):
            rows = open_frame(witness)
            witness = {name: rows.cells(place) for place, name in enumerate(rows.names or ())}
        cells = pd.DataFrame(witness).reset_index(drop=True).add_prefix("witness_")
        # Not `where`, which fills the nulls of an Arrow dictionary with its last value.
        cells = cells[self.verdict == BROKEN].reindex(cells.index)
        return pd.concat([frame, cells.set_axis(frame.index)], axis=1)

    def __repr__(self) -> str:
        counts = (f"{np.sum(self.verdict == word)} {word}" for word in (ROBUST, BROKEN, UNKNOWN))
        return f"Certificates({len(self)} rows: {', '.join(counts)})"


def verdicts(robust: Bools, broken: Bools) -> Array:
    """Words for each row. A replayed witness outranks a proof."""
    return np.array([UNKNOWN, ROBUST, BROKEN])[np.where(broken, 2, robust)]
