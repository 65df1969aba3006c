"""Any number of predictions, reduced to the few hundred points that a chart can show."""

from dataclasses import dataclass

import numpy as np

MOST_POINTS = 150
MOST_BINS = 10


@dataclass(frozen=True)
class Ranking:
    """What is found by flagging every example whose probability reaches each threshold."""

    thresholds: np.ndarray
    flagged: np.ndarray
    hits: np.ndarray
    n: int
    n_positive: int

    @classmethod
    def of(
        cls,
        probabilities: np.ndarray,
        is_positive: np.ndarray,
        thresholds: np.ndarray | None = None,
    ) -> Ranking:
        """By default the thresholds fall, from flagging nothing to flagging everything."""
        everyone, positives = np.sort(probabilities), np.sort(probabilities[is_positive])
        if thresholds is None:
            # The positives get points of their own, or a rare class would be a single step.
            chosen = np.concatenate([_evenly(everyone), _evenly(positives), [np.inf]])
            thresholds = np.unique(chosen)[::-1]
        return cls(
            thresholds,
            flagged=len(everyone) - everyone.searchsorted(thresholds),
            hits=len(positives) - positives.searchsorted(thresholds),
            n=len(everyone),
            n_positive=len(positives),
        )

    @property
    def false_alarms(self) -> np.ndarray:
        return self.flagged - self.hits

    @property
    def recall(self) -> np.ndarray:
        return _shares(self.hits, self.n_positive)

    @property
    def precision(self) -> np.ndarray:
        return _shares(self.hits, self.flagged)

    @property
    def false_alarm_rate(self) -> np.ndarray:
        return _shares(self.false_alarms, self.n - self.n_positive)

    @property
    def accuracy(self) -> np.ndarray:
        return 1 - (self.false_alarms + self.n_positive - self.hits) / self.n


def calibration(claimed: np.ndarray, came_true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean claimed probability and the observed rate, in bins of about equal size."""
    n_bins = min(max(len(claimed) // 20, 2), MOST_BINS)
    edges = np.quantile(claimed, np.arange(1, n_bins) / n_bins)
    bins = edges.searchsorted(claimed)
    counts = np.bincount(bins)
    used = counts > 0
    return (
        np.bincount(bins, claimed)[used] / counts[used],
        np.bincount(bins, came_true)[used] / counts[used],
    )


def _evenly(values: np.ndarray) -> np.ndarray:
    return values[np.linspace(0, len(values) - 1, min(len(values), MOST_POINTS), dtype=int)]


def _shares(parts: np.ndarray, wholes: np.ndarray | int) -> np.ndarray:
    """NaN where there is no whole to take a share of."""
    return parts / np.where(wholes, wholes, np.nan)
