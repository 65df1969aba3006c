"""Whether the estimates are finite and, if not, which terms and columns are to blame."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, qr

from ogive.arrays import Array
from ogive.inference.climbing import Point, newton_step
from ogive.inference.design import Design
from ogive.inference.likelihood import Likelihood

_IMPOSSIBLE = -1e100  # a score that no parameters can make up for


def is_near_a_maximum(likelihood: Likelihood, point: Point) -> bool:
    """A proof that nothing is separated, which spares ordinary data the linear program.

    If a Newton step moves every score by less than ½, the residuals that it predicts keep their
    signs and are orthogonal to every column. No direction can then improve the fit of every row.
    """
    step = newton_step(point.information, point.gradient, least_share=1e-10)
    return step is not None and bool(np.abs(likelihood.moves(step)).max() < 0.01)


@dataclass(frozen=True)
class Separation:
    """
    Attributes:
        rows: Those for which some class is ruled out.
        is_complete: Every row's class is predicted perfectly.
        limit: The likelihood that is approached as the estimates grow without bound.
        finite: Its columns pick out parameters that suffice to maximise `limit`.
        signs: (n_classes - 1, n_terms): which way each estimate runs off, or 0 if it does not.
        columns: Columns of X that suffice to separate those rows.
    """

    rows: np.ndarray
    is_complete: bool
    limit: Likelihood
    finite: np.ndarray
    signs: np.ndarray
    columns: np.ndarray


def find_separation(X: Array, likelihood: Likelihood, fit: np.ndarray) -> Separation | None:
    """`fit` holds the parameters at which a solver gave up."""
    from ogive.solvers.separation import separated_pairs  # SciPy's optimisers are slow to import.

    design, labels, n_classes = likelihood.design, likelihood.labels, likelihood.n_classes
    pairs = separated_pairs(design.values, labels, n_classes)
    if not pairs.any():
        return None
    ruled_out = _IMPOSSIBLE * (pairs if n_classes > 2 else np.diff(pairs.astype(float)))
    runaway, scale = _runaway_directions(likelihood, ruled_out)
    # Holding one parameter still for each of those, and mixing none, keeps outliers' digits apart.
    held = qr(runaway.T, mode="r", pivoting=True)[1][: runaway.shape[1]]

    contrasts = likelihood.contrasts / scale
    is_infinite = np.linalg.norm(contrasts @ runaway, axis=1) > 1e-6 * np.abs(contrasts).max(axis=1)
    escape = (contrasts @ runaway @ (runaway.T @ (fit * scale))).reshape(n_classes - 1, -1)
    signs = np.copysign(is_infinite.reshape(escape.shape), escape)

    # When few rows overlap, nearly every estimate is infinite. Name only the columns needed.
    suspects = np.flatnonzero(signs[:, 1:].any(axis=0))
    values = X[:, suspects].astype(np.float64)
    spreads = abs(values - (values.mean(axis=0) if isinstance(X, np.ndarray) else 0)).mean(axis=0)
    suspects = suspects[np.argsort(-np.abs(escape[:, 1 + suspects]).max(axis=0) * spreads)]

    def suffice(count: int) -> bool:
        chosen = Design.of(X[:, np.sort(suspects[:count])], likelihood.weights)
        return bool(separated_pairs(chosen.values, labels, n_classes).sum() >= pairs.sum())

    needed = bisect_left(range(len(suspects)), True, lo=1, key=suffice)
    return Separation(
        rows=np.flatnonzero(pairs.any(axis=1)),
        is_complete=pairs.sum() == len(labels) * (n_classes - 1),
        limit=replace(likelihood, offset=likelihood.scores(np.zeros(len(fit))) + ruled_out),
        finite=np.delete(np.eye(len(fit)), held, axis=1),
        signs=signs,
        columns=np.sort(suspects[:needed]),
    )


def _runaway_directions(
    likelihood: Likelihood, ruled_out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The directions that the overlapping rows do not feel, and the scale of their units."""
    origin = np.zeros(likelihood.n_parameters)
    whole = replace(likelihood, offset=None).at(origin).information
    overlap = replace(likelihood, offset=ruled_out).at(origin).information
    scale = np.sqrt(np.maximum(overlap.diagonal(), 1e-18 * whole.diagonal()))
    sizes, directions = eigh(overlap / np.outer(scale, scale))
    return directions[:, sizes <= 1e-11], scale
