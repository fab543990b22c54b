"""Mixed-integer linear programs, built a constraint at a time and solved by HiGHS."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array

from unswayed.runtime.arrays import Floats, Ints
from unswayed.runtime.silence import without_c_output

_OPTIMAL, _INFEASIBLE = 0, 2


class Answer(NamedTuple):
    values: Floats | None  # the best solution found
    bound: float  # no solution costs less: infinite if there is none


class Program:
    """Variables with bounds, some of them whole, and linear constraints on them."""

    def __init__(self) -> None:
        self.lower, self.upper, self._whole = np.empty(0), np.empty(0), np.empty(0, bool)
        self.at_most: list[float] = []
        self._at_least: list[float] = []
        self._variables: list[Ints] = []
        self._coefficients: list[Floats] = []

    def __len__(self) -> int:
        return len(self.lower)

    def variables(
        self, count: int, lower: ArrayLike = 0, upper: ArrayLike = 1, whole: ArrayLike = False
    ) -> Ints:
        """Add variables, and return their indices."""
        self.lower = np.append(self.lower, np.broadcast_to(lower, count))
        self.upper = np.append(self.upper, np.broadcast_to(upper, count))
        self._whole = np.append(self._whole, np.broadcast_to(whole, count))
        return np.arange(len(self) - count, len(self))

    def require(
        self, variables: Any, coefficients: Any, at_most: float, at_least: float = -np.inf
    ) -> int:
        """Bound a weighted sum of distinct variables, and return the constraint's index."""
        self._variables.append(np.asarray(variables, np.int32))
        self._coefficients.append(np.full(len(variables), coefficients, np.float64))
        self.at_most.append(at_most)
        self._at_least.append(at_least)
        return len(self.at_most) - 1

    def copy(self) -> Program:
        twin = Program()
        vars(twin).update({name: copy(value) for name, value in vars(self).items()})
        return twin

    def solve(
        self,
        cost: Floats,
        seconds: float = np.inf,
        nodes: int | None = None,
        cap: tuple[Floats, float] | None = None,
    ) -> Answer:
        """Minimise the cost. `cap` is one more constraint: a weight a variable, and a limit."""
        starts = np.cumsum([0, *map(len, self._variables)], dtype=np.int32)
        entries = np.concatenate(self._coefficients), np.concatenate(self._variables), starts
        matrix = csr_array(entries, shape=(len(self.at_most), len(self)))
        constraints = [LinearConstraint(matrix, self._at_least, self.at_most)]
        if cap is not None:
            constraints.append(LinearConstraint(cap[0], ub=cap[1]))
        with without_c_output():  # HiGHS has a stray printf that no option turns off
            result = milp(
                cost,
                integrality=self._whole,
                bounds=Bounds(self.lower, self.upper),
                constraints=constraints,
                options={"time_limit": max(seconds, 1e-3), "node_limit": nodes, "mip_rel_gap": 0},
            )
        # scipy gives a model that HiGHS rejects the same status as one without a solution.
        if result.status == _INFEASIBLE and "infeasible" in result.message:
            return Answer(None, np.inf)
        if result.status == _OPTIMAL and not self._whole.any():
            return Answer(result.x, result.fun)
        known = result.x is not None and result.mip_dual_bound is not None
        return Answer(result.x, result.mip_dual_bound if known else -np.inf)
