"""Hedging a small table's model with the plain one: a weight per number, and C = 1.

On few rows, cross-validation often picks its winner by luck. The log loss is convex, so a mean of
two models' log-odds does no worse than their mean loss, and usually does better.
"""

import math
from dataclasses import replace

import numpy as np

from ogive.network import Layer
from ogive.solvers import solve
from ogive.workflow.dataset import Sample
from ogive.workflow.table_features import TableFeatures

_LARGEST_SHARE = 0.6
# The share falls by a factor e for each lead of this much in summed held-out log loss.
_DOUBTFUL_LEAD = 10.0
_NEGLIGIBLE_SHARE = 0.01


def plain_share(lead: float) -> float:
    """How much the plain model counts, when the chosen one beat it by `lead`."""
    share = _LARGEST_SHARE * math.exp(-max(lead, 0) / _DOUBTFUL_LEAD)
    return share if share > _NEGLIGIBLE_SHARE else 0.0


def hedge(layer: Layer, features: TableFeatures, sample: Sample, share: float) -> Layer:
    """`layer`, moved `share` of the way to the plain model, whose features are among its own."""
    encoding = features.encoding
    columns = np.flatnonzero(encoding.is_linear)
    X = encoding.with_emphasis({}).transform(sample.values.frame)[:, columns]
    plain = solve(X, sample.labels, sample.n_classes)
    weights = (1 - share) * layer.weights
    weights[columns] += share * plain.coef.T / encoding.scales[columns, None]
    return replace(layer, weights=weights, bias=(1 - share) * layer.bias + share * plain.intercept)
