"""A pipeline's steps and its classifier, as one vote over the user's raw columns."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from unswayed.columns import Column, Schema, Table, open_frame, take_rows
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearScores
from unswayed.votes.importers.boosters import SavedBooster, library_of, reader
from unswayed.votes.importers.columns import column_names, raw_columns
from unswayed.votes.importers.copies import Blank, Coding, Copy, refuse
from unswayed.votes.importers.guarded import Guarded
from unswayed.votes.importers.linear import copy_linear, fold
from unswayed.votes.importers.probing import Inputs
from unswayed.votes.importers.pullback import pull_back
from unswayed.votes.importers.rounding import last_at_most
from unswayed.votes.importers.sklearn_trees import copy_sklearn
from unswayed.votes.importers.steps import Lane, follow
from unswayed.votes.majority import Majority
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote


def mirror(steps: list[Any], last: Any, own: Subject | None, X: Any) -> tuple[Schema, Vote]:
    """The raw columns and the vote. `own` describes the classifier `last` if it is one of ours."""
    frame = open_frame(X)
    row = given = take_rows(frame.native, np.zeros(1, int))
    lanes = [Lane(place) for place in range(frame.shape[1])]
    for step in steps:
        lanes, given = follow(step, lanes, given)
    first, through_sklearn = steps[0] if steps else last, not isinstance(last, SavedBooster)
    if isinstance(last, SavedBooster):
        lanes = [lanes[place] for place in last.locate(frame)]
        steps, given = [last], last.transform(row)
        first = last = last.classifier
    names = column_names(frame, first)
    if len(lanes) != last.n_features_in_:
        raise ValueError(
            f"X has {len(lanes)} features, but {type(last).__name__} is expecting "
            f"{last.n_features_in_} features as input."
        )
    copy = _copy_foreign(last, given) if own is None else _copy_own(last, own)
    votes, known = [copy.vote], _known_categories(copy)
    if copy.casts_rows and isinstance(copy.vote, Forest):
        votes.insert(0, replace(copy.vote, threshold=last_at_most(copy.vote.threshold)))
    named = frame.names is not None
    if not (steps or known or copy.blank):
        return Schema(tuple(map(Column, names)), named), _guarded(votes, {})
    columns = raw_columns(frame, names, lanes, known, through_sklearn)
    schema = Schema(tuple(columns.values()), named)
    places = {source: place for place, source in enumerate(columns)}
    inputs = Inputs(
        Table.read(row, schema),
        [replace(lane, source=places[lane.source]) for lane in lanes],
        partial(_transform, steps),
        copy.codings,
        copy.takes_unseen,
        copy.takes_missing,
    )
    variants = inputs.variants() if steps and not isinstance(copy.vote, LinearScores) else [inputs]
    pulled = [_pulled(vote, copy.blank, each) for each in variants for vote in votes]
    return schema, _guarded(pulled, inputs.rejected())


def _transform(steps: list[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


def _copy_foreign(model: Any, given: Any) -> Copy:
    if library := library_of(model):
        copy = reader(library).copy_model(model, given)
    else:
        copy = copy_sklearn(model) or copy_linear(model, given)
    if copy is None:
        refuse(
            model,
            "only tree ensembles and linear classifiers can be searched under a Box or Ball. "
            "A Choices threat works with any classifier",
        )
    if isinstance(copy.vote, Forest) and len(copy.vote.base) != len(model.classes_):
        refuse(model, "it was trained on one class")
    return copy


def _copy_own(model: Any, own: Subject) -> Copy:
    columns = own.schema.columns
    if not _is_plain(own.vote) or any(column.buckets for column in columns):
        refuse(model, "it stands behind pipeline steps. Drop them: it takes raw columns")
    codings = {
        place: Coding(column.categories, column.code)
        for place, column in enumerate(columns)
        if column.categories is not None
    }
    return Copy(own.vote, codings)


def _is_plain(vote: Vote) -> bool:
    if isinstance(vote, Majority):
        return all(isinstance(member, Forest) for member in vote.members)
    return isinstance(vote, Forest | LinearScores)


def _pulled(vote: Vote, blank: Blank | None, inputs: Inputs) -> Vote:
    if isinstance(vote, Majority):
        return replace(vote, members=tuple(_pulled(each, blank, inputs) for each in vote.members))
    if isinstance(vote, LinearScores):
        return fold(vote, inputs)
    assert isinstance(vote, Forest)
    return pull_back(vote, blank, inputs)


def _known_categories(copy: Copy) -> dict[int, list[Any]]:
    """For each input that the model reads as a category, the values that it tells apart."""
    known = {place: coding.categories for place, coding in copy.codings.items()}
    if isinstance(forest := copy.vote, Forest):
        nodes = np.flatnonzero(forest.category_set >= 0)
        for place in set(forest.feature[nodes].tolist()) - known.keys():
            sets = forest.category_sets[forest.category_set[nodes[forest.feature[nodes] == place]]]
            listed = np.unpackbits(np.bitwise_or.reduce(sets), bitorder="little")
            known[place] = np.flatnonzero(listed).tolist()
    return known


def _guarded(variants: list[Vote], rejected: dict[int, list[int]]) -> Vote:
    first, last = variants[0], variants[-1]
    routes = "threshold", "missing_left", "category_set", "category_sets"
    if (
        len(variants) == 2
        and isinstance(first, Forest)
        and all(np.array_equal(getattr(first, name), getattr(last, name)) for name in routes)
    ):
        variants = [first]
    return Guarded(tuple(variants), rejected) if rejected or len(variants) > 1 else variants[0]
