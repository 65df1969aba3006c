"""Which of a table's numbers are worth a curve, judged by what straight lines leave unexplained."""

import math

import numpy as np

from ogive.features.tables.numbers import Number, as_numbers, spread_quantiles
from ogive.workflow.dataset import Sample
from ogive.workflow.trials import Trial

# Curves on this many rows times numbers times outputs cost little, and are tried on no evidence.
_CHEAP_VALUES = 150_000
# Beyond this many, as in a table of pixels, more curves add minutes and gain next to nothing.
_DEAR_VALUES = 10_000_000
# Among more numbers than this, and than rows, a bend in a weak one cannot be told from luck.
_FEWEST_TESTED = 1000
_MOST_HALVINGS = 5
_LIKELY_BEND = 2.0  # standard errors


def columns_to_bend(linear: Trial, sample: Sample) -> list[str]:
    encoders, frame = linear.features.encoding.encoders, sample.values.frame
    names = [encoder.column for encoder in encoders if isinstance(encoder, Number)]
    n_scores = len(frame) * len(linear.solution.intercept)
    n_cheap, n_affordable = _CHEAP_VALUES // n_scores, max(_DEAR_VALUES // n_scores, 32)
    if len(names) <= n_cheap:
        return names
    if len(names) > (most := max(len(frame), _FEWEST_TESTED)):
        names = _weightiest(linear)[:most]
    residuals = linear.residuals(sample)
    evidence = np.array([_evidence(as_numbers(frame[name]), *residuals) for name in names])
    by_luck = math.sqrt(2 * math.log(1 + len(names) / 4))  # A few straight ones get this far.
    count = np.clip((evidence > max(_LIKELY_BEND, by_luck)).sum(), n_cheap, n_affordable)
    return [names[position] for position in np.argsort(-evidence, kind="stable")[:count]]


def _weightiest(linear: Trial) -> list[str]:
    """The numbers, by the size of their weights."""
    encoding, sizes = linear.features.encoding, abs(linear.solution.coef).max(axis=0)
    pairs = zip(encoding.encoders, encoding.starts, strict=False)
    size_of = {each.column: sizes[start] for each, start in pairs if isinstance(each, Number)}
    return sorted(size_of, key=lambda name: -size_of[name])


def _evidence(values: np.ndarray, residuals: np.ndarray, variances: np.ndarray) -> float:
    """The score test of a step for each range of `values`, at the fineness that tells the most.

    Where the truth is straight, the statistic is about chi-squared.
    """
    is_present = ~np.isnan(values)
    values = values[is_present]
    ranges = spread_quantiles(values, 2**_MOST_HALVINGS).searchsorted(values)
    sums, errors = (
        np.array([np.bincount(ranges, line[is_present]) for line in lines])
        for lines in (residuals, variances)
    )
    clearest = -np.inf
    for halvings in range(_MOST_HALVINGS):
        starts = np.arange(0, sums.shape[1], 2**halvings)
        if (freedom := (len(starts) - 1) * len(sums)) > 0:
            merged, error = (np.add.reduceat(each, starts, axis=1) for each in (sums, errors))
            statistic = (merged**2 / (error + 0.1)).sum()
            clearest = max(clearest, (statistic - freedom) / (2 * freedom) ** 0.5)
    return clearest
