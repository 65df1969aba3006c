"""The log-likelihood, its derivatives, and Newton's method within a subspace.

Class 0 is the reference, and its scores are zero. The parameters are one flat array: for each
other class in turn, its intercept and then its coefficients.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import eigh, lapack

from ogive import loss
from ogive.errors import InputError
from ogive.inference.design import Design, cholesky

MOST_STEPS = 300
# A step with this decrement moves no estimate by more than 1e-8 of its standard error.
TOLERANCE = 1e-16
# With less of its own than this, a parameter's curvature is rounding noise.
SINGULAR = 1e-14


class NotConverged(InputError):
    def __str__(self) -> str:
        return "The fit did not converge. Look for extreme values, or fit fewer terms."


class Point(NamedTuple):
    parameters: np.ndarray
    value: float
    gradient: np.ndarray
    information: np.ndarray
    residual: np.ndarray
    """(n, n_classes - 1): probability minus target."""
    curvature: np.ndarray | None
    """Each row's weight in the information, for two classes."""
    penalty_gradient: np.ndarray | None = None


@dataclass(frozen=True)
class Likelihood:
    """`offset` is (n, n_classes - 1) for two classes, and (n, n_classes) for more."""

    design: Design
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray
    offset: np.ndarray | None = None

    @property
    def n_parameters(self) -> int:
        return len(self.design.kept) * (self.n_classes - 1)

    @property
    def contrasts(self) -> np.ndarray:
        """From parameters to the user's terms, class after class. A redundant term's is zero."""
        basis = self.design.basis
        return basis if self.n_classes == 2 else np.kron(np.eye(self.n_classes - 1), basis)

    def moves(self, parameters: np.ndarray) -> np.ndarray:
        """What `parameters` add to each row's scores."""
        scores = self.design.times(parameters.reshape(self.n_classes - 1, -1).T)
        return scores if self.n_classes == 2 else np.column_stack([np.zeros(len(scores)), scores])

    def scores(self, parameters: np.ndarray) -> np.ndarray:
        moves = self.moves(parameters)
        return moves if self.offset is None else moves + self.offset

    def among(self, rows: np.ndarray) -> "Likelihood":
        design = replace(self.design, values=self.design.values[rows])
        offset = None if self.offset is None else self.offset[rows]
        return Likelihood(design, self.labels[rows], self.n_classes, self.weights[rows], offset)

    def at(self, parameters: np.ndarray) -> Point:
        return self.with_scores(parameters, self.scores(parameters))

    def with_scores(self, parameters: np.ndarray, scores: np.ndarray) -> Point:
        if self.n_classes == 2:
            losses, residual = loss.sigmoid_loss(scores, self.labels[:, None])
            # p (1 - p). Unlike 1 - |residual|, e^-loss keeps its digits where the fit is very bad.
            curvature = self.weights * (np.abs(residual) * np.exp(-losses))[:, 0]
            information = self.design.gram(curvature)
        else:
            curvature = None
            losses, residual = loss.softmax_loss(scores, self.labels)
            residual, chance = residual[:, 1:], loss.softmax(scores)[:, 1:]
            # The residual is p or p - 1, and keeps its digits where p rounds to 1.
            variance = np.abs(residual) * (1 - np.abs(residual))
            information = self._by_classes(
                lambda a, b: variance[:, a] if a == b else -chance[:, a] * chance[:, b]
            )
        gradient = -self.design.sums(residual.T * self.weights).ravel()
        value = -float(self.weights @ losses.ravel())
        return Point(parameters, value, gradient, information, residual, curvature)

    def climb(self, start: Point, free: np.ndarray | None = None) -> Point:
        """To the maximum, along the columns of `free`.

        Outliers on their way to certainty flatten the likelihood, and hide what lies beyond. So
        the last step must also move no score by much.
        """

        def is_slight(parameters: np.ndarray, step: np.ndarray) -> bool:
            excess = np.abs(self.moves(step)) - 0.01
            return excess.max() < 0 or (excess - 1e-4 * np.abs(self.scores(parameters))).max() < 0

        tolerance = max(TOLERANCE, -1e-17 * start.value)  # A gain that the sum could not hold.
        return maximise(self.at, start, free, tolerance, is_slight=is_slight)

    def score_variance(self, residual: np.ndarray, clusters: np.ndarray | None) -> np.ndarray:
        """The middle of the sandwich: the gradient's variance, as the data themselves show it."""
        if clusters is None:
            return self._by_classes(lambda a, b: residual[:, a] * residual[:, b])
        places = clusters, np.arange(len(clusters))
        totals = np.hstack(
            [self.design.sums(sparse.csr_array((r * self.weights, places))) for r in residual.T]
        )
        return totals.T @ totals * len(totals) / (len(totals) - 1)

    def _by_classes(self, weight_of: Callable[[int, int], np.ndarray]) -> np.ndarray:
        """A symmetric matrix with a weighted Gram matrix for each pair of classes."""
        count, size = self.n_classes - 1, len(self.design.kept)
        blocks = np.empty((count, size, count, size))
        for a, b in combinations_with_replacement(range(count), 2):
            blocks[a, :, b] = blocks[b, :, a] = self.design.gram(self.weights * weight_of(a, b))
        return blocks.reshape(count * size, -1)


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
