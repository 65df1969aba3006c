"""What training minimises: the cost of a batch or of all the examples, and its flat gradient."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from ogive.matrix.threads import map_threads, thread_count
from ogive.network.backpropagation import Gradients, cost_and_gradient, mean_loss
from ogive.network.batches import Batch, LabelledRows
from ogive.network.layers import Layer, output_scores
from ogive.network.losses import LOSSES
from ogive.network.parameters import Parameters
from ogive.network.settings import Settings

# All the examples are taken in pieces of this many rows, whose activations stay in cache.
_PIECE_ROWS = 2048


class Objective:
    """Each method returns a cost at the current parameters and leaves its slope in `gradient`."""

    def __init__(
        self,
        parameters: Parameters,
        examples: LabelledRows,
        settings: Settings,
        n_rows: int,
        dropout_rng: np.random.Generator,
    ) -> None:
        """`n_rows` counts the validation rows too, so that C means the same with or without."""
        self.parameters, self.examples, self.settings = parameters, examples, settings
        self.gradient = np.empty_like(parameters.values)
        self._by_layer = parameters.split(self.gradient)
        self._n_rows, self._dropout_rng = n_rows, dropout_rng

    def of_batch(self, batch: Batch) -> float:
        return self._backpropagate(batch, len(batch), self._dropout_rng, self._by_layer)

    def of_all(self) -> float:
        n_rows, pieces = len(self.examples), self.examples.batches(_PIECE_ROWS)
        if n_rows <= _PIECE_ROWS:
            return self.of_batch(next(pieces))

        def share_of(task: tuple[Batch, np.random.Generator]) -> tuple[float, np.ndarray]:
            (piece, rng), gradient = task, np.empty_like(self.gradient)
            cost = self._backpropagate(piece, n_rows, rng, self.parameters.split(gradient))
            gradient *= len(piece) / n_rows
            return cost * len(piece) / n_rows, gradient

        total, self.gradient[:] = 0.0, 0
        for group in batched(pieces, 2 * thread_count(), strict=False):
            tasks = zip(group, self._dropout_rng.spawn(len(group)), strict=True)
            for cost, gradient in map_threads(share_of, tasks):
                total += cost
                self.gradient += gradient
        return total

    def _backpropagate(
        self, rows: Batch, batch_size: int, rng: np.random.Generator, out: Gradients
    ) -> float:
        alpha, C = self.settings.alpha, self.settings.C
        penalty_per_row = alpha / batch_size if C is None else 1 / (C * self._n_rows)
        return cost_and_gradient(
            self.parameters.layers,
            rows.X,
            rows.targets,
            loss=self.settings.loss,
            penalty=float(penalty_per_row / self.examples.mean_weight),
            weights=rows.weights,
            dropout=self.settings.dropout,
            rng=rng,
            out=out,
        )[0]


def loss_and_accuracy(
    layers: Sequence[Layer], examples: LabelledRows, loss: str
) -> tuple[float, float]:
    """Weighted means, with no penalty and no dropout."""
    sums = np.zeros(2)
    for piece in examples.batches(_PIECE_ROWS):
        z, targets = output_scores(layers, piece.X), piece.targets
        if targets.ndim == 1:
            right = z.argmax(axis=1) == targets
        else:
            right, targets = ((z > 0) == targets).all(axis=1), targets.astype(z.dtype)
        losses, _ = LOSSES[loss](layers[-1], z, targets)
        sums += [len(piece) * mean_loss(values, piece.weights) for values in (losses, right)]
    return float(sums[0] / len(examples)), float(sums[1] / len(examples))
