"""What training minimises: the cost of a batch or of all the examples, and its flat gradient."""

from collections.abc import Sequence

import numpy as np

from ogive.network.backpropagation import cost_and_gradient, mean_loss
from ogive.network.batches import Batch, LabelledRows
from ogive.network.layers import Layer, output_scores
from ogive.network.losses import LOSSES
from ogive.network.parameters import Parameters
from ogive.network.settings import Settings

# All the examples are taken in pieces of this many rows, so that their activations stay small.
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
        return self._backpropagate(batch, self._penalty(len(batch)))

    def of_all(self) -> float:
        n_rows = len(self.examples)
        pieces, penalty = self.examples.batches(_PIECE_ROWS), self._penalty(n_rows)
        if n_rows <= _PIECE_ROWS:
            return self._backpropagate(next(pieces), penalty)
        cost, total = 0.0, np.zeros_like(self.gradient)
        for piece in pieces:
            share = len(piece) / n_rows
            cost += share * self._backpropagate(piece, penalty)
            total += share * self.gradient
        self.gradient[:] = total
        return cost

    def _penalty(self, batch_rows: int) -> float:
        """The penalty's factor beside a mean loss."""
        alpha, C = self.settings.alpha, self.settings.C
        per_row = alpha / batch_rows if C is None else 1 / (C * self._n_rows)
        return float(per_row / self.examples.mean_weight)

    def _backpropagate(self, batch: Batch, penalty: float) -> float:
        return cost_and_gradient(
            self.parameters.layers,
            batch.X,
            batch.targets,
            loss=self.settings.loss,
            penalty=penalty,
            weights=batch.weights,
            dropout=self.settings.dropout,
            rng=self._dropout_rng,
            out=self._by_layer,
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
