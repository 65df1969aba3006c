"""The training loop, and all that it must remember to carry on later."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

import numpy as np

from ogive.errors import InputError
from ogive.network.batches import LabelledRows
from ogive.network.history import History, Plateau
from ogive.network.layers import Layer
from ogive.network.lbfgs import minimise
from ogive.network.leave_one_out import Losses, estimate_losses
from ogive.network.objective import Objective, loss_and_accuracy
from ogive.network.optimisers import Optimiser, optimiser_type
from ogive.network.parameters import Parameters
from ogive.network.scaling import Scaling
from ogive.network.settings import Settings
from ogive.network.span import RowSpan, span_pays
from ogive.progress import Progress, silent

# An epoch's mean weights are taken from every so many steps, since neighbours differ little.
_STEPS_PER_SNAPSHOT = 4
_RATE_CUT = 5


class Trainer:
    """A network in training. With a `scaling`, its parameters apply to standardised columns."""

    def __init__(
        self, parameters: Parameters, scaling: Scaling | None, rng: np.random.RandomState
    ) -> None:
        self.parameters, self.scaling = parameters, scaling
        self.history = History()
        self._optimiser: Optimiser | None = None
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
        # Overflow shows as a cost that is not finite, which gets a clearer message.
        with np.errstate(over="ignore", invalid="ignore"):
            if settings.method == "lbfgs":
                objective = self._objective(examples, settings, len(examples))
                return minimise(objective, self.history, progress)
            if span_pays(examples, settings, self.parameters.layers[0]):
                return self._descend_in_span(examples, settings, progress)
            return self._settle(examples, settings, progress)

    def _settle(self, examples: LabelledRows, settings: Settings, progress: Progress) -> bool:
        """Descend, and again under a stronger penalty for as long as that cures overfitting."""
        last_epoch = len(self.history.cost) + settings.epochs
        settled = self._descend(examples, settings, progress)
        if not (settled and settings.raises_alpha and examples.kept is not None):
            return settled
        losses = self._estimate_losses(examples, settings)
        while losses.show_overfitting:
            if not (epochs := last_epoch - len(self.history.cost)):
                return False
            before = deepcopy((self.parameters, self.history))
            growth = 4 if losses.left_out > 1.5 * losses.guessed else 2
            settings = replace(settings, alpha=growth * settings.alpha, epochs=epochs)
            settled = self._descend(examples, settings, progress)
            earlier, losses = losses, self._estimate_losses(examples, settings)
            if not losses.left_out < 0.999 * earlier.left_out:
                self.parameters, self.history = before
                return True
        return settled

    def _estimate_losses(self, examples: LabelledRows, settings: Settings) -> Losses:
        rows, penalty = examples.kept, settings.alpha * len(examples) / settings.batch_size
        assert rows is not None
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights
        return estimate_losses(
            self.parameters.layers, rows, weights * examples.mean_weight, penalty
        )

    def _descend(self, examples: LabelledRows, settings: Settings, progress: Progress) -> bool:
        training, validation = examples, None
        if settings.early_stopping:
            training, validation = examples.split(settings.validation_fraction, self._seed)
        objective = self._objective(training, settings, len(examples))
        costs, rate = self.history.cost, settings.learning_rate
        plateau, best, settled = Plateau(settings.tol), self.parameters, False

        for epoch in range(1, settings.epochs + 1):
            if settings.schedule == "invscaling":
                rate = settings.learning_rate / (self.history.rows_seen + 1) ** settings.power_t
            reached = self._run_epoch(objective, rate)
            if not math.isfinite(costs[-1]):
                break
            if validation is None:
                plateau.observe(costs[-1])
            elif plateau.observe(self._validate(reached, validation, settings)):
                best = reached.copy()
            progress("Training", epoch, settings.epochs if settings.tol < 0 else None)

            if settings.method == "gd" and validation is None and settings.schedule != "adaptive":
                settled = epoch > 1 and abs(costs[-1] - costs[-2]) < settings.tol
            elif plateau.length > settings.patience:
                settled = settings.schedule != "adaptive" or rate <= settings.lowest_rate
                rate, plateau.length = rate / _RATE_CUT, 0
            if settled:
                break

        if self.history.has_diverged(epoch) or not np.isfinite(self.parameters.values).all():
            raise InputError(
                f"Training diverged: the cost went from {self.history.untrained_cost:.3g} to "
                f"{np.max(costs):.3g}. The learning rate, {settings.learning_rate:g}, is too high. "
                f"Lower it{'' if self.scaling else ', or scale the columns'}."
            )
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
            self.history.untrained_cost = self.history.untrained_cost or cost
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

    def _descend_in_span(
        self, examples: LabelledRows, settings: Settings, progress: Progress
    ) -> bool:
        span, (first, *rest) = RowSpan(examples), self.parameters.layers
        inside = span.narrow(first.weights)
        # No gradient reaches the weights outside the span, but a penalty takes them to zero.
        outside = 0 if settings.is_penalised else first.weights - span.widen(inside)
        self.parameters = Parameters([replace(first, weights=inside), *rest], examples.dtype)
        self._optimiser = None
        try:
            return self._settle(span.examples, settings, progress)
        finally:
            first, *rest = self.parameters.layers
            weights = outside + span.widen(first.weights)
            self.parameters = Parameters([replace(first, weights=weights), *rest], examples.dtype)
            self._optimiser = None

    def _objective(self, examples: LabelledRows, settings: Settings, n_rows: int) -> Objective:
        return Objective(self.parameters, examples, settings, n_rows, self._dropout_rng)
