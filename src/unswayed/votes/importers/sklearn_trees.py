"""scikit-learn's trees and ensembles of them. They go left when `float32(x) <= threshold`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier
from sklearn.utils import get_tags

from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.votes.forest import Forest
from unswayed.votes.importers import fields, sklearn_fields
from unswayed.votes.importers.copies import (
    Coding,
    Copy,
    assemble,
    behaves_as,
    boosted,
    refuse,
    require_known_fields,
)
from unswayed.votes.importers.rounding import UNIT, last_at_most, reach, sum_error, worst_pair
from unswayed.votes.importers.sklearn_categories import Encoding, category_sets, codings


def copy_sklearn(model: Any) -> Copy | None:
    """The copy of a tree model, or None if the model is of another kind."""
    if behaves_as(model, ensemble.HistGradientBoostingClassifier, "_raw_predict"):
        return _histogram_boosting(model)
    for kind, convert in _CONVERTERS.items():
        if behaves_as(model, kind):
            return replace(
                convert(model),
                takes_missing=get_tags(model).input_tags.allow_nan,
                repeatable=effective_n_jobs(getattr(model, "n_jobs", 1)) == 1,
            )
    return None


def _nodes(
    trees: Sequence[Any], encodings: Sequence[Encoding], columns: Sequence[Ints] = ()
) -> dict[str, Array]:
    """The structure of the trees, as `assemble` takes it. `columns` are those each tree sees."""
    arrays = [tree.tree_ for tree in trees]
    state, owner = arrays[0].__getstate__(), type(trees[0]).__name__
    fields.require_known(owner, state, sklearn_fields.TREE_STATE)
    fields.require_known(owner, state["nodes"].dtype.names, sklearn_fields.TREE_NODE)

    def joined(name: str) -> Array:
        return np.concatenate([getattr(array, name) for array in arrays])

    left, threshold, feature = joined("children_left"), joined("threshold"), joined("feature")
    sizes, splits = np.array([array.node_count for array in arrays]), np.flatnonzero(left >= 0)
    threshold[splits] = last_at_most(threshold[splits])
    if columns:
        starts = np.cumsum([0, *map(len, columns[:-1])])
        feature = np.concatenate(columns)[np.repeat(starts, sizes) + feature.clip(0)]
    nodes = {
        "sizes": sizes,
        "feature": feature,
        "threshold": threshold,
        "left": left,
        "right": joined("children_right"),
        "missing_left": joined("missing_go_to_left") != 0,
    }
    return nodes | category_sets(arrays, nodes, encodings)


def _encodings(owners: Sequence[Any], n_trees: int = 1) -> list[Encoding]:
    """For trees or forests that see all of the model's inputs."""
    columns = np.arange(owners[0].n_features_in_)
    return [Encoding.of(owner, n_trees, columns) for owner in owners]


def _shares(trees: Sequence[Any], classes: Array) -> Floats:
    """Each node's share of each class. A tree may have seen only some of the classes."""
    parts = []
    for tree in trees:
        part = tree.tree_.value[:, 0]
        if part.shape[1] < len(classes):
            part = part @ (tree.classes_[:, None] == classes)
        parts.append(part)
    return np.concatenate(parts)


def _members(model: Any) -> list[Any]:
    for tree in model.estimators_:
        if type(tree) in (DecisionTreeClassifier, ExtraTreeClassifier):  # the quick way
            require_known_fields(tree, DecisionTreeClassifier)
        elif not behaves_as(tree, DecisionTreeClassifier):
            refuse(model, f"its members must be decision trees, not {type(tree).__name__}")
    return model.estimators_


def _ballots(
    trees: Sequence[Any], encodings: Sequence[Encoding], classes: Array, weights: Floats
) -> Forest:
    """Each tree gives its weight to the class that it predicts."""
    nodes, n_classes = _nodes(trees, encodings), len(classes)
    leaves = np.flatnonzero(nodes["left"] < 0)
    first_row = np.repeat(np.arange(len(trees)) * n_classes, nodes["sizes"])
    rows = first_row[leaves] + _shares(trees, classes)[leaves].argmax(axis=1)
    values = np.kron(weights[:, None], np.eye(n_classes))
    return assemble(**nodes, leaf_rows=rows, values=values, base=np.zeros(n_classes))


def _tree(model: Any) -> Copy:
    def scores(rows: Any) -> Floats:
        return np.eye(len(model.classes_))[model.predict_proba(rows).argmax(axis=1)]

    encodings = _encodings([model])
    return Copy(
        _ballots([model], encodings, model.classes_, np.ones(1)), scores, codings(encodings)
    )


def _adaboost(model: Any) -> Copy:
    """With K classes, a tree adds w to its class and -w / (K - 1) to the others.

    So the library's differences are K / (K - 1) > 1 times ours, and a bound on its error holds
    in our units too. Besides the additions, each term and the final quotient round: 4 steps
    more cover them.
    """
    trees = _members(model)
    weights = model.estimator_weights_[: len(trees)]
    error = sum_error(len(trees) + 4, 2 * np.abs(weights).sum(), np.float64)
    encodings, unit = _encodings(trees), model.estimator_weights_.sum() * (1 - 1 / model.n_classes_)
    forest = _ballots(trees, encodings, model.classes_, weights)
    forest = replace(forest, rounding=2 * float(error), exact_on_grid=False)
    return Copy(forest, lambda rows: unit * model.decision_function(rows), codings(encodings))


