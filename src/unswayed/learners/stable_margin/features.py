"""Features that owe nothing to the training rows: from a fixed grid, or from trusted rows."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from unswayed.columns import Schema, Table
from unswayed.learners.quantile_stumps import reference_stumps
from unswayed.runtime.arrays import Floats, Ints
from unswayed.threats import NumericThreat, Threat
from unswayed.votes.forest import Forest, pack_categories
from unswayed.votes.margins import Ruler

# The fixed grid cuts magnitudes from 2**-20 to 2**44 into quarter octaves. Each level groups
# these cells into bands of (width, shift); shifts keep the levels' borders apart.
_MAGNITUDES = np.outer(2.0 ** np.arange(-20, 44), [1.0, 1.1875, 1.4375, 1.6875]).ravel()
_LEVELS = ((32, 0), (32, 16), (16, 8), (8, 4), (8, 2), (4, 1), (2, 0), (1, 0))

_MOST_DIRECTIONS = 128
_FADE = 0.1  # directions with less than this share of the greatest variance fade out
_FLATTEN = 0.35  # the power of their variance by which the others are evened out
_CONSTANT = 0.35  # the intercept's feature, against a typical length of 1


@dataclass(frozen=True, eq=False)
class Features:
    """A row's features are the sum of the rows of `embedding` for the cells that it lies in.

    A column's cells end at each of its `cuts`; then come one above them all and one for missing
    values. The very last cell holds every row.
    """

    cuts: list[Floats]
    embedding: Any  # (cells, features), dense or sparse
    ruler: Ruler

    def occupancy(self, points: Floats) -> tuple[Any, Ints]:
        """A sparse matrix of rows by the cells that hold any, and those cells' numbers.

        Its product with their embedding gives each row's features, scaled to length 1 at most.
        """
        width = len(self.cuts) + 1
        index_type = np.int32 if len(points) * width < 2**31 else np.int64
        cells, start = np.empty((len(points), width), index_type), 0
        for column, cuts in enumerate(self.cuts):
            cells[:, column] = start + np.searchsorted(np.append(cuts, np.inf), points[:, column])
            start += len(cuts) + 2
        cells[:, -1] = start
        filled = np.bincount(cells.ravel()) > 0
        renumbered = (np.cumsum(filled) - 1).astype(index_type)[cells.ravel()]
        scales = np.repeat(1 / self.ruler.lengths(points), width)
        starts = np.arange(0, cells.size + 1, width, dtype=index_type)
        return sparse.csr_array((scales, renumbered, starts)), np.flatnonzero(filled)

    def as_forest(self, values: Floats, schema: Schema) -> Forest:
        """One tree for each column, adding up the (cells, classes) values."""
        *by_column, shared = np.split(values, np.cumsum([len(cuts) + 2 for cuts in self.cuts]))
        steps = enumerate(zip(self.cuts, by_column, schema.n_codes, strict=True))
        trees = [_step_tree(column, *step) for column, step in steps]
        return Forest.join([*trees, Forest.constant(shared[0])])


def grid_features(table: Table, threat: Threat) -> Features:
    """Nested bands of sign and magnitude, and hash buckets. Every row has length 1.

    Only the kinds of the table's columns are read. Magnitudes that the threat can make or erase
    are not told from zero.
    """
    cuts, blocks = [], []
    for n_codes, play in zip(table.schema.n_codes, _play(table, threat), strict=True):
        if play == np.inf:
            own_cuts, block = np.empty(0), sparse.csr_array((2, 0))
        elif n_codes:
            own_cuts, block = np.arange(n_codes - 1.0), sparse.eye_array(n_codes + 1)
        else:
            own_cuts, block = _numeric_grid(int(np.sum(play > _MAGNITUDES)))
        cuts.append(own_cuts)
        blocks.append(block)
    blocks.append(sparse.eye_array(1))
    length = np.sqrt(sum(block.shape[1] > 0 for block in blocks))
    return Features(cuts, sparse.csr_array(sparse.block_diag(blocks)) / length, Ruler.unit())


def reference_features(reference: Table, threat: Threat) -> Features:
    """Stumps at the reference's quantiles, centred, and turned to its main directions.

    A row's influence is bounded by its whole length, while only the directions that many rows
    share can build a margin. So the others are faded out.
    """
    features, values = reference_stumps(reference, threat)
    stumps, centre = features.stumps, features.centre
    basis = features.scale[:, None] * _main_directions(values)
    cuts, blocks = [], []
    for column in range(len(reference.schema.columns)):
        own = stumps.take(stumps.column == column)
        ends = np.unique([own.low, own.high])
        cuts.append(ends[np.isfinite(ends)])
        inside = np.append(cuts[-1], [np.inf, np.nan])
        blocks.append(own.accepts(inside[:, None]) @ basis[stumps.column == column])
    embedding = np.pad(np.vstack([*blocks, -centre @ basis]), ((0, 0), (0, 1)))
    embedding[-1, -1] = _CONSTANT
    return Features(cuts, embedding, Ruler(stumps, centre, basis, _CONSTANT))


def _main_directions(centred: Floats) -> Floats:
    """(stumps, directions), scaled so that the rows' mean squared length is 1."""
    if not centred.size:
        return np.empty((0, 0))
    _, spreads, directions = np.linalg.svd(centred, full_matrices=False)
    kept = min(_MOST_DIRECTIONS, np.sum(spreads > 1e-6 * spreads[0]))
    shares = np.square(spreads[:kept] / spreads[0])
    gains = shares / (shares + _FADE) ** (1 + _FLATTEN)
    typical = np.linalg.norm(gains * spreads[:kept]) / np.sqrt(len(centred))
    return directions[:kept].T * gains / typical


