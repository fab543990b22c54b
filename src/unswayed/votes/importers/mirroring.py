"""A pipeline's steps and its classifier, as one vote over the user's raw columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import Column, Schema, Table, open_frame, take_rows
from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.forest import Forest
from unswayed.votes.halfspaces import LinearScores
from unswayed.votes.importers import comparison
from unswayed.votes.importers.boosters import SavedBooster, library_of, reader
from unswayed.votes.importers.columns import column_names, raw_columns
from unswayed.votes.importers.copies import Blank, Coding, Copy, refuse
from unswayed.votes.importers.guarded import Guarded
from unswayed.votes.importers.linear import copy_linear, fold
from unswayed.votes.importers.made_up import Domain
from unswayed.votes.importers.probing import Inputs
from unswayed.votes.importers.pullback import pull_back
from unswayed.votes.importers.rounding import last_at_most
from unswayed.votes.importers.sklearn_trees import copy_sklearn
from unswayed.votes.importers.steps import Lane, follow
from unswayed.votes.importers.ties import Replayed
from unswayed.votes.majority import Majority
from unswayed.votes.subject import Subject
from unswayed.votes.vote import Vote


def mirror(steps: list[Any], last: Any, own: Subject | None, X: Any) -> tuple[Schema, Vote]:
    """The raw columns and the vote. `own` describes the classifier `last` if it is one of ours."""
    frame, predict = open_frame(X), partial(_predict, steps, last)
    row = given = take_rows(frame.native, np.zeros(1, int))
    lanes = [Lane(place) for place in range(frame.shape[1])]
    for step in steps:
        lanes, given = follow(step, lanes, given)
    first, through_sklearn = steps[0] if steps else last, not isinstance(last, SavedBooster)
    if isinstance(last, SavedBooster):
        lanes = [lanes[place] for place in last.locate(frame)]
        steps, given = [last], last.transform(row)
        first = last = last.told
    names, name = column_names(frame, first), _name(last)
    if len(lanes) != getattr(last, "n_features_in_", len(lanes)):
        raise InputError(
            f"X has {len(lanes)} features, but {type(last).__name__} is expecting "
            f"{last.n_features_in_} features as input."
        )
    copy = _copy_foreign(last, given) if own is None else _copy_own(last, own)
    comparison.require_two_sides(copy.vote, name)
    original = comparison.Original(name, partial(_scores, steps, copy), len(lanes))
    votes, codes = [copy.vote], _listed_codes(copy)
    if copy.casts_rows and isinstance(copy.vote, Forest):
        votes.insert(0, replace(copy.vote, threshold=last_at_most(copy.vote.threshold)))
    named, replay = frame.names is not None, predict if copy.repeatable else None
    if not (steps or copy.codings or codes or copy.blank):
        schema, every = Schema(tuple(map(Column, names)), named), np.ones(len(names), bool)
        domain = Domain(schema.n_codes, schema.categorical, every & copy.takes_missing)
        vote = _guarded(votes, {}, replay)
        comparison.require_same_scores(vote, original, Table.read(row, schema), domain, every)
        return schema, vote
    columns = raw_columns(frame, names, lanes, copy.codings, codes, through_sklearn)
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
    pulled = [_pulled(one, copy.blank, each) for each in variants for one in votes]
    used = np.isin(np.arange(len(columns)), inputs.sources)
    vote = _guarded(pulled, inputs.rejected(), replay)
    comparison.require_same_scores(vote, original, inputs.row, inputs.domain(), used)
    return schema, vote


def _name(model: Any) -> str:
    library = library_of(model)
    raw = library and isinstance(model, reader(library).Classifier)
    return f"This {library} booster" if raw else type(model).__name__


def _scores(steps: list[Any], copy: Copy, rows: Any) -> Floats:
    return copy.scores(_transform(steps, rows))


def _transform(steps: list[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


def _predict(steps: list[Any], last: Any, rows: Any) -> Ints:
    return pd.Index(last.classes_).get_indexer(last.predict(_transform(steps, rows)))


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
    return Copy(own.vote, lambda rows: own.vote.scores(Table.read(rows, own.schema)), codings)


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


def _listed_codes(copy: Copy) -> dict[int, list[int]]:
    """For each input whose numbers the model takes for category codes, those it tells apart."""
    forest, listed = copy.vote, {}
    if not isinstance(forest, Forest):
        return {}
    by_set = forest.category_set >= 0
    for place in {*forest.feature[by_set].tolist(), *copy.declared} - copy.codings.keys():
        sets = forest.category_set[forest.feature == place]
        if (sets < 0).all() and len(sets):
            continue
        if (sets < 0).any():
            refuse("This model", f"it splits input {place} both as a number and as a category")
        members = np.bitwise_or.reduce(forest.category_sets[sets])
        listed[place] = np.flatnonzero(np.unpackbits(members, bitorder="little")).tolist()
        if copy.blank and (marker := float(np.float32(copy.blank.high))).is_integer():
            listed[place].append(int(marker))
    return listed


def _guarded(
    variants: list[Vote], rejected: dict[int, list[int]], replay: Callable[[Any], Ints] | None
) -> Vote:
    first, last = variants[0], variants[-1]
    routes = "threshold", "missing_left", "category_set", "category_sets"
    if (
        len(variants) == 2
        and isinstance(first, Forest)
        and all(np.array_equal(getattr(first, name), getattr(last, name)) for name in routes)
    ):
        variants = [first]
    if replay and len(variants) == 1 and isinstance(first, Forest) and not first.is_ballot:
        variants = [Replayed.of(first, replay)]
    return Guarded(tuple(variants), rejected) if rejected or len(variants) > 1 else variants[0]
