"""What a model becomes first: a vote over the inputs that the model itself sees."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from types import MethodType
from typing import Any, NoReturn

import numpy as np
import sklearn
from scipy.sparse import issparse

from unswayed.columns import canonical
from unswayed.runtime.arrays import Array, Bools, Floats, Ints, require
from unswayed.runtime.errors import InputError
from unswayed.runtime.limits import refuse_above
from unswayed.votes.forest import Forest
from unswayed.votes.importers import fields, sklearn_fields
from unswayed.votes.vote import Vote

MAX_NODES = 5_000_000
DAMAGED = "The model's trees are damaged."


@dataclass(frozen=True, eq=False)
class Blank:
    """A closed interval of inputs that these nodes treat as missing.

    With `unstored`, it stands for the zeros that sparse rows leave out.
    """

    low: float
    high: float
    nodes: Bools
    unstored: bool = False


class Coding:
    """How a model itself turns the categories of one input into the codes 0, 1, ...

    `unseen` gives the code of any other value; by default it counts as missing.
    """

    def __init__(
        self, categories: Iterable[Any], unseen: Callable[[Any], float] = lambda _: np.nan
    ) -> None:
        self.categories = list(categories)
        self._codes = {canonical(value): code for code, value in enumerate(self.categories)}
        # NaN is always missing, but None can be a category.
        self._none = next((code for code, c in enumerate(self.categories) if c is None), np.nan)
        self._unseen = unseen

    def code(self, cell: Any) -> float:
        value = canonical(cell)
        if value is None:
            return self._none if cell is None else np.nan
        return self._codes[value] if value in self._codes else self._unseen(value)


@dataclass(frozen=True, eq=False)
class Copy:
    """A vote over a model's inputs, and how the model reads them.

    A split by set sends left the inputs whose whole part is in the set, and all others right.

    scores
        The original's own scores for its inputs, in the vote's units. They may be shifted row by
        row, and a lone score is class 1's, against 0.
    takes_unseen, takes_missing
        Whether `predict` gives a new answer, rather than an error, for a category outside
        `codings`, and for NaN.
    casts_rows
        The model compares in float64, but would round these rows to float32 first.
    declared
        The inputs that the model was told are categories, whether or not it splits them.
    repeatable
        `predict` adds in a fixed order, so rows that reach the same leaves get the same label.
    """

    vote: Vote
    scores: Callable[[Any], Floats]
    codings: dict[int, Coding] = field(default_factory=dict)
    takes_unseen: bool = True
    takes_missing: bool = True
    blank: Blank | None = None
    casts_rows: bool = False
    declared: Sequence[int] = ()
    repeatable: bool = False


def dense(rows: Any) -> Array:
    return rows.toarray() if issparse(rows) else np.asarray(rows)


def refuse(model: Any, reason: str) -> NoReturn:
    """Say which model, step or feature cannot be mirrored exactly."""
    name = model if isinstance(model, str) else type(model).__name__
    raise InputError(f"{name} cannot be verified: {reason}.")


def reason_of(error: Exception) -> str:
    """A library's message, without XGBoost's time, source line and stack."""
    reason = str(error).partition("Stack trace")[0].strip().removesuffix(".")
    return re.sub(r"^\[[\d:]+] \S+:\d+: ", "", reason)


def behaves_as(model: Any, kinds: Any, *methods: str) -> bool:
    """Whether the model is one of these classes, or a subclass that leaves prediction alone.

    One of scikit-learn's is refused unless its version and all its fields are known.
    """
    kinds = kinds if isinstance(kinds, tuple) else (kinds,)
    for kind in type(model).__mro__:
        if kind in kinds:
            for name in (*methods, "predict", "predict_proba", "decision_function", "transform"):
                own, original = (_definition(owner, name) for owner in (type(model), kind))
                if original is not None and (own is not original or _is_patched(model, name)):
                    refuse(model, f"it overrides {kind.__name__}.{name}")
            if kind.__module__.startswith("sklearn."):
                fields.require_version("scikit-learn", sklearn.__version__)
                require_known_fields(model, kind)
            return True
    return False


def require_known_fields(model: Any, kind: type) -> None:
    """Refuse an instance of this class of scikit-learn's that has fields beyond those listed."""
    if kind.__name__ not in sklearn_fields.OPEN_BASES:
        known = sklearn_fields.ESTIMATORS[kind.__name__]
        fields.require_known(type(model).__name__, vars(model), known)


def _is_patched(model: Any, name: str) -> bool:
    """Early stopping can leave the class's own method behind on the instance."""
    return name in vars(model) and vars(model)[name] != MethodType(
        getattr(type(model), name), model
    )


