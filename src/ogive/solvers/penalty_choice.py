"""Choosing C for a caller who has no grid in mind."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ogive.progress import Progress, silent
from ogive.solvers.costs import pass_cost
from ogive.solvers.folds import Fold, Folds
from ogive.solvers.path import Path, average
from ogive.solvers.stopping import Goal, Solution

_DEAR_PASS = 3e-3
# These fits are only compared with each other, and differ far more than this from fold to fold.
_ROUGH_GOAL = Goal(gap=1e-4, move=1)


@dataclass(frozen=True)
class PenaltyChoice:
    Cs: np.ndarray
    losses: np.ndarray
    """The mean held-out log loss at each C. Far from the best, it may rest on one fold."""
    C: float
    held_out_scores: np.ndarray
    """Each row's scores at the best C, from the fold that held it out. Zero if none did."""
    start: Solution
    """Near the final fit's answer."""


class _Trial(NamedTuple):
    """One fold's fit at one C."""

    solution: Solution
    scores: np.ndarray
    row_losses: np.ndarray


class _Search:
    """The trials so far at each C, from the first fold on."""

    def __init__(self, folds: Folds, weights: np.ndarray | None, path: Path) -> None:
        self._folds, self._weights, self._path = folds, weights, path
        self.trials: dict[float, list[_Trial]] = {}

    def loss(self, C: float, n_folds: int) -> float:
        """The mean held-out loss of the first folds."""
        trials = self.trials.setdefault(C, [])
        for fold in range(len(trials), n_folds):
            solution = self._path.fit(C, fold)
            scores = self._folds.held_out_scores(fold, solution)
            losses = self._folds.held_out_losses(fold, scores, self._weights)
            trials.append(_Trial(solution, scores, losses))
        return float(np.mean([trial.row_losses.sum() for trial in trials[:n_folds]]))

    def is_clearly_worse(self, C: float, other: float) -> bool:
        """By over three standard errors, on the rows that both have been tried on."""
        pairs = zip(self.trials[C], self.trials[other], strict=False)
        excess = np.concatenate([one.row_losses - two.row_losses for one, two in pairs])
        return excess.sum() > 3 * excess.std() * len(excess) ** 0.5

    def choice(self, losses: dict[float, float], best: float) -> PenaltyChoice:
        solutions, scores, _ = zip(*self.trials[best], strict=True)
        held_out_scores = np.zeros((len(self._folds.labels), scores[0].shape[1]))
        held_out_scores[np.concatenate(self._folds.held_out)] = np.concatenate(scores)
        Cs, means = np.array(list(losses.items())).T
        return PenaltyChoice(Cs, means, best, held_out_scores, average(solutions))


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
    """Raise C by half-decades until the held-out loss has turned upward or levelled off.

    Where fits are dear, one fold scouts ahead, and the others try only what it cannot rule out.
    """
    problem = Folds(X, labels, n_classes, folds, weights, True, _ROUGH_GOAL)
    n_folds = len(folds)
    is_dear = pass_cost(problem.objectives[0]) > _DEAR_PASS and len(problem.held_out[0]) >= 500
    n_scouts = 1 if is_dear else n_folds
    search = _Search(problem, weights, Path(problem, l1_ratio, n_scouts))
    n_rows = sum(map(len, problem.held_out[:n_scouts]))
    lowest, highest = problem.useful_range(l1_ratio)
    first = int(np.floor(2 * np.log10(lowest)))
    scouted: dict[float, float] = {}
    for exponent in range(first, first + 40):
        progress("Choosing C", len(scouted), None)
        C = float(f"{10 ** (exponent / 2):.1g}")
        scouted[C] = search.loss(C, n_scouts)
        best, losses = min(scouted, key=scouted.__getitem__), list(scouted.values())
        is_past = losses[0] > scouted[best] and search.is_clearly_worse(C, best)
        if is_past or _has_turned(losses, n_rows, is_late=highest < C):
            break

    Cs, found = list(scouted), {best: search.loss(best, n_folds)}
    for side in (Cs[: Cs.index(best)][::-1], Cs[Cs.index(best) + 1 :]):
        for C in side:
            progress("Choosing C", len(Cs) + len(found), None)
            if is_dear and search.is_clearly_worse(C, best):
                break
            found[C] = search.loss(C, n_folds)
            if found[C] < found[best]:
                best = C
            elif is_dear:
                break
    estimates = {C: found.get(C, found[best] + abs(scouted[C] - scouted[best])) for C in Cs}
    return search.choice(estimates, best)


def try_penalty(
    X: Any,
    labels: np.ndarray,
    n_classes: int,
    folds: Sequence[Fold],
    C: float,
    l1_ratio: float = 0,
    blur: float = 0.0,
) -> PenaltyChoice:
    """Cross-validate one C."""
    problem = Folds(X, labels, n_classes, folds, None, True, _ROUGH_GOAL, blur)
    search = _Search(problem, None, Path(problem, l1_ratio))
    return search.choice({C: search.loss(C, len(folds))}, C)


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
