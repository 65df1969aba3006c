"""L-BFGS's memory: the last few steps, each with the change in gradient that it caused."""

from collections import deque
from collections.abc import Callable
from statistics import geometric_mean

import numpy as np
from scipy.linalg.blas import daxpy

from ogive.solvers.objective import Point

Solve = Callable[[np.ndarray], np.ndarray]
"""The inverse of the starting matrix, times a gradient."""


class Secants:
    def __init__(self, length: int) -> None:
        self._pairs: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=length)
        self._scales: deque[float] = deque(maxlen=4)
        self.scale = 1.0
        """How much too timid the starting matrix was, along the last step."""

    def learn(self, start: Point, end: Point, solve: Solve) -> None:
        step, change = end.parameters - start.parameters, end.gradient - start.gradient
        curvature, expected = np.vdot(step, change), np.vdot(change, solve(change))
        if expected > 0 and 0 < curvature / expected < np.inf:
            self._pairs.append((step.ravel(), change.ravel(), curvature))
            self.scale = float(curvature / expected)
            self._scales.append(self.scale)

    def step(self, gradient: np.ndarray, solve: Solve) -> np.ndarray:
        """The two-loop recursion (Nocedal and Wright, Numerical Optimization, section 7.2)."""
        if not self._pairs:
            return solve(-gradient)
        direction, shares = -gradient.ravel(), []
        for step, change, curvature in reversed(self._pairs):
            shares.append(step @ direction / curvature)
            direction = daxpy(change, direction, a=-shares[-1])
        direction = solve(direction.reshape(gradient.shape)).ravel()
        # The last scale alone zigzags, and costs a tenth more steps.
        direction *= geometric_mean(self._scales)
        for step, change, curvature in self._pairs:
            direction = daxpy(step, direction, a=shares.pop() - change @ direction / curvature)
        return direction.reshape(gradient.shape)
