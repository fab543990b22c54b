"""Rows made up from a copy, to reach its splits from both sides. They owe nothing to any table."""

from dataclasses import dataclass

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Ints
from unswayed.votes.forest import Forest, pack_categories

_LARGEST = 1e30  # the libraries reject what overflows float32, so later ends count as open
_SHARE_MISSING = 0.1


@dataclass(frozen=True, eq=False)
class Domain:
    """What `predict` accepts in each column.

    n_codes
        The codes from 0 up to this are on offer; 0 for a numeric column.
    takes_missing
        Whether NaN is.
    """

    n_codes: Ints
    categorical: Bools
    takes_missing: Bools


def scattered(domain: Domain, numbers: Floats, rng: np.random.Generator) -> Floats:
    """Rows of these numbers, with every code in turn, and some cells missing."""
    points, n_rows = numbers.copy(), len(numbers)
    for column in np.flatnonzero(domain.categorical):
        codes = rng.permutation(domain.n_codes[column])
        points[:, column] = rng.permutation(np.resize(codes, n_rows)) if len(codes) else np.nan
    points[(rng.random(points.shape) < _SHARE_MISSING) & domain.takes_missing] = np.nan
    return points


def around_splits(forest: Forest, domain: Domain, n_splits: int, n_others: int) -> Floats:
    """Three rows for each of at most `n_splits` splits, which are spread over all trees.

    Each follows the path to its split. There one is the last number that goes left, one is the
    first that goes right, and one is missing; a split by set gets a code from each side.
    `n_others` more rows follow no path.
    """
    rng = np.random.default_rng(0)
    splits = np.flatnonzero(forest.feature >= 0)
    parents = np.full(len(forest.feature), -1, np.int32)
    parents[forest.left[splits]] = parents[forest.right[splits]] = splits
    if len(splits) > n_splits:
        splits = splits[
            ((np.arange(n_splits) + rng.random(n_splits)) * len(splits) / n_splits).astype(int)
        ]
    targets = np.concatenate([forest.left[splits], forest.right[splits], splits])
    numbers = _background(forest, splits, (len(targets) + n_others, len(domain.n_codes)), rng)
    points = scattered(domain, numbers, rng)
    if not len(splits):
        return points
    rows, nodes, went_left = _paths(forest, parents, targets)
    cells = rows * points.shape[1] + forest.feature[nodes]
    by_set = forest.category_set[nodes] >= 0
    for chosen, place in (~by_set, _on_ends), (by_set, _in_sets):
        if chosen.any():
            distinct, first, cell = np.unique(cells[chosen], return_index=True, return_inverse=True)
            values = place(forest, domain, nodes[chosen], went_left[chosen], cell, first, rng)
            # Where no value follows the path, only a missing one can.
            settled = ~np.isnan(values) | domain.takes_missing[distinct % points.shape[1]]
            points.flat[distinct[settled]] = values[settled]
    columns = forest.feature[splits]
    rows = np.flatnonzero(domain.takes_missing[columns])
    points[2 * len(splits) + rows, columns[rows]] = np.nan
    return points


def _background(
    forest: Forest, splits: Ints, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Numbers beside each column's thresholds, and small whole ones, which could be codes."""
    numbers = rng.integers(-1, 9, shape).astype(np.float64)
    splits = splits[(forest.category_set[splits] < 0) & (abs(forest.threshold[splits]) < _LARGEST)]
    if len(splits):
        splits = splits[np.argsort(forest.feature[splits], kind="stable")]
        counts = np.bincount(forest.feature[splits], minlength=shape[1])
        picks = np.cumsum(counts) - counts + (rng.random(shape) * counts).astype(np.int64)
        cuts, draw = forest.threshold[splits].take(picks, mode="clip"), rng.random(shape)
        beside = np.where(draw < 0.4, cuts, np.nextafter(cuts, np.inf))
        numbers = np.where((draw < 0.8) & (counts > 0), beside, numbers)
    return numbers


def _paths(forest: Forest, parents: Ints, targets: Ints) -> tuple[Ints, Ints, Bools]:
    """Each step on the way to each target, last steps first: row, split, and side."""
    rows, nodes, steps = np.arange(len(targets)), targets, []
    while len(rows):
        above = parents[nodes]
        rows, nodes, above = rows[above >= 0], nodes[above >= 0], above[above >= 0]
        steps.append((rows, above, forest.left[above] == nodes))
        nodes = above
    rows, nodes, went_left = map(np.concatenate, zip(*steps, strict=True))
    return rows, nodes, went_left


def _on_ends(
    forest: Forest,
    domain: Domain,
    nodes: Ints,
    went_left: Bools,
    cell: Ints,
    last_step: Ints,
    rng: np.random.Generator,
) -> Floats:
    """For each cell, the end of its interval that lies toward the last split on it, or NaN."""
    low, high = np.full((2, len(last_step)), [[-np.inf], [np.inf]])
    thresholds = forest.threshold[nodes]
    np.minimum.at(high, cell[went_left], thresholds[went_left])
    np.maximum.at(low, cell[~went_left], thresholds[~went_left])
    low = np.nextafter(low, np.inf)
    near, far = np.where(went_left[last_step], [high, low], [low, high])
    values = np.where(abs(near) < _LARGEST, near, np.where(abs(far) < _LARGEST, far, 0.0))
    return np.where((low <= values) & (values <= high), values, np.nan)


def _in_sets(
    forest: Forest,
    domain: Domain,
    nodes: Ints,
    went_left: Bools,
    cell: Ints,
    last_step: Ints,
    rng: np.random.Generator,
) -> Floats:
    """For each cell, one of the codes that all its splits let through, or NaN."""
    counts, which = np.unique(domain.n_codes[forest.feature[nodes[last_step]]], return_inverse=True)
    codes = np.arange(8 * forest.category_sets.shape[1])
    allowed = pack_categories(codes < counts[:, None])[which]
    sets = forest.category_sets[forest.category_set[nodes]]
    np.bitwise_and.at(allowed, cell, np.where(went_left[:, None], sets, ~sets))
    place = _any_of(allowed, rng)
    byte = allowed[np.arange(len(allowed)), place]
    bit = _any_of(np.unpackbits(byte[:, None], axis=1, bitorder="little"), rng)
    return np.where(byte > 0, 8 * place + bit, np.nan)


def _any_of(table: Array, rng: np.random.Generator) -> Ints:
    """In each row, a random place that is not zero."""
    return ((table > 0) * rng.integers(1, 256, table.shape, np.uint8)).argmax(axis=1)
