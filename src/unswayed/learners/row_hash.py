"""A hash and an order for rows that follow from their contents alone."""

from typing import Any

import numpy as np

from unswayed.columns import Table, open_frame, stable_hash
from unswayed.columns.values import factorize
from unswayed.learners.spelling import RespeltColumn, as_number
from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.compiled import kernel, subkernel

_ODD = np.uint64(0x9E3779B97F4A7C15)


def content_order(
    table: Table, labels: Ints, classes: Array, seed: int
) -> tuple[Ints, Array, Array]:
    """Row positions by hash; then, in that order, the hashes and each row's earlier copies.

    Rows that share a hash are compared in full, so a collision leaks no position.
    """
    words = _words(table, _label_words(classes)[labels])
    hashes = hash_words(words, seed)
    order = np.argsort(hashes)
    hashes, copies = hashes[order], np.zeros(len(order), np.uint64)
    repeats = hashes[1:] == hashes[:-1]
    tied = np.flatnonzero(np.append(repeats, False) | np.append(False, repeats))
    contents = words[order[tied]], labels[order[tied]].astype(np.uint64)
    keys = np.column_stack([hashes[tied], *contents]).astype(">u8")
    keys = keys.view(f"V{keys.itemsize * keys.shape[1]}").ravel()
    by_content = np.argsort(keys)
    order[tied], keys = order[tied[by_content]], keys[by_content]
    copies[tied] = np.arange(len(keys)) - np.searchsorted(keys, keys)
    return order, hashes, copies


def row_keys(table: Table) -> Array:
    """A hash of each row's cells, whatever its label."""
    return hash_words(_words(table, 0), 0)


def count_copies(table: Table, keys: Array) -> Ints:
    """How many of the table's rows have each of these `row_keys`."""
    present = np.sort(row_keys(table))
    return np.searchsorted(present, keys, "right") - np.searchsorted(present, keys)


def distinct_cells(table: Table) -> dict[int, tuple[Ints, list[Any]]]:
    """For each categorical column, or raw input as column 0: indices into its distinct values.

    The last value is None, for missing cells.
    """
    if not table.schema.columns:
        return {0: factorize(np.array(table.source, object))}
    columns = np.flatnonzero(table.schema.categorical).tolist()
    if not columns:
        return {}
    frame = open_frame(table.source)
    places = table.schema.locate(frame)
    return {column: factorize(frame.cells(places[column])) for column in columns}


def _label_words(classes: Array) -> Array:
    """64 bits for each label, from its value and not its place, which a new class would shift."""
    values = [as_number(str(label)) for label in classes]
    words = [int(v) % 2**64 if isinstance(v, int) else stable_hash(v) for v in values]
    return np.array(words, np.uint64)


def _words(table: Table, labels: Array | int) -> Array:
    """Each cell and then the label as 64 bits: 1 is 1.0, -0.0 is 0.0, and all NaN are alike.

    Categories and raw rows are hashed by value, as their codes may merge different ones.
    """
    cells = np.empty((len(table), max(table.points.shape[1], 1) + 1))
    words = cells.view(np.uint64)
    if table.schema.columns:
        np.add(table.points, 0.0, out=cells[:, :-1])
        cells[:, :-1][np.isnan(table.points)] = np.nan
    for column, (indices, values) in distinct_cells(table).items():
        if table.schema.columns and isinstance(table.schema.columns[column], RespeltColumn):
            values = [*map(as_number, values)]
        words[:, column] = np.array([*map(stable_hash, values)], np.uint64)[indices]
    words[:, -1] = labels
    return words


@kernel
def hash_words(words: Array, seed: int) -> Array:
    """One 64-bit hash for each row of words."""
    salts, hashes = np.empty(words.shape[1], np.uint64), np.empty(len(words), np.uint64)
    for j in range(len(salts)):
        salts[j] = _mix(_mix(np.uint64(seed)) + np.uint64(j + 1) * _ODD)
    for row in range(len(words)):
        total = np.uint64(0)
        for j in range(len(salts)):
            total += _mix(words[row, j] ^ salts[j])
        hashes[row] = _mix(total)
    return hashes


@subkernel
def _mix(word: np.uint64) -> np.uint64:
    """The finaliser of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
