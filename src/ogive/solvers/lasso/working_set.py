"""The weights that an L1 step may move, and what a model of the loss proposes for them."""

from typing import NamedTuple

import numpy as np

from ogive.solvers.objective import Objective, Point

_FEWEST_NEWCOMERS = 200


class WorkingSet(NamedTuple):
    mask: np.ndarray
    is_complete: bool
    """Whether it holds every weight that wants to move."""
    is_settled: bool
    """Whether most of its weights are in use already, so that few more are likely to follow."""

    @property
    def columns(self) -> np.ndarray:
        return np.flatnonzero(self.mask.any(axis=1))


class Proposal(NamedTuple):
    parameters: np.ndarray
    gain: float
    """What the model expects to gain, as a share of the objective's value."""
    gap: float
    """The most that may be left to gain, likewise."""
    move: float = np.inf
    """The most that the model's last step moved any score, where it knows."""
    is_blind: bool = False
    """Whether nearly equal columns could hide a gain from the way that it was found."""


def working_set(objective: Objective, point: Point, before: Point) -> WorkingSet:
    """The weights in use, and those that most want to leave zero."""
    in_use, pushes = point.parameters[:-1] != 0, abs(point.gradient[:-1])
    newcomers, n_used = np.flatnonzero((pushes > objective.l1) & ~in_use), int(in_use.sum())
    # An optimum has about a weight for each row at most, and each dense column has to be copied.
    n_rows, n_columns = objective.matrix.shape
    room = n_rows // 2 if objective.matrix.is_sparse else min(n_rows // 2, n_columns // 8)
    room = max(room, 2 * n_used, _FEWEST_NEWCOMERS)
    if len(newcomers) > room:
        in_use.flat[newcomers[np.argpartition(pushes.flat[newcomers], -room)[-room:]]] = True
        return WorkingSet(in_use, False, False)
    # A weight whose slope may yet grow past the penalty's would cost one more pass.
    pushes += 0.3 * abs(point.gradient[:-1] - before.gradient[:-1])
    return WorkingSet(in_use | (pushes > 0.95 * objective.l1), True, len(newcomers) <= n_used / 2)


def signs_and_slopes(objective: Objective, point: Point) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's sign, or the one that it wants, and the whole objective's slopes there."""
    weights, gradient = point.parameters, point.gradient
    wanted = -gradient * (abs(gradient) > objective.l1)
    signs = np.sign(np.where(weights != 0, weights, wanted))
    slopes = (gradient + objective.l1 * signs) * (signs != 0)
    signs[-1], slopes[-1] = 0, gradient[-1]
    return signs, slopes


def gain_from_passing(slopes: np.ndarray, weights: np.ndarray) -> float:
    """What a few weights would gain by passing whole to near copies of their columns.

    No curvature resists that, so methods that see only the diagonal find it a little at a time.
    """
    gains = abs(slopes * weights).ravel()
    return float(np.partition(gains, -30)[-30:].sum() if len(gains) > 30 else gains.sum()) / 2
