"""Branch and bound over one row's region, one rival class at a time.

A decision splits the domain in two along a cut, so the domains that are closed and those still
on the stack always cover the region. A domain is closed only when a proven lower bound on the
lead reaches the target, or when no split is left in it and its one lead has been looked at.
The row holds if every rival's search ends and no such lead could lose. Memory is fixed by the
forest, and the search can be paused, so that Python keeps the clock and sees Ctrl-C.
"""

from typing import Any, NamedTuple

import numpy as np

from unswayed.runtime.arrays import Array, Bools, Floats, Index, Ints
from unswayed.runtime.compiled import kernel, subkernel
from unswayed.votes.forest.domain import (
    BUDGET_MARGIN,
    NO_NORM,
    Domain,
    backtrack,
    decide,
    enter_row,
    total_spent,
)
from unswayed.votes.forest.fixed_point import SUM_BITS, FixedPoint, lead_needed
from unswayed.votes.forest.layout import LEAF
from unswayed.votes.forest.pruning import Pruned, prune
from unswayed.votes.forest.relaxation import (
    LEAD,
    MOMENTUM,
    Relaxation,
    follow_paths,
    lead_of_choice,
    most_disputed,
    move_tolls,
    price_edges,
    save_tolls,
    set_up,
)
from unswayed.votes.forest.trimming import Trimming, trim
from unswayed.votes.forest.variables import Variables, choose_options, list_variables

FAR = 1 << (SUM_BITS + 2)  # beyond any lead
WORK_PER_CALL = 400_000  # node visits: about a millisecond
NOTHING, DOUBTFUL, CERTAIN = 0, 1, 2  # what has been found; a doubtful point is too near a tie

_ROUNDS, _FIRST_ROUNDS = 8, 30  # subgradient steps on a domain, and on the whole region

RUN = np.dtype(
    [
        ("minimise", "?"),
        ("row", "i8"),
        ("started", "?"),
        ("work", "i8"),
        ("found", "i8"),
        ("least", "i8"),  # the least lead seen at any point, less the lead needed there
        ("reach_splits", "i8"),  # splits left by the whole region
        # The contest with one rival:
        ("rival", "i8"),  # -1 between rivals
        ("needed", "i8"),
        ("target", "i8"),  # only leads below this are of interest
        ("floor", "i8"),  # the sum of the trees' worst leaves
        ("granule", "i8"),  # every lead is `floor` plus a multiple of this power of two
        ("n_roots", "i8"),
        ("settled_low", "i8"),  # the lead from all other trees
        ("settled_high", "i8"),
        ("spread", "f8"),  # the mean range of a tree's leads
        ("toll_limit", "f8"),  # the largest such range
        ("price", "f8"),  # of the whole spare budget
        # The current domain:
        ("depth", "i8"),
        ("n_splits", "i8"),
        ("n_open", "i8"),
        ("n_live", "i8"),
        ("n_tolled", "i8"),
        ("low", "i8"),  # the lead from the trees that are constant on it
        ("high", "i8"),
    ],
    align=True,
)


class Rows(NamedTuple):
    points: Floats
    low: Floats
    high: Floats
    offers: Bools
    budgets: Floats
    radii: Floats  # what a witness may use of them
    labels: Ints
    gaps: Ints  # out: proven lower bounds on the leads, in units
    found: Ints  # out
    witnesses: Floats  # out


class Contest(NamedTuple):
    """The row's pruned trees as the label and one rival see them, by node."""

    nodes: Array  # subtrees with a single lead are leaves; a leaf's `child` is its own place
    leads: Array
    tolls: Ints
    roots: Ints  # the trees with more than one lead
    all_roots: Ints

    @classmethod
    def allocate(cls, nodes: Array, n_trees: int) -> Contest:
        leads, tolls = np.empty(len(nodes), LEAD), np.empty(len(nodes), np.int64)
        roots = np.arange(n_trees, dtype=np.uint32)
        return cls(np.empty_like(nodes), leads, tolls, roots.copy(), roots)


