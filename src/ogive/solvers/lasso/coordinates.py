"""The order and the centring in which an L1 step's Hessian sees the parameters."""

import numpy as np

from ogive.solvers.hessian import assemble
from ogive.solvers.objective import Objective


class Coordinates:
    """The weights of some centred columns, class by class, and then the free intercepts."""

    def __init__(self, objective: Objective, columns: np.ndarray) -> None:
        self.columns, self._n_outputs = columns, objective.n_outputs
        self.n_weights = self._n_outputs * len(columns)
        centre, n_intercepts = objective.shifted_centre, self._n_outputs * objective.fit_intercept
        self._centre = np.zeros(len(columns)) if centre is None else centre[columns]
        self._free = np.arange(self._n_outputs > 1, n_intercepts, dtype=int)

    def position(self, parameters: np.ndarray) -> np.ndarray:
        weights = parameters[self.columns]
        return np.append(weights.T, (parameters[-1] + self._centre @ weights)[self._free])

    def slopes(self, gradient: np.ndarray) -> np.ndarray:
        centred = gradient[self.columns] - np.outer(self._centre, gradient[-1])
        return np.append(centred.T, gradient[-1, self._free])

    def hessian(self, grams: np.ndarray) -> np.ndarray:
        places = np.arange(self.n_weights + self._n_outputs).reshape(self._n_outputs, -1)
        whole = assemble(grams, np.eye(self._n_outputs)).reshape(places.size, -1)
        if self._n_outputs == len(self._free) == 1:
            return whole
        order = np.append(places[:, :-1], places[self._free, -1])
        return whole[order].take(order, axis=1)

    def moved(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        parameters, changes = parameters.copy(), step[: self.n_weights].reshape(self._n_outputs, -1)
        parameters[self.columns] += changes.T
        parameters[-1, self._free] += step[self.n_weights :]
        parameters[-1] -= changes @ self._centre
        return parameters
