"""Checks on a saved model, made before its library sees it.

Both libraries trust the sizes and indices in their files. On a damaged one they read past the
end of an array, which ends the process or, worse, does not.
"""

import json
import re
from itertools import pairwise
from typing import Any

import numpy as np

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import MAX_CLASSES, MAX_COLUMNS, refuse_above
from unswayed.votes.importers import ubjson
from unswayed.votes.importers.copies import require_trees
from unswayed.votes.importers.xgboost_fields import listed_values

_CUT = "it is cut short"
_WHOLE = re.compile(r"(?:-?\d{1,10}+ )*+", re.ASCII)
_REAL = re.compile(r"(?:-?(?:\d++(?:\.\d++)?(?:e[-+]?\d++)?|inf|nan) )*+", re.ASCII)
_LIGHTGBM_END = re.compile(
    r"\n\nfeature[_ ]importances:\n(?:.+=\S+\n)*+\nparameters:\n(?:\[\w+: .*]\n)++\n"
    r"end of parameters\s*+(?:pandas_categorical:(.+)\s*+)?"
)
_XGBOOST_NODES = ("left_children", "right_children", "parents", "split_indices")
_MOST_CODES = 2**24


def check_intact(library: str, content: bytes) -> None:
    """Raise an `InputError` that says what is damaged, if anything is."""
    try:
        (_check_xgboost if library == "xgboost" else _check_lightgbm)(content)
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"it is damaged: the field {error} is missing") from None
    except ValueError, TypeError, AttributeError, IndexError, OverflowError:
        raise InputError("it is damaged: a field holds the wrong kind of value") from None


def _need(condition: Any, part: str) -> None:
    if not np.all(condition):
        raise InputError(f"it is damaged in its {part}")


def _within(numbers: Any, end: Any) -> Any:
    return (np.asarray(numbers) >= 0) & (np.asarray(numbers) < end)


def _is_partition(offsets: Any, total: int) -> bool:
    """Whether these offsets cut `total` items into runs."""
    return offsets[0] == 0 and offsets[-1] == total and all(a <= b for a, b in pairwise(offsets))


def _check_sizes(n_columns: int, n_scores: int) -> None:
    _need(n_columns > 0 and n_scores > 0, "header")
    refuse_above(MAX_COLUMNS, n_columns, "columns")
    refuse_above(MAX_CLASSES, n_scores, "classes")


def _check_lightgbm(content: bytes) -> None:
    text = content.decode().replace("\r\n", "\n")
    _need("\0" not in text and "\r" not in text, "text")
    body, _, rest = text.partition("end of trees")
    if (end := _LIGHTGBM_END.fullmatch(rest)) is None:
        raise InputError(f"{_CUT}, or damaged after its trees")
    try:
        lists = json.loads(end[1] or "null") or []
    except ValueError:
        raise InputError(f"{_CUT}, or damaged in its category lists") from None
    for listed in lists:
        _need(isinstance(listed, list) and len(set(listed)) == len(listed), "category lists")
    head, *trees = body.split("\nTree=")
    header = _fields(line for line in head.split("\n")[1:] if "=" in line)
    n_columns, n_scores = int(header["max_feature_idx"]) + 1, int(header["num_tree_per_iteration"])
    _check_sizes(n_columns, n_scores)
    name, *settings = header.get("objective", "").split(" ")
    counts = {word.removeprefix("num_class:") for word in settings if word.startswith("num_class")}
    _need(counts == ({str(n_scores)} if "multiclass" in name else set()), "objective")
    _need(header["num_class"] == str(n_scores) and len(trees) % n_scores == 0, "header")
    for key in "feature_names", "feature_infos":
        _need(len(header[key].split(" ")) == n_columns, key)
    for info in set(header["feature_infos"].split(" ")) - {"none"}:
        numbers = [float(number) for number in info.strip("[]").split(":")]
        _need(len(numbers) == 2 or not info.startswith("["), "feature_infos")
    lengths = header.get("tree_sizes", " ".join("0" * len(trees))).split()
    _need(len(lengths) == len(trees), "number of trees")
    for number, (tree, length) in enumerate(zip(trees, lengths, strict=True)):
        title, *lines = tree.rstrip("\n").split("\n")
        _need(title == str(number) and all(lines), f"tree {number}")
        fields = _fields(lines)
        unknown = _check_lightgbm_tree(fields, n_columns, f"tree {number}")
        # A field that is not known here is refused by the importer, which names it.
        size = len("Tree=") + len(tree) + (number < len(trees) - 1)
        _need(unknown or int(length) in (0, size), f"tree {number}")