@kernel
def advance(
    runs: Array,
    forest: Array,
    fixed: FixedPoint,
    rows: Rows,
    domain: Domain,
    reach: Pruned,
    contest: Contest,
    trees: Pruned,
    listing: Variables,
    dual: Relaxation,
    trimming: Trimming,
) -> None:
    """Search on from `run.row` for a moment. A row is paused only if it alone used the moment."""
    run, work = runs[0], 0
    while run.row < len(rows.labels) and work < WORK_PER_CALL:
        row, label, budget = run.row, rows.labels[run.row], rows.budgets[run.row]
        gaps, witness, run.work = rows.gaps[row], rows.witnesses[row], 0
        if not run.started:
            enter_row(domain, rows.points[row], rows.low[row], rows.high[row], rows.offers[row])
            run.reach_splits = prune(
                forest, contest.all_roots, domain, budget * BUDGET_MARGIN, reach
            )
            run.started, run.rival, run.found, run.least = True, -1, NOTHING, FAR
            for rival in range(len(gaps)):
                gaps[rival] = FAR
                if rival != label:
                    gaps[rival] = _weigh(run, reach, fixed, label, np.int64(rival), contest)
            run.rival = -1
        while run.found != CERTAIN:
            if run.rival < 0 and not _next_rival(run, reach, fixed, label, gaps, contest):
                break
            if run.work > WORK_PER_CALL:
                return
            edge, bound = _examine(
                run, domain, budget, rows.radii[row], contest, trees, listing, dual, witness
            )
            if run.depth == 0:
                gaps[run.rival] = max(gaps[run.rival], min(bound, run.target))
            if edge >= 0:
                cut = np.int64(listing.live[edge >> 1])
                run.depth = decide(domain, run.depth, cut, edge & 1 == 1, bound)
            elif run.found != CERTAIN:
                run.depth = backtrack(domain, run.depth, run.target)
                if run.depth == 0:
                    gaps[run.rival], run.rival = run.target, -1
        if run.found == CERTAIN:
            trim(reach.nodes, domain, fixed, label, witness, trimming)
        rows.found[row], run.row, run.started = run.found, row + 1, False
        work += run.work + len(witness) + len(domain.offers) + 4 * len(contest.roots)


@subkernel
def _weigh(
    run: Any, reach: Pruned, fixed: FixedPoint, label: int, rival: Index, contest: Contest
) -> int:
    """Give each node the range of leads below it; return the sum of the trees' worst leaves."""
    leads, n_trees = contest.leads, len(contest.roots)
    n_nodes = n_trees + 2 * run.reach_splits
    for place in range(n_nodes):
        leaf = np.uint32(reach.nodes[place].child * (reach.nodes[place].cut == LEAF))
        lead = fixed.units[leaf, np.uint32(label)] - fixed.units[leaf, np.uint32(rival)]
        leads[place].low, leads[place].high = lead - fixed.doubts[leaf], lead + fixed.doubts[leaf]
    for index in range(run.reach_splits - 1, -1, -1):
        left, right = (
            leads[np.uint64(n_trees + 2 * index)],
            leads[np.uint64(n_trees + 2 * index + 1)],
        )
        above = leads[reach.splits[np.uint64(index)].place]
        above.low, above.high = min(left.low, right.low), max(left.high, right.high)
    total = fixed.base[label] - fixed.base[rival] - fixed.base_doubt
    for tree in range(n_trees):
        total += leads[tree].low
    run.work, run.rival = run.work + n_nodes, rival
    return total


@subkernel
def _next_rival(
    run: Any, reach: Pruned, fixed: FixedPoint, label: int, gaps: Ints, contest: Contest
) -> bool:
    """Start on the rival that is furthest from beaten; False if all are."""
    shortfall, rival, target = 0, -1, 0
    for k in range(len(gaps)):
        needed = lead_needed(label, np.int64(k), fixed.ties_to_higher)
        aim = run.least + needed if run.minimise else needed
        if k != label and aim - gaps[k] > shortfall:
            shortfall, rival, target = aim - gaps[k], k, aim
    if rival < 0:
        return False
    if len(gaps) > 2:  # with two classes the leads are still in place
        _weigh(run, reach, fixed, label, np.int64(rival), contest)
    run.rival, run.needed = rival, lead_needed(label, np.int64(rival), fixed.ties_to_higher)
    run.target, run.floor, run.depth, run.price = target, gaps[rival], 0, 0.0
    leads, n_trees, differences = contest.leads, len(contest.roots), FAR
    for place in range(n_trees + 2 * run.reach_splits):
        constant = (leads[place].low == leads[place].high) | (reach.nodes[place].cut == LEAF)
        contest.nodes[place].cut = LEAF if constant else reach.nodes[place].cut
        contest.nodes[place].child = place if constant else reach.nodes[place].child
        contest.tolls[place] = 0
    for index in range(run.reach_splits):
        differences |= leads[n_trees + 2 * index].low - leads[n_trees + 2 * index + 1].low
    run.granule = differences & -differences
    lead = fixed.base[label] - fixed.base[rival]
    run.settled_low, run.settled_high = lead - fixed.base_doubt, lead + fixed.base_doubt
    run.n_roots, run.toll_limit, run.spread = 0, 0.0, 0.0
    for tree in range(n_trees):
        if contest.nodes[tree].cut == LEAF:
            run.settled_low += leads[tree].low
            run.settled_high += leads[tree].high
        else:
            contest.roots[run.n_roots] = tree
            run.n_roots += 1
            run.toll_limit = max(run.toll_limit, leads[tree].high - leads[tree].low)
            run.spread += leads[tree].high - leads[tree].low
    run.spread /= max(run.n_roots, 1)
    return True


