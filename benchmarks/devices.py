"""The same solver on Dask arrays and on a GPU."""

import warnings
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, best_time
from benchmarks.problems import easy, raw
from benchmarks.race import GAP
from ogive import LogisticRegression


def dask_arrays() -> Iterator[Result]:
    import dask.array as da
    from dask_glm import algorithms
    from dask_ml import linear_model
    from scipy.optimize import fmin_l_bfgs_b

    # dask-glm still passes an argument that SciPy has dropped.
    algorithms.fmin_l_bfgs_b = lambda *given, iprint, **named: fmin_l_bfgs_b(*given, **named)

    for name, problem, target in [
        ("Dask, tall easy", easy(500_000, 100, fit_intercept=False), 5),
        ("Dask, tall raw", raw(500_000, 100), None),
    ]:
        X = da.from_array(problem.X, (62_500, 100), name=False).persist()
        y = da.from_array(problem.y, 62_500).persist()
        best = LogisticRegression(tol=1e-11, **problem.settings).fit(problem.X, problem.y)
        optimum = problem.objective(best.coef_, best.intercept_)

        def run(model, X=X, y=y, problem=problem, optimum=optimum) -> tuple[float, float]:
            with warnings.catch_warnings(action="ignore"):
                seconds = best_time(lambda: model.fit(X, y))
            intercept = model.intercept_ if problem.fit_intercept else 0
            return seconds, problem.objective(model.coef_, intercept) / optimum - 1

        seconds, gap = run(LogisticRegression(**problem.settings))
        trials = {}
        for solver in ("lbfgs", "newton"):
            for tol in (10.0, 1.0, 1e-2, 1e-4):
                settings = {"solver": solver, "tol": tol, "fit_intercept": problem.fit_intercept}
                trials[solver] = run(linear_model.LogisticRegression(max_iter=100, **settings))
                if trials[solver][1] <= GAP or trials[solver][0] > 10:
                    break
        solver = min(trials, key=lambda each: (max(trials[each][1], GAP), trials[each][0]))
        note = f"gap {gap:.0e}; the peer's is {trials[solver][1]:.0e}"
        yield Result(name, seconds, f"dask-ml {solver}", trials[solver][0], target, note)


def softmax_on_device(device: str, n_rows: int, n_columns: int, n_classes: int) -> Result:
    import torch

    torch.manual_seed(0)
    y = torch.arange(n_rows, device=device) % n_classes
    X = torch.randn(n_rows, n_columns, device=device)
    X += 0.12 * torch.randn(n_classes, n_columns, device=device)[y]
    # Like learned features, these have a few strong directions and many weak ones.
    strengths = torch.arange(1, n_columns + 1, device=device)[:, None] ** -0.5 / 4
    X = X @ (strengths * torch.randn(n_columns, n_columns, device=device))

    def objective(weights, intercept):
        losses = torch.nn.functional.cross_entropy(X @ weights + intercept, y, reduction="none")
        return losses.sum(dtype=torch.float64) + (weights**2).sum(dtype=torch.float64) / 2

    model = LogisticRegression()
    seconds = best_time(lambda: model.fit(X, y), budget=0.1)
    ours = [
        torch.tensor(np.float32(each), device=device) for each in (model.coef_.T, model.intercept_)
    ]
    goal = float(objective(*ours)) * (1 + GAP)

    parameters, values = (
        [torch.zeros(each.shape, device=device, requires_grad=True) for each in ours],
        [],
    )
    optimiser = torch.optim.LBFGS(
        parameters, max_iter=10, tolerance_grad=0, tolerance_change=0, line_search_fn="strong_wolfe"
    )

    def closure():
        optimiser.zero_grad()
        value = objective(*parameters)
        (value / n_rows).backward()
        values.append(value.item())
        return value / n_rows

    peer_seconds = 0.0
    while peer_seconds < 20 * seconds and min(values, default=np.inf) > goal:
        peer_seconds += best_time(lambda: optimiser.step(closure), most=1)
    name = f"{device}, {n_rows:,} x {n_columns}, {n_classes:,} classes"
    note = "" if min(values) <= goal else f"the peer stopped {min(values) / goal - 1:.0e} short"
    return Result(name, seconds, "torch.optim.LBFGS", peer_seconds, 3, note)


def gpu() -> Iterator[Result]:
    """Without a GPU, a smaller problem on CPU tensors."""
    import torch

    if torch.cuda.is_available():
        yield softmax_on_device("cuda", 1_000_000, 768, 1000)
    else:
        yield softmax_on_device("cpu", 20_000, 192, 50)


BENCHMARKS = {"dask": dask_arrays, "gpu": gpu}
