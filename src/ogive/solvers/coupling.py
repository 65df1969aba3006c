"""What a Hessian taken class by class misses: classes that are confused only with each other.

Moving such a group together costs far less than its members' curvatures suggest. Treating the
Hessian as (between classes) x (between columns), a Kronecker product, finds those cheap moves.
"""

import numpy as np

from ogive.solvers.directions import Directions


class Coupling:
    def __init__(
        self, directions: Directions, together: np.ndarray, variances: np.ndarray, ridge: np.ndarray
    ) -> None:
        """`together` sums p_k p_l over the rows. `variances` are per unit of curvature."""
        self._directions, between = directions, -together
        np.fill_diagonal(between, 0)
        alone = -between.sum(axis=0) + 1e-20
        # The first eigenvector moves every class alike, which changes nothing.
        curvatures, groups = np.linalg.eigh(between + np.diag(alone))
        self._groups = groups[:, 1:].astype(np.float32 if len(groups) > 100 else np.float64)
        assumed = alone @ self._groups**2
        curvatures = np.maximum(curvatures[1:], 1e-3 * assumed)
        shortfall = 1 / (variances * curvatures + ridge) - 1 / (variances * assumed + ridge)
        self._shortfall = np.vstack([shortfall, 1 / curvatures - 1 / assumed]).clip(0)

    def extra_step(self, gradient: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """What to add to the step. `mean` is that of the rows, weighted by curvature."""
        centred = gradient[:-1] - np.outer(mean, gradient[-1])
        turned = self._directions.turn(centred)
        groups = self._groups
        amounts = np.vstack([turned, gradient[-1]], dtype=groups.dtype) @ groups * self._shortfall
        extra = amounts.astype(groups.dtype) @ groups.T
        weights = self._directions.turn_back(extra[:-1])
        return np.vstack([weights, extra[-1] - mean @ weights])
