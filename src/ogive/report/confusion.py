"""What stands in for a confusion matrix that has too many classes to be read."""

import numpy as np

MOST_GRID_CLASSES = 12
_MOST_MIX_UPS = 10


def commonest_mix_ups(confusion: np.ndarray) -> list[list[int]]:
    """The true and the predicted class of the largest cells off the diagonal."""
    is_mistake = (confusion > 0) & ~np.eye(len(confusion), dtype=bool)
    largest = np.argsort(-confusion[is_mistake], kind="stable")[:_MOST_MIX_UPS]
    return np.argwhere(is_mistake)[largest].tolist()
