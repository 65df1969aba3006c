"""Newton's method for a likelihood, penalised or not, within a subspace of its parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, lapack

from ogive.errors import InputError
from ogive.inference.design import cholesky

MOST_STEPS = 300
# A step with this decrement moves no estimate by more than 1e-8 of its standard error.
TOLERANCE = 1e-16
# With less of its own than this, a parameter's curvature is rounding noise.
SINGULAR = 1e-14


class NotConverged(InputError):
    """Rounding has defeated the search."""


class Point(NamedTuple):
    parameters: np.ndarray
    value: float
    gradient: np.ndarray
    information: np.ndarray
    residual: np.ndarray
    """(n, n_classes - 1): probability minus target, for each line of parameters."""
    curvature: np.ndarray | None
    """Each row's weight in the information, for two classes."""
    penalty_gradient: np.ndarray | None = None


def newton_step(
    curvature: np.ndarray, gradient: np.ndarray, least_share: float = SINGULAR
) -> np.ndarray | None:
    factor = cholesky(curvature, least_share)
    return None if factor is None else lapack.dpotrs(factor, gradient, lower=True)[0]


def maximise(
    measure: Callable[[np.ndarray], Point],
    point: Point,
    free: np.ndarray | None = None,
    tolerance: float = TOLERANCE,
    guess: np.ndarray | None = None,
    is_slight: Callable[[np.ndarray, np.ndarray], bool] = lambda parameters, step: True,
) -> Point:
    """Climb from `point` along the columns of `free`, until the decrement is below `tolerance`.

    The likelihood's curvature is exact. That of Firth's penalty would cost far more, so it is
    learned from the steps, by symmetric rank-one updates of `guess`.
    """
    free = np.eye(len(point.parameters)) if free is None else free
    if not free.shape[1]:
        return point
    learned = np.zeros((free.shape[1], free.shape[1])) if guess is None else free.T @ guess @ free
    last_decrement = np.inf
    for _ in range(MOST_STEPS):
        gradient, information = point.gradient @ free, free.T @ point.information @ free
        step = _learned_step(information, learned, gradient)
        if step is None:
            break
        decrement = gradient @ step
        # So near the top, only rounding keeps the decrement from falling.
        is_flat = decrement < tolerance or last_decrement <= decrement < 1e-9
        if is_flat and is_slight(point.parameters, free @ step):
            parameters = point.parameters + free @ step
            return point._replace(parameters=parameters, value=point.value + decrement / 2)
        last_decrement = decrement
        floor = point.value - 1e-8 - 1e-13 * abs(point.value)  # Rounding can hide a small gain.
        # Where the curvature has all but vanished, a full step could be of any length.
        step *= min(1, (1 + abs(point.value)) / decrement)
        while not (new := measure(point.parameters + free @ step)).value >= floor:
            step /= 2
        if gradient @ step < 1e-9 * min(decrement, 1):
            break
        if new.penalty_gradient is not None:
            miss = (point.penalty_gradient - new.penalty_gradient) @ free - learned @ step
            update = np.outer(miss, miss)
            if abs(miss @ step) > 1e-8 * np.abs(miss) @ np.abs(step):
                learned += update / (miss @ step)
        point = new
    raise NotConverged


def _learned_step(
    information: np.ndarray, learned: np.ndarray, gradient: np.ndarray
) -> np.ndarray | None:
    """Newton's step, with a curvature that is held within a factor of 100 of the information."""
    if cholesky(information, SINGULAR) is None:
        information = information + np.diag(1e-10 * information.diagonal())
    plain = newton_step(information, gradient)
    if plain is None or not learned.any():
        return plain
    step = newton_step(information + learned, gradient)
    if step is not None and 0.01 * (gradient @ plain) <= gradient @ step <= 100 * (
        gradient @ plain
    ):
        return step
    ratios, directions = eigh(information + learned, information)
    return directions @ (gradient @ directions / np.abs(ratios).clip(0.01, 100))
