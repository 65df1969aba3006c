"""Whether a picture is like those that a model was trained on, judged in feature space.

A picture's distance is its mean cosine distance to its nearest training pictures. Measuring each
training picture against the others shows which distances are ordinary. A blank frame lies
only just beyond those, or within them when a class is "everything else", so blanks get a test of
their own: a picture must not be much nearer to one than to the training pictures.
"""

from dataclasses import dataclass

import numpy as np

_NEIGHBOURS = 5
# Bounds the model file, and the time that a prediction takes.
_MOST_REFERENCES = 4000
# New pictures stray further than training's own: 0.5% of these became 1 to 2% of those.
_LIMIT_QUANTILE = 0.995
# Of n training pictures, even the furthest is passed by one new picture in n. This allowance kept
# that near 2% or below, on photos, for 12 pictures and more.
_SMALL_SAMPLE = 5
# The oddest training pictures vouch for nothing, or one blank placeholder would admit all blanks.
_REFERENCE_QUANTILE = 0.97
_NEAR_BLANK = 0.4


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Embeddings of training pictures and of blank frames, and the largest ordinary distance."""

    references: np.ndarray
    blanks: np.ndarray
    limit: float

    @classmethod
    def fit(cls, embeddings: np.ndarray, blanks: np.ndarray) -> Familiarity:
        sample = np.random.default_rng(0).permutation(len(embeddings))[:_MOST_REFERENCES]
        # Copies would make every picture seem to have a close neighbour.
        rows = np.unique(_directions(embeddings[sample]).astype(np.float16), axis=0)
        if len(rows) <= _NEIGHBOURS:
            return cls(rows, blanks[:0], 2.0)  # Too few to judge by. No distance exceeds 2.
        similarities = _similarities(rows, rows)
        np.fill_diagonal(similarities, -1)
        distances = _distances(similarities)
        is_typical = distances <= np.quantile(distances, _REFERENCE_QUANTILE, method="higher")
        median, limit = np.quantile(_distances(similarities[:, is_typical]), [0.5, _LIMIT_QUANTILE])
        limit += (limit - median) * _SMALL_SAMPLE / len(rows)
        # Where training holds blank frames in numbers, they are familiar.
        is_foreign = _distances(_similarities(blanks, rows)) > _NEAR_BLANK
        return cls(rows[is_typical], _directions(blanks[is_foreign]), float(limit))

    def is_unfamiliar(self, embeddings: np.ndarray) -> np.ndarray:
        distances = _distances(_similarities(embeddings, self.references))
        to_blank = 1 - _similarities(embeddings, self.blanks).max(axis=1, initial=-1)
        return (distances > self.limit) | (to_blank < distances / 2)


def _directions(embeddings: np.ndarray) -> np.ndarray:
    rows = embeddings.astype(np.float32)
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12)


def _similarities(embeddings: np.ndarray, references: np.ndarray) -> np.ndarray:
    return _directions(embeddings) @ references.astype(np.float32).T


def _distances(similarities: np.ndarray) -> np.ndarray:
    count = min(_NEIGHBOURS, similarities.shape[1])
    return 1 - np.partition(similarities, -count, axis=1)[:, -count:].mean(axis=1)
