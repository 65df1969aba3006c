"""Choosing C for a caller who has no grid in mind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.progress import Progress, silent
from ogive.solvers.folds import Fold, Folds
from ogive.solvers.path import Path, average
from ogive.solvers.stopping import Goal, Solution


@dataclass(frozen=True)
class PenaltyChoice:
    Cs: np.ndarray
    losses: np.ndarray
    """The mean held-out log loss at each C."""
    C: float
    held_out_scores: np.ndarray
    """Each row's scores at the best C, from the fold that held it out. Zero if none did."""
    start: Solution
    """Near the final fit's answer."""


def choose_penalty(
    X: Any,
    labels: np.ndarray,
    n_classes: int,
    folds: Sequence[Fold],
    *,
    weights: np.ndarray | None = None,
    l1_ratio: float = 0.0,
    progress: Progress = silent,
) -> PenaltyChoice:
    """Raise C by half-decades until the held-out loss has turned upward or levelled off."""
    # These fits are only compared with each other, and differ far more than this from fold to fold.
    goal = Goal(gap=1e-4, move=1)
    problem = Folds(X, labels, n_classes, folds, weights, True, goal)
    path = Path(problem, l1_ratio)
    lowest, highest = problem.useful_range(l1_ratio)
    first = int(np.floor(2 * np.log10(lowest)))
    Cs: list[float] = []
    losses: list[float] = []
    for exponent in range(first, first + 40):
        progress("Choosing C", len(Cs), None)
        C = float(f"{10 ** (exponent / 2):.1g}")
        solutions = path.fit(C)
        scores = [problem.held_out_scores(*pair) for pair in enumerate(solutions)]
        loss = float(np.mean([problem.held_out_loss(*pair, weights) for pair in enumerate(scores)]))
        Cs.append(C)
        losses.append(loss)
        if loss <= min(losses):
            best = C, scores, solutions
        if _has_turned(losses, sum(map(len, scores)), is_late=highest < C):
            break
    C, scores, solutions = best
    held_out_scores = np.zeros((len(labels), scores[0].shape[1]))
    held_out_scores[np.concatenate(problem.held_out)] = np.concatenate(scores)
    return PenaltyChoice(np.array(Cs), np.array(losses), C, held_out_scores, average(solutions))


def _has_turned(losses: list[float], n_rows: int, is_late: bool) -> bool:
    if len(losses) < 3:
        return False
    gained, last_gain = losses[0] - min(losses), losses[-2] - losses[-1]
    is_rising = last_gain < 0 and (losses[-2] > losses[-3] or -last_gain > 0.05 * gained > 0)
    # Separable data gains a little for ever, while its probabilities run to 0 and 1.
    negligible = max(3e-4 * gained, min(0.3 / n_rows, 0.03 * gained))
    is_level = abs(last_gain) < negligible or (is_late and last_gain < 1e-4)
    # With L1 the first steps can fit noise alone, before any real column has come in.
    return (is_rising and (gained > 0 or losses[-1] > 1.01 * losses[0])) or is_level
