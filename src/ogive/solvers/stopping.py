"""When a fit is finished, and what it then reports. Every solver stops by this one rule."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

PROMISED_GAP = 1e-6
ROUNDING_GAP = 1e-16
"""From this gap, one last step leaves the parameters themselves right to rounding error."""

SETTLED_MOVE = 0.3
"""While a row's score still moves by more than this, curvature may be hiding part of the gap."""

# Only a problem whose digits rounding has destroyed takes this many steps.
_ENDLESS = 10_000


class Goal(NamedTuple):
    gap: float = PROMISED_GAP
    """How far above its optimum the objective may end, as a share of its value."""
    max_iter: int | None = None
    move: float = SETTLED_MOVE
    doubts_stale: bool = True
    """Whether a small move counts only if the Hessian behind it was fresh."""
    patience: float = np.inf
    """Give up as soon as more steps than this seem to be left: another method is waiting."""

    @property
    def is_fine(self) -> bool:
        """Whether the gap is beyond the reach of float32."""
        return self.gap < 1e-8

    @property
    def most_doubt(self) -> float:
        """A fit that only finds a start for another can leave the rarest cases to that."""
        return np.inf if self.move < np.inf else 1e5

    @property
    def counts_steps(self) -> bool:
        """A low limit asks for that many of Newton's steps. A high one is only a precaution."""
        return self.max_iter is not None and self.max_iter < 100

    def is_met(self, gap: float, move: float) -> bool:
        """A small gap is not enough: a rare column's weight hardly shows in it."""
        return gap <= self.gap and move <= self.move

    def finished(
        self, parameters: np.ndarray, gap: float, n_iter: int, needs_float64: bool
    ) -> Solution:
        """A fit that rounding stops short of a finer goal has still kept the promise."""
        converged = gap <= max(self.gap, PROMISED_GAP)
        return Solution(parameters, converged, gap, n_iter, needs_float64=needs_float64)

    def is_spent(self, n_iter: int) -> bool:
        return n_iter >= (_ENDLESS if self.max_iter is None else self.max_iter)


class Floor:
    """Rounding puts a floor under the gap, which shows as steps that no longer lower it."""

    def __init__(self) -> None:
        self._least, self._stalls, self._steps = np.inf, 0, 0

    def is_reached(self, gain: float, noise: float, move: float) -> bool:
        gain = abs(gain)
        self._stalls = self._stalls + 1 if 0.9 * self._least < gain < noise / 10 else 0
        self._least, self._steps = min(gain, self._least), self._steps + 1
        # Scores that still move may be an outlier's, with real gains some steps ahead.
        return self._stalls > (2 + self._steps // 5 if move <= SETTLED_MOVE else 30)


@dataclass(frozen=True)
class Solution:
    parameters: np.ndarray
    """Shaped (n_columns + 1, n_outputs), with the intercept as the last row."""
    converged: bool
    gap: float
    """An estimate of how far the objective is above its optimum, as a share of its value."""
    n_iter: int
    separable: bool = False
    """There is no penalty, and weights that grow without end would fit ever better."""
    needs_float64: bool = False
    """Outliers would make more than rounding of a cast to float32."""

    @property
    def coef(self) -> np.ndarray:
        return self.parameters[:-1].T

    @property
    def intercept(self) -> np.ndarray:
        return self.parameters[-1]
