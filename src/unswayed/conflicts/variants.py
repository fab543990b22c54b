"""A maximum matching between rows that share a listed variant."""

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

from unswayed.columns import canonical
from unswayed.columns.values import as_integer
from unswayed.runtime.arrays import Ints


def count_matched_variants(
    variants: Iterable[list[Any]], labels: Ints, left: Ints, right: Ints
) -> int:
    """The size of a maximum matching of `left` rows to `right` rows of another class.

    It is a maximum flow: from a left row to a hub for one of its variants and its class, on to
    that variant's hub for another class, and on to a right row. So pairs are never listed.
    """
    numbers: dict[Hashable, int] = {}
    offers = [
        (row, number, labels[row])
        for row, listed in enumerate(variants)
        for number in {numbers.setdefault(_key(variant), len(numbers)) for variant in listed}
    ]
    links = pd.DataFrame(offers, columns=["row", "variant", "label"])
    links["hub"] = links.groupby(["variant", "label"]).ngroup()
    hubs = links.drop_duplicates("hub")
    crossings = hubs.merge(hubs, on="variant").query("label_x != label_y")
    n_rows, n_hubs = len(labels), len(hubs)
    left_hub, right_hub, right_row, source = np.cumsum([n_rows, n_hubs, n_hubs, n_rows])
    edges = [
        (np.full(len(left), source), left, 1),
        (links["row"], left_hub + links["hub"], 1),
        (left_hub + crossings["hub_x"], right_hub + crossings["hub_y"], n_rows),
        (right_hub + links["hub"], right_row + links["row"], 1),
        (right_row + right, np.full(len(right), source + 1), 1),
    ]
    tails, heads, capacities = np.hstack([np.broadcast_arrays(*edge) for edge in edges]).astype(
        np.int32
    )
    graph = csr_array((capacities, (tails, heads)), shape=(source + 2, source + 2))
    return int(maximum_flow(graph, int(source), int(source) + 1).flow_value)


def _key(variant: Any) -> Hashable:
    if isinstance(variant, Mapping):
        names = sorted(variant, key=repr)
        return (Mapping, *names, *(_key(variant[name]) for name in names))
    if np.iterable(variant) and not isinstance(variant, str | bytes):
        return (frozenset if isinstance(variant, Set) else tuple)(map(_key, variant))
    if (integer := as_integer(variant)) is not None:
        return integer
    try:
        return canonical(variant)
    except TypeError:  # such as a date
        return variant
