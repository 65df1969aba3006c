"""What a Hessian taken class by class misses: classes that are confused only with each other.

Moving such a group together costs far less than its members' curvatures suggest. Treating the
Hessian as (between classes) x (between columns), a Kronecker product, finds those cheap moves.
"""

import numpy as np

# The cheapest moves matter most, and each costs a product at every step.
_MOST_GROUPS = 50


class Coupling:
    def __init__(self, together: np.ndarray, variances: np.ndarray, ridge: np.ndarray) -> None:
        """`together` sums p_k p_l over the rows. `variances` are per unit of curvature."""
        between = -together
        np.fill_diagonal(between, 0)
        alone = -between.sum(axis=0) + 1e-20
        # The first eigenvector moves every class alike, which changes nothing.
        curvatures, groups = np.linalg.eigh(between + np.diag(alone))
        assumed = alone @ groups**2
        kept = 1 + np.argsort(curvatures[1:] / assumed[1:])[:_MOST_GROUPS]
        self._groups, assumed = groups[:, kept], assumed[kept]
        curvatures = np.maximum(curvatures[kept], 1e-3 * assumed)
        shortfall = 1 / (variances * curvatures + ridge) - 1 / (variances * assumed + ridge)
        self._shortfall = np.vstack([shortfall, 1 / curvatures - 1 / assumed]).clip(0)

    def extra_step(self, slopes: np.ndarray, intercept_slope: np.ndarray) -> np.ndarray:
        """What to add to the step: a row per direction, and the intercept's last."""
        gradient = np.vstack([slopes[: len(self._shortfall) - 1], intercept_slope])
        return (gradient @ self._groups * self._shortfall) @ self._groups.T
