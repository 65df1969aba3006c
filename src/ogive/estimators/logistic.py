"""scikit-learn's LogisticRegression, with nothing to choose but the penalty."""

from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import _fit_context
from sklearn.utils._param_validation import Interval

from ogive.errors import InputError
from ogive.estimators.linear import UNSET, LinearClassifier
from ogive.solvers import Solution, solve


class LogisticRegression(LinearClassifier):
    """Logistic regression that ends at its optimum, on raw columns, with no solver to choose.

    It minimises `C * sum(weight * log_loss) + l1_ratio * |W|_1 + (1 - l1_ratio) / 2 * |W|^2`.
    The intercept bears no penalty, and more than two classes share one softmax.

    Parameters
    ----------
    penalty : "l2", "l1", "elasticnet" or None, optional
        The older way to set `l1_ratio` to 0 or 1, or `C` to infinity.
    C : float, default=1.0
        How much the data counts against the penalty. `numpy.inf` means no penalty.
    alpha : float, default=1.0
        The penalty's strength, 1 / `C`. Set one or the other.
    l1_ratio : float, default=0.0
        The share of the penalty that is L1, which sets weights to exactly zero.
    tol : float, default=1e-6
        How far above its optimum the objective may end, relatively. Larger values act as 1e-6.
    fit_intercept : bool, default=True
    class_weight : dict or "balanced", optional
    max_iter : int, optional
        Unset, the fit runs until it has converged. Reaching a limit gives a warning.
    warm_start : bool, default=False
        Start from the last fit's weights.
    solver, dual, intercept_scaling, n_jobs, random_state, verbose
        Accepted so that scikit-learn code runs. They change nothing.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    coef_ : array of shape (1, n_features) for two classes, else (n_classes, n_features)
    intercept_ : array of shape (1,) or (n_classes,)
    converged_ : bool
    gap_ : float
        An estimate of how far the objective is above its optimum, relatively.
    n_iter_ : array of shape (1,)
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **LinearClassifier._parameter_constraints,
        "C": [Interval(Real, 0, None, closed="right"), UNSET],
        "alpha": [Interval(Real, 0, None, closed="left")],
        "l1_ratio": [Interval(Real, 0, 1, closed="both"), None],
        "warm_start": ["boolean"],
    }

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        alpha: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "auto",
        max_iter: int | None = None,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to X: an array, frame, sparse array, memory map, tensor, or Dask array or frame."""
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise InputError("l1_ratio must be specified when penalty is elasticnet.")
        matrix, labels, weights = self._read_problem(X, y, sample_weight)
        with self._naming_columns():
            solution = solve(
                matrix,
                labels,
                len(self.classes_),
                weights=weights,
                C=self._chosen_C(),
                l1_ratio={"l1": 1.0, "l2": 0.0}.get(self.penalty or "", float(self.l1_ratio or 0)),
                fit_intercept=self.fit_intercept,
                start=self._warm_start(),
                tol=self.tol,
                max_iter=self.max_iter,
            )
        self.n_iter_ = np.array([solution.n_iter], np.int32)
        self._keep(solution, X, matrix)
        return self

    def _chosen_C(self) -> float:
        C, alpha = float(self._setting("C")), float(self.alpha)
        if C != 1 and alpha != 1:
            raise InputError(f"Set C or alpha, not both: they are {C:g} and {alpha:g}.")
        return np.inf if self.penalty is None or not alpha else C / alpha

    def _warm_start(self) -> Solution | None:
        n_classes = len(self.classes_)
        shape = n_classes if n_classes > 2 else 1, self.n_features_in_
        if not (self.warm_start and hasattr(self, "coef_") and self.coef_.shape == shape):
            return None
        return Solution(np.vstack([self.densify().coef_.T, self.intercept_]), False, np.inf, 0)
