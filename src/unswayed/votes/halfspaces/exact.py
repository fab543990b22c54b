"""The exact search of one row against a majority of linear models, as an integer program.

Soundness. Every point of the region, with the ballots that `predict` casts there, is a solution
of the program with room to spare: a member may cast any ballot that comes within `_MARGIN` of
winning, on a row scaled to size 1, and that is far more than rounding or the solver's tolerances
take away. So the solver's dual bound is a lower bound on the true lead. A solution proves
nothing: it is moved away from the members' boundaries and then replayed.
"""

from dataclasses import dataclass
from itertools import permutations
from time import monotonic

import numpy as np

from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.jobs import stop_if_cancelled
from unswayed.runtime.programs import Program
from unswayed.threats import Region
from unswayed.votes.counting import certain
from unswayed.votes.halfspaces.kernels import Rounding
from unswayed.votes.halfspaces.terms import LARGEST, Space
from unswayed.votes.halfspaces.witnesses import pull_inside
lazy from unswayed.votes.halfspaces.majority import LinearMajority

_MARGIN = 1e-5
_LONGEST_INTEGER_MOVE = 1_000  # a longer one is searched as a real number, and then rounded
_HORIZON = 100  # in distances to a typical member's boundary


@dataclass(frozen=True, eq=False)
class _Moves:
    """A row's region as variables: how far each column goes up or down, and each swap."""

    variables: Ints
    upper: Floats
    columns: Ints
    units: Floats  # what one unit of the variable adds to its column; NaN for a swap
    slots: Ints  # the category that a swap gives
    effects: Floats  # (moves, members, classes): what one unit adds to the scores
    beyond: Ints  # a variable that is 1 past the move's horizon, or -1 if it has none


def settle(
    vote: LinearMajority,
    region: Region,
    label: int,
    possible: Bools,
    gaps: Floats,
    goal: float,
    time_limit: float,
) -> Floats | None:
    """Raise `gaps` until the label has `goal` votes to spare, or to their true least values.

    Returns a point that loses the label, if one turns up. The region has one row.
    """
    deadline, schema = monotonic() + time_limit, region.table.schema
    program = Program()
    scores = vote.member_scores(schema, region.points)[0]
    moves = _add_moves(program, vote.weights, scores, region)
    room = program.variables(1, upper=0)[0]
    # Unless it can swing a group between two rivals, a ballot for the label never helps an attack.
    harmless = -1 if vote.nested and len(gaps) > 2 else label
    ballots = _add_ballots(program, possible)
    tests = _add_members(program, vote.weights, scores, region, moves, ballots, room, harmless)
    options, final = possible, ballots
    if vote.nested:
        options = vote.group_options(possible[None])[0]
        final = _add_ballots(program, options)
        _add_groups(program, vote.groups, possible, ballots, final)
    fixed = certain(options).sum(axis=0)
    for rival in np.argsort(gaps, kind="stable"):
        tie = int(rival < label)
        if rival == label or gaps[rival] - tie >= goal or monotonic() >= deadline:
            continue
        stop_if_cancelled()
        cost, offset = np.zeros(len(program)), fixed[label] - fixed[rival]
        for sign, variables in ((1, final[:, label]), (-1, final[:, rival])):
            cost[variables[variables >= 0]] = sign
        cap = goal + tie - 1 - offset
        # To decide, any solution will do; only minimising needs the best.
        answer = program.solve(cost * (goal > 0), seconds=deadline - monotonic(), cap=(cost, cap))
        bound = answer.bound if goal > 0 or answer.bound == np.inf else -np.inf
        gaps[rival] = max(gaps[rival], min(np.ceil(bound - 1e-3), cap + 1) + offset)
        if answer.values is None:
            continue
        values = _with_room(program, answer.values, ballots, tests, room, deadline)
        point = pull_inside(_point(region, moves, values), region)
        counts = vote.counts(schema, point)[0]
        if region.contains(point)[0]:
            if counts.argmax() != label:
                return point[0]
            goal = min(goal, counts[label] - counts[rival] - tie)
    return None


