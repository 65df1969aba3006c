"""Firth's method for two classes: maximise the log-likelihood plus ½ log det(information).

The estimates are finite even under separation. The penalised likelihood is then far from
quadratic, so intervals and p-values come from its profile, and therefore agree with each other.
"""

from functools import partial

import numpy as np
from scipy.linalg import lapack, null_space

from ogive.inference.design import cholesky
from ogive.inference.likelihood import (
    MOST_STEPS,
    SINGULAR,
    Likelihood,
    NotConverged,
    Point,
    maximise,
)
from ogive.matrix.threads import stream_threads
from ogive.progress import Progress

# A profile's height is then right to about 1e-7, and a bound to a millionth of its interval.
_PROFILE_TOLERANCE = 1e-7
_ROOT_TOLERANCE = 1e-3


def penalised(likelihood: Likelihood, parameters: np.ndarray) -> Point:
    """The penalty's gradient is Σ h (½ - p) x, where h is each row's leverage."""
    point = likelihood.at(parameters)
    factor = cholesky(point.information, SINGULAR)
    if factor is None:
        return point._replace(value=-np.inf)
    whitening = lapack.dtrtri(factor, lower=True)[0].T
    leverage = point.curvature * likelihood.design.squared_lengths(whitening)
    chance = point.residual[:, 0] + likelihood.labels
    pull = likelihood.design.sums((leverage * (0.5 - chance))[None])[0]
    return point._replace(
        value=point.value + np.log(factor.diagonal()).sum(),
        gradient=point.gradient + pull,
        penalty_gradient=pull,
    )


class _HigherPeak(Exception):
    """Rows of great leverage can give the penalised likelihood several peaks."""

    def __init__(self, point: Point) -> None:
        self.point = point


class FirthFit:
    """A *contrast* c stands for the quantity c @ parameters, such as one of the user's terms."""

    def __init__(self, likelihood: Likelihood) -> None:
        self._measure = partial(penalised, likelihood)
        self._origin = self._measure(np.zeros(likelihood.n_parameters))
        self._climb_from(self._origin)

    def profile(self, contrasts: np.ndarray, z: float, progress: Progress) -> np.ndarray:
        """A row per contrast: its test statistic's signed root, and where that root is ∓z.

        A profile that comes upon a higher peak moves the estimate there.
        """

        def of_one(contrast: np.ndarray) -> list[float]:
            root = self.statistic(contrast[None]) ** 0.5 * np.sign(contrast @ self.best.parameters)
            return [root, -self._bound(-contrast, z), self._bound(contrast, z)]

        profiles = []
        try:
            for found in stream_threads(of_one, contrasts):
                profiles.append(found)
                progress("Profiling each term", len(profiles), len(contrasts))
        except _HigherPeak as peak:
            higher = peak.point
        else:
            return np.array(profiles)
        self._climb_from(self._measure(higher.parameters))
        return self.profile(contrasts, z, progress)

    def statistic(self, contrasts: np.ndarray) -> float:
        """The penalised likelihood-ratio statistic for each row of `contrasts` being zero."""
        whitened = contrasts @ self._whitening
        whitened /= np.linalg.norm(whitened, axis=1, keepdims=True)
        free = null_space(whitened)
        # The nearest point that fits the hypothesis is a good start, unless it is far away.
        nearest = free @ free.T @ np.linalg.solve(self._whitening, self.best.parameters)
        start = self._measure(self._whitening @ nearest)
        if start.value < self._origin.value or cholesky(start.information, 1e-9) is None:
            start = self._origin
        restricted = self._restricted(start, self._whitening @ free)
        return max(2 * (self.best.value - restricted.value), 0.0) if restricted else np.nan

    def _climb_from(self, start: Point) -> None:
        self.best = maximise(self._measure, start)
        self._whitening = np.linalg.inv(np.linalg.cholesky(self.best.information)).T

    def _restricted(self, start: Point, free: np.ndarray) -> Point | None:
        """None if rounding defeats the search, far from the estimate. One figure is lost."""
        try:
            return maximise(self._measure, start, free, _PROFILE_TOLERANCE)
        except NotConverged:
            return None

    def _bound(self, contrast: np.ndarray, z: float) -> float:
        """The value above the estimate at which the root of the statistic reaches `z`.

        The root is nearly linear in the contrast, so Newton's method finds it in a few steps.
        """
        free = self._whitening @ null_space((contrast @ self._whitening)[None])
        point, inside, outside = self.best, contrast @ self.best.parameters, np.inf
        estimate = inside
        value = estimate + z * np.linalg.norm(contrast @ self._whitening)
        for _ in range(MOST_STEPS):
            start = self._moved(point, contrast, value, floor=self.best.value - z**2 / 2 - 3)
            if (found := self._restricted(start, free)) is None:
                break
            if (point := found).value > self.best.value + 1e-3:
                raise _HigherPeak(point)
            value = contrast @ point.parameters
            root = np.sqrt(2 * max(self.best.value - point.value, 0.0))
            inside, outside = (value, outside) if root < z else (inside, value)
            fall = -point.gradient @ _ridge(point, contrast)
            value += (z - root) * root / fall if fall > 0 and root > 0 else np.inf
            if abs(root - z) < _ROOT_TOLERANCE and np.isfinite(value):
                return value
            if outside - inside < 1e-7 * (inside - estimate):
                return inside
            farthest = min(outside, inside + 2 * (inside - estimate))
            if not inside < value < farthest:
                value = (inside + (farthest if farthest > inside else outside)) / 2
        return np.nan

    def _moved(self, point: Point, contrast: np.ndarray, value: float, floor: float) -> Point:
        """Follow the ridge towards `value`, as far as the likelihood stays above `floor`."""
        step = _ridge(point, contrast) * (value - contrast @ point.parameters)
        while not (moved := self._measure(point.parameters + step)).value > floor:
            step /= 2
        return moved


def _ridge(point: Point, contrast: np.ndarray) -> np.ndarray:
    """How the best parameters change when the contrast rises by one."""
    direction = np.linalg.solve(point.information, contrast)
    return direction / (contrast @ direction)
