"""L-BFGS on the full batch: it learns the cost's curvature, so it needs no learning rate."""

import numpy as np

from ogive.errors import InputError
from ogive.matrix.threads import one_blas_thread
from ogive.network.history import History
from ogive.network.objective import Objective
from ogive.progress import Progress


def minimise(objective: Objective, history: History, progress: Progress) -> bool:
    """Move the objective's parameters toward a minimum, and say whether they reached one."""
    from scipy.optimize import OptimizeResult, minimize

    settings, values = objective.settings, objective.parameters.values
    if settings.dropout:
        raise InputError("lbfgs needs a cost that holds still, so it cannot use dropout.")

    def cost_and_gradient_at(point: np.ndarray) -> tuple[float, np.ndarray]:
        values[:] = point
        return objective.of_all(), objective.gradient.astype(np.float64)

    def record(intermediate_result: OptimizeResult) -> None:
        history.record(float(intermediate_result.fun), len(objective.examples))
        progress("Training", len(history.cost), None)

    limits = {"maxiter": settings.epochs, "maxfun": settings.max_evaluations}
    # SciPy has a BLAS of its own, whose waiting threads would take the cores from NumPy's.
    with one_blas_thread():
        result = minimize(
            cost_and_gradient_at,
            values.astype(np.float64),
            method="L-BFGS-B",
            jac=True,
            callback=record,
            options=limits | {"gtol": max(settings.tol, 0)},
        )
    if not np.isfinite(result.fun):
        raise InputError("The cost overflowed. Scale the columns, or use the auto solver.")
    values[:] = result.x
    if not result.nit:
        record(result)
    return result.status == 0