def _fields(lines: Any) -> dict[str, str]:
    pairs = [line.split("=", 1) for line in lines if line]
    _need(len(dict(pairs)) == len(pairs), "fields")
    return dict(pairs)


def _check_lightgbm_tree(fields: dict[str, str], n_columns: int, part: str) -> set[str]:
    """Returns the fields that were not checked."""
    unchecked = set(fields)

    def take(name: str, count: int, form: re.Pattern[str] = _WHOLE) -> list[str]:
        unchecked.discard(name)
        words = fields[name].split()
        _need(len(words) == count and form.fullmatch(" ".join([*words, ""])), f"{part}, at {name}")
        return words

    def whole(name: str, count: int) -> Ints:
        return np.array(take(name, count), np.int64)

    (n_leaves,), (n_sets,) = whole("num_leaves", 1).tolist(), whole("num_cat", 1).tolist()
    _need(n_leaves > 0 and n_sets >= 0, part)
    take("leaf_value", n_leaves, _REAL)
    take("shrinkage", 1, _REAL)
    for name in {"split_gain", "internal_value", "internal_weight", "internal_count"} & unchecked:
        take(name, n_leaves - 1, _REAL)
    for name in {"leaf_weight", "leaf_count"} & unchecked:
        take(name, n_leaves if fields[name] or n_leaves > 1 else 0, _REAL)
    children = np.append(whole("left_child", n_leaves - 1), whole("right_child", n_leaves - 1))
    # Every leaf, and every split but the root, is the child of exactly one split.
    expected = [*range(-n_leaves, 0), *range(1, n_leaves - 1)] if n_leaves > 1 else []
    _need(np.sort(children).tolist() == expected, part)
    _need(_within(whole("split_feature", n_leaves - 1), n_columns), part)
    decisions, thresholds = (
        whole("decision_type", n_leaves - 1),
        take("threshold", n_leaves - 1, _REAL),
    )
    _need(_within(decisions, 12), part)
    _need(_within([int(thresholds[node]) for node in np.flatnonzero(decisions & 1)], n_sets), part)
    if n_sets:
        bounds = whole("cat_boundaries", n_sets + 1)
        _need(_is_partition(bounds, len(take("cat_threshold", bounds[-1]))), part)
    if "is_linear" in fields and whole("is_linear", 1).any():
        take("leaf_const", n_leaves, _REAL)
        counts = whole("num_features", n_leaves)
        take("leaf_coeff", counts.sum(), _REAL)
        _need(
            counts.min() >= 0 and _within(whole("leaf_features", counts.sum()), n_columns).all(),
            part,
        )
    return unchecked


def _check_xgboost(content: bytes) -> None:
    learner = _xgboost_document(content)["learner"]
    sizes, booster = learner["learner_model_param"], learner["gradient_booster"]
    n_columns, n_classes = int(sizes["num_feature"]), int(sizes["num_class"])
    n_scores = max(n_classes, int(sizes.get("num_target", 1)))
    _check_sizes(n_columns, n_scores)
    _need(n_classes >= 0 and int(sizes.get("num_target", 1)) > 0, "header")
    stated = learner["objective"].get("softmax_multiclass_param", {"num_class": n_classes})
    _need(int(stated["num_class"]) == n_classes, "objective")
    for key in "feature_names", "feature_types":
        _need(len(learner.get(key, ())) in (0, n_columns), key)
    _need("\ufffd" not in "".join(map(str, learner.get("feature_types", ()))), "feature_types")
    _need("\ufffd" not in "".join(map(str, learner.get("feature_names", ()))), "feature_names")
    model = booster.get("gbtree", booster)["model"]
    if booster["name"] == "gblinear":
        _need(len(model["weights"]) == (n_columns + 1) * n_scores, "weights")
        return
    trees = model["trees"]
    counts = [model["gbtree_model_param"]["num_trees"], len(model["tree_info"])]
    counts += [len(owner["weight_drop"]) for owner in (booster, model) if "weight_drop" in owner]
    _need([int(count) == len(trees) for count in counts], "number of trees")
    _need(int(model["gbtree_model_param"].get("num_parallel_tree", 1)) > 0, "number of trees")
    _need(_is_partition(model.get("iteration_indptr", (0, len(trees))), len(trees)), "rounds")
    _need(_within(model["tree_info"], n_scores), "tree_info")
    for number, tree in enumerate(trees):
        _need(tree["id"] == number, f"tree {number}")
        _check_xgboost_tree(tree, n_columns, n_scores, f"tree {number}")
    if "cats" in model:
        _check_xgboost_categories(model["cats"], n_columns)


