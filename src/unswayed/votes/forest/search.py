"""The verifier's Python side: it allocates, keeps each row's clock and reads off the result."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from unswayed.runtime.arrays import Array, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.threats import Region
from unswayed.threats.region import Swaps
from unswayed.votes.forest.branching import NOTHING, RUN, Contest, Rows, advance
from unswayed.votes.forest.domain import COLUMN, DECISION, NO_NORM, Domain
from unswayed.votes.forest.fixed_point import FixedPoint
from unswayed.votes.forest.layout import Layout
from unswayed.votes.forest.pruning import Pruned
from unswayed.votes.forest.relaxation import Relaxation
from unswayed.votes.forest.trimming import Trimming
from unswayed.votes.forest.variables import Variables
from unswayed.votes.vote import Search

_OFFERS_PER_BLOCK = 1 << 24


def sign_then_gap(
    search: Callable[[Region, Ints, Array, bool], Search],
    region: Region,
    labels: Ints,
    time_limit: float,
    minimise: bool,
) -> Search:
    """The verdict comes first, so that a row whose exact gap is out of reach is still decided."""
    seconds = np.full(len(region), time_limit, np.float64)
    result = search(region, labels, seconds, False)
    if minimise and result.holds.any():
        held = np.flatnonzero(result.holds)
        exact = search(region.take(held), labels[held], seconds[held], True)
        result.gaps[held] = np.maximum(result.gaps[held], exact.gaps)
    return result


def search_sum(
    layout: Layout, fixed: FixedPoint, region: Region, labels: Ints, seconds: Array, minimise: bool
) -> Search:
    """Search each row for at most its entry of `seconds`, and deduct the time that it took."""
    n_nodes, n_cuts, n_classes = len(layout.nodes), len(layout.cuts), len(fixed.base)
    domain = open_domain(layout, region)
    scratch = (
        Pruned.allocate(n_nodes),
        Contest.allocate(layout.nodes, layout.n_trees),
        Pruned.allocate(n_nodes),
        Variables.allocate(n_cuts, len(domain.columns), len(domain.offers)),
        Relaxation.allocate(n_nodes, layout.n_trees, n_cuts),
        Trimming.allocate(layout.n_trees, n_classes),
    )
    result = Search.undecided(region, n_classes)
    for block, rows in blocks_of_rows(region, labels, domain, result):
        runs = np.zeros(1, RUN)
        runs["minimise"] = minimise
        step = partial(advance, runs, layout.nodes, fixed, rows, domain, *scratch)
        keep_time(step, runs[0], seconds[block], rows, domain)
        rivals = np.arange(n_classes) - rows.labels[:, None]
        needed = rivals > 0 if fixed.ties_to_higher else rivals < 0
        result.found[block] = rows.found != NOTHING
        result.holds[block] = (rows.gaps >= needed).all(axis=1) & ~result.found[block]
        result.gaps[block] = rows.gaps / fixed.scale
    return result


def open_domain(layout: Layout, region: Region) -> Domain:
    schema = region.table.schema
    columns = np.zeros(len(schema.columns), COLUMN)
    starts = np.searchsorted(layout.cuts["column"], np.arange(len(columns) + 1))
    columns["first_cut"], columns["end_cut"] = starts[:-1], starts[1:]
    columns["categorical"], columns["whole"] = schema.categorical, region.whole
    widths = np.zeros(len(columns), np.int64)
    widths[list(region.swaps)] = schema.n_codes[list(region.swaps)] + 1
    columns["end_offer"] = np.cumsum(widths)
    columns["first_offer"] = columns["end_offer"] - widths
    return Domain(
        layout.cuts,
        layout.category_sets,
        columns,
        sides=np.zeros(len(layout.cuts), np.uint8),
        offers=np.empty(widths.sum(), bool),
        codes=np.empty(widths.sum()),
        decisions=np.empty(len(layout.cuts), DECISION),
        norm=NO_NORM if region.norm is None else int(region.norm),
    )


def blocks_of_rows(
    region: Region, labels: Ints, domain: Domain, result: Search
) -> Iterator[tuple[slice, Rows]]:
    """The region as kernels read it, in blocks that keep wide categorical columns small."""
    thinned = {j: _one_of_each_kind(swaps, domain, j) for j, swaps in region.swaps.items()}
    region = replace(region, swaps=thinned) if thinned else region
    size = max(1, _OFFERS_PER_BLOCK // max(1, len(domain.offers)))
    for start in range(0, len(region), size):
        block = slice(start, start + size)
        part = region if size >= len(region) else region.take(np.arange(len(region))[block])
        offers = [np.empty((len(part), 0), bool), *map(part.options, sorted(part.swaps))]
        with np.errstate(over="ignore"):
            budgets, radii = (a**2 if part.norm == 2 else a for a in (part.budgets, part.radii))
        points, low, high = (
            np.require(a, None, ["C", "W"]) for a in (part.points, part.low, part.high)
        )
        gaps = np.zeros((len(part), result.gaps.shape[1]), np.int64)
        yield (
            block,
            Rows(
                points,
                low,
                high,
                np.hstack(offers),
                budgets,
                radii,
                labels[block].astype(np.int64),
                gaps,
                np.zeros(len(part), np.int64),
                result.points[block],
            ),
        )


def _one_of_each_kind(swaps: Swaps, domain: Domain, index: int) -> Swaps:
    """Of the categories on offer that every cut sends the same way, keep one."""
    column, n_codes = domain.columns[index], swaps.allowed.shape[1] - 1
    sets = domain.category_sets[
        domain.cuts["category_set"][column["first_cut"] : column["end_cut"]]
    ]
    kinds = np.zeros(n_codes, np.int64)
    for start in range(0, len(sets), 32):  # each pass splits the kinds by 32 more cuts
        bits = np.unpackbits(sets[start : start + 32], axis=1, count=n_codes, bitorder="little")
        patterns = (1 << np.arange(len(bits))) @ bits
        kinds = np.unique(kinds << 32 | patterns, return_inverse=True)[1]
    groups, codes = np.nonzero(swaps.allowed[:, :-1])
    first = np.unique(groups * n_codes + kinds[codes], return_index=True)[1]
    allowed = swaps.allowed & (np.arange(n_codes + 1) == n_codes)
    allowed[groups[first], codes[first]] = True
    return replace(swaps, allowed=allowed)


def keep_time(
    step: Callable[[], None], run: Array, seconds: Array, rows: Rows, domain: Domain
) -> None:
    """Call `step` until the rows are done, moving on from any row whose time is up."""
    while run["row"] < len(seconds):
        stop_if_cancelled()
        start = time.thread_time()
        step()
        if not run["started"]:
            continue
        row, rival = run["row"], run["rival"]
        seconds[row] -= time.thread_time() - start
        if seconds[row] <= 0:
            # What is still open lies below the current domain or beside a decision on the stack.
            stack = domain.decisions[: run["depth"]]
            if len(stack):
                open_bound = stack["bound"][~stack["last"]].min(initial=stack["bound"][-1])
                rows.gaps[row, rival] = max(rows.gaps[row, rival], min(open_bound, run["target"]))
            rows.found[row] = run["found"]
            run["row"], run["started"] = row + 1, False
