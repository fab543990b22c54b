"""A member that is another library's estimator, asked through its own `predict`."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from unswayed.columns import Column, Schema, Table, differing, open_frame
from unswayed.runtime.arrays import Array, Floats, Ints, require
from unswayed.threats import Region
from unswayed.threats.region import Swaps
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Search, Vote


@dataclass(frozen=True, eq=False)
class Opaque(Vote):
    """One vote for whatever a fitted estimator predicts from the raw rows. `classes` are sorted."""

    estimator: Any
    classes: Array

    def scores(self, table: Table) -> Floats:
        # A copy, as a member may write over the rows that the next one reads.
        predicted = np.asarray(self.estimator.predict(deepcopy(table.source)))
        return (predicted[:, None] == self.classes).astype(np.float64)

    def mirror(self, table: Table) -> Subject | None:
        """The estimator as a vote over the same columns, if that agrees with it on these rows."""
        from unswayed.votes.importers import import_model  # it builds on this class

        try:
            subject, frame = import_model(self.estimator, table.source), open_frame(table.source)
            copied = subject.vote.predict(Table.read(table.source, subject.schema))
            places = subject.schema.locate(frame)
        except TypeError, ValueError:  # a kind of model that cannot be verified
            return None
        alike = (
            places == table.schema.locate(frame)
            and np.array_equal(subject.schema.categorical, table.schema.categorical)
            and np.isin(subject.classes, self.classes).all()
            and np.array_equal(subject.classes[copied], self.classes[self.predict(table)])
        )
        return subject if alike else None

    def search(
        self, region: Region, labels: Ints, time_limit: float, *, minimise: bool = False
    ) -> Search:
        """The search of the mirror, if there is one. The single vote leads by 1 or not at all."""
        result = Search.undecided(region, len(self.classes))
        subject = self.mirror(region.table)
        theirs = None if subject is None else _recoded(region, subject.schema)
        if subject is None or theirs is None:
            return result
        rows = np.flatnonzero(self.predict(region.table) == labels)
        own = (self.classes[labels[rows], None] == subject.classes).argmax(axis=1)
        part = subject.vote.search(theirs.take(rows), own, time_limit, minimise=minimise)
        result.holds[rows], result.found[rows], result.gaps[:] = part.holds, part.found, 1
        for row, point in zip(rows[part.found], part.points[part.found], strict=True):
            for place in np.flatnonzero(differing(point, theirs.points[row])):
                ours, column = region.table.schema.columns[place], subject.schema.columns[place]
                value = ours.code(column.value(point[place])) if ours.n_codes else point[place]
                result.points[row, place] = value
        return result

    def check(self, schema: Schema, n_classes: int) -> None:
        """Only an estimator of ours can be in a file, and the loader checks it by itself."""
        ours = hasattr(self.estimator, "as_subject") and hasattr(self.estimator, "vote_")
        require(ours, f"a {type(self.estimator).__name__} cannot be checked")
        shape = self.classes.shape if isinstance(self.classes, np.ndarray) else None
        require(shape == (n_classes,), "a member has the wrong classes")


def _recoded(region: Region, schema: Schema) -> Region | None:
    """The same region in another schema's codes, unless ours merge categories that it does not."""
    swaps = {}
    for place, offers in region.swaps.items():
        ours, theirs = region.table.schema.columns[place], schema.columns[place]
        allowed = np.full((len(offers.allowed), theirs.n_codes + 1), offers.allowed.all())
        if not allowed.all() and not _tells_apart(ours, theirs):
            return None
        for group, named in enumerate(offers.names):
            for value in named.values():
                allowed[group, -1 if value is None else int(theirs.code(value))] = True
        swaps[place] = Swaps(offers.group, allowed, [])
    return replace(region, table=Table.read(region.table.source, schema), swaps=swaps)


def _tells_apart(ours: Column, theirs: Column) -> bool:
    hashed = ours.buckets or theirs.buckets
    return not hashed and set(theirs.categories or ()) <= set(ours.categories or ())
