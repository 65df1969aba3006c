"""Stand-ins for a Hessian too large to build: each class by itself, about its own mean."""

from functools import partial

import numpy as np

from ogive.arrays import Array
from ogive.matrix.base import PerPart
from ogive.solvers.coupling import Coupling
from ogive.solvers.directions import Directions, principal_directions
from ogive.solvers.moments import Moments, part_moments
from ogive.solvers.objective import Objective, refuse_values
from ogive.solvers.sampling import Sampler


def _centred(squares: Array, means: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Sums of squares about the mean, no smaller than what rounding could have hidden."""
    return np.maximum(squares - totals * means**2, 1e-7 * squares)


def _reciprocal(values: np.ndarray) -> np.ndarray:
    return 1 / np.where(values > 1e-290, values, np.inf)


def _per_class_dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("jk,jk->k", first, second)


class DiagonalHessian:
    """The diagonal of the centred Hessian: enough for columns that are nearly independent."""

    # Two nearly equal columns could hide any gap from it, so `bound` usually decides.
    doubt = 1e5

    def __init__(self, sampler: Sampler) -> None:
        self._sampler = sampler

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        moments = self._measure(objective, scores)
        if not np.isfinite(np.sum(moments.squares) + np.sum(moments.turned_squares)):
            refuse_values(objective.matrix)
        means, centre = moments.sums / moments.totals, objective.shifted_centre
        self._totals = moments.totals
        self._means = means if centre is None else means + centre[:-1, None]
        self._invert(objective, moments, means)
        self._solved_means = None if objective.fit_intercept else self._solve_centred(self._means)

    def _measure(
        self, objective: Objective, scores: PerPart, basis: Array = None, n_leading: int = 0
    ) -> Moments:
        measure = partial(
            part_moments,
            centre=objective.centre,
            basis=basis,
            n_leading=n_leading,
            n_rows=objective.matrix.shape[0],
            dtype=objective.dtype if basis is None else basis.dtype,
        )
        return Moments(*self._sampler.sweep(objective, scores, measure))

    def _invert(self, objective: Objective, moments: Moments, means: np.ndarray) -> None:
        self._inverse = _reciprocal(_centred(moments.squares, means, self._totals) + objective.l2)

    def _solve_centred(self, gradient: np.ndarray) -> np.ndarray:
        return gradient * self._inverse

    def _correct(self, step: np.ndarray, gradient: np.ndarray) -> None:
        """Add to `step` whatever taking the classes one by one has missed."""

    def bound(self, gradient: np.ndarray, l2: float) -> float:
        """The duality gap: the penalty gives every direction at least its own curvature."""
        centred = gradient[:-1] - self._means * gradient[-1]
        return np.vdot(centred, centred) / (2 * l2) + (gradient[-1] ** 2 / self._totals).sum()

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        means, solved_means = self._means, self._solved_means
        step = np.zeros_like(gradient)
        if solved_means is None:
            step[:-1] = self._solve_centred(gradient[:-1] - means * gradient[-1])
            step[-1] = gradient[-1] / self._totals - _per_class_dot(means, step[:-1])
            self._correct(step, gradient)
        else:
            # Without an intercept the mean is a direction like another (Sherman and Morrison).
            solved = self._solve_centred(gradient[:-1])
            pivots = 1 / self._totals + _per_class_dot(means, solved_means)
            step[:-1] = solved - solved_means * (_per_class_dot(means, solved) / pivots)
        if (n_classes := step.shape[1]) > 1:
            step -= step @ np.full((n_classes, 1), 1 / n_classes)
        return step


class PrincipalHessian(DiagonalHessian):
    """For correlated columns, which are first turned to their principal directions.

    Each class has a full matrix among the leading directions and a diagonal among the others. If
    there are too many columns to find every direction, the plain diagonal covers what is left.
    """

    def __init__(self, sampler: Sampler, n_directions: int, n_leading: int) -> None:
        super().__init__(sampler)
        self._n_directions, self._n_leading = n_directions, n_leading
        self._directions: Directions
        self._coupling: Coupling | None = None

    def _measure(
        self, objective: Objective, scores: PerPart, basis: Array = None, n_leading: int = 0
    ) -> Moments:
        if not hasattr(self, "_directions"):
            self._directions = principal_directions(objective, scores, self._n_directions)
        basis = self._directions.basis
        self._n_leading = min(self._n_leading, basis.shape[1])
        return super()._measure(objective, scores, basis, self._n_leading)

    def _invert(self, objective: Objective, moments: Moments, means: np.ndarray) -> None:
        basis, totals, l2 = self._directions.basis, self._totals, objective.l2
        variances = _centred(moments.turned_squares, basis.T @ means, totals)
        ridge = l2 * (basis**2).sum(axis=0)[:, None] + 1e-13
        self._turned_inverse = 1 / (variances + ridge)
        self._leading_inverse = _invert_grams(moments.leading_grams, basis, l2)

        self._is_whole = basis.shape[1] == len(basis)
        if not self._is_whole:
            plain = _centred(moments.squares, means, totals)
            explained = variances.sum(axis=0) / (self._directions.scale**2 @ plain)
            self._inverse = _reciprocal(plain * np.maximum(1 - explained, 1e-6) + l2)
        # Outliers bind some classes together, which cannot be seen class by class.
        is_trusted = (
            self._is_whole and not self._directions.has_outliers and objective.levels is None
        )
        self.doubt = 10.0 if is_trusted else DiagonalHessian.doubt
        if objective.n_outputs > 1:
            spread = variances.sum(axis=1, keepdims=True) / totals.sum()
            self._coupling = Coupling(moments.together, spread, ridge)
            self._overall_mean = self._means @ (totals / totals.sum())

    def _solve_centred(self, gradient: np.ndarray) -> np.ndarray:
        directions, count = self._directions, self._n_leading
        turned = directions.turn(gradient)
        solved = turned * self._turned_inverse
        solved[:count] = (self._leading_inverse @ turned[:count].T[:, :, None])[:, :, 0].T
        if self._is_whole:
            return directions.turn_back(solved)
        squared_scale = directions.scale[:, None] ** 2
        rest = (gradient - directions.turn_back(turned) / squared_scale) * self._inverse
        return rest + directions.turn_back(solved - directions.turn(rest / squared_scale))

    def _correct(self, step: np.ndarray, gradient: np.ndarray) -> None:
        if self._coupling:
            turned = self._directions.turn(
                gradient[:-1] - np.outer(self._overall_mean, gradient[-1])
            )
            extra = self._coupling.extra_step(np.vstack([turned, gradient[-1]]))
            weights = self._directions.turn_back(extra[:-1])
            step[:-1] += weights
            step[-1] += extra[-1] - self._overall_mean @ weights


def _invert_grams(grams: np.ndarray, basis: np.ndarray, l2: float) -> np.ndarray:
    sums, totals = grams[:, -1, :-1], grams[:, -1:, -1:] + 1e-30
    centred = grams[:, :-1, :-1] - sums[:, :, None] * sums[:, None, :] / totals
    leading = basis[:, : centred.shape[1]]
    centred += l2 * leading.T @ leading
    rounding = 100 * np.finfo(grams.dtype).eps * np.einsum("kjj->kj", grams)[:, :-1]
    np.einsum("kjj->kj", centred)[:] += rounding + 1e-13
    return np.linalg.inv(centred)
