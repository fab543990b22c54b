"""Certificates under `Choices`: the model is asked about every point of U(x)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from unswayed.certificates.claims import Claims, class_indices
from unswayed.certificates.radius import has_step, radius_at_rest
from unswayed.certificates.results import Certificates, verdicts
from unswayed.columns import Table
from unswayed.runtime.arrays import Ints
from unswayed.threats import Choices
from unswayed.threats.choices import join_rows, split_rows
from unswayed.votes.subject import Subject

_VARIANTS_PER_BATCH = 20_000


def certify_choices(
    subject: Subject, X: Any, claims: Claims, threat: Choices, time_limit: float
) -> Certificates:
    """A row is robust if every variant gets its label, and survives what all variants survive."""
    witness = split_rows(X)
    broken, radius = ~claims.right, np.full(len(witness), np.inf)
    for rows, variants in variant_batches(threat.variants(X, claims.moves & claims.right)):
        batch = join_rows(variants, X)
        labels = claims.labels[rows]
        lost = class_indices(subject.predict(batch), subject.classes) != labels
        for index in np.flatnonzero(lost):
            if not broken[rows[index]]:
                broken[rows[index]], witness[rows[index]] = True, variants[index]
        if has_step(subject):
            kept = np.flatnonzero(~broken[rows])
            table = Table.read(batch, subject.schema).take(kept)
            np.minimum.at(radius, rows[kept], radius_at_rest(subject, table, labels[kept]))
    radius = np.where(broken, -1.0, radius if has_step(subject) else 0.0)
    moved = join_rows(witness, X)
    if isinstance(X, pd.DataFrame | pd.Series):
        moved.index = X.index
    cells = pd.DataFrame([_flat(row) for row in (*split_rows(X), *witness)], dtype=object)
    before, after = (
        part.reset_index(drop=True) for part in (cells[: len(witness)], cells[len(witness) :])
    )
    changed = (before.ne(after) & (before.notna() | after.notna())).to_numpy(bool)
    names = tuple(name if isinstance(name, str) else f"x{name}" for name in after.columns)
    return Certificates(claims.prediction, verdicts(~broken, broken), moved, radius, changed, names)


def _flat(row: Any) -> Any:
    return row.ravel() if isinstance(row, np.ndarray) else row


def variant_batches(variants: Iterator[list[Any]]) -> Iterator[tuple[Ints, list[Any]]]:
    """Variants in batches of bounded size, each with the row it came from."""
    owners: list[int] = []
    batch: list[Any] = []
    for row, listed in enumerate(variants):
        owners += [row] * len(listed)
        batch += listed
        while len(batch) >= _VARIANTS_PER_BATCH:
            yield np.array(owners[:_VARIANTS_PER_BATCH]), batch[:_VARIANTS_PER_BATCH]
            del owners[:_VARIANTS_PER_BATCH], batch[:_VARIANTS_PER_BATCH]
    if batch:
        yield np.array(owners), batch