@cache
def _numeric_grid(n_skipped: int) -> tuple[Floats, Any]:
    """The cuts of a numeric column, and (cells, bands) with rows of length 1.

    Zero has a cell to itself, unless the smallest magnitudes are skipped and so join it.
    """
    above = _MAGNITUDES[n_skipped:] if n_skipped else np.append(0, _MAGNITUDES)
    cuts = np.append(np.nextafter(-above[::-1], -np.inf), above)
    levels = []
    for width, shift in _LEVELS:
        bands = (np.arange(len(above)) + shift) // width + 1
        bands = np.concatenate([-bands[::-1], [0], bands, [bands.max(initial=0) + 1]])
        levels.append(sparse.eye_array(np.ptp(bands) + 1, format="csr")[bands - bands.min()])
    return cuts, sparse.hstack(levels) / np.sqrt(len(levels))


def _play(table: Table, threat: Threat) -> Floats:
    """The span over which the threat moves each column; infinite if it hands the column over."""
    if not isinstance(threat, NumericThreat) or (region := threat.region(table)).norm == 0:
        return np.zeros(len(table.schema.columns))
    offsets = np.abs([region.down, region.up])
    play = np.where(np.isinf(offsets).all(axis=0), np.inf, np.nan_to_num(offsets, posinf=0).sum(0))
    for column, swaps in region.swaps.items():
        play[column] = np.inf if swaps.allowed.all() else 0
    return play


def _step_tree(column: int, cuts: Floats, values: Floats, n_codes: int) -> Forest:
    """A balanced tree, laid out as a heap below a root that sends missing values right."""
    changes = np.flatnonzero((values[:-2] != values[1:-1]).any(axis=1))
    values = values[np.append(changes, [-2, -1])]
    n_leaves = len(changes) + 1
    # Heap node h has children 2h and 2h + 1; its leaves, from the left, start on the deepest row.
    heap, deepest = np.arange(2 * n_leaves), 1 << (n_leaves - 1).bit_length()
    splits, last_leaf = heap < n_leaves, 2 * heap
    while (inner := (last_leaf < n_leaves) & (last_leaf > 0)).any():
        last_leaf[inner] = 2 * last_leaf[inner] + 1
    threshold = np.append(cuts[changes], np.inf)[(last_leaf - deepest) % n_leaves]
    left, right = np.where(splits, 2 * heap, (heap - deepest) % n_leaves), 2 * heap + 1
    threshold[0], left[0], right[0] = np.inf, 1, len(heap)
    sets = threshold[splits, None] >= np.arange(n_codes) if n_codes else np.zeros((0, 1), bool)
    return Forest(
        roots=np.zeros(1, np.int32),
        feature=np.append(np.where(splits, column, -1), -1).astype(np.int32),
        threshold=np.append(threshold, 0.0),
        left=np.append(left, n_leaves).astype(np.int32),
        right=np.append(right * splits, 0).astype(np.int32),
        missing_left=np.zeros(len(heap) + 1, bool),
        category_set=np.append(np.where(splits & (n_codes > 0), heap, -1), -1).astype(np.int32),
        values=values,
        base=np.zeros(values.shape[1]),
        category_sets=pack_categories(sets),
    )
