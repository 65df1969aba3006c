"""Every choice in training a network, and what each solver chooses when nobody else does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ogive.errors import InputError
from ogive.network.activations import ACTIVATIONS

SOLVERS = ("auto", "gd", "sgd", "adam", "lbfgs")

# Up to this many rows, "auto" has none to spare for validation, and a full batch is quick.
_FEW_ROWS = 500


@dataclass(frozen=True)
class Settings:
    """The defaults here are scikit-learn's."""

    method: str
    loss: str = "log_loss"
    alpha: float = 1e-4
    """Each batch's summed loss gains alpha / 2 * |W|²."""
    C: float | None = None
    """Replaces alpha: the whole summed loss gains |W|² / (2 C), whatever the batch size."""
    dropout: float = 0.0
    standardise: bool = False
    dtype: type[np.floating] | None = None
    """The precision to train in, where it is not the data's."""

    batch_size: int = 200
    shuffle: bool = True
    learning_rate: float = 1e-3
    schedule: str = "constant"
    """Or "invscaling", or "adaptive", which cuts the rate at each plateau down to `lowest_rate`."""
    power_t: float = 0.5
    lowest_rate: float = 1e-6
    momentum: float = 0.9
    nesterov: bool = True
    beta_1: float = 0.9
    beta_2: float = 0.999
    epsilon: float = 1e-8

    epochs: int = 200
    max_evaluations: int = 15000
    tol: float = 1e-4
    """The least improvement that counts. With -inf, all the epochs run."""
    patience: float = 10
    early_stopping: bool = False
    validation_fraction: float = 0.1
    average: bool = False
    """Validate each epoch's mean weights by their loss, not its last weights by their accuracy."""


def choose_settings(solver: str, shape: tuple[int, int], **given: Any) -> Settings:
    """The solver's own settings for data of this shape, overruled by those given and not None."""
    given = {name: value for name, value in given.items() if value is not None}
    if solver not in SOLVERS:
        raise InputError(f"Unknown solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    own: dict[str, Any] = {"method": solver}
    if solver == "auto":
        own = _automatic(*shape, given)
    elif solver == "gd":
        own |= {"alpha": 0.0, "momentum": 0.0, "tol": -math.inf, "batch_size": shape[0]}
        own |= {"learning_rate": 0.01, "epochs": 1000}
    return Settings(**own | given)


def _automatic(n_rows: int, n_columns: int, given: dict[str, Any]) -> dict[str, Any]:
    """Adam on standardised columns. A penalty holds it back on few rows, validation on more."""
    adam = {"method": "adam", "standardise": True, "epochs": 2000}
    if not given.get("early_stopping", n_rows > _FEW_ROWS):
        return adam | {"batch_size": n_rows, "learning_rate": 0.01, "alpha": 1.0}
    batch_size = given.get("batch_size", min(max(n_rows // 10, 50), 256))
    rate = given.get("learning_rate", 0.003)
    return adam | {
        "batch_size": batch_size,
        "learning_rate": rate,
        "schedule": "adaptive",
        "lowest_rate": rate / 2,
        "early_stopping": True,
        "validation_fraction": 0.1,
        "average": True,
        "dtype": np.float32,
        "patience": max(1, 200 * batch_size // n_rows),
    }


def hidden_activations(activation: str | Sequence[str], hidden: Sequence[int]) -> list[str]:
    """Check the hidden layers, and name an activation for each from one name or a name apiece."""
    if any(size < 1 or size != int(size) for size in hidden):
        raise InputError(f"Hidden layer sizes must be whole numbers above 0, not {list(hidden)}.")
    given = [activation] if isinstance(activation, str) else activation
    names = ["sigmoid" if name == "logistic" else name for name in given]
    if unknown := [name for name in names if name not in ACTIVATIONS]:
        raise InputError(
            f"Unknown activation {unknown[0]!r}. Choose from {', '.join(ACTIVATIONS)}."
        )
    if len(names) not in (1, len(hidden)):
        raise InputError(f"{len(names)} activations were given for {len(hidden)} hidden layers.")
    return names * len(hidden) if len(names) == 1 else names
