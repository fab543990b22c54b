"""Splits by category in scikit-learn's decision trees, which first turn categories into codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from unswayed.columns import canonical
from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.votes.forest import pack_categories
from unswayed.votes.importers.copies import Coding, refuse
from unswayed.votes.importers.probing import CELLS_PER_BLOCK

_BY_NUMBER, _BY_SET, _BY_HASH = 0, 1, 2  # a split's kind


@dataclass(frozen=True, eq=False)
class Encoding:
    """The categories by which some consecutive trees number the values of the model's inputs."""

    n_trees: int
    categories: dict[int, Array]

    @classmethod
    def of(cls, owner: Any, n_trees: int, columns: Ints) -> Encoding:
        """`owner` is a tree or a forest, which sees these columns."""
        if "categorical_features" not in vars(owner) or owner.is_categorical_ is None:
            return cls(n_trees, {})
        places, known = columns[owner.is_categorical_], owner._categorical_encoder.categories_
        return cls(n_trees, dict(zip(places.tolist(), known, strict=True)))


def codings(encodings: Sequence[Encoding]) -> dict[int, Coding]:
    """For each input, the categories that any of the trees knows. All others share the next code.

    A tree reads those as missing, even in an ensemble that rejects NaN itself.
    """
    known: dict[int, dict[Any, Any]] = {}
    for encoding in encodings:
        for place, values in encoding.categories.items():
            named = (value for value in values if value is None or not pd.isna(value))
            known.setdefault(place, {}).update({canonical(value): value for value in named})
    return {
        place: Coding(values.values(), partial(_constant, len(values)))
        for place, values in known.items()
    }


def _constant(code: int, _: Any) -> float:
    return code


def category_sets(
    arrays: Sequence[Any], nodes: dict[str, Array], encodings: Sequence[Encoding]
) -> dict[str, Array]:
    """`Forest`'s sets, in the codes of `codings`, for the `tree_` arrays that made these nodes."""
    if not hasattr(arrays[0], "split_kind"):  # before version 1.10
        return {}
    kinds, split = np.concatenate([array.split_kind for array in arrays]), nodes["left"] >= 0
    if (split & ((kinds < _BY_NUMBER) | (kinds > _BY_HASH))).any():
        refuse(
            "This model", f"its trees have splits of an unknown split_kind, {set(kinds.tolist())}"
        )
    by_category, shared = split & (kinds != _BY_NUMBER), codings(encodings)
    if (by_category != (split & np.isin(nodes["feature"], list(shared)))).any():
        refuse("This model", "it splits an input both as a number and as a category")
    if not by_category.any():
        return {}
    chosen = np.flatnonzero(by_category)
    words = np.concatenate([array._left_cat_bitset for array in arrays])[chosen]
    owners = np.repeat(np.arange(len(encodings)), [encoding.n_trees for encoding in encodings])
    owners, places = np.repeat(owners, nodes["sizes"])[chosen], nodes["feature"][chosen]
    width = max(len(coding.categories) for coding in shared.values()) // 8 + 1
    packed = np.zeros((len(chosen), width), np.uint8)
    for owner, place in np.unique([owners, places], axis=1).T.tolist():
        if place not in encodings[owner].categories:
            refuse("This model", f"it splits input {place} by categories that it does not store")
        own = Coding(encodings[owner].categories[place])
        codes = np.array([*map(own.code, shared[place].categories), np.nan], np.float64)
        group = np.flatnonzero((owners == owner) & (places == place))
        for block in np.array_split(group, 1 + len(group) * len(codes) // CELLS_PER_BLOCK):
            left = _goes_left(kinds[chosen[block]], words[block], codes)
            left[:, np.isnan(codes)] = nodes["missing_left"][chosen[block], None]
            bits = pack_categories(left)
            packed[block, : bits.shape[1]] = bits
    category_set = np.full(len(kinds), -1, np.int32)
    category_set[chosen] = np.arange(len(chosen))
    return {"category_set": category_set, "category_sets": packed}


def _goes_left(kinds: Ints, words: Array, codes: Floats) -> Bools:
    """(splits, codes). A split holds a set of 256 bits, or the seed of a hash in its first word."""
    whole = np.nan_to_num(codes).astype(np.uint32)
    member = words[:, (whole & 255) >> 5] >> (whole & 31)
    mixed = words[:, :1] ^ whole
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):  # the hash "lowbias32"
        mixed = (mixed ^ (mixed >> shift)) * np.uint32(factor)
    return np.where(kinds[:, None] == _BY_SET, member, mixed) & 1 == 1
