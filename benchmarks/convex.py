"""LogisticRegression and LogisticRegressionCV against the fastest peer for each kind of problem."""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.datasets import load_digits, load_iris
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks import problems
from benchmarks.harness import Result, best_time
from benchmarks.problems import Problem, easy, raw
from benchmarks.race import GAP, race
from ogive import LogisticRegression, LogisticRegressionCV

# Peers are listed with the likely winner first, since each later one stops once it has lost.
EASY = ["intelex lbfgs", "lbfgs", "newton-cg", "newton-cholesky"]
RAW = ["newton-cholesky", "glum", "newton-cg", "intelex newton-cg"]
PIXELS = ["newton-cg", "intelex newton-cg", "intelex lbfgs", "lbfgs"]
# These penalise an intercept, so they race without one.
SPARSE_L2 = ["Snap ML dual", "LIBLINEAR primal", "LIBLINEAR dual", "newton-cg", "newton-cholesky"]
SPARSE_L1 = ["LIBLINEAR L1", "newton-cd", "skglm", "adelie", "Snap ML primal"]
ELASTIC_NET = ["newton-cd", "adelie", "skglm"]
NO_INTERCEPT = {"fit_intercept": False}


def dense() -> Iterator[Result]:
    yield race("small", problems.small(), RAW, 2)
    yield race("wide", problems.cats(), PIXELS, 8)
    yield race("tall, easy", easy(500_000, 100, **NO_INTERCEPT), EASY, 4)
    yield race("tall, raw", raw(500_000, 100), ["glum", "newton-cholesky"], 10)
    yield race("pixels, 2 classes", problems.shirts(), [*PIXELS, "newton-cholesky"], 4)
    yield race("pixels, 10 classes", problems.clothes(), PIXELS[:3], 8)


def text() -> Iterator[Result]:
    problem = problems.text(C=10, **NO_INTERCEPT)
    yield race("text, L2", problem, SPARSE_L2[:4], 3)
    yield race(
        "text, L2, intercept", replace(problem, fit_intercept=True), ["newton-cg", "lbfgs"], 3
    )
    yield race("text, L1", replace(problem, C=1, l1_ratio=1), SPARSE_L1, 2)
    yield race("text, elastic net", replace(problem, C=1, l1_ratio=0.5), ELASTIC_NET)


def wide_l1() -> Iterator[Result]:
    problem = problems.neighbours(C=0.1, l1_ratio=1, **NO_INTERCEPT)
    yield race("wide, L1", problem, [*ELASTIC_NET, "LIBLINEAR L1"], 4)
    yield race("wide, elastic net", replace(problem, l1_ratio=0.5), ELASTIC_NET)


def libsvm() -> Iterator[Result]:
    for name in ("a9a", "w8a"):
        problem = problems.libsvm(name)
        yield race(f"{name}, L2", replace(problem, **NO_INTERCEPT), SPARSE_L2[1:] + SPARSE_L2[:1])
        yield race(f"{name}, L2, intercept", problem, [*RAW[:3], "lbfgs"])
        lasso = replace(problem, l1_ratio=1)
        peers = ["newton-cd-gram", "glum", *SPARSE_L1[:4]]
        yield race(f"{name}, L1", replace(lasso, **NO_INTERCEPT), peers)
        # With an intercept, glum does not finish on w8a, and adelie gives up.
        peers = ["newton-cd-gram", "newton-cd", "skglm"] + ["glum"] * (name == "a9a")
        yield race(f"{name}, L1, intercept", lasso, peers)


def newsgroups() -> Iterator[Result]:
    news = problems.libsvm("news20.t")
    yield race("news20.t, L2", replace(news, **NO_INTERCEPT), ["newton-cg"])
    yield race("news20.t, L2, intercept", news, ["newton-cg"])
    # newton-cd does not finish this in minutes.
    yield race("news20.t, softmax L1", replace(news, l1_ratio=1), ["saga"], limit=5)


