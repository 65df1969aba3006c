"""How far to go along a step. After one pass, every other length is judged from stored scores."""

import math

import numpy as np

from ogive.solvers.objective import Objective, Point

_LONGEST = 8.0


def _ceiling(objective: Objective, point: Point) -> float:
    """The highest value that may be rounding's doing. Outliers' scores have few digits left."""
    return point.value * (1 + max(objective.noise, min(1e-17 * point.swing, 1e-7)))


def advance(
    objective: Objective, start: Point, target: np.ndarray, stretch: bool = False
) -> Point | None:
    """The point at `target`, a better one on the line to it, or None if none is lower.

    `stretch` allows a second pass to go further, which pays where the optimum may be at infinity.
    """
    if not np.isfinite(target).all():
        return None
    end = objective.at(target, start)
    step = target - start.parameters
    while not math.isfinite(end.value):
        step *= 1e-6
        end = objective.at(start.parameters + step, start)
    ceiling = _ceiling(objective, start)
    is_lower = end.value <= ceiling
    if ceiling < end.value < start.value * (1 + 1e-8) and end.move > 1e-6:
        # Where large terms cancel, rounding can hide a fall from the value but not from the slope.
        is_lower = objective.slope(end, step) < 0
    # Any other length would spoil L1's exact zeros, and the slopes along a tiny step are noise.
    if is_lower and (objective.l1 or end.move < 1e-6):
        return end
    slope, end_slope = objective.slope(start, step), objective.slope(end, step)
    could_stretch = stretch and end_slope < 0.2 * slope and end.move > 0.5
    if is_lower and end_slope <= -0.8 * slope and not could_stretch:
        return end
    length = _best_length(objective, start, end, slope, end_slope) if slope < 0 else 0
    if not length:
        return None
    reached = objective.at(start.parameters + length * step, start)
    # A step that had to be cut short is no sign that the scores have settled.
    return reached._replace(move=max(reached.move, end.move)) if reached.value <= ceiling else None


def _best_length(
    objective: Objective, start: Point, end: Point, slope: float, end_slope: float
) -> float:
    """Close in on the length at which the slope turns from falling to rising."""
    short, short_slope, long, long_slope = 0.0, slope, math.inf, 0.0
    length, length_slope = 1.0, end_slope
    for attempt in range(80):
        if length_slope < 0:
            short, short_slope = length, length_slope
        else:
            long, long_slope = length, length_slope
        if long == math.inf:
            if short >= _LONGEST:
                break
            length = min(short * (1 + min(2 * short_slope / slope + 0.4, 1)), _LONGEST)
        elif (long - short) * (long_slope - short_slope) < -0.01 * short * slope:
            break
        else:
            # Interpolate at first. Scores that fly far make the slope a staircase: halve that.
            share = short_slope / (short_slope - long_slope) if attempt < 4 else 0.5
            length = short + (long - short) * min(max(share, 0.1), 0.9)
            if attempt >= 2 and long > 30 * short:
                length = math.sqrt(short * long) if short else long / 30
        value, length_slope = objective.between(start, end, length)
        if abs(length_slope) <= -0.1 * slope and value <= _ceiling(objective, start):
            return length
    return short


def leap(objective: Objective, earlier: np.ndarray, point: Point) -> Point:
    """Go on from `point` the way it came from `earlier`, as far as that helps and no sign changes.

    Where rounding hides a valley's floor from the Hessian, short steps all point along it.
    """
    best, weights = point, point.parameters
    for length in 3.0 ** np.arange(-1, 12):
        target = weights + length * (weights - earlier)
        target[:-1] *= target[:-1] * weights[:-1] > 0
        if not (reached := objective.at(target, point)).value < best.value:
            break
        best = reached
    return best


def last_step(
    objective: Objective, point: Point, target: np.ndarray, n_iter: int, most_move: float
) -> np.ndarray | None:
    """The final parameters, or None if the step turns out to move a score by over `most_move`.

    A step so small needs no pass to check it, unless outliers are about. They show themselves by
    swinging, or by making the fit a long one. A tiny step can throw a saturated outlier to the
    wrong side, or start another on its way to saturation, beyond which there is more to gain.
    """
    if not point.has_outliers and n_iter <= 12:
        return target
    end = objective.at(target, point)
    if not end.value <= _ceiling(objective, point):
        return point.parameters
    return None if end.move > most_move else target


def first_stretch(objective: Objective, gain: float) -> float:
    """Newton's first step is least squares, which falls short of the optimum by 1 - R².

    That is exact for normal columns and even classes, and is trusted less as they get uneven.
    """
    totals = objective.class_totals
    explained = 2 * gain / (totals.sum() * (len(totals) - 1))
    evenness = min(1.5 * totals.min() / totals.mean(), 1)
    return 1 / (1 - evenness * min(explained, 0.75)) if explained < 1 else 1
