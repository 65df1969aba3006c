"""The whole Hessian, from every row or from a sample.

A softmax Hessian is a sum over pairs of classes: each pair's Gram matrix, weighted by p_k p_l,
resists any change in the difference between the two classes' weights. Two classes are one pair.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from ogive.arrays import Array, to_numpy
from ogive.loss import softmax
from ogive.matrix.bad_values import refuse_values
from ogive.matrix.base import LocalMatrix, PerPart, Sums, ranges
from ogive.matrix.products import as_dense, mixed_gram, part_gram, read
from ogive.solvers.cholesky import SMALLEST_PIVOT, SUSPECT_PIVOT, Cholesky
from ogive.solvers.objective import Objective
from ogive.solvers.passes import Targets
from ogive.solvers.sampling import CURVATURE_FLOOR, Draw, Sampler, part_curvatures


@cache
def class_pairs(n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.triu_indices(n_classes, 1)


def _weighted_chances(targets: Targets, scores: Array, floor: float) -> np.ndarray:
    """A line per class. The product of two lines is that pair's curvature in each row."""
    chances = np.asfortranarray(to_numpy(softmax(scores)), float)
    right = np.arange(len(chances)), to_numpy(targets.labels)
    chances[right] = np.maximum(chances[right], floor)
    chances = np.maximum(chances, 1e-140)  # Their products must not turn subnormal.
    if targets.weights is not None:
        chances *= np.sqrt(to_numpy(targets.weights))[:, None]
    return chances.T


def _pair_curvatures(
    part: LocalMatrix, targets: Targets, scores: Array, floor: float
) -> Iterator[np.ndarray]:
    if scores.shape[1] == 1:
        yield to_numpy(part_curvatures(part, targets, scores, floor=floor))[:, 0]
    else:
        for first, second in combinations(_weighted_chances(targets, scores, floor), 2):
            yield first * second


def _grams_at_once(rows: Array, chances: np.ndarray) -> np.ndarray:
    """Every pair of classes against every pair of columns, in one product."""
    rows = as_dense(rows)
    lines = np.vstack([rows.T, np.ones(len(rows))])
    (first, second), (left, right) = class_pairs(len(chances)), np.triu_indices(len(lines))
    grams = np.empty((len(first), len(lines), len(lines)))
    grams[:, left, right] = grams[:, right, left] = sum(
        (chances[first, span] * chances[second, span]) @ (lines[left, span] * lines[right, span]).T
        for span in ranges(len(rows), 256)
    )
    return grams


def _part_grams(
    part: LocalMatrix,
    targets: Targets,
    scores: Array,
    draw: Draw,
    *,
    centre: np.ndarray | None,
    dtype: Any,
    columns: np.ndarray | None,
    floor: float,
) -> Sums:
    # With many classes, and few rows or columns, a product for each pair would be mostly overhead.
    if scores.shape[1] >= 7 and part.shape[0] * (part.shape[1] ** 2 - 400) < 4e6:
        rows = read(part, slice(None), np.float64, centre)
        rows = rows if columns is None else rows[:, part.place(columns)]
        return (_grams_at_once(rows, _weighted_chances(targets, scores, floor)),)
    grams = []
    for curvatures in _pair_curvatures(part, targets, scores, floor):
        index, counts = draw(curvatures)
        weights = curvatures if index is None else curvatures[index] * counts
        grams.append(part_gram(part, index, weights, centre, dtype, columns))
    return (np.stack(grams) if grams[1:] else grams[0][None],)


def pair_grams(
    objective: Objective,
    scores: PerPart,
    sampler: Sampler,
    dtype: Any,
    columns: np.ndarray | None = None,
    floor: float = CURVATURE_FLOOR,
) -> np.ndarray:
    """Each pair's Gram matrix of [X - centre, 1], over some columns or all."""
    measure = partial(
        _part_grams, centre=objective.centre, dtype=dtype, columns=columns, floor=floor
    )
    grams = sampler.sweep(objective, scores, measure)[0]
    if dtype is np.float64 and not np.isfinite(np.einsum("pjj->", grams)):
        refuse_values(objective.matrix)
    return grams.astype(float, copy=False)