def shapes() -> Iterator[Result]:
    """Other sizes, class counts, penalties and layouts."""
    yield race("iris", Problem(*load_iris(return_X_y=True)), ["newton-cholesky", "lbfgs"])
    yield race("digits", Problem(*load_digits(return_X_y=True)), ["newton-cg", "newton-cholesky"])
    for shape in [
        (1000, 5),
        (10_000, 20),
        (10_000, 200),
        (5_000_000, 5),
        (50_000, 1000),
        (1000, 50_000),
    ]:
        yield race("easy, {:,} x {:,}".format(*shape), easy(*shape, seed=1), EASY[:2])
    for shape in [(100_000, 20, 5), (20_000, 300, 20)]:
        yield race("easy, {:,} x {:,}, {} classes".format(*shape), easy(*shape, seed=1), EASY[:2])
    for shape in [(1000, 20), (20_000, 20)]:
        lasso = easy(*shape, seed=1, l1_ratio=1, fit_intercept=False)
        yield race(
            "easy, {:,} x {:,}, L1".format(*shape), lasso, ["newton-cd-gram", *SPARSE_L1[:3]]
        )
    for shape in [(10_000, 30), (20_000, 1000)]:
        yield race("raw, {:,} x {:,}".format(*shape), raw(*shape, seed=1), RAW[:2])
    yield race("raw, 100,000 x 20, 5 classes", raw(100_000, 20, 5, seed=1), RAW[:1])
    problem = raw(200_000, 60, seed=2)
    for C in (1e-3, 1e4, np.inf):
        yield race(f"raw, 200,000 x 60, C={C:g}", replace(problem, C=C), RAW[:2])
    fortran = replace(problem, X=np.asfortranarray(problem.X))
    yield race("raw, 200,000 x 60, Fortran order", fortran, RAW[:2])
    with threadpool_limits(1):
        yield race("raw, 200,000 x 60, one thread", problem, RAW[:2])
    weights = np.random.default_rng(0).lognormal(size=len(problem.y))
    yield race("raw, 200,000 x 60, weights", replace(problem, weights=weights), RAW[:1])
    rare = problem.y * (weights > 8)
    yield race("raw, 200,000 x 60, 1% positive", replace(problem, y=rare), RAW[:2])
    yield race("raw, 200,000 x 60, pandas", replace(problem, X=pd.DataFrame(problem.X)), RAW[:2])


def correlated() -> Iterator[Result]:
    """Pictures and embeddings of other sizes and class counts."""
    for n_rows, classes, C in [(500, (2, 4), 1), (2000, (5, 7), 10), (5000, (0, 2, 3, 4, 6), 0.1)]:
        name = f"pixels, {n_rows:,} x 784, {len(classes)} classes, C={C}"
        yield race(name, problems.garments(n_rows, classes, C=C), PIXELS[:3])
    for shape in [(400, 384, 2), (20_000, 1024, 2), (8000, 384, 37), (4000, 256, 1000)]:
        name = "embeddings, {:,} x {:,}, {:,} classes".format(*shape)
        yield race(name, problems.embeddings(*shape, seed=1), PIXELS[:3:2])


def cross_validation() -> Iterator[Result]:
    problem, Cs = problems.shirts(), np.logspace(-4, 1, 10)
    folds = list(StratifiedKFold(5).split(problem.X, problem.y))

    def values(model: LogisticRegressionCV) -> np.ndarray:
        """The objective that each fold reached at each C."""
        parts = [Problem(problem.X[train], problem.y[train]) for train, _ in folds]
        return np.array(
            [
                [
                    replace(part, C=C).objective(w[:, :-1], w[:, -1])
                    for C, w in zip(Cs, path[0], strict=True)
                ]
                for part, path in zip(parts, model.coefs_paths_, strict=True)
            ]
        )

    best = values(LogisticRegressionCV(Cs=Cs, tol=1e-11).fit(problem.X, problem.y))
    ours = LogisticRegressionCV(Cs=Cs)
    seconds = best_time(lambda: ours.fit(problem.X, problem.y), 4)
    settings = {"alphas": 1 / Cs, "scoring": "neg_log_loss", "solver": "newton-cg"}
    for tol in (1e-4, 3e-5, 1e-5, 3e-6, 1e-6, 1e-7):
        peer = linear_model.LogisticRegressionCV(tol=tol, **settings)
        with warnings.catch_warnings(action="ignore"):
            peer_seconds = best_time(lambda peer=peer: peer.fit(problem.X, problem.y))
        if (values(peer) / best).max() <= 1 + GAP:
            break
    note = f"worst gap {(values(ours) / best).max() - 1:.0e}"
    yield Result("cross-validation", seconds, "newton-cg", peer_seconds, 15, note)


def prediction() -> Iterator[Result]:
    for n_classes in (2, 10):
        problem = easy(1_000_000, 50, n_classes)
        models = LogisticRegression(), linear_model.LogisticRegression()
        ours, peer = (model.fit(problem.X[:5000], problem.y[:5000]) for model in models)
        for X in (problem.X[:1], problem.X):
            times = [best_time(lambda m=m, X=X: m.predict_proba(X), 0.5) for m in (ours, peer)]
            name = f"predict_proba, {len(X):,} x 50, {n_classes} classes"
            yield Result(name, times[0], "scikit-learn", times[1], 1)


def first_call() -> Iterator[Result]:
    """Importing, and one small fit, in a new process whose kernels are already compiled."""
    script = (
        "from sklearn.datasets import load_breast_cancer; from {} import LogisticRegression\n"
        "LogisticRegression(solver='newton-cholesky').fit(*load_breast_cancer(return_X_y=True))"
    )
    commands = (
        [sys.executable, "-c", script.format(name)] for name in ("ogive", "sklearn.linear_model")
    )
    ours, peer = (best_time(lambda c=c: subprocess.run(c, check=True), 4) for c in commands)
    yield Result("first call in a new process", ours, "newton-cholesky", peer)


BENCHMARKS = {
    "dense": dense,
    "text": text,
    "wide-l1": wide_l1,
    "cross-validation": cross_validation,
    "libsvm": libsvm,
    "news20": newsgroups,
    "shapes": shapes,
    "correlated": correlated,
    "prediction": prediction,
    "first-call": first_call,
}
