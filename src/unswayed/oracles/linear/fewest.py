"""Exact robust ERM over linear models, as an integer program with no bound on the weights.

Every model loses a row of each core, so the lightest set of rows that meets all known cores is a
lower bound on the robust loss. If the other rows can be separated, the bound is reached; if not,
they hold new cores.
"""

from contextlib import suppress

import numpy as np

from unswayed.oracles.linear.problem import Problem
from unswayed.oracles.linear.separator import Effort, OutOfEffort, Separator
from unswayed.runtime.arrays import Bools, Floats, Ints
from unswayed.runtime.programs import Program

MAX_NOISY_ROWS, MAX_NOISY_ROWS_WITH_TIME_LIMIT = 100, 2_000
_MOST_ROWS_TIMES_CORE = 1_000  # cores grow with the columns, and large ones say little
_OPERATIONS = 1.5e9  # about a second
_COST_OF_A_PROGRAM, _COST_OF_AN_ENTRY_SQUARED = 5e6, 500
_NODES = 200
_RESOLUTION = 1e-5  # of the lightest row's weight


def fewest_mistakes(problem: Problem, start: Floats, seconds: float | None) -> tuple[Floats, bool]:
    """Weights at least as good as `start`, and whether none are better."""
    search = _Search(problem, start, Effort(_OPERATIONS, seconds))
    with suppress(OutOfEffort):
        search.run(timed=seconds is not None)
    return search.best, search.proven


class _Search:
    def __init__(self, problem: Problem, start: Floats, effort: Effort) -> None:
        self.problem, self.effort = problem, effort
        self.separator = Separator(problem, effort, start)
        self.costs = problem.weights / problem.weights.min()
        self.best, self.upper = start, self.costs[problem.mistakes(start)].sum()
        self.lower, self.covered = 0.0, False
        self.cores: list[Ints] = []

    @property
    def proven(self) -> bool:
        return bool(self.upper <= self.lower + _RESOLUTION)

    def run(self, timed: bool) -> None:
        kept = np.ones(len(self.problem), bool)
        weights, core = self.separator.separate(kept, widen=True)
        if weights is not None:
            self._offer(weights)
            return
        self.lower = self.costs[core].min()
        small = len(kept) <= min(MAX_NOISY_ROWS, _MOST_ROWS_TIMES_CORE / len(core))
        worthwhile = len(kept) <= MAX_NOISY_ROWS_WITH_TIME_LIMIT if timed else small
        if not worthwhile or self.costs.max() > 1 / _RESOLUTION:
            return
        start = self.best
        while not self.proven:
            self._gather_cores(kept)
            kept = self._lightest_cover()
        if self.best is not start:
            self._offer(self.separator.separate(~self.problem.mistakes(self.best), widen=True)[0])

    def _offer(self, weights: Floats | None, or_equal: bool = True) -> None:
        if weights is not None:
            loss = self.costs[self.problem.mistakes(weights)].sum()
            if loss < self.upper or (or_equal and loss == self.upper):
                self.best, self.upper = weights, loss

    def _gather_cores(self, kept: Bools) -> None:
        """Drop a row of each core that turns up, the one most often blamed, until none is left."""
        while True:
            weights, core = self.separator.separate(kept)
            if weights is not None:
                self._offer(weights, or_equal=False)
                return
            self.cores.append(core)
            blame = np.bincount(np.concatenate(self.cores), minlength=len(kept)) / self.costs
            kept[core[blame[core].argmax()]] = False

    def _lightest_cover(self) -> Bools:
        """Raise the lower bound, and return the rows outside the cover."""
        entries = sum(map(len, self.cores))
        cost = _COST_OF_A_PROGRAM + _COST_OF_AN_ENTRY_SQUARED * entries**2
        # Each row between the bounds about doubles the work left: give up early if it is hopeless.
        rows_apart = (self.upper - self.lower) / self.costs.mean() if self.covered else 0
        self.effort.spend(cost, still_to_come=cost * 2 ** min(rows_apart - 1, 50))
        self.covered = True
        program = Program()
        program.variables(len(self.costs), whole=True)
        for core in self.cores:
            program.require(core, 1, np.inf, at_least=1)
        seconds = self.effort.seconds
        answer = program.solve(self.costs, seconds, _NODES if seconds == np.inf else None)
        self.lower = max(self.lower, answer.bound)
        if answer.values is None:
            raise OutOfEffort
        return answer.values < 0.5
