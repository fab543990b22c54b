"""A maximum matching between conflicting rows, without listing the conflicts.

Each phase looks for an augmenting path from every unmatched left row, depth first, and visits
a right row at most once (Pothen and Fan's method). A phase that finds none proves the matching
maximum, by Berge's lemma. Neighbours come from a k-d tree out of which visited rows are taken,
so a phase asks it a linear number of questions however dense the graph is.
"""

from typing import NamedTuple

import numpy as np

from unswayed.conflicts.index import Index, Stock, find_conflicts, take_out
from unswayed.conflicts.meeting import Shapes
from unswayed.runtime.arrays import Bools, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region

_REMEMBERED = 24  # neighbours of each row; one with fewer never needs the tree again
_STEPS_PER_CALL = 512  # Ctrl-C is noticed between calls


class _Matching(NamedTuple):
    left: Ints
    neighbours: Ints  # (left rows, _REMEMBERED): places in the index
    n_neighbours: Ints  # -1 until they have been looked up
    matched: Bools  # by left row
    hemmed_in: Bools  # by left row: it has no free neighbour, and so never will
    mate: Ints  # by place: its left row
    path: Ints  # (depth, 2): a left row, and the place to which it would move
    cursor: Ints  # the next root, and the length of the path
    found: Ints


def count_matched(region: Region, labels: Ints, left: Ints, right: Ints) -> int:
    """The size of a maximum matching of `left` rows to `right` rows in conflict with them."""
    shapes = Shapes.of(region, labels.astype(np.int64))
    index = Index.of(shapes, right)
    state = _Matching(
        left=left,
        neighbours=np.empty((len(left), _REMEMBERED), np.int32),
        n_neighbours=np.full(len(left), -1),
        matched=np.zeros(len(left), bool),
        hemmed_in=np.zeros(len(left), bool),
        mate=np.full(len(right), -1),
        path=np.empty((len(left) + 1, 2), np.int64),
        cursor=np.zeros(2, np.int64),
        found=np.empty(1, np.int32),
    )
    everyone, free = index.stock(), index.stock()
    size, phase = -1, 0
    while size < (size := int(state.matched.sum())):
        unvisited = index.stock()
        state.cursor[:] = 0
        while _augment(shapes, index, everyone, free, unvisited, state, phase):
            stop_if_cancelled()
        phase += 1
    return size


@kernel
def _augment(
    shapes: Shapes,
    index: Index,
    everyone: Stock,
    free: Stock,
    unvisited: Stock,
    state: _Matching,
    phase: int,
) -> bool:
    """Carry a phase some steps further, and return whether any of it is left."""
    path, root, depth = state.path, state.cursor[0], state.cursor[1]
    for _ in range(_STEPS_PER_CALL):
        if depth == 0:
            while root < len(state.left) and state.matched[root]:
                root += 1
            if root == len(state.left):
                return False
            path[0, 0], root, depth = root, root + 1, 1
        row = path[depth - 1, 0]
        turns = ((row + phase * len(state.left)) * 2654435761) >> 8  # a hash: paths vary
        if state.n_neighbours[row] < 0:
            state.n_neighbours[row] = find_conflicts(
                shapes, index, everyone, state.left[row], turns, state.neighbours[row]
            )
        place = -1 if state.hemmed_in[row] else _neighbour(shapes, index, free, state, row, turns)
        if place < 0:
            state.hemmed_in[row] = True
            place = _neighbour(shapes, index, unvisited, state, row, turns)
        if place < 0:
            depth -= 1
            continue
        take_out(index, unvisited, place)
        path[depth - 1, 1] = place
        if state.mate[place] >= 0:
            path[depth, 0] = state.mate[place]
            depth += 1
            continue
        take_out(index, free, place)
        for level in range(depth):
            state.mate[path[level, 1]] = path[level, 0]
        state.matched[path[0, 0]], depth = True, 0
    state.cursor[0], state.cursor[1] = root, depth
    return True


@subkernel
def _neighbour(
    shapes: Shapes, index: Index, stock: Stock, state: _Matching, row: int, turns: int
) -> int:
    """A place in stock that conflicts with this left row, or -1."""
    count = state.n_neighbours[row]
    for offset in range(count):
        place = state.neighbours[row, (offset + turns) % count]
        if stock.held[place]:
            return place
    if count < _REMEMBERED:
        return -1
    n_found = find_conflicts(shapes, index, stock, state.left[row], turns, state.found)
    return state.found[0] if n_found else -1
