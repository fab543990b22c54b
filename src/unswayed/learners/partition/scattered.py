"""Fitting from a Dask DataFrame, which need not fit in memory.

One shuffle brings identical rows together, so that they can be numbered and dealt as in memory. A
second brings each member's rows together. Only the fitted members come back.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Schema, Table
from unswayed.estimator import Sample, encode_labels
from unswayed.learners.partition.members import Batch, fit_members
from unswayed.learners.partition.plan import Plan
from unswayed.learners.poisoning import CATEGORY_BUCKETS
from unswayed.learners.row_hash import content_order, count_copies
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError, InputTypeError
from unswayed.threats import Threat

_LABEL, _KEY, _MEMBER = (f"__unswayed_{name}__" for name in ("label", "key", "member"))
_RANGES_PER_CHUNK = 2  # Dask hashes keys to chunks unevenly, so ranges of members are kept small


@dataclass(frozen=True, eq=False)
class ScatteredSample(Sample):
    """One row that stands for the columns, and the lazy `frame` of all rows and their labels."""

    frame: Any = None

    @classmethod
    def survey(cls, X: Any, y: Any, threat: Threat, declared: Any) -> "ScatteredSample":
        """Read the table once, for its categories and classes."""
        import dask
        import dask.dataframe as dd

        if not isinstance(y, dd.Series):
            raise InputTypeError(
                "X is a Dask DataFrame, so y must be a Dask Series of the same rows."
            )
        frame = X.assign(**{_LABEL: y})
        surveys = dask.compute(*map(dask.delayed(_survey), frame.to_delayed()))
        if not any(surveys):
            raise InputError("X is empty: it has no rows.")
        schemas, by_chunk, examples = zip(*filter(None, surveys), strict=True)
        labels = np.concatenate(by_chunk)
        classes = encode_labels(labels, len(labels), declared)[0]
        table = Table.read(examples[0], _merged(schemas))
        return cls(table, np.zeros(1, np.intp), np.ones(1), classes, threat, frame=frame)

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
        meta = dask.dataframe.utils.make_meta(frame).assign(**{_KEY: np.int64(0)})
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


def _survey(chunk: pd.DataFrame) -> tuple[Schema, Array, pd.DataFrame] | None:
    if not len(chunk):
        return None
    cells, labels = _cells(chunk), np.asarray(chunk[_LABEL].drop_duplicates())
    if pd.isna(labels).any():
        raise InputError("y is missing (NaN) in some rows: label or drop them.")
    classes = encode_labels(labels, len(labels))[0]
    return Schema.infer(cells, CATEGORY_BUCKETS), classes, cells.iloc[:1].copy()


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
    labels = pd.Index(like.classes).get_indexer(np.asarray(chunk[_LABEL]))
    return Sample(table, labels, np.ones(len(chunk)), like.classes, like.threat)


def _count_chunk(chunk: pd.DataFrame, shared: tuple[Sample, Array]) -> Ints:
    like, keys = shared
    return count_copies(_read(chunk, like).table, keys) if len(chunk) else np.zeros(len(keys), int)


def _hash_rows(chunk: pd.DataFrame, like: Sample, plan: Plan) -> pd.DataFrame:
    keys = np.empty(len(chunk), np.uint64)
    if len(chunk):
        sample = _read(chunk, like)
        order, hashes, _ = content_order(sample.table, sample.labels, plan.seed)
        keys[order] = hashes
    return chunk.assign(**{_KEY: keys.view(np.int64)})


def _deal_rows(chunk: pd.DataFrame, like: Sample, plan: Plan, n_ranges: int) -> pd.DataFrame:
    rows = members = np.empty(0, np.int64)
    if len(chunk):
        sample = _read(chunk, like)
        rows, members = plan.deal(sample.table, sample.labels)
    return chunk.iloc[rows].assign(**{_KEY: members * n_ranges // plan.n_members, _MEMBER: members})


def _fit_ranges(chunk: pd.DataFrame, shared: tuple[Any, Plan, Sample]) -> dict[int, list[Batch]]:
    (learner, plan, like), batches = shared, {}
    for key, part in chunk.groupby(_KEY):
        sample, members = _read(part, like), part[_MEMBER].to_numpy()
        rows = content_order(sample.table, sample.labels, plan.seed)[0]
        rows = rows[np.argsort(members[rows], stable=True)]
        batches[key] = fit_members(learner, plan, sample, rows, members[rows], n_jobs=1)
    return batches
