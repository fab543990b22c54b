"""What a model's inputs are for each category and for missing: found by transforming them."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from unswayed.columns import Table, open_frame
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.votes.importers.copies import Coding
from unswayed.votes.importers.made_up import Domain
from unswayed.votes.importers.steps import Lane

CELLS_PER_BLOCK = 1 << 22


@dataclass(frozen=True, eq=False)
class Inputs:
    """The last step's inputs as functions of the raw columns.

    row
        One raw row, from which the probes are made.
    lanes
        One for each input; `source` is a column of the row's schema.
    transform
        The real steps, from raw rows to what the last step is given.
    widen
        Whether float32 columns are probed as float64, the type of a row that has moved.
    """

    row: Table
    lanes: Sequence[Lane]
    transform: Callable[[Any], Any]
    codings: Mapping[int, Coding]
    takes_unseen: bool = True
    takes_missing: bool = True
    widen: bool = True

    @cached_property
    def sources(self) -> Ints:
        return np.array([lane.source for lane in self.lanes])

    @cached_property
    def at_zero(self) -> Floats:
        """Each input when its numeric column is 0."""
        return self._known[[0]].toarray()[0]

    @cached_property
    def constant(self) -> Bools:
        """The inputs that are the same for every number."""
        return np.array([lane.indicator for lane in self.lanes]) | np.isnan(self.at_zero)

    @property
    def at_missing(self) -> Floats:
        """Each input when its column is missing."""
        return self._missing[0]

    def by_code(self, place: int) -> Floats:
        """An input of a categorical column for each code, the unseen one and missing last."""
        values = np.zeros(max(self._known.shape[0], 1) + 2)
        start, end = self._known.indptr[place : place + 2]
        values[self._known.indices[start:end]] = self._known.data[start:end]
        n_known = self.row.schema.n_codes[self.sources[place]] - 1
        values[n_known : n_known + 2] = self._unseen[0][place], self.at_missing[place]
        return values[: n_known + 2]

    def rejected(self) -> dict[int, list[int]]:
        """For categorical columns, the slots of `by_code` on which `predict` raises an error."""
        rejected: dict[int, list[int]] = {}
        n_codes = self.row.schema.n_codes
        for trial, slots in (self._unseen, n_codes - 1), (self._missing, n_codes):
            for column in np.flatnonzero(self._rejects(*trial) & (n_codes > 0)).tolist():
                rejected.setdefault(column, []).append(int(slots[column]))
        return rejected

    def domain(self) -> Domain:
        """The raw values for which `predict` has an answer."""
        schema = self.row.schema
        n_codes = (schema.n_codes - self._rejects(*self._unseen)).clip(0)
        return Domain(n_codes, schema.categorical, ~self._rejects(*self._missing))

    def _rejects(self, values: Floats, failed: list[int]) -> Bools:
        """The columns on which a trial ends in an error, in the steps or in the model."""
        if not self.takes_missing:
            failed = [*failed, *self.sources[np.isnan(values)]]
        return np.isin(np.arange(len(self.row.schema.columns)), failed)

    @cached_property
    def _used(self) -> Ints:
        return np.unique(self.sources)

    def _probes(self, codes: Ints) -> Floats:
        """A row for each code, in which every column has that code or its last known one."""
        points = np.repeat(self.row.points, len(codes), axis=0)
        n_codes = self.row.schema.n_codes
        filled = self._used[n_codes[self._used] != 1]  # the others know no category
        points[:, filled] = np.minimum(codes[:, None], (n_codes[filled] - 2).clip(0))
        return points

    @cached_property
    def _known(self) -> sparse.csc_array:
        """(codes, inputs). It is sparse, as one-hot columns would fill a square."""
        codes = np.arange(max(1, self.row.schema.n_codes.max() - 1))
        blocks = np.array_split(
            codes, min(len(codes), 1 + len(codes) * len(self.lanes) // CELLS_PER_BLOCK)
        )
        return sparse.vstack([self._read(self._probes(block)) for block in blocks], format="csc")

    @cached_property
    def _missing(self) -> tuple[Floats, list[int]]:
        failed = {lane.source for lane in self.lanes if lane.rejects_missing}
        return self._special(self._used, np.full(self.row.points.shape[1], np.nan), failed)

    @cached_property
    def _unseen(self) -> tuple[Floats, list[int]]:
        failed = {lane.source for lane in self.lanes if lane.rejects_unseen}
        if not self.takes_unseen:
            coded = (self.lanes[place] for place in self.codings)
            failed.update(lane.source for lane in coded if lane.categories is None)
        n_codes = self.row.schema.n_codes
        return self._special(self._used[n_codes[self._used] > 0], n_codes - 1.0, failed)

    def _special(self, listed: Ints, cells: Floats, skipped: set[int]) -> tuple[Floats, list[int]]:
        """The inputs when the listed columns hold these cells, and the columns where that fails.

        Those not known to fail are tried at once, and one by one only if need be. An input of a
        column that fails, or is not listed, keeps a harmless value.
        """
        columns, failed = [j for j in listed.tolist() if j not in skipped], sorted(skipped)

        def attempt(chosen: list[int]) -> Floats | None:
            points = self._probes(np.zeros(1, int))
            points[0, chosen] = cells[chosen]
            try:
                return self._read(points).toarray()[0]
            except ValueError, TypeError:
                return None

        values = attempt(columns) if columns else self.at_zero
        if values is not None:
            return values, failed
        values = self.at_zero.copy()
        for column in columns:
            alone = attempt([column]) if len(columns) > 1 else None
            if alone is None:
                failed.append(column)
            else:
                values[self.sources == column] = alone[self.sources == column]
        return values, failed

    def _read(self, points: Floats) -> sparse.csr_array:
        """The inputs, as numbers, of the raw rows at these points."""
        rows = self._retyped(self.row.take(np.zeros(len(points), int)).decode(points))
        with warnings.catch_warnings(action="ignore"):  # encoders warn of unseen categories
            output = self.transform(rows)
        if sparse.issparse(output):
            # XGBoost takes only absent zeros for missing. No model tells 0 from the next float.
            stored = sparse.csr_array(output, dtype=np.float64)
            stored.data[stored.data == 0] = np.nextafter(0, 1)
            return stored
        frame = open_frame(output)
        if not self.codings:
            return sparse.csr_array(np.asarray(frame.numbers(), np.float64))
        columns = [
            [self.codings[place].code(cell) for cell in frame.cells(place)]
            if place in self.codings
            else np.asarray(frame.cells(place), np.float64)
            for place in range(frame.shape[1])
        ]
        return sparse.csr_array(np.array(columns, np.float64).T)

    def _retyped(self, rows: Any) -> Any:
        if not self._narrow:
            return rows
        types = {
            place: np.float64 if self.widen else dtype for place, dtype in self._narrow.items()
        }
        if isinstance(rows, np.ndarray):
            return rows.astype(types[0])
        frame = open_frame(rows)
        return frame.replace({j: np.asarray(frame.cells(j), dtype) for j, dtype in types.items()})

    def variants(self) -> list[Inputs]:
        """Steps round float32 in their own way: the inputs in the rows' types, then in float64."""
        return [replace(self, widen=False), self] if self.coarsest_type != np.float64 else [self]

    @cached_property
    def coarsest_type(self) -> np.dtype:
        """The least precise type in which the steps compute on the user's rows."""
        types = [np.dtype(np.float64), *self._narrow.values()]
        types += {scaling.dtype for lane in self.lanes for scaling, _ in lane.scalings}
        return min(types, key=lambda dtype: dtype.itemsize)

    @cached_property
    def _narrow(self) -> dict[int, np.dtype]:
        """The columns that hold floats of fewer than 64 bits, by place in the user's frame."""
        frame = open_frame(self.row.source)
        numeric = [place for place, kind in enumerate(frame.kinds) if kind == "number"]
        types = {place: frame.cells(place).dtype for place in numeric}
        return {j: dtype for j, dtype in types.items() if dtype in (np.float16, np.float32)}