def _xgboost_document(content: bytes) -> Any:
    try:
        return ubjson.parse(content)
    except ValueError, TypeError, LookupError, OverflowError, RecursionError:
        raise InputError(f"{_CUT}, or damaged") from None


def _check_xgboost_tree(tree: dict[str, Any], n_columns: int, n_scores: int, part: str) -> None:
    sizes = tree["tree_param"]
    n_nodes, width = int(sizes["num_nodes"]), int(sizes["size_leaf_vector"])
    left, right, parents, feature = (_integers(tree[name]) for name in _XGBOOST_NODES)
    kinds = _integers(tree["split_type"]) if "split_type" in tree else np.zeros_like(left)
    arrays = left, right, parents, feature, kinds, tree["split_conditions"], tree["default_left"]
    _need(n_nodes > 0 and {len(array) for array in arrays} == {n_nodes}, part)
    _need(width in (0, 1, n_scores) and int(sizes["num_feature"]) <= n_columns, part)
    require_trees(np.array([n_nodes]), left, right, feature, n_columns)
    splits, numbers = np.flatnonzero(left >= 0), np.asarray(tree["split_conditions"], np.float64)
    _need(width > 1 or (np.abs(numbers[left < 0]) < 2.0**128).all(), part)
    _need(left.min() >= -1 and _within(parents[1:], n_nodes).all(), part)
    _need((parents[left[splits]] == splits) & (parents[right[splits]] == splits), part)
    _need(parents[0] in (-1, 2**31 - 1) and _within(kinds, 2).all(), part)
    _need(right[splits] == left[splits] + 1, part)  # its predictor counts on that
    if width > 1 and "leaf_weights" in tree:
        _need(_within(right[left < 0], len(tree["leaf_weights"]) // width), part)
    names = "categories_nodes", "categories_segments", "categories_sizes", "categories"
    nodes, starts, lengths, codes = (_integers(tree.get(name, ())) for name in names)
    _need(np.array_equal(nodes, np.flatnonzero(kinds)) and len(nodes) == len(lengths), part)
    _need(np.array_equal(starts, np.cumsum(lengths) - lengths) and (lengths > 0).all(), part)
    _need(lengths.sum() == len(codes) and _within(codes, _MOST_CODES).all(), part)


def _integers(values: Any) -> Array:
    return np.asarray(values, np.int64)


def _check_xgboost_categories(cats: dict[str, Any], n_columns: int) -> None:
    part, counts = "category lists", []
    _need(len(cats["enc"]) in (0, n_columns), part)
    for entry in cats["enc"]:
        values = listed_values(entry)
        offsets, n_values = entry.get("offsets", ()), len(values)
        _need(
            _is_partition(offsets, n_values) if len(offsets) else "type" in entry or not n_values,
            part,
        )
        if len(offsets):
            _need(0 not in values, part)
        elif n_values:
            _need(9 <= entry["type"] <= 16 and len(set(values)) == n_values, part)
        counts.append(len(offsets) - 1 if len(offsets) else n_values)
    ends, order = np.cumsum([0, *counts]), _integers(cats["sorted_idx"])
    _need(not counts or np.array_equal(cats["feature_segments"], ends), part)
    _need(len(order) == ends[-1] and (len(counts) or not len(cats["feature_segments"])), part)
    for start, end in pairwise(ends):
        _need(np.array_equal(np.sort(order[start:end]), np.arange(end - start)), part)