def _definition(kind: type, name: str) -> Any:
    for owner in kind.__mro__:
        if name in vars(owner):
            return vars(owner)[name]
    return None


def assemble(
    sizes: Ints, feature: Ints, left: Ints, right: Ints, leaf_rows: Ints, **nodes: Any
) -> Forest:
    """A forest from trees laid end to end, whose children are numbered within each tree.

    `left` is negative at a leaf, and `leaf_rows` holds each leaf's row of `values`, in order.
    """
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    start, leaves = np.repeat(roots, sizes), np.flatnonzero(left < 0)
    feature, left, right = (each.astype(np.int32) for each in (feature, left, right))
    left += start
    right += start
    feature[leaves], left[leaves], right[leaves] = -1, leaf_rows, 0
    nodes.setdefault("category_set", np.full(len(feature), -1, np.int32))
    return Forest(roots=roots, feature=feature, left=left, right=right, **nodes)


def boosted(
    sizes: Ints, left: Ints, value: Floats, tree_class: Ints, base: Floats, **nodes: Any
) -> Forest:
    """`assemble` for trees that each add to one score. A lone score is class 1's, against 0."""
    if len(base) == 1:
        base, tree_class = np.append(0.0, base), tree_class + 1
    leaves = np.flatnonzero(left < 0)
    rows = np.arange(len(leaves))
    values = np.zeros((len(leaves), len(base)))
    values[rows, np.repeat(tree_class, sizes)[leaves]] = value[leaves]
    return assemble(sizes, left=left, leaf_rows=rows, values=values, base=base, **nodes)


def require_trees(sizes: Ints, left: Ints, right: Ints, feature: Ints, n_inputs: int) -> None:
    """The libraries trust their files, and would crash or hang on predicting from a damaged one."""
    splits = np.flatnonzero(left >= 0)
    tree = np.repeat(np.arange(len(sizes)), sizes)[splits]
    children = np.stack([left[splits], right[splits]])
    require((children > 0) & (children < sizes[tree]), DAMAGED)
    require(np.bincount((children + (np.cumsum(sizes) - sizes)[tree]).ravel()) < 2, DAMAGED)
    require((feature[splits] >= 0) & (feature[splits] < n_inputs), DAMAGED)


def tidy(forest: Forest) -> Forest:
    """Pruning can leave dead nodes behind, and reuse them out of order."""
    splits = np.flatnonzero(forest.feature >= 0)
    in_order = (np.minimum(forest.left[splits], forest.right[splits]) > splits).all()
    complete = 2 * len(splits) + len(forest.roots) == len(forest.feature)
    return forest if in_order and complete else unfold(forest)


def unfold(forest: Forest) -> Forest:
    """Copy out the nodes that the roots reach, as trees with each parent before its children.

    A node that has two parents is copied, with all below it, once for each.
    """
    levels, trees, count = [forest.roots], [np.arange(len(forest.roots))], len(forest.roots)
    while len(levels[-1]):
        split = forest.feature[levels[-1]] >= 0
        parents = levels[-1][split]
        count += 2 * len(parents)
        remedy = "A number that stands for missing multiplies the nodes: train with NaN instead."
        refuse_above(MAX_NODES, count, "tree nodes", remedy)
        levels.append(np.stack([forest.left[parents], forest.right[parents]], axis=1).ravel())
        trees.append(np.repeat(trees[-1][split], 2))
    # Level by level, the children of the k-th split stand side by side at n_trees + 2 k.
    nodes, order = np.concatenate(levels), np.argsort(np.concatenate(trees), kind="stable")
    place = np.empty(count, np.int32)
    place[order] = np.arange(count)
    split, n_trees = forest.feature[nodes] >= 0, len(forest.roots)
    left, right = forest.left[nodes], np.zeros(count, np.int32)
    left[split], right[split] = place[n_trees::2], place[n_trees + 1 :: 2]
    nodes = nodes[order]
    return replace(
        forest,
        roots=place[:n_trees],
        left=left[order],
        right=right[order],
        feature=forest.feature[nodes],
        threshold=forest.threshold[nodes],
        missing_left=forest.missing_left[nodes],
        category_set=forest.category_set[nodes],
    )


def pack_members(n_sets: int, sets: Ints, codes: Ints) -> Array:
    """`Forest.category_sets` from pairs of a set and a code that is in it."""
    packed = np.zeros((n_sets, codes.max(initial=0) // 8 + 1), np.uint8)
    np.bitwise_or.at(packed, (sets, codes >> 3), (1 << (codes & 7)).astype(np.uint8))
    return packed
