"""scikit-learn's trees and ensembles of them. They go left when `float32(x) <= threshold`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import ensemble
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from unswayed.runtime.arrays import Array, Floats, Ints
from unswayed.votes.forest import Forest
from unswayed.votes.importers.copies import Coding, Copy, assemble, behaves_as, boosted, refuse
from unswayed.votes.importers.rounding import UNIT, last_at_most, reach, sum_error, worst_pair


def copy_sklearn(model: Any) -> Copy | None:
    """The copy of a tree model, or None if the model is of another kind."""
    if behaves_as(model, ensemble.HistGradientBoostingClassifier, "_raw_predict"):
        return _histogram_boosting(model)
    for kind, convert in _CONVERTERS.items():
        if behaves_as(model, kind):
            return Copy(
                convert(model),
                takes_missing=get_tags(model).input_tags.allow_nan,
                repeatable=effective_n_jobs(getattr(model, "n_jobs", 1)) == 1,
            )
    return None


def _nodes(trees: Sequence[Any]) -> dict[str, Array]:
    """The structure of the trees, as `assemble` takes it."""
    arrays = [tree.tree_ for tree in trees]

    def joined(name: str) -> Array:
        return np.concatenate([getattr(array, name) for array in arrays])

    left, threshold = joined("children_left"), joined("threshold")
    splits = np.flatnonzero(left >= 0)
    threshold[splits] = last_at_most(threshold[splits])
    return {
        "sizes": np.array([array.node_count for array in arrays]),
        "feature": joined("feature"),
        "threshold": threshold,
        "left": left,
        "right": joined("children_right"),
        "missing_left": joined("missing_go_to_left") != 0,
    }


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
        if type(tree) is not DecisionTreeClassifier and not behaves_as(
            tree, DecisionTreeClassifier
        ):
            refuse(model, f"its members must be decision trees, not {type(tree).__name__}")
    return model.estimators_


def _ballots(trees: Sequence[Any], classes: Array, weights: Floats) -> Forest:
    """Each tree gives its weight to the class that it predicts."""
    nodes, n_classes = _nodes(trees), len(classes)
    leaves = np.flatnonzero(nodes["left"] < 0)
    first_row = np.repeat(np.arange(len(trees)) * n_classes, nodes["sizes"])
    rows = first_row[leaves] + _shares(trees, classes)[leaves].argmax(axis=1)
    values = np.kron(weights[:, None], np.eye(n_classes))
    return assemble(**nodes, leaf_rows=rows, values=values, base=np.zeros(n_classes))


def _tree(model: Any) -> Forest:
    return _ballots([model], model.classes_, np.ones(1))


def _adaboost(model: Any) -> Forest:
    """With K classes, a tree adds w to its class and -w / (K - 1) to the others.

    So the library's differences are K / (K - 1) > 1 times ours, and a bound on its error holds
    in our units too. Besides the additions, each term and the final quotient round: 4 steps
    more cover them.
    """
    trees = _members(model)
    weights = model.estimator_weights_[: len(trees)]
    error = sum_error(len(trees) + 4, 2 * np.abs(weights).sum(), np.float64)
    forest = _ballots(trees, model.classes_, weights)
    return replace(forest, rounding=2 * float(error), exact_on_grid=False)


def _mean_of_shares(trees: Sequence[Any], n_classes: int, columns: Ints | None = None) -> Forest:
    """The library sums the shares in any order, and divides by the number of trees.

    Division keeps order, but may tie sums that are two spacings apart. Sums of multiples of
    2**-10 are exact, and differ by far more than that or not at all.
    """
    nodes = _nodes(trees)
    if columns is not None:  # (trees, columns that each tree sees)
        tree = np.repeat(np.arange(len(trees)), nodes["sizes"])
        nodes["feature"] = columns[tree, nodes["feature"].clip(0)]
    shares = _shares(trees, np.arange(n_classes)).take(np.flatnonzero(nodes["left"] < 0), axis=0)
    # Pure leaves share the first rows. Matrix products are the fastest sums along short rows.
    rows = ((shares == 1) @ np.arange(n_classes, dtype=float)).astype(np.int32)
    mixed = np.flatnonzero(((shares != 0) * 2.0 - (shares == 1)) @ np.ones(n_classes) != 1)
    rows[mixed] = n_classes + np.arange(len(mixed))
    values = np.concatenate([np.eye(n_classes), shares[mixed]])
    return assemble(
        **nodes,
        leaf_rows=rows,
        values=values,
        base=np.zeros(n_classes),
        rounding=2
        * float(sum_error(len(trees) + 2, len(trees) * np.abs(values).max(), np.float64)),
    )


def _random_forest(model: Any) -> Forest:
    return _mean_of_shares(_members(model), len(model.classes_))


def _bagging(model: Any) -> Forest:
    columns = np.array(model.estimators_features_)
    return _mean_of_shares(_members(model), len(model.classes_), columns)


def _gradient_boosting(model: Any) -> Forest:
    """Each step adds `learning_rate * leaf`; a fused multiply-add may round it differently."""
    start = model.init_
    constant = type(start) is DummyClassifier and start.strategy not in ("stratified", "uniform")
    if not (constant or start == "zero"):
        refuse(model, f"its init, {type(start).__name__}, is not a constant")
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    trees, n_stages = model.estimators_.ravel(), len(model.estimators_)
    nodes, tree_class = _nodes(trees), np.tile(np.arange(len(base)), n_stages)
    value = np.concatenate([tree.tree_.value.ravel() for tree in trees])
    value *= model.learning_rate * (nodes["left"] < 0)
    largest = reach(nodes["sizes"], value, tree_class, base)
    errors = sum_error(n_stages, largest, np.float64) + 4 * UNIT * largest
    return boosted(
        **nodes,
        value=value,
        tree_class=tree_class,
        base=base,
        rounding=worst_pair(errors),
        exact_on_grid=False,
        ties_to_higher=len(base) == 1,  # two classes: 1 when `score >= 0`
    )


def _histogram_boosting(model: Any) -> Copy:
    """These trees compare in float64, and `predict` compares the plain sums.

    The library has no public view of them. It moves categorical columns to the front, and
    reads a category that it has not seen as missing.
    """
    trees = [tree for stage in model._predictors for tree in stage]
    sizes = np.array([len(tree.nodes) for tree in trees])
    nodes = np.frombuffer(b"".join(tree.nodes.tobytes() for tree in trees), trees[0].nodes.dtype)
    leaf, base = nodes["is_leaf"] != 0, model._baseline_prediction.ravel().astype(np.float64)
    value, tree_class = nodes["value"] * leaf, np.arange(len(trees)) % len(base)
    columns, codings = np.arange(model.n_features_in_), {}
    if model.is_categorical_ is not None:
        columns = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        codings = {int(j): Coding(values) for j, values in zip(columns, known, strict=False)}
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
    return Copy(forest, codings, repeatable=True)


_CONVERTERS: dict[type, Callable[[Any], Forest]] = {
    ensemble.RandomForestClassifier: _random_forest,
    ensemble.ExtraTreesClassifier: _random_forest,
    ensemble.GradientBoostingClassifier: _gradient_boosting,
    ensemble.BaggingClassifier: _bagging,
    ensemble.AdaBoostClassifier: _adaboost,
    DecisionTreeClassifier: _tree,
}
