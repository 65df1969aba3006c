"""Each peer as a function from a problem and a tolerance to a fit that returns (coef, intercept).

What a peer needs done to the data first is done outside the fit that is timed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.problems import Problem

Fit = Callable[[], tuple[Any, Any]]


def _fitting(model: Any, problem: Problem) -> Fit:
    weights = {} if problem.weights is None else {"sample_weight": problem.weights}

    def fit() -> tuple[Any, Any]:
        model.fit(problem.X, problem.y, **weights)
        return model.coef_, model.intercept_ if problem.fit_intercept else 0.0

    return fit


def scikit_learn(solver: str, problem: Problem, tol: float) -> Fit:
    from sklearn.linear_model import LogisticRegression

    settings = problem.settings
    model = LogisticRegression(
        alpha=1 / settings.pop("C"), solver=solver, tol=tol, max_iter=5000, **settings
    )
    return _fitting(model, problem)


def intelex(solver: str, problem: Problem, tol: float) -> Fit:
    """Its estimator does not run on scikit-learn 1.10, so this calls the solver behind it."""
    from daal4py.sklearn.linear_model import logistic_path
    from sklearn.utils import check_X_y

    logistic_path._check_solver = lambda name, *_: name

    def fit() -> tuple[Any, Any]:
        X, y = check_X_y(problem.X, problem.y, dtype=[np.float64, np.float32], order="C")
        (found,), _, _ = logistic_path.logistic_regression_path_d4p(
            X,
            y,
            classes=np.unique(y),
            Cs=[problem.C],
            fit_intercept=problem.fit_intercept,
            solver=solver,
            tol=tol,
            max_iter=5000,
            check_input=False,
        )
        return (found[..., :-1], found[..., -1]) if problem.fit_intercept else (found, 0.0)

    return fit


def glum(problem: Problem, tol: float) -> Fit:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(
        family="binomial",
        alpha=1 / (problem.C * len(problem.y)),
        l1_ratio=problem.l1_ratio,
        fit_intercept=problem.fit_intercept,
        gradient_tol=tol,
    )
    return _fitting(model, problem)


def snap_ml(dual: bool, problem: Problem, tol: float) -> Fit:
    from snapml import LogisticRegression

    model = LogisticRegression(
        regularizer=1 / problem.C,
        penalty="l1" if problem.l1_ratio else "l2",
        dual=dual,
        fit_intercept=False,
        tol=tol,
        n_jobs=2,
        max_iter=5000,
    )
    return _fitting(model, problem)


def liblinear(solver: int, problem: Problem, tol: float) -> Fit:
    from liblinear import liblinearutil

    data = liblinearutil.problem(problem.y, sparse.csr_matrix(problem.X))

    def fit() -> tuple[Any, Any]:
        model = liblinearutil.train(data, f"-s {solver} -c {problem.C} -e {tol} -q")
        weights = np.ctypeslib.as_array(model.w, (problem.X.shape[1],))
        return weights * (1 if model.get_labels()[0] == 1 else -1), 0.0

    return fit


def skglm(problem: Problem, tol: float) -> Fit:
    from skglm import SparseLogisticRegression

    model = SparseLogisticRegression(
        alpha=1 / (problem.C * len(problem.y)),
        l1_ratio=problem.l1_ratio,
        fit_intercept=problem.fit_intercept,
        tol=tol,
        max_iter=200,
    )
    return _fitting(model, problem)


def adelie(problem: Problem, tol: float) -> Fit:
    import adelie

    is_sparse, n_classes = sparse.issparse(problem.X), problem.y.max() + 1
    columns = sparse.csc_matrix(problem.X) if is_sparse else np.asfortranarray(problem.X)

    def fit() -> tuple[Any, Any]:
        state = adelie.grpnet(
            adelie.matrix.sparse(columns) if is_sparse else columns,
            adelie.glm.binomial(problem.y.astype(float)),
            lmda_path=np.array([1 / (problem.C * len(problem.y))]),
            alpha=problem.l1_ratio,
            intercept=problem.fit_intercept,
            tol=tol**2,
            irls_tol=tol**2,
            early_exit=False,
            progress_bar=False,
        )
        if not state.betas.shape[0]:  # It gave up.
            return np.zeros(problem.X.shape[1]), 0.0
        return state.betas[-1].toarray(), state.intercepts[-1]

    assert n_classes == 2
    return fit


PEERS: dict[str, Callable[[Problem, float], Fit]] = {
    **{
        name: partial(scikit_learn, name)
        for name in ("lbfgs", "newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram", "saga")
    },
    "intelex lbfgs": partial(intelex, "lbfgs"),
    "intelex newton-cg": partial(intelex, "newton-cg"),
    "glum": glum,
    "Snap ML dual": partial(snap_ml, True),
    "Snap ML primal": partial(snap_ml, False),
    "LIBLINEAR primal": partial(liblinear, 0),
    "LIBLINEAR dual": partial(liblinear, 7),
    "LIBLINEAR L1": partial(liblinear, 6),
    "skglm": skglm,
    "adelie": adelie,
}
