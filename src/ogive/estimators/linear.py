"""What the two logistic estimators share: checking the problem, and predicting."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from inspect import signature
from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import (
    Hidden,
    Interval,
    StrOptions,
    validate_parameter_constraints,
)
from sklearn.utils.validation import check_is_fitted

from ogive.arrays import Array, is_tensor, namespace, to_numpy
from ogive.errors import InputError
from ogive.estimators.validation import check_features, encode_labels, row_weights
from ogive.loss import log_probabilities, probabilities
from ogive.matrix import LocalMatrix, Matrix, as_matrix, is_dask
from ogive.matrix.bad_values import UnusableColumn, refuse_values
from ogive.matrix.products import as_dense, dot, few_rows, stack_rows
from ogive.solvers import Solution

_NEWTON_NAMES = {"newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"}
_SOLVER_NAMES = {"auto", "lbfgs", "liblinear", "sag", "saga", *_NEWTON_NAMES}

UNSET = Hidden(StrOptions({"deprecated", "warn"}))
"""What scikit-learn's `get_params` holds for some parameters that were left alone."""


class Problem(NamedTuple):
    matrix: Matrix
    labels: Array
    weights: Array | None


def _best_class(scores: Array) -> Array:
    return (scores[:, 0] > 0) * 1 if scores.shape[1] == 1 else scores.argmax(1)


def _score(X: Any, weights: np.ndarray, intercept: np.ndarray, finish: Callable) -> Array:
    """`finish` of the scores, a block at a time while they are in cache."""
    matrix = as_matrix(X)
    dtype = np.promote_types(matrix.dtype, weights.dtype)
    weights, intercept = matrix.place(weights, dtype), matrix.place(intercept, dtype)

    def score_part(part: LocalMatrix) -> tuple[None, tuple[list[Array]]]:
        results = []
        for rows in part.blocks(len(intercept)):
            scores = dot(part.rows(rows, dtype), weights)
            scores += intercept
            if not namespace(scores).isfinite(scores).all():
                refuse_values(part)
            results.append(finish(scores))
        return None, (results,)

    with matrix.computing(), np.errstate(invalid="ignore", over="ignore"):
        return stack_rows(matrix.sweep(score_part)[1][0])