def _part_mixed_grams(
    part: LocalMatrix, targets: Targets, scores: Array, *, mixtures: np.ndarray, centre: Array
) -> tuple[None, Sums]:
    curvatures = _pair_curvatures(part, targets, scores, CURVATURE_FLOOR)
    pairs = [mixed_gram(part, None, each, centre, mixtures) for each in curvatures]
    return None, tuple(map(np.stack, zip(*pairs, strict=True)))


def _with_remainders(
    objective: Objective, scores: PerPart, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Penalised Gram matrices with remainders in their columns' places, and all the mixtures."""
    assert objective.remainders
    columns, mixtures = objective.remainders
    grams = pair_grams(objective, scores, Sampler(np.inf), np.float64)
    measure = partial(_part_mixed_grams, mixtures=mixtures, centre=objective.centre)
    crossed, own = objective.matrix.sweep(measure, objective.targets, scores)[1]
    # A remainder in rows with next to no curvature would leave only rounding to steer by.
    np.einsum("pjj->pj", own)[:] += 1e-24 * np.einsum("pjj->pj", grams) @ mixtures**2
    crossed[:, columns] = own
    grams[:, :, columns], grams[:, columns] = crossed, crossed.mT
    mix = np.eye(len(mixtures))
    mix[:, columns] = mixtures
    return grams + ridge * mix[:-1].T @ mix[:-1], mix


def assemble(grams: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """The Hessian, indexed [move, column, move, column], for moves that are sets of classes."""
    if len(moves) == 1:
        return grams[0][None, :, None, :]
    first, second = class_pairs(len(moves))
    parted, count, size = moves[first] - moves[second], moves.shape[1], grams.shape[1]
    hessian = np.empty((count, size, count, size))
    for move, signs in enumerate(parted.T):
        pairs = np.flatnonzero(signs)
        sums = (parted[pairs].T * signs[pairs]) @ grams[pairs].reshape(len(pairs), -1)
        hessian[move] = sums.reshape(count, size, size).transpose(1, 0, 2)
    return hessian


def tree_moves(grams: np.ndarray, n_classes: int) -> np.ndarray:
    """Sets of classes to move together: those beyond each edge of the stiffest spanning tree.

    Outliers can bind two classes 1e18 times as tightly as the rest. Moved one by one, the slack
    that they share would be lost to rounding. In a tree, a stiff pair is parted by one move alone.
    """
    diagonals = np.einsum("pjj->pj", grams)
    stiffness = np.zeros((n_classes, n_classes))
    relative = diagonals / (np.sort(diagonals, axis=0)[len(grams) // 4] + 1e-290)
    stiffness[class_pairs(n_classes)] = relative.max(axis=1)
    stiffness += stiffness.T
    moves, is_joined = np.zeros((n_classes, n_classes - 1)), np.arange(n_classes) == 0
    for edge in range(n_classes - 1):
        reach = np.where(is_joined[:, None] & ~is_joined, stiffness, -1)
        inside, outside = np.unravel_index(reach.argmax(), reach.shape)
        moves[outside], is_joined[outside] = moves[inside], True
        moves[outside, edge] = 1
    return moves


def _without_levels(grams: Array, levels: Array, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Penalised Gram matrices for mixtures of the columns, and the mixtures, from centred ones.

    With no intercept, columns far from zero are all nearly the same column. The flattest takes
    the intercept's place, and enough of it is taken from each other to cancel its level.
    """
    flattest = np.argmax(levels**2 / (np.einsum("pjj->j", grams)[:-1] + 1e-290))
    mix = np.eye(len(levels))
    mix[flattest] -= levels / levels[flattest]
    mix[flattest, flattest] = 1
    with_ones = np.vstack([mix, levels * (np.arange(len(levels)) == flattest)])
    return with_ones.T @ grams @ with_ones + ridge * mix.T @ mix, mix


class FullHessian:
    """Newton's own matrix. With every row, and fresh at each step, it gives Newton's method."""

    condition = np.inf

    def __init__(self, objective: Objective, sampler: Sampler, dtype: Any) -> None:
        self._sampler, self._shape = sampler, (objective.matrix.shape[1] + 1, objective.n_outputs)
        self._dtype = dtype if objective.matrix.suits_dense_products else np.float64
        # An outlier that binds some of many classes can hide more of the gap.
        self.doubt = 3.0 if objective.n_outputs == 1 else 10.0
        self.is_exact = sampler.size == np.inf

    def refresh(self, objective: Objective, scores: PerPart) -> None:
        self._centre, n_outputs = objective.shifted_centre, objective.n_outputs
        levels, n_columns = objective.levels, objective.matrix.shape[1]
        self._size = size = n_columns + objective.fit_intercept
        # With weights that sum to zero over the classes, the penalty too is a sum over pairs.
        ridge = objective.l2 / n_outputs
        self._mix: np.ndarray | None = None
        if objective.remainders:
            grams, mix = _with_remainders(objective, scores, ridge)
            self._mix, self._dtype, self.is_exact = mix[:size, :size], np.float64, True
        elif levels is None:
            grams = pair_grams(objective, scores, self._sampler, self._dtype)
            np.einsum("pjj->pj", grams)[:, :n_columns] += ridge
        else:
            grams = pair_grams(replace(objective, centre=levels), scores, self._sampler, np.float64)
            grams, self._mix = _without_levels(grams, levels, ridge)
        if n_outputs > 1 and not objective.l2:
            # Separation can leave a move less curvature than its gradient has rounding error.
            diagonals = np.einsum("pjj->pj", grams)
            diagonals += 1e-16 * diagonals.max(axis=0)
            if self._centre is not None and not objective.remainders:
                diagonals += 1e-22 * self._centre**2 * diagonals[:, -1].max()
        # Adding one number to every class changes nothing, so the first class is held still.
        self._factorise(grams[:, :size, :size], np.eye(n_outputs)[:, n_outputs > 1 :])
        if n_outputs > 1 and self._factor.smallest_pivot < 1e-4:
            self._factorise(grams[:, :size, :size], tree_moves(grams, n_outputs))
        if not (self.is_exact or self._factor.scale.all()):
            # Without a penalty, a column that is constant in the sample alone would never move.
            self._sampler, self.is_exact = self._sampler.resized(np.inf), True
            self.refresh(objective, scores)
        elif self._dtype is np.float32 and not (
            self._factor.smallest_pivot > SMALLEST_PIVOT[np.float32] and np.isfinite(grams).all()
        ):
            self._dtype = np.float64
            self.refresh(objective, scores)

    def _factorise(self, grams: np.ndarray, moves: np.ndarray) -> None:
        hessian = assemble(grams, moves)
        self._moves, self._factor = moves, Cholesky(hessian.reshape(len(hessian) * self._size, -1))
        self.is_singular = self._factor.smallest_pivot < SUSPECT_PIVOT

    def bound(self, gradient: np.ndarray, l2: float) -> float:
        return np.inf

    def solve(self, gradient: np.ndarray) -> np.ndarray:
        """The inverse Hessian times `gradient`."""
        if self._centre is not None:
            gradient = gradient - self._centre[:, None] * gradient[-1]
        if self._mix is not None:
            gradient = self._mix.T @ gradient[: self._size]
        return self._from_moves(
            self._factor.solve((self._moves.T @ gradient[: self._size].T).ravel())
        )

    def unseen_part(self, parameters: np.ndarray) -> np.ndarray | None:
        """The part of `parameters` along which there is no curvature, if there is such a part."""
        if not self._factor.jitter or self._mix is not None:
            return None
        centred = parameters.copy()
        if self._centre is not None:
            centred[-1] += self._centre @ parameters
        if centred.shape[1] > 1:
            centred -= centred[:, :1]  # The root of the tree never moves.
        amounts = np.linalg.lstsq(self._moves, centred[: self._size].T)[0]
        return self._from_moves(self._factor.null_part(amounts.ravel()))

    def _from_moves(self, amounts: np.ndarray) -> np.ndarray:
        step = np.zeros(self._shape)
        step[: self._size] = (self._moves @ amounts.reshape(-1, self._size)).T
        if step.shape[1] > 1:
            step -= step.mean(axis=1, keepdims=True)
        if self._mix is not None:
            step[: self._size] = self._mix @ step[: self._size]
        if self._centre is not None:
            step[-1] -= self._centre @ step
        return step
