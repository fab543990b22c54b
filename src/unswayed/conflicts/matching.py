"""A maximum matching between conflicting rows, without listing the conflicts.

Each phase grows a tree of alternating paths from every unmatched left row. They take turns to
claim one right row each, so that many reach a free one. A phase in which none does has visited all
that can be reached, which proves the matching maximum, by Berge's lemma. Neighbours come from a
k-d tree out of which visited rows are taken, so a phase asks it a linear number of questions
however dense the graph is.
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
    partner: Ints  # by left row: its place, or -1
    hemmed_in: Bools  # by left row: it has no free neighbour, and so never will
    mate: Ints  # by place: its left row
    root: Ints  # by left row: the start of its tree
    parent: Ints  # by left row: the one that would take its place
    queue: Ints  # a ring of the left rows that may have more to claim
    cursor: Ints  # its head and its tail
    found: Ints


def count_matched(region: Region, labels: Ints, left: Ints, right: Ints) -> int:
    """The size of a maximum matching of `left` rows to `right` rows in conflict with them."""
    shapes = Shapes.of(region, labels.astype(np.int64))
    index = Index.of(shapes, right)
    state = _Matching(
        left=left,
        neighbours=np.empty((len(left), _REMEMBERED), np.int32),
        n_neighbours=np.full(len(left), -1),
        partner=np.full(len(left), -1),
        hemmed_in=np.zeros(len(left), bool),
        mate=np.full(len(right), -1),
        root=np.arange(len(left)),
        parent=np.empty(len(left), np.int64),
        queue=np.empty(len(left), np.int64),
        cursor=np.zeros(2, np.int64),
        found=np.empty(1, np.int32),
    )
    everyone, free = index.stock(), index.stock()
    size, phase = -1, 0
    while size < (size := int((state.partner >= 0).sum())):
        unvisited, roots = index.stock(), np.flatnonzero(state.partner < 0)
        state.queue[: len(roots)], state.cursor[:] = roots, (0, len(roots))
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
    queue, head, tail = state.queue, state.cursor[0], state.cursor[1]
    for _ in range(_STEPS_PER_CALL):
        if head == tail:
            return False
        row, head = queue[head % len(queue)], head + 1
        if state.partner[state.root[row]] >= 0:  # its tree has found a path
            continue
        turns = ((row + phase * len(state.left)) * 2654435761) >> 8  # a hash: paths vary
        if state.n_neighbours[row] < 0:
            state.n_neighbours[row] = find_conflicts(
                shapes, index, everyone, state.left[row], turns, state.neighbours[row]
            )
        place = -1 if state.hemmed_in[row] else _neighbour(shapes, index, free, state, row, turns)
        if place >= 0:
            take_out(index, free, place)
            take_out(index, unvisited, place)
            while place >= 0:
                state.mate[place], place, state.partner[row] = row, state.partner[row], place
                row = state.parent[row]
            continue
        state.hemmed_in[row] = True
        place = _neighbour(shapes, index, unvisited, state, row, turns)
        if place >= 0:
            take_out(index, unvisited, place)
            child = state.mate[place]
            state.root[child], state.parent[child] = state.root[row], row
            queue[tail % len(queue)], queue[(tail + 1) % len(queue)] = child, row
            tail += 2
    state.cursor[0], state.cursor[1] = head, tail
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