def _add_moves(program: Program, weights: Floats, scores: Floats, region: Region) -> _Moves:
    space, x = Space.of(region), region.points[0].clip(-LARGEST, LARGEST)
    budget = space.budgets[0]
    reach = np.stack([space.high[0] - x, x - space.low[0]])
    if space.norm == 1:
        reach = np.minimum(reach, np.where(space.whole, np.floor(budget), budget))
    downward, columns = np.nonzero(reach > 0)
    reach, slopes = reach[downward, columns], weights[space.starts[columns]]
    with np.errstate(divide="ignore", invalid="ignore"):
        distances = np.ptp(scores, axis=1) / np.ptp(slopes, axis=2)
    distances = np.ma.median(np.ma.masked_invalid(distances), axis=1).filled(0)
    horizon = np.ceil(_HORIZON * distances) if space.whole.any() else _HORIZON * distances
    far = (horizon > 0) & (reach > _HORIZON * horizon)
    reach = np.where(far, horizon, reach)
    whole = space.whole[columns] & (reach <= _LONGEST_INTEGER_MOVE)
    upper = np.where(whole, reach, 1.0)
    units = (1 - 2 * downward) * reach / upper
    effects, slots = [units[:, None, None] * slopes], [np.zeros(len(columns), np.int64)]
    for column in region.swaps:
        offered, start = space.offered(0, column), space.starts[column]
        own = space.starts[column + 1] - 1 if np.isnan(x[column]) else start + int(x[column])
        effects.append(weights[start + offered] - weights[own])
        slots.append(offered)
        columns = np.append(columns, np.full(len(offered), column))
    swaps = (0, len(columns) - len(units))
    upper, whole = np.pad(upper, swaps, constant_values=1), np.pad(whole, swaps, constant_values=1)
    variables = program.variables(len(columns), upper=upper, whole=whole)
    beyond = np.full(len(columns), -1)
    for move in np.flatnonzero(far):
        beyond[move] = program.variables(1, whole=True)[0]
        program.require([beyond[move], variables[move]], [upper[move], -1], 0)
    changed = {}
    for column in np.unique(columns):  # a column takes one swap, or goes one way
        own = columns == column
        changed[column] = program.variables(1, whole=space.norm == 0)[0]
        program.require([*variables[own], changed[column]], [*(1 / upper[own]), -1], 0)
    if space.norm == 0:
        program.require(list(changed.values()), 1, budget)
    if space.norm == 1:
        program.require(variables, np.abs(units) / budget, 1 + 1e-9)
    units = np.pad(units, swaps, constant_values=np.nan)
    return _Moves(
        variables, upper, columns, units, np.concatenate(slots), np.concatenate(effects), beyond
    )


def _add_ballots(program: Program, possible: Bools) -> Ints:
    """A 0-1 variable for each ballot that is in doubt, one cast by each voter; -1 elsewhere."""
    doubtful = possible & ~certain(possible)
    ballots = np.full(possible.shape, -1)
    ballots[doubtful] = program.variables(int(doubtful.sum()), whole=True)
    for own in ballots[doubtful.any(axis=1)]:
        program.require(own[own >= 0], 1, 1, at_least=1)
    return ballots


