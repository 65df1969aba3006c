"""How far to go along a step. After one pass, every other length is judged from stored scores."""

import numpy as np

from ogive.solvers.objective import Objective, Point

_LONGEST = 8.0


def advance(objective: Objective, start: Point, step: np.ndarray, stretch: bool) -> Point | None:
    """A lower point along `step`, or None if there is none.

    `stretch` allows a second pass to go further, where the next step would be dear.
    """
    slope = float(np.vdot(start.gradient, step))
    ceiling = start.value * (1 + objective.noise)
    end = objective.at(start.parameters + step, start)
    while not np.isfinite(end.value):
        step, slope = step * 1e-6, slope * 1e-6
        end = objective.at(start.parameters + step, start)
    end_slope = float(np.vdot(end.gradient, step))
    if end.value <= ceiling and end_slope <= -0.8 * slope:
        if not (stretch and end_slope < 0.2 * slope and end.move > 1):
            return end
    length = _best_length(objective, start, end, slope, end_slope)
    return objective.at(start.parameters + length * step, start) if length else None


def _best_length(
    objective: Objective, start: Point, end: Point, slope: float, end_slope: float
) -> float:
    """Close in on the length at which the slope is nearly flat."""
    short, short_slope, long, long_slope = 0.0, slope, np.inf, 0.0
    length, length_slope = 1.0, end_slope
    for _ in range(40):
        if length_slope < 0:
            short, short_slope = length, length_slope
        else:
            long, long_slope = length, length_slope
        if short >= _LONGEST or long < 1.05 * short:
            break
        if long == np.inf:
            length = min(short * (1 + min(2 * short_slope / slope + 0.4, 1)), _LONGEST)
        else:
            share = short_slope / (short_slope - long_slope)
            length = short + (long - short) * min(max(share, 0.1), 0.9)
            # Scores that fly far make the slope a staircase, to be searched by its logarithm.
            safe = max(short, 0.5 / max(end.move, 1e-300))
            if long > 30 * safe:
                length = min(length, np.sqrt(safe * long))
        value, length_slope = objective.between(start, end, length)
        if abs(length_slope) <= -0.1 * slope and value <= start.value * (1 + objective.noise):
            return length
    return short
