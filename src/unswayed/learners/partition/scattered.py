"""Fitting from a Dask DataFrame, which need not fit in memory.

One shuffle brings identical rows together, so that they can be numbered and dealt as in memory. A
second brings each member's rows together. Only the fitted members come back.
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema, Table
from unswayed.columns.values import factorize
from unswayed.estimator import Sample, encode_labels
from unswayed.learners.kind_counts import KindCounts, counted_schema
from unswayed.learners.partition.members import Batch, fit_members
from unswayed.learners.partition.plan import Plan
from unswayed.learners.poisoning import CATEGORY_BUCKETS
from unswayed.learners.row_hash import content_order, count_copies
from unswayed.learners.spelling import as_number
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Threat

_LABEL, _KEY, _MEMBER = (f"__unswayed_{name}__" for name in ("label", "key", "member"))
_RANGES_PER_CHUNK = 2  # Dask hashes keys to chunks unevenly, so ranges of members are kept small
_UNPAIRED = (
    "X and y are not cut into chunks of the same rows, so labels cannot be paired with them: take "
    "both from one Dask DataFrame, as in fit(table.drop(columns='label'), table['label'])."
)


@dataclass(frozen=True, eq=False)
class ScatteredSample(Sample):
    """One row that stands for the columns, and the lazy `frame` of all rows and their labels."""

    frame: Any = None
    class_sizes: Any = None
    kind_counts: Any = None

    @classmethod
    def survey(
        cls, X: Any, y: Any, threat: Threat, declared: Any, fixed_kinds: bool
    ) -> ScatteredSample:
        """Read the table once, for its categories, classes and counts."""
        import dask

        frame = _with_labels(X, y)
        surveys = dask.compute(*map(dask.delayed(_survey), frame.to_delayed()))
        if not any(surveys):
            raise InputError("X is empty: it has no rows.")
        schemas, kinds, tallies, examples = zip(*filter(None, surveys), strict=True)
        tally, kinds = pd.concat(tallies), reduce(add, kinds)
        classes, labels = encode_labels(np.asarray(tally.index), len(tally), declared)
        sizes = np.bincount(labels, tally).astype(np.int64)
        schema = _merged(schemas)
        if spelt := _spelt_columns(schema, kinds, fixed_kinds):
            frame = frame.map_partitions(_respelt, spelt, meta=_respelt(_meta(frame), spelt))
            columns = (Column(c.name) if j in spelt else c for j, c in enumerate(schema.columns))
            schema = replace(schema, columns=tuple(columns))
        schema = schema if fixed_kinds else counted_schema(schema, kinds.declared)
        table = Table.read(_respelt(examples[0], spelt), schema)
        one = np.zeros(1, np.intp), np.ones(1)
        return cls(table, *one, classes, threat, frame=frame, class_sizes=sizes, kind_counts=kinds)

    def count_copies(self, keys: Array) -> Ints:
        """`row_hash.count_copies` over all chunks."""
        import dask

        count, like = dask.delayed(_count_chunk), replace(self, frame=None)
        shared = dask.delayed((like, keys), traverse=False)
        return np.sum(dask.compute(*(count(part, shared) for part in self.frame.to_delayed())), 0)

    def fit_members(self, learner: Any, plan: Plan) -> list[Batch]:
        """The batches of `members.fit_members`, computed where the rows are."""
        import dask

        like, frame = replace(self, frame=None), self.frame
        n_ranges = frame.npartitions * plan.spread * _RANGES_PER_CHUNK
        meta = _meta(frame).assign(**{_KEY: np.int64(0)})
        frame = frame.map_partitions(_hash_rows, like, plan, meta=meta)
        frame = frame.shuffle(_KEY, ignore_index=True)
        meta = meta.assign(**{_MEMBER: np.int64(0)})
        frame = frame.map_partitions(_deal_rows, like, plan, n_ranges, meta=meta)
        frame = frame.shuffle(_KEY, ignore_index=True, npartitions=n_ranges)
        fit = dask.delayed(_fit_ranges)
        shared = dask.delayed((learner, plan, like), traverse=False)
        fitted = dask.compute(*(fit(chunk, shared) for chunk in frame.to_delayed()))
        by_range = {key: batches for ranges in fitted for key, batches in ranges.items()}
        return [batch for key in sorted(by_range) for batch in by_range[key]]


def _cells(chunk: pd.DataFrame) -> pd.DataFrame:
    return chunk.drop(columns=[_LABEL, _KEY, _MEMBER], errors="ignore")


def _meta(lazy: Any) -> Any:
    from dask.dataframe.utils import make_meta

    return make_meta(lazy)


def _with_labels(X: Any, y: Any) -> Any:
    """Rows and labels paired by position, as in memory. `assign` would join them on the index."""
    import dask.dataframe as dd

    if not isinstance(y, dd.Series):
        raise InputTypeError("X is a Dask DataFrame, so y must be a Dask Series of the same rows.")
    if X.known_divisions and y.known_divisions and X.divisions != y.divisions:
        if (X.divisions[0], X.divisions[-1]) != (y.divisions[0], y.divisions[-1]):
            raise InputError(_UNPAIRED)
        y = y.repartition(divisions=X.divisions)
    if X.npartitions != y.npartitions:
        raise InputError(_UNPAIRED)
    return dd.map_partitions(_pair, X, y, meta=_pair(_meta(X), _meta(y)), enforce_metadata=False)


def _pair(cells: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    if not cells.index.equals(labels.index):
        raise InputError(_UNPAIRED)
    return cells.assign(**{_LABEL: labels.array})


def _spelt_columns(schema: Schema, kinds: KindCounts, fixed_kinds: bool) -> list[int]:
    """Text columns without a word. Dask makes these of objects such as True, False and None."""
    spelt = [
        place
        for place, column in enumerate(schema.columns)
        if column.categories
        and not kinds.declared[place]
        and not any(isinstance(as_number(value), str) for value in column.categories)
    ]
    if spelt and fixed_kinds:
        raise InputError(
            f"Column {schema.names[spelt[0]]!r} holds numbers or Booleans as text, which Dask may "
            "have made of objects: give it a numeric, 'boolean' or 'category' type."
        )
    return spelt


def _respelt(chunk: pd.DataFrame, places: list[int]) -> pd.DataFrame:
    chunk = chunk.copy()
    for place in places:
        indices, values = factorize(chunk.iloc[:, place])
        chunk.isetitem(place, np.array([*map(as_number, values)], np.float64)[indices])
    return chunk


def _survey(chunk: pd.DataFrame) -> tuple[Schema, KindCounts, pd.Series, pd.DataFrame] | None:
    if not len(chunk):
        return None
    cells, labels = _cells(chunk), np.asarray(chunk[_LABEL])
    if pd.isna(labels).any():
        raise InputError("y is missing (NaN) in some rows: label or drop them.")
    classes, labels = encode_labels(labels, len(labels))
    schema, tally = Schema.infer(cells, CATEGORY_BUCKETS), pd.Series(np.bincount(labels), classes)
    return schema, KindCounts.of(Table.read(cells, schema)), tally, cells.iloc[:1].copy()


def _merged(schemas: tuple[Schema, ...]) -> Schema:
    """The schema of the whole table, from those of its chunks."""
    columns = []
    for views in zip(*(schema.columns for schema in schemas), strict=True):
        listed = [view.categories for view in views if view.categories is not None]
        if listed:
            values = pd.Categorical(np.array([*set().union(*listed), None], object))
            whole = Schema.infer(pd.DataFrame({views[0].name: values}), CATEGORY_BUCKETS)
        columns.append(whole.columns[0] if listed else views[0])
    return replace(schemas[0], columns=tuple(columns))


def _read(chunk: pd.DataFrame, like: Sample) -> Sample:
    table = Table.read(_cells(chunk), like.table.schema)
    table = replace(table, flags=like.table.flags)  # not those of this chunk's types
    labels = encode_labels(np.asarray(chunk[_LABEL]), len(chunk), like.classes)[1]
    return Sample(table, labels, np.ones(len(chunk)), like.classes, like.threat)


def _count_chunk(chunk: pd.DataFrame, shared: tuple[Sample, Array]) -> Ints:
    like, keys = shared
    return count_copies(_read(chunk, like).table, keys) if len(chunk) else np.zeros(len(keys), int)


def _hash_rows(chunk: pd.DataFrame, like: Sample, plan: Plan) -> pd.DataFrame:
    keys = np.empty(len(chunk), np.uint64)
    if len(chunk):
        sample = _read(chunk, like)
        order, hashes, _ = content_order(sample.table, sample.labels, like.classes, plan.seed)
        keys[order] = hashes
    return chunk.assign(**{_KEY: keys.view(np.int64)})


def _deal_rows(chunk: pd.DataFrame, like: Sample, plan: Plan, n_ranges: int) -> pd.DataFrame:
    rows = members = np.empty(0, np.int64)
    if len(chunk):
        sample = _read(chunk, like)
        rows, members = plan.deal(sample.table, sample.labels, like.classes)
    return chunk.iloc[rows].assign(**{_KEY: members * n_ranges // plan.n_members, _MEMBER: members})


def _fit_ranges(chunk: pd.DataFrame, shared: tuple[Any, Plan, Sample]) -> dict[int, list[Batch]]:
    (learner, plan, like), batches = shared, {}
    for key, part in chunk.groupby(_KEY):
        sample, members = _read(part, like), part[_MEMBER].to_numpy()
        rows = content_order(sample.table, sample.labels, like.classes, plan.seed)[0]
        rows = rows[np.argsort(members[rows], stable=True)]
        batches[key] = fit_members(learner, plan, sample, rows, members[rows], n_jobs=1)
    return batches
