"""How many edits it takes to change the set of labels, or their type, without an error.

Each rule refuses the tables that could be another table plus a few odd rows, and gives the others
a radius within which every table that it accepts has the same labels.
"""

from itertools import pairwise

import numpy as np

from unswayed.learners.kind_counts import spelling_radius
from unswayed.learners.spelling import as_number
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.errors import InputError

_DECLARE = "list all the labels there are in classes= (on the command line, --classes)."
_REMEDY = f"Correct or drop those rows, or {_DECLARE}"


def class_set_radius(classes: Array, sizes: Ints, budget: int) -> float:
    """The edits within which the set of labels stays, or this raises.

    The rarest classes are refused if they hold s <= budget rows in all, and two or more others
    each hold more than s. Where no class has over twice the budget, those must hold 2 s, which
    spares small tables whose classes are about even.

    Proof. Let the smallest of two or more classes have a rows. Then c < a edits remove no class.
    If s of them insert rows with new labels, every old class keeps a - (c - s) > s rows, and 2 s if
    c <= a / 2. With c <= budget, a class of over three budgets keeps over two. So the new classes
    are the rarest, and are refused.
    """
    order = np.argsort(sizes, stable=True)
    in_all, next_size = np.cumsum(sizes[order])[:-2], sizes[order][1:-1]
    dwarfed = next_size > in_all if sizes.max() > 2 * budget else next_size >= 2 * in_all
    suspect = np.flatnonzero((in_all <= budget) & dwarfed)
    if len(suspect):
        rare = classes[order[: suspect[-1] + 1]].tolist()
        raise InputError(
            f"Only {in_all[suspect[-1]]} of the rows have a label in {rare[:10]}. With "
            f"budget={budget} they may be poison, and a new class would change every score. "
            + _REMEDY
        )
    kept = sizes.min() - 1 if sizes.max() > 3 * budget else sizes.min() // 2
    return float(min(budget, kept)) if len(classes) > 1 else 0.0


def label_type_radius(classes: Array, sizes: Ints, reach: float) -> float:
    """The edits, up to `reach`, within which labels keep their values and order, or this raises.

    Texts that all spell whole numbers, or all Booleans, stand for those if they sort as they do.
    """
    if not isinstance(classes[0], str):
        return np.inf  # `spelling_radius` is the number of rows, which no radius reaches
    values = [as_number(label) for label in classes]
    plain = max(
        (np.array([type(value) is kind for value in values]) for kind in (int, bool)),
        key=lambda which: sizes[which].sum(),
    )
    n_plain, n_odd = sizes[plain].sum(), sizes[~plain].sum()
    radius = spelling_radius(n_plain, n_odd, reach)
    if radius < 0:
        raise InputError(
            f"The labels are text, though all but {n_odd} rows hold numbers or Booleans: "
            f"{classes[~plain].tolist()[:10]} may be poison that changed their type. {_REMEDY}"
        )
    if plain.all() and not all(low < high for low, high in pairwise(values)):
        raise InputError(
            f"The labels {classes.tolist()[:20]} are numbers written as text, which sorts them "
            f"otherwise, and one row can cause that. Convert y to numbers, or {_DECLARE}"
        )
    return radius