def _mean_of_shares(
    model: Any, encodings: Sequence[Encoding], columns: Sequence[Ints] = ()
) -> Copy:
    """The library sums the shares in any order, and divides by the number of trees.

    Division keeps order, but may tie sums that are two spacings apart. Sums of multiples of
    2**-10 are exact, and differ by far more than that or not at all.
    """
    trees, n_classes = model.estimators_, len(model.classes_)
    nodes = _nodes(trees, encodings, columns)
    shares = _shares(trees, np.arange(n_classes)).take(np.flatnonzero(nodes["left"] < 0), axis=0)
    # Pure leaves share the first rows. Matrix products are the fastest sums along short rows.
    rows = ((shares == 1) @ np.arange(n_classes, dtype=float)).astype(np.int32)
    mixed = np.flatnonzero(((shares != 0) * 2.0 - (shares == 1)) @ np.ones(n_classes) != 1)
    rows[mixed] = n_classes + np.arange(len(mixed))
    values = np.concatenate([np.eye(n_classes), shares[mixed]])
    forest = assemble(
        **nodes,
        leaf_rows=rows,
        values=values,
        base=np.zeros(n_classes),
        rounding=2
        * float(sum_error(len(trees) + 2, len(trees) * np.abs(values).max(), np.float64)),
    )
    return Copy(forest, lambda rows: len(trees) * model.predict_proba(rows), codings(encodings))


def _random_forest(model: Any) -> Copy:
    """The forest turns categories into codes once, for all its trees."""
    trees = _members(model)
    if any(vars(tree).get("_preprocessor") is not None for tree in trees):
        refuse(model, "its trees number their categories themselves")
    return _mean_of_shares(model, _encodings([model], len(trees)))


def _bagging(model: Any) -> Copy:
    columns = model.estimators_features_
    pairs = zip(_members(model), columns, strict=True)
    return _mean_of_shares(model, [Encoding.of(tree, 1, own) for tree, own in pairs], columns)


def _gradient_boosting(model: Any) -> Copy:
    """Each step adds `learning_rate * leaf`; a fused multiply-add may round it differently."""
    start = model.init_
    constant = type(start) is DummyClassifier and start.strategy not in ("stratified", "uniform")
    if not (constant or start == "zero"):
        refuse(model, f"its init, {type(start).__name__}, is not a constant")
    if constant:
        require_known_fields(start, DummyClassifier)
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    trees, n_stages = model.estimators_.ravel(), len(model.estimators_)
    for tree in trees:
        require_known_fields(tree, DecisionTreeRegressor)
    nodes, tree_class = _nodes(trees, []), np.tile(np.arange(len(base)), n_stages)
    value = np.concatenate([tree.tree_.value.ravel() for tree in trees])
    value *= model.learning_rate * (nodes["left"] < 0)
    largest = reach(nodes["sizes"], value, tree_class, base)
    errors = sum_error(n_stages, largest, np.float64) + 4 * UNIT * largest
    forest = boosted(
        **nodes,
        value=value,
        tree_class=tree_class,
        base=base,
        rounding=worst_pair(errors),
        exact_on_grid=False,
        ties_to_higher=len(base) == 1,  # two classes: 1 when `score >= 0`
    )
    return Copy(forest, model.decision_function)


def _histogram_boosting(model: Any) -> Copy:
    """These trees compare in float64, and `predict` compares the plain sums.

    The library has no public view of them. It moves categorical columns to the front, and
    reads a category that it has not seen as missing.
    """
    trees = [tree for stage in model._predictors for tree in stage]
    fields.require_known(type(model).__name__, vars(trees[0]), sklearn_fields.HISTOGRAM_TREE)
    fields.require_known(
        type(model).__name__, trees[0].nodes.dtype.names, sklearn_fields.HISTOGRAM_NODE
    )
    sizes = np.array([len(tree.nodes) for tree in trees])
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    leaf, base = nodes["is_leaf"] != 0, model._baseline_prediction.ravel().astype(np.float64)
    value, tree_class = nodes["value"] * leaf, np.arange(len(trees)) % len(base)
    columns, coded = np.arange(model.n_features_in_), {}
    if model.is_categorical_ is not None:
        columns = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        coded = {int(j): Coding(values) for j, values in zip(columns, known, strict=False)}
    n_sets = np.array([len(tree.raw_left_cat_bitsets) for tree in trees])
    sets = np.repeat(np.cumsum(n_sets) - n_sets, sizes) + nodes["bitset_idx"]
    words = np.concatenate([tree.raw_left_cat_bitsets for tree in trees])
    largest = reach(sizes, value, tree_class, base)
    forest = boosted(
        sizes,
        np.where(leaf, -1, nodes["left"].astype(np.int32)),
        value,
        tree_class,
        base,
        right=nodes["right"],
        feature=columns[nodes["feature_idx"]],
        threshold=nodes["num_threshold"].copy(),
        missing_left=nodes["missing_go_to_left"] != 0,
        category_set=np.where(~leaf & (nodes["is_categorical"] != 0), sets, -1).astype(np.int32),
        category_sets=words.astype("<u4").view(np.uint8),
        rounding=worst_pair(sum_error(len(model._predictors), largest, np.float64)),
        exact_on_grid=bool(largest.max() < 2.0**42),
    )
    return Copy(forest, model.decision_function, coded, repeatable=True)


_CONVERTERS: dict[type, Callable[[Any], Copy]] = {
    ensemble.RandomForestClassifier: _random_forest,
    ensemble.ExtraTreesClassifier: _random_forest,
    ensemble.GradientBoostingClassifier: _gradient_boosting,
    ensemble.BaggingClassifier: _bagging,
    ensemble.AdaBoostClassifier: _adaboost,
    DecisionTreeClassifier: _tree,
}
