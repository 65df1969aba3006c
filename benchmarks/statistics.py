"""`ogive.summarize`, separation check included, against the peers that give standard errors."""

import warnings
from collections.abc import Iterator

import numpy as np

import ogive
from benchmarks import problems
from benchmarks.harness import Result, best_time


def _glum_errors(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    from glum import GeneralizedLinearRegressor

    model = GeneralizedLinearRegressor(family="binomial", alpha=0).fit(X, y)
    return model.std_errors(X, y, robust=False, dispersion=1.0)


def _statsmodels_errors(X: np.ndarray, y: np.ndarray) -> np.ndarray:
    import statsmodels.api as sm

    model = (sm.Logit if y.max() == 1 else sm.MNLogit)(y, sm.add_constant(X))
    with warnings.catch_warnings(action="ignore"):
        return model.fit(disp=0).bse.T


_PEERS = {"glum": _glum_errors, "statsmodels": _statsmodels_errors}


def _race(name: str, problem: problems.Problem, peer: str, target: float | None) -> Result:
    X, y = problem.X, problem.y
    errors = {}
    seconds = best_time(lambda: errors.update(ours=ogive.summarize(X, y).std_error), budget=2)
    peer_seconds = best_time(lambda: errors.update(theirs=_PEERS[peer](X, y)), budget=2)
    difference = np.abs(errors["theirs"] / errors["ours"] - 1).max()
    return Result(name, seconds, peer, peer_seconds, target, f"errors differ by {difference:.0e}")


def standard_errors() -> Iterator[Result]:
    tall = problems.raw(500_000, 100)
    yield _race("standard errors, tall raw", tall, "glum", 3)
    yield _race("standard errors, tall raw", tall, "statsmodels", 15)
    yield _race("standard errors, 400 x 5", problems.easy(400, 5), "statsmodels", 1)
    yield _race("standard errors, 4 classes", problems.easy(50_000, 20, 4), "statsmodels", None)


BENCHMARKS = {"standard-errors": standard_errors}
