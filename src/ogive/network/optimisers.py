"""Rules that turn a gradient into a step. Each updates a flat array of parameters in place."""

import math

import numpy as np

from ogive.matrix.compiled import kernel
from ogive.network.settings import Settings

# A weight or running mean that only decays would end as a subnormal number, on which processors
# are many times slower. Below this size it becomes zero; its square is still normal in float32.
_NEGLIGIBLE = np.float32(1e-18)
_ZERO = np.float32(0)


class Descent:
    """θ ← θ - rate · gradient."""

    def __init__(self, values: np.ndarray) -> None:
        """Plain descent remembers nothing."""

    def step(self, values: np.ndarray, gradient: np.ndarray, rate: float, _: Settings) -> None:
        gradient *= rate
        values -= gradient


class Momentum:
    """Descent along a velocity: the decaying sum of past gradients."""

    def __init__(self, values: np.ndarray) -> None:
        self.velocity = np.zeros_like(values)

    def step(
        self, values: np.ndarray, gradient: np.ndarray, rate: float, settings: Settings
    ) -> None:
        rate, momentum = np.array([rate, settings.momentum], values.dtype)
        _momentum_step(values, gradient, self.velocity, rate, momentum, settings.nesterov)


class Adam:
    """Each parameter moves by its gradient's running mean over its running root mean square.

    Kingma and Ba (2015), "Adam: a method for stochastic optimization".
    """

    def __init__(self, values: np.ndarray) -> None:
        self.mean = np.zeros_like(values)
        self.square = np.zeros_like(values)
        self.n_steps = 0

    def step(
        self, values: np.ndarray, gradient: np.ndarray, rate: float, settings: Settings
    ) -> None:
        self.n_steps += 1
        beta_1, beta_2 = settings.beta_1, settings.beta_2
        # Both running means start at zero, so they are too small at first.
        rate *= math.sqrt(1 - beta_2**self.n_steps) / (1 - beta_1**self.n_steps)
        constants = np.array([rate, 1 - beta_1, 1 - beta_2, settings.epsilon], values.dtype)
        _adam_step(values, gradient, self.mean, self.square, *constants)


Optimiser = Descent | Momentum | Adam


def optimiser_type(settings: Settings) -> type[Optimiser]:
    if settings.method == "adam":
        return Adam
    return Momentum if settings.momentum else Descent


@kernel
def _momentum_step(
    values: np.ndarray,
    gradient: np.ndarray,
    velocity: np.ndarray,
    rate: float,
    momentum: float,
    nesterov: bool,
) -> None:
    for i in range(len(values)):
        push = rate * gradient[i]
        v = momentum * velocity[i] - push
        value = values[i] + (momentum * v - push if nesterov else v)
        velocity[i] = _ZERO if abs(v) < _NEGLIGIBLE else v
        values[i] = _ZERO if abs(value) < _NEGLIGIBLE else value


@kernel
def _adam_step(
    values: np.ndarray,
    gradient: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: float,
    mean_pace: float,
    square_pace: float,
    epsilon: float,
) -> None:
    for i in range(len(values)):
        g = _ZERO if abs(gradient[i]) < _NEGLIGIBLE else gradient[i]
        m = mean[i] + mean_pace * (g - mean[i])
        v = square[i] + square_pace * (g * g - square[i])
        value = values[i] - rate * m / (np.sqrt(v) + epsilon)
        mean[i] = _ZERO if abs(m) < _NEGLIGIBLE else m
        square[i] = _ZERO if v < _NEGLIGIBLE * _NEGLIGIBLE else v
        values[i] = _ZERO if abs(value) < _NEGLIGIBLE else value
