"""From a forest over a model's inputs to the same function of the raw columns."""

from dataclasses import replace

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.runtime.floats import first_float
from unswayed.votes.forest import Forest, pack_categories
from unswayed.votes.importers.copies import Blank, refuse, unfold
from unswayed.votes.importers.probing import CELLS_PER_BLOCK, Inputs
from unswayed.votes.importers.steps import Lane, Scaling


def pull_back(forest: Forest, blank: Blank | None, inputs: Inputs) -> Forest:
    """Every split sends each raw value where the model sends that value's transform."""
    splits = np.flatnonzero(forest.feature >= 0)
    places = forest.feature[splits]
    feature, threshold = forest.feature.copy(), forest.threshold.copy()
    feature[splits] = inputs.sources[places]
    missing_left = forest.missing_left.copy()
    missing_left[splits] = _goes_left(forest, blank, splits, inputs.at_missing[places])

    categorical = inputs.row.schema.categorical[feature[splits]]
    category_set = np.full(len(feature), -1, np.int32)
    category_set[splits[categorical]], sets = _sets(forest, blank, inputs, splits[categorical])

    fixed = splits[~categorical & inputs.constant[places]]
    always_left = _goes_left(forest, blank, fixed, inputs.at_zero[forest.feature[fixed]])
    threshold[fixed] = np.where(always_left, np.inf, -np.inf)
    moving = splits[~categorical & ~inputs.constant[places]]
    threshold[moving] = _unscaled(inputs, forest.feature[moving], threshold[moving])
    pulled = replace(
        forest,
        feature=feature,
        threshold=threshold,
        missing_left=missing_left,
        category_set=category_set,
        category_sets=sets,
    )
    if blank is None:
        return pulled
    nodes = moving[blank.nodes[moving]]
    ends = np.repeat([np.nextafter(blank.low, -np.inf), blank.high], len(nodes))
    if blank.unstored:
        inputs = replace(inputs, lanes=[_until_sparse(lane) for lane in inputs.lanes])
    below, last = np.split(_unscaled(inputs, np.tile(forest.feature[nodes], 2), ends), 2)
    return _divert(pulled, nodes, below, last, forest.missing_left[nodes])


def _until_sparse(lane: Lane) -> Lane:
    """Scalers of sparse rows keep a stored number stored, even if it underflows to zero."""
    scalings = lane.scalings
    while scalings and scalings[-1][0].sparse:
        scalings = scalings[:-1]
    return replace(lane, scalings=scalings)


def _goes_left(forest: Forest, blank: Blank | None, nodes: Ints, values: Floats) -> Bools:
    """Whether the model sends these inputs left at these nodes; the two are broadcast."""
    missing = np.isnan(values)
    if blank is not None:
        missing = missing | ((blank.low <= values) & (values <= blank.high) & blank.nodes[nodes])
    left = values <= forest.threshold[nodes]
    sets = forest.category_set[nodes]
    if (sets >= 0).any():
        listed = (values >= 0) & (values < 8 * forest.category_sets.shape[1])
        # LightGBM cuts off the fraction. XGBoost first rounds to float32, and knows no -0.5.
        rounded_up = listed & (
            np.where(listed, values, 0).astype(np.float32) >= np.floor(values) + 1
        )
        if (unclear := (sets >= 0) & (rounded_up | ((values > -1) & (values < 0)))).any():
            value = np.broadcast_to(values, unclear.shape)[unclear][0]
            refuse("This model", f"it reads {value} as the code of a category")
        codes = np.where(listed, values, 0).astype(np.int64)
        member = forest.category_sets[sets, codes >> 3] >> (codes & 7) & 1 == 1
        left = np.where(sets >= 0, listed & member, left)
    return np.where(missing, forest.missing_left[nodes], left)


