"""MLPClassifier's parameters: their defaults, their limits and the settings that they stand for."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, Options, StrOptions

from ogive.network import ACTIVATIONS
from ogive.network.batches import LabelledRows
from ogive.network.losses import LOSSES
from ogive.network.settings import SOLVERS, Settings, choose_settings

Auto = Literal["auto"]

_AUTO = StrOptions({"auto"})
_COUNT = Interval(Integral, 1, None, closed="left")
_FRACTION = Interval(Real, 0, 1, closed="left")
_POSITIVE = Interval(Real, 0, None, closed="neither")
_NOT_NEGATIVE = Interval(Real, 0, None, closed="left")

_SAME_NAMES = (
    "alpha batch_size beta_1 beta_2 dropout early_stopping epsilon loss momentum power_t shuffle "
    "tol validation_fraction"
)
_SETTING_OF_PARAMETER = {name: name for name in _SAME_NAMES.split()} | {
    "learning_rate_init": "learning_rate",
    "max_fun": "max_evaluations",
    "max_iter": "epochs",
    "n_iter_no_change": "patience",
    "nesterovs_momentum": "nesterov",
}


class MLPOptions(BaseEstimator):
    _parameter_constraints: ClassVar[dict[str, list]] = {
        "hidden_layer_sizes": ["array-like", _COUNT],
        "activation": [StrOptions({*ACTIVATIONS, "logistic"}), "array-like"],
        "solver": [StrOptions(set(SOLVERS))],
        "alpha": [_AUTO, _NOT_NEGATIVE],
        "batch_size": [_AUTO, _COUNT],
        "learning_rate": [StrOptions({"constant", "invscaling", "adaptive"})],
        "learning_rate_init": [_AUTO, _POSITIVE],
        "power_t": [_NOT_NEGATIVE],
        "max_iter": [_AUTO, _COUNT],
        "shuffle": ["boolean"],
        "random_state": ["random_state"],
        "tol": [_AUTO, _NOT_NEGATIVE],
        "verbose": ["verbose"],
        "warm_start": ["boolean"],
        "momentum": [_AUTO, Interval(Real, 0, 1, closed="both")],
        "nesterovs_momentum": ["boolean"],
        "early_stopping": [_AUTO, "boolean"],
        "validation_fraction": [_FRACTION],
        "beta_1": [_FRACTION],
        "beta_2": [_FRACTION],
        "epsilon": [_POSITIVE],
        "n_iter_no_change": [_AUTO, _COUNT, Options(Real, {np.inf})],
        "max_fun": [_COUNT],
        "loss": [StrOptions(set(LOSSES))],
        "dropout": [_FRACTION],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "initial_weights": [list, tuple, None],
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (100,),
        activation: str | Sequence[str] = "relu",
        *,
        solver: str = "auto",
        alpha: float | Auto = "auto",
        batch_size: int | Auto = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float | Auto = "auto",
        power_t: float = 0.5,
        max_iter: int | Auto = "auto",
        shuffle: bool = True,
        random_state: int | np.random.RandomState | None = None,
        tol: float | Auto = "auto",
        verbose: bool | int = False,
        warm_start: bool = False,
        momentum: float | Auto = "auto",
        nesterovs_momentum: bool = True,
        early_stopping: bool | Auto = "auto",
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: float | Auto = "auto",
        max_fun: int = 15000,
        loss: str = "log_loss",
        dropout: float = 0.0,
        class_weight: dict | str | None = None,
        initial_weights: Sequence[tuple[Any, Any]] | None = None,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.solver = solver
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.learning_rate_init = learning_rate_init
        self.power_t = power_t
        self.max_iter = max_iter
        self.shuffle = shuffle
        self.random_state = random_state
        self.tol = tol
        self.verbose = verbose
        self.warm_start = warm_start
        self.momentum = momentum
        self.nesterovs_momentum = nesterovs_momentum
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.beta_1 = beta_1
        self.beta_2 = beta_2
        self.epsilon = epsilon
        self.n_iter_no_change = n_iter_no_change
        self.max_fun = max_fun
        self.loss = loss
        self.dropout = dropout
        self.class_weight = class_weight
        self.initial_weights = initial_weights

    def _settings(self, examples: LabelledRows, one_epoch: bool) -> Settings:
        given = {
            setting: getattr(self, parameter)
            for parameter, setting in _SETTING_OF_PARAMETER.items()
            if getattr(self, parameter) != "auto"
        }
        solver = self.solver
        if solver in ("sgd", "gd"):
            given["schedule"] = self.learning_rate
        if one_epoch:
            given["epochs"] = 1
            if solver == "auto":  # One batch says nothing of how many rows will follow.
                solver, given["standardise"] = "adam", True
        hidden = np.ravel(self.hidden_layer_sizes).tolist()
        return choose_settings(solver, examples, hidden, self.activation, **given)
