"""Other libraries' models on sparse rows, which are proven as the dense rows they stand for."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from unswayed.certificates.results import Certificates
from unswayed.certificates.subjects import subject_of
from unswayed.votes.subject import Subject
lazy from unswayed.votes.importers import import_model
lazy from unswayed.votes.importers.sparse_rows import SparseRows


@dataclass(frozen=True, eq=False, repr=False)
class SparseCertificates(Certificates):
    """With a sparse `witness`, whose absent entries the model reads as `absent`."""

    absent: float = field(default=0.0, kw_only=True)

    def to_frame(self) -> pd.DataFrame:
        entries, dense = self.witness.tocoo(), np.full(self.witness.shape, self.absent)
        dense[entries.row, entries.col] = entries.data
        return Certificates.to_frame(replace(self, witness=dense))


def open_rows(model: Any, X: Any, opaque: bool = False) -> tuple[Subject, Any, SparseRows | None]:
    """The model's subject, the rows that it takes and, if X is sparse, the way back to that."""
    # LightGBM's CVBooster has every attribute, but its class has not.
    if hasattr(type(model), "as_subject"):
        return subject_of(model, X), X, None
    if not issparse(X):
        return import_model(model, X, opaque=opaque), X, None
    rows = SparseRows.of(model, X, opaque=opaque)
    return rows.subject, rows.dense, rows


def with_sparse_witness(found: Certificates, rows: SparseRows | None) -> Certificates:
    if rows is None:
        return found
    parts = {part.name: getattr(found, part.name) for part in fields(found)}
    parts["witness"] = rows.restored(found.witness)
    return SparseCertificates(**parts, absent=rows.absent)
