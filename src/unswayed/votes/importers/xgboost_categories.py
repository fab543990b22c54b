"""The categories that XGBoost stores with a model, and how it matches a frame's against them."""

from bisect import bisect_left
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy.sparse import issparse

from unswayed.columns import open_frame
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError
from unswayed.votes.importers.copies import Coding, refuse
from unswayed.votes.importers.fields import minor
from unswayed.votes.importers.xgboost_fields import listed_values

_WHOLE_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))


def stored_categories(ensemble: dict[str, Any]) -> dict[int, list[bytes] | Array]:
    """Whole numbers, or text as bytes. XGBoost has stored them since version 3.1."""
    stored: dict[int, list[bytes] | Array] = {}
    for column, entry in enumerate(ensemble["cats"]["enc"] if "cats" in ensemble else ()):
        values = listed_values(entry)
        if "offsets" in entry:
            if len(entry["offsets"]):
                stored[column] = _cut(values.tobytes(), entry["offsets"])
        elif entry["type"] not in _WHOLE_TYPES:
            refuse("This XGBoost model", f"its categories have an unknown type, {entry['type']}")
        elif len(values):
            stored[column] = np.asarray(values).astype(_WHOLE_TYPES[entry["type"]])
    return stored


def _cut(text: bytes, offsets: Ints) -> list[bytes]:
    return [text[start:end] for start, end in pairwise(offsets)]


def decoded(stored: list[bytes] | Array, given: list[Any] | None) -> pd.Index:
    """The stored categories as values.

    Before version 3.4, XGBoost cuts a pandas column's UTF-8 bytes at the offsets of its
    characters, which garbles other text than ASCII. Such a column works only with exactly the
    categories of training.
    """
    if isinstance(stored, np.ndarray):
        return pd.Index(stored)
    if minor(xgboost.__version__) >= (3, 4):
        try:
            return pd.Index([text.decode() for text in stored])
        except UnicodeDecodeError:
            refuse(
                "This XGBoost model",
                "a version before 3.4 garbled its categories that are not ASCII: train it again",
            )
    names = [str(value) for value in given or ()]
    if b"".join(stored).isascii() and "".join(names).isascii():
        return pd.Index([text.decode() for text in stored])
    garbled = _cut("".join(names).encode(), np.cumsum([0, *map(len, names)]))
    if garbled != stored or len(set(stored)) < len(stored):
        refuse(
            "This XGBoost model",
            "XGBoost garbles categories that are not ASCII, unless they come in a pandas column "
            "with exactly the categories of training. Version 3.4 and later keep them whole",
        )
    return pd.Index(names)


def frame_codings(stored: dict[int, list[bytes] | Array], inputs: Any) -> dict[int, Coding]:
    """Frames are recoded to the stored categories; an array holds the codes themselves."""
    if issparse(inputs) or isinstance(inputs, np.ndarray | list):
        return {}
    codings = {}
    for column, kind in enumerate(open_frame(inputs).kinds):
        if kind != "category":
            continue
        dtype = inputs.dtypes.iloc[column] if isinstance(inputs, pd.DataFrame) else None
        given = dtype.categories.tolist() if isinstance(dtype, pd.CategoricalDtype) else None
        if column in stored:
            known = decoded(stored[column], given).tolist()
            ranked = sorted((value, code) for code, value in enumerate(known))
            codings[column] = Coding(known, partial(_next_known, ranked))
        elif given is not None:
            codings[column] = Coding(given)
        else:
            refuse("This XGBoost model", "it stores no categories, so it needs pandas categoricals")
    return codings


def _next_known(ranked: list[tuple[Any, int]], value: Any) -> float:
    """XGBoost 3.2 reads a new category as the next known one in sorted order, if there is one."""
    alike = isinstance(value, str) == isinstance(ranked[0][0], str)
    place = bisect_left(ranked, (value, 0)) if alike else len(ranked)
    if place == len(ranked) or minor(xgboost.__version__) >= (3, 3):
        raise InputError(f"XGBoost rejects the category {value!r}, which it was not trained on.")
    return ranked[place][1]
