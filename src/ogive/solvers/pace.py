"""When a method with cheap steps should hand over to one with few."""

import math

from ogive.solvers.stopping import Goal


class Pace:
    def __init__(self, goal: Goal, patience: int) -> None:
        """More than `patience` steps to go are too many."""
        self._goal, self._patience = goal, patience
        self._gaps: list[float] = []

    def record(self, gap: float) -> None:
        self._gaps.append(gap + 1e-300)

    @property
    def n_steps(self) -> int:
        return len(self._gaps)

    @property
    def rate(self) -> float:
        """The factor by which each of the later steps has shrunk the gap."""
        half = self.n_steps // 2
        return (min(self._gaps[-2:]) / self._gaps[half - 1]) ** (1 / (self.n_steps - half))

    @property
    def is_too_slow(self) -> bool:
        if self.n_steps <= self._patience / 6:
            return False
        if self.n_steps > 2 * self._patience or not self.rate < 1:
            return True
        return math.log(self._goal.gap / self._gaps[-1]) / math.log(self.rate) > self._patience
