"""Certificates under `Choices`: the model is asked about every point of U(x)."""

import warnings
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from unswayed.certificates.claims import Claims, class_indices
from unswayed.certificates.radius import has_step, radius_at_rest
from unswayed.certificates.results import Certificates, verdicts
from unswayed.columns import Table
from unswayed.runtime.arrays import Bools, Ints
from unswayed.threats import Choices, choices
from unswayed.threats.choices import join_rows, split_rows, too_many_variants
from unswayed.votes.subject import Subject

_VARIANTS_PER_BATCH = 20_000
_FIRST_BATCH = 256
_GROWTH = 4  # a batch is at most this many times all before it, on which its pace was measured
_ROWS_NAMED = 10


class _Enumeration:
    """Variants wait here until there are enough for a call of `predict`, or time is short."""

    def __init__(self, subject: Subject, X: Any, claims: Claims) -> None:
        self._subject, self._X, self._labels = subject, X, claims.labels
        self.rows, self.witness = split_rows(X), split_rows(X)
        self.broken = ~claims.right
        self.radius = np.full(len(self.rows), np.inf if has_step(subject) else 0.0)
        self._owners: list[int] = []
        self._variants: list[Any] = []
        self._n_asked, self._seconds = 0, 0.0

    def measure_pace(self) -> None:
        """Ask about some rows as they are. The first call may compile, so it does not count."""
        first = np.flatnonzero(~self.broken)[: min(_FIRST_BATCH, _VARIANTS_PER_BATCH)].tolist()
        for rows in first[:1], first:
            self._n_asked, self._seconds = 0, 0.0
            self._owners, self._variants = rows, [self.rows[row] for row in rows]
            self.ask()

    def take(self, row: int, variants: Iterable[Any], time_limit: float) -> int | None:
        """Queue a row and its variants until it is broken. Return their count; None if too late.

        A row pays for listing its variants, and for its share of each batch. The clock is the
        wall's, as a function or a model may wait for another process. A row's variants may cost far
        more than those before, as a long text's do, so only some may wait until they are timed.
        """
        deadline, pace, waiting, count = perf_counter() + time_limit, self._pace(), 0, 0
        size, untimed = self._batch_size(), _GROWTH * _FIRST_BATCH
        for count, variant in enumerate(chain([self.rows[row]], variants)):
            self._owners.append(row)
            self._variants.append(variant)
            waiting += 1
            short = count > 0 and perf_counter() + waiting * pace >= deadline
            if short or len(self._variants) >= size or waiting >= untimed:
                if waiting >= untimed:  # earlier rows go apart, or they would share its cost
                    others = len(self._variants) - waiting
                    deadline += others * self.ask(others)
                others, latest = len(self._variants) - waiting, self.ask()
                deadline += others * latest
                pace, waiting, size = max(latest, self._pace()), 0, self._batch_size()
                untimed = max(untimed, _GROWTH * count)
                if self.broken[row]:
                    break
                if count > 0 and perf_counter() >= deadline:
                    return None
        return count

    def ask(self, most: int | None = None) -> float:
        """Predict the variants that wait, or the first so many. Return the seconds each took."""
        if not (variants := self._variants[:most]):
            return 0.0
        start, subject = perf_counter(), self._subject
        rows = np.array(self._owners[:most])
        del self._owners[:most], self._variants[:most]
        batch, labels = join_rows(variants, self._X), self._labels[rows]
        lost = class_indices(subject.predict(batch), subject.classes) != labels
        for index in np.flatnonzero(lost):
            if not self.broken[rows[index]]:
                self.broken[rows[index]], self.witness[rows[index]] = True, variants[index]
        if has_step(subject):
            kept = np.flatnonzero(~self.broken[rows])
            table = Table.read(batch, subject.schema).take(kept)
            np.minimum.at(self.radius, rows[kept], radius_at_rest(subject, table, labels[kept]))
        seconds = perf_counter() - start
        self._n_asked, self._seconds = self._n_asked + len(rows), self._seconds + seconds
        return seconds / len(rows)

    def _pace(self) -> float:
        return self._seconds / max(self._n_asked, 1)

    def _batch_size(self) -> int:
        return min(max(_FIRST_BATCH, _GROWTH * self._n_asked), _VARIANTS_PER_BATCH)


def certify_choices(
    subject: Subject,
    X: Any,
    claims: Claims,
    threat: Choices,
    time_limit: float,
    *,
    training: bool = False,
) -> Certificates:
    """A row is robust if every variant gets its label, and survives what all variants survive.

    Only a row whose function came to its end can be robust. In `training`, too many variants are
    an error, and the caller answers for rows that ran out of time.
    """
    found = _Enumeration(subject, X, claims)
    late, endless = np.zeros((2, len(found.rows)), bool)
    if time_limit < np.inf:
        found.measure_pace()
    for row in np.flatnonzero(claims.right).tolist():
        variants = threat.stream(found.rows[row], X) if claims.moves[row] else ()
        count = found.take(row, islice(variants, choices.MAX_VARIANTS + 1), time_limit)
        late[row], endless[row] = count is None, (count or 0) > choices.MAX_VARIANTS
        if training and endless[row]:
            raise too_many_variants(found.rows[row], X, row)
    found.ask()
    broken, witness = found.broken, found.witness
    if not training:
        _warn(endless & ~broken, f"more variants than the limit of {choices.MAX_VARIANTS:,}")
        _warn(late & ~broken, f"more variants than could be tried in time_limit={time_limit:g}")
    robust = ~(broken | late | endless)
    radius = np.where(robust, found.radius, -1.0)
    moved = join_rows(witness, X)
    if isinstance(X, pd.DataFrame | pd.Series):
        moved.index = X.index
    cells = pd.DataFrame([_flat(row) for row in (*found.rows, *witness)], dtype=object)
    before, after = (
        part.reset_index(drop=True) for part in (cells[: len(witness)], cells[len(witness) :])
    )
    changed = (before.ne(after) & (before.notna() | after.notna())).to_numpy(bool)
    names = tuple(name if isinstance(name, str) else f"x{name}" for name in after.columns)
    return Certificates(claims.prediction, verdicts(robust, broken), moved, radius, changed, names)


def _warn(unknown: Bools, cause: str) -> None:
    if len(rows := np.flatnonzero(unknown)):
        named = ", ".join(f"row {row}" for row in rows[:_ROWS_NAMED])
        rest = f" and {len(rows) - _ROWS_NAMED:,} more" if len(rows) > _ROWS_NAMED else ""
        warnings.warn(f"The verdict is unknown for {named}{rest}: there are {cause}.", stacklevel=4)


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
