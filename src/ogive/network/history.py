"""The course of training, and the signs in it that training has stalled or diverged."""

import math
from dataclasses import dataclass, field

# A cost that rose to this many times its start, and never came well below that, has diverged.
_BLOW_UP = 20


@dataclass
class History:
    """An entry per epoch. A full batch's cost is the one before that epoch's update."""

    cost: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    untrained_cost: float = 0.0
    lowest_cost: float = math.inf
    rows_seen: int = 0

    def record(self, cost: float, n_rows: int) -> None:
        self.cost.append(cost)
        self.lowest_cost = min(self.lowest_cost, cost)
        self.rows_seen += n_rows

    def has_diverged(self, n_epochs: int) -> bool:
        """Judge the last epochs. A single one may be a batch of odd rows, so it must overflow."""
        costs, start = self.cost[-n_epochs:], self.untrained_cost
        blew_up = max(costs) > _BLOW_UP * max(start, 1) and costs[-1] > start / 2
        return not math.isfinite(costs[-1]) or (blew_up and n_epochs > 1)


@dataclass
class Plateau:
    """Counts the epochs since a figure last fell by `tol` below its lowest."""

    tol: float
    lowest: float = math.inf
    length: int = 0

    def observe(self, figure: float) -> bool:
        """Says whether this figure is the lowest so far."""
        self.length = self.length + 1 if figure > self.lowest - self.tol else 0
        is_lowest, self.lowest = figure < self.lowest, min(figure, self.lowest)
        return is_lowest
