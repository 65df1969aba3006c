"""Fully connected networks. These names need only NumPy; training is in `network.training`."""

from ogive.network.activations import ACTIVATIONS
from ogive.network.backpropagation import cost_and_gradient
from ogive.network.layers import Layer, forward, output_scores

__all__ = ["ACTIVATIONS", "Layer", "cost_and_gradient", "forward", "output_scores"]
