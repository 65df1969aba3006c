"""Textbook Newton on small data, for two classes with an L1 penalty.

While every weight keeps its sign, or stays at zero, that penalty is linear and the step is Newton's
own. Only a step that changes some sign needs the search in `quadratic.py`.
"""

import numpy as np

from ogive.solvers.lasso.quadratic import Quadratic
from ogive.solvers.objective import Objective
from ogive.solvers.small import SmallNewton, SmallPoint
from ogive.solvers.small_design import SmallDesign


class SmallLasso(SmallNewton):
    def __init__(self, objective: Objective, design: SmallDesign) -> None:
        super().__init__(objective, design)
        self._is_weight = np.arange(len(design.columns)) < objective.matrix.shape[1]
        self._l1 = objective.l1 * self._is_weight

    def _penalty(self, parameters: np.ndarray) -> float:
        return super()._penalty(parameters) + float(abs(parameters[0]) @ self._l1)

    def _pull(self, parameters: np.ndarray) -> np.ndarray:
        return super()._pull(parameters) + self._l1 * np.sign(parameters)

    def _factorise(self, point: SmallPoint) -> float:
        self._held = self._is_weight & (point.parameters[0] == 0)
        return self._design.factorise(self._curvatures(point), self._ridge, 1, self._held)

    def _propose(self, point: SmallPoint, gradient: np.ndarray) -> tuple[np.ndarray, float, float]:
        step, gain, _ = super()._propose(point, gradient * ~self._held)
        hessian, weights, l1 = self._design.loss_hessian, point.parameters[0], self._l1
        would_leave_zero = abs(gradient[0] + hessian @ step[0]) > (1 + 1e-9) * l1
        would_cross_zero = self._is_weight & ((weights + step[0]) * weights <= 0)
        if not np.where(self._held, would_leave_zero, would_cross_zero).any():
            return step, gain, 0.0
        slopes = gradient[0] - l1 * np.sign(weights)
        quadratic = Quadratic(hessian, slopes, weights[self._is_weight], self._objective)
        step, gain, _ = quadratic.minimize(is_rough=False)
        return step[None], gain, 1.0  # The next Hessian, for the new signs, must confirm it.