@subkernel
def _examine(
    run: Any,
    domain: Domain,
    budget: float,
    radius: float,
    contest: Contest,
    trees: Pruned,
    listing: Variables,
    dual: Relaxation,
    witness: Floats,
) -> tuple[int, int]:
    """Bound the lead on the domain and try points of it. Return the edge to branch into, or -1
    if the domain is closed, and the bound."""
    spent = total_spent(domain)
    spare = budget * BUDGET_MARGIN - spent
    if spare < 0:
        return -1, FAR
    run.n_splits = prune(contest.nodes, contest.roots[: run.n_roots], domain, spare, trees)
    n_variables = list_variables(trees.nodes, trees.splits[: run.n_splits], domain, spare, listing)
    run.n_live = listing.variables[n_variables - 1].end if n_variables else 0
    set_up(run, trees, contest.leads, contest.tolls, listing, dual)
    budgeted = domain.norm != NO_NORM and 1e-200 < spare < 1e200
    best, price_trend, round_work = -FAR, 0.0, run.n_splits + 8 * run.n_roots + 50
    for variable in listing.variables[:n_variables]:
        if domain.columns[variable.column].categorical:
            n_options = variable.end_option - variable.first_option
            round_work += n_options * (variable.end - variable.first)
    for visit in range(_ROUNDS if run.depth else _FIRST_ROUNDS):
        run.work += round_work
        price_edges(run, trees, dual, listing.edge_costs)
        price = run.price / spare if budgeted else 0.0
        bound, extra = choose_options(domain, listing, n_variables, price)
        bound += run.low - (np.int64(run.price * BUDGET_MARGIN) + 1 if price else 0)
        best = max(best, bound)
        if extra <= spare and _reachable(run, best) < run.target:
            low, high = lead_of_choice(run, trees.nodes, contest.leads, dual, listing.taken)
            if low < run.needed:
                sure = high < run.needed and spent + extra <= radius
                run.found, run.target, run.least = CERTAIN if sure else DOUBTFUL, run.needed, 0
                for index in range(len(witness)):
                    witness[index] = domain.columns[index].nearest
                for variable in listing.variables[:n_variables]:
                    witness[variable.column] = listing.options[variable.chosen].value
            elif low < run.target:
                run.target, run.least = low, low - run.needed
        if run.found == CERTAIN or _reachable(run, best) >= run.target or not n_variables:
            save_tolls(run, trees, dual, contest.tolls)
            return -1, _reachable(run, best)
        length = follow_paths(run, trees.nodes, dual, listing.taken, np.int64(visit))
        if budgeted:
            price_trend = MOMENTUM * price_trend + min(extra / spare - 1, 4.0)
            price_trend *= run.price > 0 or price_trend > 0
            length += price_trend * price_trend
        if length == 0:
            break
        # Polyak's step, aimed a little past the bound that would close the domain.
        aim = min(_reachable(run, run.target) - run.granule, best + run.spread * run.n_open)
        step = (aim + run.spread - bound) / length
        move_tolls(run, dual, step)
        run.price = max(0.0, min(run.price + step * price_trend, float(FAR)))
    save_tolls(run, trees, dual, contest.tolls)
    return most_disputed(dual.demand[: 2 * run.n_live]), _reachable(run, best)


@subkernel
def _reachable(run: Any, lead: int) -> int:
    """The least lead that the trees can add up to, at or above this one."""
    return lead + ((run.floor - lead) & (run.granule - 1))
