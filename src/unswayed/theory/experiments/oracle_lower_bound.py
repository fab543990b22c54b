"""A vote fails with fewer oracle calls than the dual VC dimension, and succeeds with that many."""

import numpy as np

from unswayed.theory.criteria import at_least, at_most
from unswayed.theory.dimensions import dual_vc_dimension, vc_dimension
from unswayed.theory.instances.oracle_game import OracleGame
from unswayed.theory.results import Check, Curve, Panel
from unswayed.theory.sampling import Trials

TITLE = "A vote needs d* oracle calls"
DIMENSIONS = [1, 2, 3]
ROWS = 200


def run(trials: Trials) -> tuple[list[Check], list[Panel]]:
    games = [OracleGame(d) for d in DIMENSIONS]
    tables = [game.predictions(game.dual_dimension + 1) for game in games]
    primal, dual = ([find(table) for table in tables] for find in (vc_dimension, dual_vc_dimension))
    expected = [game.dual_dimension for game in games]
    claim = f"Enumeration gives d = {DIMENSIONS} and d* = 2^(d+1) - 1 = {expected}"
    checks = [Check(claim, f"{primal} and {dual}", (primal, dual) == (DIMENSIONS, expected))]
    curves = []
    for game, needed in zip(games, expected, strict=True):
        calls = list(range(1, needed + 3))
        risks = [_risk(game, size, trials) for size in calls]
        name = f"d = {game.d}, d* = {needed}"
        checks += [
            at_least(f"{name}: risk is above 1/5 with fewer calls", risks[: needed - 1], 0.2),
            at_most(f"{name}: risk is 0 from d* calls on", risks[needed - 1 :], 0),
        ]
        curves.append(Curve(name, calls, risks))
    curves.append(Curve("1/5", np.array([1, expected[-1] + 2]), 0.2, guide=True))
    sizes = [
        Curve("VC dimension", DIMENSIONS, primal),
        Curve("dual VC dimension d*", DIMENSIONS, dual),
        Curve("2^(d+1) - 1, the most possible", DIMENSIONS, expected, guide=True),
    ]
    return checks, [
        Panel("Both dimensions, by enumeration", "the class's parameter d", "dimension", sizes, ""),
        Panel(f"Bagging on {ROWS} rows", "oracle calls N", "robust risk", curves, ""),
    ]


def _risk(game: OracleGame, calls: int, trials: Trials) -> float:
    """Attacks on the fitted vote can be enumerated up to d = 2; the formula is the same beyond."""
    if game.d > 2:
        return game.risk(calls)
    return game.vote_risk(game.fit(ROWS, calls, trials.seed()))
