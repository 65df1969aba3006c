"""A shortcut for gradient descent on few rows with many columns, such as 209 pictures.

The first layer's gradient, X.T @ dz, is a combination of the rows of X, so descent never moves its
weights out of their span. In an orthonormal basis Q of that span, X = coordinates @ Q.T, and the
same descent runs on n columns instead of d, with the same cost at every step.
"""

import numpy as np
from scipy import sparse

from ogive.arrays import Array


class RowSpan:
    def __init__(self, X: Array) -> None:
        self._X = X.astype(np.float64, copy=False)
        gram = self._X @ self._X.T
        eigenvalues, vectors = np.linalg.eigh(gram.toarray() if sparse.issparse(gram) else gram)
        real = eigenvalues > eigenvalues[-1] * len(eigenvalues) * np.finfo(np.float64).eps
        lengths = np.sqrt(eigenvalues[real])
        self.coordinates = vectors[:, real] * lengths
        # Q = X.T @ mixture, which is never formed.
        self._mixture = vectors[:, real] / lengths

    def narrow(self, weights: np.ndarray) -> np.ndarray:
        """Q.T @ weights: weights that give the same scores on `coordinates`."""
        return self._mixture.T @ (self._X @ weights)

    def widen(self, weights: np.ndarray) -> np.ndarray:
        """Q @ weights: back to the columns of X."""
        return self._X.T @ (self._mixture @ weights)