def _sets(forest: Forest, blank: Blank | None, inputs: Inputs, nodes: Ints) -> tuple[Ints, Array]:
    """For splits on categorical columns: each one's set, and the distinct sets of raw codes."""
    width = (inputs.row.schema.n_codes.max() + 7) // 8 or 1
    packed = np.zeros((len(nodes), width), np.uint8)
    order = np.argsort(forest.feature[nodes], kind="stable")
    places, starts = np.unique(forest.feature[nodes[order]], return_index=True)
    for place, group in zip(places, np.split(order, starts[1:]), strict=False):
        values, codes = np.unique(inputs.by_code(place)[:-1], return_inverse=True)
        for block in np.array_split(group, 1 + len(group) * len(codes) // CELLS_PER_BLOCK):
            bits = pack_categories(_goes_left(forest, blank, nodes[block, None], values)[:, codes])
            packed[block, : bits.shape[1]] = bits
    sets, which = np.unique(packed.view(f"V{width}").ravel(), return_inverse=True)
    return which, sets.view(np.uint8).reshape(-1, width)


def _unscaled(inputs: Inputs, places: Ints, thresholds: Floats) -> Floats:
    """For each input and threshold, the largest raw number whose transform is at most that.

    Undoing the scalers from last to first is exact, as each is monotone.
    """
    thresholds = thresholds.copy()
    for depth in reversed(range(max(len(lane.scalings) for lane in inputs.lanes))):
        stage: dict[Scaling, Ints] = {}
        for place, lane in enumerate(inputs.lanes):
            if depth < len(lane.scalings):
                scaling, position = lane.scalings[depth]
                if scaling not in stage:
                    stage[scaling] = np.full(len(inputs.lanes), -1)
                stage[scaling][place] = position
        for scaling, positions in stage.items():
            chosen = np.flatnonzero(positions[places] >= 0)
            if len(chosen):
                dtype = np.float64 if inputs.widen else scaling.dtype
                columns = positions[places[chosen]]
                thresholds[chosen] = _bisect(scaling, dtype, columns, thresholds[chosen])
    return thresholds


def _bisect(scaling: Scaling, dtype: object, columns: Ints, thresholds: Floats) -> Floats:
    """The last float that the scaler takes to at most each threshold; infinite if all or none.

    The distinct thresholds are stacked in their columns, and all are bisected at once.
    """
    pairs = np.empty(len(columns), complex)
    pairs.real, pairs.imag = columns, thresholds
    pairs, which = np.unique(pairs, return_inverse=True)
    columns = pairs.real.astype(np.int64)
    rows = np.arange(len(pairs)) - np.searchsorted(columns, columns)
    table = np.zeros((rows.max() + 1, scaling.step.n_features_in_))

    def above(values: Floats) -> Bools:
        table[rows, columns] = values
        return scaling(table, dtype)[rows, columns] > pairs.imag

    everywhere = np.full(len(pairs), np.inf)
    first = first_float(above, -everywhere, everywhere)
    with np.errstate(over="ignore"):
        return np.where(first == np.inf, np.inf, np.nextafter(first, -np.inf))[which]


def _divert(forest: Forest, nodes: Ints, below: Floats, last: Floats, to_left: Bools) -> Forest:
    """Send the numbers in (below, last] to one side at these nodes, whatever their thresholds.

    If the interval lies on that side, nothing changes, and if it touches that side, the
    threshold moves. Otherwise three cuts make four stretches: left, right, left, right.
    """
    threshold, own = forest.threshold.copy(), forest.threshold[nodes]
    apart = np.where(to_left, below > own, last < own)
    moved = np.where(to_left, np.maximum(own, last), np.minimum(own, below))
    threshold[nodes] = np.where(apart, own, moved)
    apart &= below < last
    cuts, nodes = np.sort([own[apart], below[apart], last[apart]], axis=0), nodes[apart]
    threshold[nodes] = cuts[1]
    count = len(threshold)
    copied = np.concatenate([np.arange(count), nodes, nodes])
    left, right = forest.left[copied], forest.right[copied]
    left[nodes], right[nodes] = np.arange(count, len(copied)).reshape(2, -1)
    shared = replace(
        forest,
        feature=forest.feature[copied],
        threshold=np.concatenate([threshold, cuts[0], cuts[2]]),
        left=left,
        right=right,
        missing_left=forest.missing_left[copied],
        category_set=forest.category_set[copied],
    )
    return unfold(shared)
