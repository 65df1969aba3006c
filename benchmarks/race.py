"""Ogive on its defaults, against each peer at the loosest tolerance that reaches the same gap."""

import time
import warnings
from collections.abc import Sequence

import numpy as np

from benchmarks.harness import Result, best_time, peak_megabytes
from benchmarks.peers import PEERS
from benchmarks.problems import Problem
from ogive import LogisticRegression

GAP = 1e-6
TOLERANCES = 10.0 ** -np.arange(1, 12.5, 0.5)


def peer_time(name: str, problem: Problem, optimum: float, limit: float) -> tuple[float, float]:
    """The peer's seconds and its objective. It gives up once a run takes longer than `limit`."""
    position = 0
    while True:
        fit = PEERS[name](problem, TOLERANCES[position])
        if not position:
            fit()  # Imports and compilation are not the peer's speed.
        start = time.perf_counter()
        coef, intercept = fit()
        seconds, value = time.perf_counter() - start, problem.objective(coef, intercept)
        gap = value / optimum - 1
        if gap <= GAP:
            return min(seconds, best_time(fit, 0.5)) if seconds < 2 else seconds, value
        position += 2 if gap > 1000 * GAP else 1
        if seconds > limit or position >= len(TOLERANCES):
            return seconds, value


def race(
    name: str, problem: Problem, peers: Sequence[str], target: float = 2, limit: float = 15
) -> Result:
    model = LogisticRegression(**problem.settings)

    def fit() -> None:
        model.fit(problem.X, problem.y, problem.weights)

    fit()
    seconds, memory = best_time(fit, 2.0), peak_megabytes(fit)
    value = problem.objective(model.coef_, model.intercept_)
    exact = LogisticRegression(tol=1e-11, **problem.settings)
    exact.fit(problem.X, problem.y, problem.weights)
    optimum = min(value, problem.objective(exact.coef_, exact.intercept_))

    finished: dict[str, float] = {}
    short: dict[str, tuple[float, float]] = {}
    absent = []
    with warnings.catch_warnings(action="ignore"):
        for peer in peers:
            try:
                patience = min([limit, *finished.values()])
                time_taken, reached = peer_time(peer, problem, optimum, patience)
            except ModuleNotFoundError:
                absent.append(peer)
                continue
            optimum = min(optimum, reached)
            if reached <= optimum * (1 + GAP):
                finished[peer] = time_taken
            else:
                short[peer] = reached, time_taken
    note = f"gap {value / optimum - 1:.0e}, {memory:.0f} MB"
    note += f"; without {', '.join(absent)}" if absent else ""
    if finished:
        fastest = min(finished, key=finished.__getitem__)
        return Result(name, seconds, fastest, finished[fastest], target, note)
    closest = min(short, key=short.__getitem__)
    note += f"; the peer stopped {short[closest][0] / optimum - 1:.0e} short"
    return Result(name, seconds, closest, short[closest][1], target, note)
