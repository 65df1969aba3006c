"""The figures that say how good a model's scores are."""

import numpy as np

from ogive import loss
from ogive.errors import InputError
from ogive.report.results import ClassFigures, Metrics

# Below this share, always guessing the other class is accurate enough to mislead.
RARE_SHARE = 0.2
_BLOCK_SCORES = 2**18


def check_threshold(threshold: float | None, classes: list[str]) -> None:
    if threshold is not None and len(classes) != 2:
        raise InputError(f"--threshold needs two classes, and this model has {len(classes)}.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"--threshold is a probability, from 0 to 1, not {threshold:g}.")


def decide(probabilities: np.ndarray, threshold: float | None = None) -> np.ndarray:
    """The likeliest class, or the second of two wherever its probability reaches `threshold`."""
    if threshold is None:
        return probabilities.argmax(axis=1)
    return (probabilities[:, 1] >= threshold).astype(np.intp)


def measure(
    scores: np.ndarray, labels: np.ndarray, classes: list[str], threshold: float | None = None
) -> Metrics:
    n, n_classes = len(labels), len(classes)
    confusion, total_loss = np.zeros((n_classes, n_classes), np.int64), 0.0
    for rows in _blocks(scores):
        true = labels[rows]
        np.add.at(confusion, (true, decide(loss.probabilities(scores[rows]), threshold)), 1)
        total_loss -= loss.log_probabilities(scores[rows])[np.arange(len(true)), true].sum()
    counts, right = confusion.sum(axis=1), confusion.diagonal()
    metrics = Metrics(
        n=n,
        accuracy=float(right.sum() / n),
        accuracy_interval=wilson_interval(int(right.sum()), n),
        baseline=float(counts.max() / n),
        log_loss=float(total_loss / n),
        auc=mean_auc(scores, labels),
        per_class=[
            ClassFigures(
                name=name, n=int(count), precision=_share(hits, chosen), recall=_share(hits, count)
            )
            for name, count, hits, chosen in zip(
                classes, counts, right, confusion.sum(axis=0), strict=True
            )
        ],
        confusion=confusion.tolist(),
    )
    if n_classes == 2:
        metrics["threshold"] = 0.5 if threshold is None else threshold
        rare = int(counts.argmin())
        if 0 < counts[rare] < RARE_SHARE * n:
            metrics["rare_class"] = classes[rare]
            metrics["lift"] = lift(scores[:, 0] if rare else -scores[:, 0], labels == rare)
    return metrics


def auc(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The chance that a positive example outscores a negative one, a tie counting half."""
    positives, negatives = scores[is_positive], scores[~is_positive]
    positives.sort()
    negatives.sort()
    beaten = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right")) / 2
    return float(beaten / len(positives) / len(negatives))


def mean_auc(scores: np.ndarray, labels: np.ndarray) -> float | None:
    """With more than two classes, the mean AUC of each against the rest."""
    present = np.unique(labels)
    if len(present) < 2:
        return None
    if scores.shape[1] == 1:
        return auc(scores[:, 0], labels == 1)
    log_totals = np.concatenate(
        [scores[rows, 0] - loss.log_probabilities(scores[rows])[:, 0] for rows in _blocks(scores)]
    )
    return float(np.mean([auc(scores[:, k] - log_totals, labels == k) for k in present]))


def lift(scores: np.ndarray, is_positive: np.ndarray) -> float:
    """The rate of positives in the highest-scoring tenth, over their rate overall."""
    tenth = max(len(scores) // 10, 1)
    lowest = np.partition(scores, -tenth)[-tenth]
    above = scores > lowest
    # Examples tied at the edge fill the remaining places at their own average rate.
    found = is_positive[above].sum() + (tenth - above.sum()) * is_positive[scores == lowest].mean()
    return float(found / tenth / is_positive.mean())


def wilson_interval(successes: int, n: int) -> list[float]:
    """The 95% interval for a share, which stays sound near 0 and 1."""
    z = 1.959964
    centre = (successes + z**2 / 2) / (n + z**2)
    reach = z * (successes * (n - successes) / n + z**2 / 4) ** 0.5 / (n + z**2)
    return [max(centre - reach, 0.0), min(centre + reach, 1.0)]


def _blocks(scores: np.ndarray) -> list[slice]:
    """Runs of rows, so that no step makes several copies of all the scores."""
    size = max(_BLOCK_SCORES // scores.shape[1], 1)
    return [slice(first, first + size) for first in range(0, len(scores), size)]


def _share(part: int | np.integer, whole: int | np.integer) -> float | None:
    return float(part / whole) if whole else None
