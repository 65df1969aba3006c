"""The training loop, and all that it must remember to carry on later."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ogive.errors import InputError
from ogive.matrix import as_matrix
from ogive.network.batches import LabelledRows
from ogive.network.layers import Layer
from ogive.network.objective import Objective, loss_and_accuracy
from ogive.network.optimisers import Optimiser, optimiser_type
from ogive.network.parameters import Parameters
from ogive.network.scaling import Scaling
from ogive.network.settings import Settings
from ogive.network.span import RowSpan
from ogive.progress import Progress, silent

# An epoch's mean weights are taken from every so many steps, since neighbours differ little.
_STEPS_PER_SNAPSHOT = 4
_RATE_CUT = 5
# A cost that rose to this many times its start, and never came back, has diverged.
_BLOW_UP = 20


@dataclass
class History:
    """An entry per epoch. A full batch's cost is the one before that epoch's update."""

    cost: list[float] = field(default_factory=list)
    validation_loss: list[float] = field(default_factory=list)
    validation_accuracy: list[float] = field(default_factory=list)
    lowest_cost: float = math.inf
    rows_seen: int = 0

    def record(self, cost: float, n_rows: int) -> None:
        self.cost.append(cost)
        self.lowest_cost = min(self.lowest_cost, cost)
        self.rows_seen += n_rows


@dataclass
class _Plateau:
    """Counts the epochs since a figure last fell by `tol` below its lowest."""

    tol: float
    lowest: float = math.inf
    length: int = 0

    def is_record(self, figure: float) -> bool:
        self.length = self.length + 1 if figure > self.lowest - self.tol else 0
        is_record, self.lowest = figure < self.lowest, min(figure, self.lowest)
        return is_record


class Trainer:
    """A network in training. With a `scaling`, its parameters apply to standardised columns."""

    def __init__(
        self, parameters: Parameters, scaling: Scaling | None, rng: np.random.RandomState
    ) -> None:
        self.parameters, self.scaling = parameters, scaling
        self.history = History()
        self._optimiser: Optimiser | None = None
        self._first_cost: float | None = None
        self._seed = rng.randint(2**31)
        self._shuffle_rng = np.random.RandomState(self._seed)
        self._dropout_rng = np.random.default_rng(self._seed)

    @property
    def layers(self) -> list[Layer]:
        """A copy of the network, for the raw columns."""
        first, *rest = self.parameters.copy().layers
        return [self.scaling.for_raw_columns(first) if self.scaling else first, *rest]

    @layers.setter
    def layers(self, layers: Sequence[Layer]) -> None:
        given, needed = ([a.weights.shape for a in net] for net in (layers, self.parameters.layers))
        if given != needed:
            raise InputError(f"The weights must be shaped (n_in, n_out): {needed}, not {given}.")
        first = self.scaling.for_standardised_columns(layers[0]) if self.scaling else layers[0]
        self.parameters = Parameters([first, *layers[1:]], self.parameters.values.dtype)

    def train(
        self, examples: LabelledRows, settings: Settings, progress: Progress = silent
    ) -> bool:
        """Run up to `settings.epochs` more epochs, and say whether training stopped by itself."""
        examples = replace(examples, dtype=self.parameters.values.dtype, scaling=self.scaling)
        method = self._descend
        if settings.method == "lbfgs":
            method = self._minimise
        elif self._stays_in_small_span(examples, settings):
            method = self._descend_in_span
        # Overflow shows as a cost that is not finite, which gets a clearer message.
        with np.errstate(over="ignore", invalid="ignore"):
            return method(examples, settings, progress)

    def _descend(self, examples: LabelledRows, settings: Settings, progress: Progress) -> bool:
        training, validation = examples, None
        if settings.early_stopping:
            training, validation = examples.split(settings.validation_fraction, self._seed)
        objective = Objective(self.parameters, training, settings, len(examples), self._dropout_rng)
        costs, rate = self.history.cost, settings.learning_rate
        plateau, best, settled = _Plateau(settings.tol), self.parameters, False

        for epoch in range(1, settings.epochs + 1):
            if settings.schedule == "invscaling":
                rate = settings.learning_rate / (self.history.rows_seen + 1) ** settings.power_t
            reached = self._run_epoch(objective, rate)
            if not math.isfinite(costs[-1]):
                break
            if validation is None:
                plateau.is_record(costs[-1])
            elif plateau.is_record(self._validate(reached, validation, settings)):
                best = reached.copy()
            progress("Training", epoch, settings.epochs if settings.tol < 0 else None)

            if settings.method == "gd" and validation is None and settings.schedule != "adaptive":
                settled = epoch > 1 and abs(costs[-1] - costs[-2]) < settings.tol
            elif plateau.length > settings.patience:
                settled = settings.schedule != "adaptive" or rate <= settings.lowest_rate
                rate, plateau.length = rate / _RATE_CUT, 0
            if settled:
                break

        self._check_for_divergence(costs[-epoch:], settings)
        self.parameters = best
        return settled

    def _run_epoch(self, objective: Objective, rate: float) -> Parameters:
        """Step through the examples once. Returns the weights that stand for this epoch."""
        examples, settings, values = objective.examples, objective.settings, self.parameters.values
        if not isinstance(self._optimiser, kind := optimiser_type(settings)):
            self._optimiser = kind(values)
        if settings.batch_size >= len(examples):
            steps = iter([(objective.of_all(), len(examples))])
        else:
            rng = self._shuffle_rng if settings.shuffle else None
            batches = examples.batches(settings.batch_size, rng)
            steps = ((objective.of_batch(batch), len(batch)) for batch in batches)

        total, mean = 0.0, self.parameters.copy() if settings.average else self.parameters
        for step, (cost, n_rows) in enumerate(steps):
            self._first_cost = self._first_cost or cost
            self._optimiser.step(values, objective.gradient, rate, settings)
            total += cost * n_rows
            if settings.average and step % _STEPS_PER_SNAPSHOT == 0:
                mean.values += (values - mean.values) / (step // _STEPS_PER_SNAPSHOT + 1)
        self.history.record(total / len(examples), len(examples))
        return mean

    def _validate(
        self, parameters: Parameters, examples: LabelledRows, settings: Settings
    ) -> float:
        """Record how the weights do on held-out rows. Returns the figure that should fall."""
        loss, accuracy = loss_and_accuracy(parameters.layers, examples, settings.loss)
        self.history.validation_loss.append(loss)
        self.history.validation_accuracy.append(accuracy)
        return loss if settings.average else -accuracy

    def _check_for_divergence(self, costs: list[float], settings: Settings) -> None:
        start = self._first_cost or 0.0
        blew_up = len(costs) > 1 and max(costs) > _BLOW_UP * max(start, 1) and costs[-1] > start / 2
        if blew_up or not (np.isfinite(costs[-1]) and np.isfinite(self.parameters.values).all()):
            advice = "" if self.scaling else ", or scale the columns"
            raise InputError(
                f"Training diverged: the cost went from {start:.3g} to {np.max(costs):.3g}. The "
                f"learning rate, {settings.learning_rate:g}, is too high. Lower it{advice}."
            )

    def _stays_in_small_span(self, examples: LabelledRows, settings: Settings) -> bool:
        if settings.method != "gd" or settings.momentum or settings.early_stopping:
            return False
        # A penalty would also shrink the part of the starting weights that lies outside the span.
        penalised = settings.alpha > 0 if settings.C is None else math.inf > settings.C
        if penalised and self.parameters.layers[0].weights.any():
            return False
        n_rows, matrix = len(examples), examples.matrix
        is_wide = 2 * n_rows < matrix.n_values / matrix.shape[0]
        # Finding the span costs about as much as an epoch for every ten rows.
        return is_wide and n_rows < 5 * settings.epochs and examples.kept is not None

    def _descend_in_span(
        self, examples: LabelledRows, settings: Settings, progress: Progress
    ) -> bool:
        assert examples.kept is not None
        span, dtype = RowSpan(examples.kept.X), examples.dtype
        first, *rest = self.parameters.layers
        start = span.narrow(first.weights)
        rows = examples.rows
        weights = None if examples.weights is None else examples.weights[rows]
        narrow = LabelledRows(
            as_matrix(span.coordinates),
            examples.targets[rows],
            weights,
            np.arange(len(rows)),
            dtype,
        )
        self.parameters = Parameters([replace(first, weights=start), *rest], dtype)
        try:
            return self._descend(narrow, settings, progress)
        finally:
            moved, *rest = self.parameters.layers
            weights = first.weights + span.widen(moved.weights - start)
            self.parameters = Parameters([replace(moved, weights=weights), *rest], dtype)

    def _minimise(self, examples: LabelledRows, settings: Settings, progress: Progress) -> bool:
        from scipy.optimize import OptimizeResult, minimize

        if settings.dropout:
            raise InputError("lbfgs needs a cost that holds still, so it cannot use dropout.")
        objective = Objective(self.parameters, examples, settings, len(examples), self._dropout_rng)
        values, costs = self.parameters.values, self.history.cost

        def cost_and_gradient_at(point: np.ndarray) -> tuple[float, np.ndarray]:
            values[:] = point
            return objective.of_all(), objective.gradient.astype(np.float64)

        def record(intermediate_result: OptimizeResult) -> None:
            self.history.record(float(intermediate_result.fun), len(examples))
            progress("Training", len(costs), None)

        limits = {"maxiter": settings.epochs, "maxfun": settings.max_evaluations}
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