class LinearClassifier(ClassifierMixin, BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "penalty": [StrOptions({"l1", "l2", "elasticnet", "deprecated"}), None],
        "dual": ["boolean", UNSET],
        "tol": [Interval(Real, 0, None, closed="left")],
        "fit_intercept": ["boolean"],
        "intercept_scaling": [Interval(Real, 0, None, closed="neither"), UNSET],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "random_state": ["random_state"],
        "solver": [StrOptions(_SOLVER_NAMES)],
        "max_iter": [Interval(Integral, 0, None, closed="left"), None],
        "verbose": ["verbose"],
        "n_jobs": [None, Integral],
    }
    class_weight: Any
    max_iter: int | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in signature(cls).parameters.items()}

    def _validate_params(self) -> None:
        """Checking the defaults as well would take a quarter of a small fit's time."""
        changed = {
            name: value
            for name, default in self._defaults().items()
            if (value := getattr(self, name)) is not default
        }
        validate_parameter_constraints(self._parameter_constraints, changed, type(self).__name__)

    def _setting(self, name: str) -> Any:
        """A parameter's value, or its default if it is `UNSET`."""
        value = getattr(self, name)
        return self._defaults()[name] if UNSET.constraint.is_satisfied_by(value) else value

    def _read_problem(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        X = check_features(self, X, reset=True, finite=False)
        if is_dask(X):
            from ogive.estimators.lazy import read_lazy_problem

            matrix: Matrix
            lazy = read_lazy_problem(X, y, sample_weight, self.class_weight)
            classes, totals, matrix, labels, weights = lazy
        else:
            matrix, (classes, labels) = as_matrix(X), encode_labels(y, *X.shape)
            weights = row_weights(classes, labels, sample_weight, self.class_weight)
            totals = np.ones(len(classes)) if weights is None else np.bincount(labels, weights)
        if np.count_nonzero(totals) < 2:
            raise InputError(
                "A classifier needs at least 2 classes with weight, but the data contains only "
                f"one class: {classes.tolist()[totals.argmax()]!r}."
            )
        self.classes_ = classes
        return Problem(matrix, labels, weights)

    @contextmanager
    def _naming_columns(self) -> Iterator[None]:
        try:
            yield
        except UnusableColumn as error:
            if hasattr(self, "feature_names_in_"):
                error.column = self.feature_names_in_[error.column]
            raise error.with_traceback(None) from None

    def _keep(self, solution: Solution, X: Any, matrix: Matrix) -> None:
        parameters = solution.parameters
        if str(getattr(X, "dtype", "")).endswith("float32") and isinstance(matrix, LocalMatrix):
            # float32 in, float32 out, unless large terms that cancel would lose the optimum.
            terms = abs(few_rows(matrix, 16)) @ matrix.place(abs(parameters[:-1]))
            if float(terms.max()) < 1000 and not solution.needs_float64:
                parameters = parameters.astype(np.float32)
        self.coef_, self.intercept_ = parameters[:-1].T.copy(), parameters[-1].copy()
        self.converged_, self.gap_ = bool(solution.converged), float(solution.gap)
        if solution.separable:
            message = (
                "The classes are separable, wholly or in part, so no finite optimum exists without "
                "a penalty: some weights could grow for ever. Use a finite C."
            )
        elif self.max_iter is not None and solution.n_iter >= self.max_iter:
            message = (
                f"The fit failed to converge in max_iter={self.max_iter} steps: leave it unset."
            )
        else:
            message = "The fit failed to converge: rounding stopped it. Look for extreme values."
        if not solution.converged:
            warnings.warn(message, ConvergenceWarning, stacklevel=4)

    def _from_scores(self, X: Any, finish: Callable[[Array], Array]) -> Array:
        if not hasattr(self, "coef_"):
            check_is_fitted(self, "coef_")
        coef = as_dense(self.coef_)
        if not hasattr(self, "n_features_in_"):
            self.n_features_in_ = coef.shape[1]
        X = check_features(self, X, reset=False, finite=False)
        weights = coef.T if coef.dtype.kind == "f" else coef.T.astype(float)
        arguments = weights, np.broadcast_to(self.intercept_, len(coef)), finish
        if is_dask(X):
            from ogive.estimators.lazy import map_rows

            return map_rows(X, _score, *arguments)
        with self._naming_columns():
            return _score(X, *arguments)

    def decision_function(self, X: Any) -> Array:
        """The scores: shape (n_rows,) for two classes, else (n_rows, n_classes)."""
        return self._from_scores(X, lambda scores: scores[:, 0] if scores.shape[1] == 1 else scores)

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of `classes_`."""
        return self._from_scores(X, probabilities)

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`, which stays finite where that rounds to zero."""
        return self._from_scores(X, log_probabilities)

    def predict(self, X: Any) -> Array:
        """The likeliest class. Tensors give a tensor, unless the classes are text."""

        def name(scores: Array) -> Array:
            best, classes = _best_class(scores), np.asarray(self.classes_)
            if is_tensor(best) and classes.dtype.kind in "fiub":
                return namespace(best).asarray(classes, device=best.device)[best]
            return classes[to_numpy(best)]

        return self._from_scores(X, name)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that `predict` gets right."""
        if is_dask(X):
            from ogive.estimators.lazy import lazy_accuracy

            return lazy_accuracy(self.predict(X), y, sample_weight)
        from sklearn.metrics import accuracy_score

        y, weights = to_numpy(y), None if sample_weight is None else to_numpy(sample_weight)
        y = y.ravel() if 1 in y.shape else y
        return float(accuracy_score(y, to_numpy(self.predict(X)), sample_weight=weights))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse array, which is smaller after an L1 fit."""
        from scipy.sparse import csr_array

        check_is_fitted(self, "coef_")
        self.coef_ = csr_array(self.coef_)
        return self

    def densify(self) -> Self:
        """Undo `sparsify`."""
        check_is_fitted(self, "coef_")
        if hasattr(self.coef_, "toarray"):
            self.coef_ = self.coef_.toarray()
        return self
