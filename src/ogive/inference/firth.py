"""Firth's method for two classes: maximise the log-likelihood plus ½ log det(information).

The estimates are finite even under separation. The penalised likelihood is then far from
quadratic, so intervals and p-values come from its profile, and therefore agree with each other.
"""

from functools import partial

import numpy as np
from scipy.linalg import lapack, null_space

from ogive.inference.climbing import MOST_STEPS, SINGULAR, NotConverged, Point, maximise
from ogive.inference.design import cholesky
from ogive.inference.likelihood import Likelihood
from ogive.matrix.threads import stream_threads
from ogive.progress import Progress

# A profile's height is then right to about 1e-7, and a bound to a millionth of its interval.
_PROFILE_TOLERANCE = 1e-7
_ROOT_TOLERANCE = 1e-3
# A row with these log-odds for its own class adds e^-100 to any sum, which is nothing.
_CERTAIN = 100


def penalised(likelihood: Likelihood, parameters: np.ndarray) -> Point:
    """The penalty's gradient is Σ h (½ - p) x, where h is each row's leverage."""
    scores = likelihood.scores(parameters)
    # Under complete separation, only the few rows near the boundary are worth any work.
    doubtful = np.flatnonzero(scores[:, 0] * (2 * likelihood.labels - 1) < _CERTAIN)
    if len(doubtful) < len(scores) / 2:
        likelihood, scores = likelihood.among(doubtful), scores[doubtful]
    point = likelihood.with_scores(parameters, scores)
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
        self._likelihood = likelihood
        self._measure = partial(penalised, likelihood)
        self._origin = start = self._measure(np.zeros(likelihood.n_parameters))
        if likelihood.offset is not None:  # A large one would start every row in saturation.
            intercept = np.eye(likelihood.n_parameters)[0]
            start = self._measure(-np.median(likelihood.offset) * intercept)
        self._climb_from(start)

    def profile(self, contrasts: np.ndarray, z: float, progress: Progress) -> np.ndarray:
        """A row per contrast: its test statistic's signed root, and where that root is ∓z.

        A profile that comes upon a higher peak moves the estimate there.
        """
        profiles = []
        progress("Profiling each term", 0, len(contrasts))
        try:
            for found in stream_threads(partial(self._profile_one, z=z), contrasts):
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
        return self._statistic_at(self._best_with_zero(contrasts))

    def _statistic_at(self, point: Point | None) -> float:
        return np.nan if point is None else max(2 * (self.best.value - point.value), 0.0)

    def _profile_one(self, contrast: np.ndarray, z: float) -> list[float]:
        """With several peaks, the test and the bound near zero start from each other, to agree."""
        if contrast @ self.best.parameters < 0:
            root, lower, upper = self._profile_one(-contrast, z)
            return [-root, -upper, -lower]
        null = self._best_with_zero(contrast[None])
        start = null if null and self._statistic_at(null) < z**2 else self.best
        depth, at_lower = self._bound(-contrast, z, start)
        if start is self.best and depth > 0:
            null = self._best_with_zero(contrast[None], beyond=at_lower)
        return [self._statistic_at(null) ** 0.5, -depth, self._bound(contrast, z, self.best)[0]]

    def _best_with_zero(self, contrasts: np.ndarray, beyond: Point | None = None) -> Point | None:
        """`beyond` is a high point on the far side of zero."""
        whitened = contrasts @ self._whitening
        free = null_space(whitened / np.linalg.norm(whitened, axis=1, keepdims=True))
        best = self.best.parameters
        if beyond is None:
            guess = self._whitening @ free @ free.T @ np.linalg.solve(self._whitening, best)
        else:
            way = beyond.parameters - best
            guess = best - way * (contrasts[0] @ best) / (contrasts[0] @ way)
        start = self._measure(guess)
        if start.value < self._origin.value or cholesky(start.information, 1e-9) is None:
            start = self._origin
        return self._restricted(start, self._whitening @ free)

    def _climb_from(self, start: Point) -> None:
        self.best = maximise(self._measure, start)
        self._whitening = np.linalg.inv(np.linalg.cholesky(self.best.information)).T
        # The penalty acts as h/2 more rows of each class, whose curvature is a guess at its own.
        design, weights = self._likelihood.design, self._likelihood.weights
        curvature = self._likelihood.at(self.best.parameters).curvature
        leverage = curvature * design.squared_lengths(self._whitening)
        self._guess = design.gram(leverage * curvature / weights)

    def _restricted(
        self, start: Point, free: np.ndarray, tolerance: float = _PROFILE_TOLERANCE
    ) -> Point | None:
        """None if rounding defeats the search, far from the estimate. One figure is lost."""
        try:
            return maximise(self._measure, start, free, tolerance, self._guess)
        except NotConverged:
            return None

    def _bound(self, contrast: np.ndarray, z: float, point: Point) -> tuple[float, Point]:
        """The value, above that at `point`, at which the root of the statistic reaches `z`.

        The root is nearly linear in the contrast, so Newton's method finds it in a few steps.
        """
        free = self._whitening @ null_space((contrast @ self._whitening)[None])
        estimate, error = (
            contrast @ self.best.parameters,
            np.linalg.norm(contrast @ self._whitening),
        )
        goal, inside, outside = self.best.value - z**2 / 2, contrast @ point.parameters, np.inf
        value = max(estimate + z * error, inside + 0.1 * error)
        for count in range(MOST_STEPS):
            start = self._moved(point, contrast, value, floor=goal - 3)
            # While the bound is still far away, a rough height will do.
            tolerance = max(
                min(0.1 * (start.value - goal) ** 2, 0.1 / 2**count), _PROFILE_TOLERANCE
            )
            if (found := self._restricted(start, free, tolerance)) is None:
                break
            if (point := found).value > self.best.value + 1e-3:
                raise _HigherPeak(point)
            value, is_exact = contrast @ point.parameters, tolerance < 1e-5
            root = np.sqrt(2 * max(self.best.value - point.value, 0.0))
            if root < z - tolerance:
                inside = value
            elif root > z and is_exact:
                outside = value
            fall = -point.gradient @ _ridge(point, contrast)
            change = (z - root) * root / fall if fall > 0 and root > 0 else np.inf
            if is_exact and abs(root - z) < _ROOT_TOLERANCE:
                return value + change if np.isfinite(change) else value, point
            if outside - inside < 1e-7 * (inside - estimate):
                return inside, point
            farthest = min(outside, estimate + 3 * (value - estimate))
            value = (
                value + change if inside < value + change < farthest else (inside + farthest) / 2
            )
        return np.nan, point

    def _moved(self, point: Point, contrast: np.ndarray, value: float, floor: float) -> Point:
        """Follow the ridge towards `value`, as far as the likelihood stays above `floor`."""
        step = _ridge(point, contrast) * (value - contrast @ point.parameters)
        for halvings in range(30):
            moved = self._measure(point.parameters + step / 2**halvings)
            if moved.value > floor:
                break
        return moved


def _ridge(point: Point, contrast: np.ndarray) -> np.ndarray:
    """How the best parameters change when the contrast rises by one."""
    direction = np.linalg.solve(point.information, contrast)
    return direction / (contrast @ direction)
