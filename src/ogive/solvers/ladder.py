"""Which stand-in for the Hessian to use: a ladder from cheap and rough to dear and exact.

A fit starts on the lowest rung that is likely to do, and climbs when the steps still to come would
cost more than the next rung does.
"""

import numpy as np

from ogive.matrix.base import PerPart
from ogive.matrix.products import correlation
from ogive.solvers.costs import CALL, CHEAP_HESSIAN, pass_cost
from ogive.solvers.objective import Objective
from ogive.solvers.per_class import DiagonalHessian, PerClassHessian
from ogive.solvers.redundancy import Redundancy, find_redundancy
from ogive.solvers.rungs import Rung, diagonal_rung, full_rungs, principal_rungs, row_rungs
from ogive.solvers.sampling import Sampler

# Below this mean squared eigenvalue of their correlations, columns count as independent.
_INDEPENDENT = 1.4
_DETOUR_STEPS = 55


def _step_cost(objective: Objective) -> float:
    """A pass over X, and the calls around it."""
    return pass_cost(objective) + 3 * CALL


def _worthwhile_rungs(
    objective: Objective, is_known_hard: bool, n_sharing: int
) -> tuple[list[Rung], float]:
    """The rungs from the bottom up, and how correlated the columns are: NaN if that is unknown."""
    sampler, one_pass = Sampler(np.inf), pass_cost(objective)
    rungs = [*row_rungs(objective), *full_rungs(objective, sampler)]
    full_cost = rungs[0].cost() if rungs else np.inf
    if full_cost <= max(3 * one_pass, CHEAP_HESSIAN * (10 if is_known_hard else 1)):
        return rungs, np.nan
    correlated = np.inf if is_known_hard else correlation(objective.matrix)
    is_independent = _looks_independent(objective, correlated)
    if full_cost <= max(5 * one_pass, 1e-3) and not is_independent:
        return rungs, correlated
    # With two classes the whole Hessian takes so few steps that a rougher one must save a lot.
    detour = _DETOUR_STEPS * n_sharing * _step_cost(objective) if objective.n_outputs == 1 else 0
    for rung in reversed(list(principal_rungs(objective, sampler, is_independent))):
        if not rungs or 1.5 * rung.cost(n_refreshes=3) + detour < rungs[0].cost(n_refreshes=3):
            rungs.insert(0, rung)
    affordable = one_pass * (np.inf if is_known_hard else 100 if correlated > 3 else 5)
    if is_independent or not rungs or rungs[0].cost() > affordable:
        rungs.insert(0, diagonal_rung(objective, sampler))
    return rungs, correlated


def _looks_independent(objective: Objective, correlated: float) -> bool:
    # Without a penalty, nothing bounds the gap that the diagonal might be missing.
    return correlated < _INDEPENDENT and objective.l2 > 0


class Ladder:
    """The rung in use. It can outlive a fit, and serve the next one on the same rows.

    Its costs are counted in steps.
    """

    def __init__(
        self, objective: Objective, is_known_hard: bool = False, n_sharing: int = 1
    ) -> None:
        """`n_sharing` is about how many fits will use each Hessian."""
        self._one_pass = one_pass = _step_cost(objective)
        self.memory = int(min(max(one_pass / (3e-9 * objective.n_parameters), 5), 30))
        """How many steps L-BFGS can remember without costing much more than a pass."""
        self._rungs, self._correlation = _worthwhile_rungs(objective, is_known_hard, n_sharing)
        self.is_independent = _looks_independent(objective, self._correlation)
        """Whether the columns look independent, so that the diagonal should do."""
        self._redundancies: list[tuple[PerPart, Redundancy | None]] = []
        self._stand_on_first()

    def redundancy(self, objective: Objective) -> Redundancy | None:
        """Found once for each fold, since it depends on which rows have weight."""
        for targets, found in self._redundancies:
            if targets is objective.targets:
                return found
        self._redundancies.append((objective.targets, found := find_redundancy(objective)))
        return found

    def _stand_on_first(self) -> None:
        self.preconditioner, self.is_ready = self._rungs[0].make(), False
        self.is_diagonal = isinstance(self.preconditioner, DiagonalHessian)
        self.is_rough = isinstance(self.preconditioner, PerClassHessian)
        self.refresh_cost = self._rungs[0].refresh_cost / self._one_pass
        self.climb_cost = self._rungs[1].cost() / self._one_pass if self._rungs[1:] else np.inf
        self.is_free = self._rungs[0].refresh_cost < CHEAP_HESSIAN and not self._rungs[1:]
        """Whether it is exact, and so cheap that every step may as well be Newton's own."""
        self.credible_gain = np.inf
        """A step that promises more than this many times the whole objective calls for a climb."""
        if self.is_diagonal and self.climb_cost < 100 and np.isnan(self._correlation):
            self.credible_gain = 2  # It is counting correlated columns twice.
        elif not self.is_rough and self._rungs[1:]:
            self.credible_gain = 50  # Its sample lacks the few rows that part two columns.

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        self.preconditioner.refresh(objective, scores)
        self.is_ready = True

    def climb_to_exact(self) -> None:
        """Or to the nearest thing that there is room for."""
        del self._rungs[:-1]
        self._stand_on_first()

    def climb(self) -> None:
        del self._rungs[0]
        self._stand_on_first()