def _add_members(
    program: Program,
    weights: Floats,
    scores: Floats,
    region: Region,
    moves: _Moves,
    ballots: Ints,
    room: int,
    harmless: int,
) -> list[tuple[int, int]]:
    """Let a member cast a ballot only where no class is clearly ahead of it.

    Past a horizon, a move's further effect is unknown but for its sign: it lifts the conditions
    that it works toward, and is ignored by the others. Returns each (constraint, ballot).
    """
    schema, x = region.table.schema, region.points[0]
    sizes = np.abs(x).clip(max=LARGEST)
    numeric = ~schema.categorical & ~np.isnan(x)
    starts = Space.of(region).starts
    sizes = np.abs(weights).sum(axis=0) + np.tensordot(
        sizes[numeric], np.abs(weights[starts[:-1][numeric]]), 1
    )
    sizes += np.tensordot(moves.upper, np.abs(moves.effects), 1)
    relative = Rounding.of_own(len(x)).relative
    # The solver drops coefficients below 1e-9.
    margin, far, tests = _MARGIN + 1e-9 * moves.upper.sum(), moves.beyond >= 0, []
    for member in np.flatnonzero(ballots.max(axis=1) >= 0):
        for cast, other in permutations(np.flatnonzero(ballots[member] >= 0), 2):
            if cast == harmless:
                continue
            effects = moves.effects[:, member, other] - moves.effects[:, member, cast]
            ahead = scores[member, other] - scores[member, cast]
            ahead -= relative * sizes[member, [other, cast]].sum()
            size = abs(ahead) + np.abs(effects) @ moves.upper + 1e-300
            most = max(ahead + effects.clip(min=0) @ moves.upper, 0) / size
            doubt = relative * np.abs(moves.effects[:, member, [other, cast]]).sum(axis=1)
            lifting = moves.beyond[far & (effects < doubt)]
            constraint = program.require(
                [*moves.variables, ballots[member, cast], room, *lifting],
                [*(effects / size), most, 1, *[-most] * len(lifting)],
                most - ahead / size + margin,
            )
            tests.append((constraint, ballots[member, cast]))
    return tests


def _add_groups(
    program: Program, groups: Ints, possible: Bools, ballots: Ints, final: Ints
) -> None:
    """Let a group cast a ballot only for the class that wins its members' count."""
    parts = zip(np.split(certain(possible), groups[1:]), np.split(ballots, groups[1:]), strict=True)
    for own, (sure, inner) in zip(final, parts, strict=True):
        fixed = sure.sum(axis=0)
        for cast, other in permutations(np.flatnonzero(own >= 0), 2):
            against, backing = (inner[inner[:, k] >= 0, k] for k in (other, cast))
            ahead = fixed[other] - fixed[cast] + (other < cast)
            most = max(ahead + len(against), 0)
            coefficients = [*[1] * len(against), *[-1] * len(backing), most]
            program.require([*against, *backing, own[cast]], coefficients, most - ahead)


def _with_room(
    program: Program,
    values: Floats,
    ballots: Ints,
    tests: list[tuple[int, int]],
    room: int,
    deadline: float,
) -> Floats:
    """The solution with the same ballots that lies furthest from the members' boundaries."""
    inner, cast = program.copy(), ballots[ballots >= 0]
    inner.lower[cast] = inner.upper[cast] = values[cast].round()
    inner.upper[room] = 1
    for constraint, ballot in tests:
        if values[ballot] < 0.5:
            inner.at_most[constraint] = np.inf
    cost = np.zeros(len(inner))
    cost[room] = -1
    answer = inner.solve(cost, seconds=max(deadline - monotonic(), 0.05))
    return values if answer.values is None else answer.values


def _point(region: Region, moves: _Moves, values: Floats) -> Floats:
    point, amounts = region.points[0].copy(), values[moves.variables].clip(0, moves.upper)
    amounts[amounts < 1e-7] = 0
    swap = np.isnan(moves.units)
    if region.norm == 0:  # within its tolerance, the solver also moves columns it did not pay for
        used = np.bincount(moves.columns, amounts / moves.upper, len(point))
        amounts[np.isin(moves.columns, np.argsort(-used)[int(region.budget) :])] = 0
    amounts[(moves.beyond >= 0) & (values[moves.beyond] > 0.5)] *= _HORIZON
    steps = np.bincount(moves.columns[~swap], (amounts * moves.units)[~swap], len(point))
    point += np.where(region.whole, steps.round(), steps)
    for move in np.flatnonzero(swap & (amounts > 0.5)):
        column, slot = moves.columns[move], moves.slots[move]
        point[column] = np.nan if slot == region.table.schema.n_codes[column] else slot
    return point[None]
