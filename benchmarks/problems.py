"""The convex problems that the benchmarks fit, and an objective that judges any answer to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from benchmarks.harness import REFERENCE_DATA, fashion_mnist


@dataclass(frozen=True)
class Problem:
    X: Any
    y: np.ndarray
    C: float = 1.0
    l1_ratio: float = 0.0
    fit_intercept: bool = True
    weights: np.ndarray | None = None

    @property
    def settings(self) -> dict[str, Any]:
        return {"C": self.C, "l1_ratio": self.l1_ratio, "fit_intercept": self.fit_intercept}

    def objective(self, coef: np.ndarray, intercept: Any = 0.0) -> float:
        """In float64, and from SciPy rather than from Ogive."""
        coef = np.asarray(coef, np.float64).reshape(-1, self.X.shape[1])
        scores = np.asarray(self.X @ coef.T) + np.asarray(intercept, np.float64)
        if len(coef) == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(scores)), self.y]
        loss = losses.sum() if self.weights is None else losses @ self.weights
        penalty = self.l1_ratio * abs(coef).sum() + (1 - self.l1_ratio) / 2 * (coef**2).sum()
        return float(loss + penalty / self.C)


def draw_labels(rng: np.random.Generator, X: Any, weights: np.ndarray, spread: float) -> Any:
    """Labels from a logistic model whose scores have the standard deviation `spread`."""
    scores = X @ weights
    scores = spread * (scores - scores.mean(axis=0)) / scores.std()
    if scores.ndim == 1:
        return (rng.logistic(size=len(scores)) < scores).astype(int)
    return (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def small() -> Problem:
    from sklearn.datasets import load_breast_cancer

    return Problem(*load_breast_cancer(return_X_y=True))


def cats() -> Problem:
    import h5py

    with h5py.File(REFERENCE_DATA / "course" / "train_catvnoncat.h5") as file:
        return Problem(file["train_set_x"][:].reshape(209, -1) / 255, file["train_set_y"][:])


def easy(
    n_rows: int, n_columns: int, n_classes: int = 2, seed: int = 0, **settings: Any
) -> Problem:
    """Independent normal columns."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns))
    weights = rng.standard_normal((n_columns, n_classes) if n_classes > 2 else n_columns)
    return Problem(X, draw_labels(rng, X, weights, 1.5), **settings)


def raw(n_rows: int, n_columns: int, n_classes: int = 2, seed: int = 0, **settings: Any) -> Problem:
    """Correlated columns, a fifth skewed and a fifth rare flags, with offsets and mixed scales."""
    rng = np.random.default_rng(seed)
    n_factors = max(n_columns // 10, 1)
    X = rng.standard_normal((n_rows, n_factors)) @ rng.standard_normal((n_factors, n_columns))
    X = (X / n_factors**0.5 + 0.5 * rng.standard_normal(X.shape)) / 1.12
    fifth = n_columns // 5
    X[:, :fifth] = np.exp(X[:, :fifth].clip(max=5))
    weights = rng.standard_normal((n_columns, n_classes) if n_classes > 2 else n_columns)
    X[:, n_columns - fifth :] = rng.random((n_rows, fifth)) < np.geomspace(1e-3, 0.05, fifth)
    y = draw_labels(rng, X, weights, 2.0)
    measured = X[:, : n_columns - fifth]
    measured += rng.uniform(0, 10, measured.shape[1])
    measured *= 10 ** rng.uniform(-1, 3, measured.shape[1])
    return Problem(X, y, **settings)


def shirts() -> Problem:
    pixels, labels = fashion_mnist()
    kept = (labels == 0) | (labels == 6)
    return Problem(pixels[kept] / 255, (labels[kept] == 6).astype(int))


def clothes() -> Problem:
    pixels, labels = fashion_mnist()
    return Problem(pixels[:20_000] / np.float32(255), labels[:20_000])


def garments(n_rows: int, classes: tuple[int, ...], **settings: Any) -> Problem:
    """Some classes of Fashion-MNIST's test pictures."""
    pixels, labels = fashion_mnist("t10k")
    kept = np.flatnonzero(np.isin(labels, classes))[:n_rows]
    return Problem(pixels[kept] / 255, np.searchsorted(classes, labels[kept]), **settings)


def embeddings(n_rows: int, n_columns: int, n_classes: int, seed: int = 0) -> Problem:
    """float32 clouds about the classes' centres, whose variances fall off as a backbone's do."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % n_classes
    X = rng.standard_normal((n_rows, n_columns)) + rng.normal(0, 0.12, (n_classes, n_columns))[y]
    mixing = rng.normal(0, 0.25, (n_columns, n_columns)) / np.arange(1, n_columns + 1) ** 0.5
    return Problem((X @ mixing.T + 0.3).astype(np.float32), y)


def text(n_rows: int = 200_000, n_words: int = 100_000, seed: int = 0, **settings: Any) -> Problem:
    """tf-idf of documents whose words follow Zipf's law: about 70 different words in each."""
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(seed)
    lengths = rng.poisson(rng.gamma(4, 21, n_rows)) + 1
    frequency = 1 / (np.arange(n_words) + 3.0)
    words = np.searchsorted(np.cumsum(frequency / frequency.sum()), rng.random(lengths.sum()))
    # A third of a document's words come from its topic, which ranks the vocabulary its own way.
    topics = np.repeat(rng.integers(1, 100, n_rows), lengths) * (rng.random(len(words)) < 1 / 3)
    words = rng.permutation(n_words)[(words + topics * (n_words // 100)) % n_words].astype(np.int32)
    starts = np.append(0, lengths.cumsum()).astype(np.int32)
    counts = sparse.csr_matrix((np.ones(len(words)), words, starts), (n_rows, n_words))
    counts.sum_duplicates()
    X = TfidfTransformer().fit_transform(counts)
    weights = rng.standard_normal(n_words) * (rng.random(n_words) < 0.3)
    return Problem(X, draw_labels(rng, X, weights, 4.0), **settings)


def neighbours(
    n_rows: int = 2000, n_columns: int = 10_000, seed: int = 0, **settings: Any
) -> Problem:
    """Wide and dense, each column correlated with the one before, and a hundredth of them used."""
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((n_columns, n_rows))
    for j in range(1, n_columns):
        columns[j] = 0.6 * columns[j - 1] + 0.8 * columns[j]
    X = np.ascontiguousarray(columns.T)
    weights = rng.standard_normal(n_columns) * (rng.random(n_columns) < 0.01)
    return Problem(X, draw_labels(rng, X, weights, 4.0), **settings)


def libsvm(name: str, **settings: Any) -> Problem:
    from sklearn.datasets import load_svmlight_file

    X, y = load_svmlight_file(REFERENCE_DATA / "sparse" / name)
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    return Problem(X, np.unique(y, return_inverse=True)[1], **settings)
