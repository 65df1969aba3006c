"""What a first fit to a table teaches about the next: where to multiply, and where to be strict."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ogive.features.tables.numbers import Limits
from ogive.features.tables.products import Products
from ogive.features.tables.text import Text
from ogive.matrix.columns import column_moments
from ogive.readers.tables import Table
from ogive.solvers import Solution
from ogive.workflow.dataset import Sample
from ogive.workflow.fitting import as_layer
from ogive.workflow.options import Options
from ogive.workflow.table_effects import sample_contributions, spread_of
from ogive.workflow.table_features import TableFeatures
from ogive.workflow.trials import Trial

_MOST_COLUMNS = 16
# The penalty expects a product to matter this much, beside the geometric mean of its columns.
_EXPECTED_SHARE = 0.3
# Added to each column's spread of log-odds, for columns that only matter together.
_LEAST_SPREAD = 0.05
_MOST_PRODUCTS = 120
# With more rows times outputs, products are dear, and the rows can tell which are wanted.
_MANY_SCORES = 20_000
_MOST_TESTED_COLUMNS = 40
_MOST_TESTED_PRODUCTS = 32
_CLEAR_EVIDENCE = 5**2  # standard errors, squared


@dataclass(frozen=True)
class Tuning:
    """Learned once, on the sample, and added to the features whenever they are fitted again.

    Attributes:
        bent: The numbers that curved features bend. None means all.
        plain_share: For a small table, how much the plain linear model counts in the result.
    """

    products: Products | None = None
    emphasis: dict[tuple[str, ...], float] = field(default_factory=dict)
    limits: Limits | None = None
    bent: list[str] | None = None
    plain_share: float = 0.0

    def fit_features(self, table: Table, options: Options) -> TableFeatures:
        features = TableFeatures.fit(
            table, options.features, options.degree, self.limits, self.bent
        )
        return self.apply(features, table)

    def apply(self, features: TableFeatures, table: Table) -> TableFeatures:
        encoding = features.encoding
        if self.products:
            encoding = encoding.with_encoder(self.products, table.frame)
        types = {name: table.types[name] for name in encoding.columns}
        schema = replace(features.schema, types=types)
        return replace(features, schema=schema, encoding=encoding.with_emphasis(self.emphasis))


def add_products(trial: Trial, sample: Sample) -> TableFeatures | None:
    """The trial's features, and products of its weightiest columns, which tend to interact."""
    encoding, frame, start = trial.features.encoding, sample.values.frame, trial.solution
    texts = {encoder.column for encoder in encoding.encoders if isinstance(encoder, Text)}
    if len(encoding.columns) - len(texts) < 2:
        return None
    _, added = sample_contributions(encoding, frame, [as_layer(start)])
    is_large = len(frame) * len(start.intercept) > _MANY_SCORES
    n_columns = _MOST_TESTED_COLUMNS if is_large else _MOST_COLUMNS
    names = [name for name in added if name not in texts][:n_columns]
    # The penalty expects weights of about the root of C.
    unit = _EXPECTED_SHARE / trial.C**0.5
    sizes = {name: (unit * (spread_of(added[name]) + _LEAST_SPREAD)) ** 0.5 for name in names}
    products = Products.fit(frame, sizes)
    factors, (first, second) = products.factors(frame), products.pairs.T
    if is_large:
        merits = _evidence(factors, trial.residuals(sample)[0])[first, second]
        n_kept = min((merits > _CLEAR_EVIDENCE).sum(), _MOST_TESTED_PRODUCTS)
    else:
        spreads = factors.std(axis=1)
        merits, n_kept = spreads[first] * spreads[second], _MOST_PRODUCTS
    if not len(kept := np.argsort(-merits, kind="stable")[:n_kept]):
        return None
    return Tuning(products.keep(np.sort(kept))).apply(trial.features, sample.values)


def emphasise(trial: Trial) -> tuple[dict[tuple[str, ...], float], Solution]:
    """An emphasis for each column, and the trial's solution under that."""
    encoding, start = trial.features.encoding, trial.solution
    emphasis = {} if trial.options.l1_ratio else _find_emphasis(trial)
    scales = np.append(encoding.with_emphasis(emphasis).scales, 1)  # The intercept comes last.
    return emphasis, replace(start, parameters=start.parameters / scales[:, None])


def _evidence(factors: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """For each pair of factors, the score test of their product against what is left to explain."""
    largest = np.zeros((len(factors), len(factors)))
    for line in residuals:
        weighted = factors * line
        variances = weighted**2 @ (factors**2).T
        largest = np.maximum(largest, (weighted @ factors.T) ** 2 / (variances + 1e-300))
    return largest


def _find_emphasis(trial: Trial) -> dict[tuple[str, ...], float]:
    """A scale for each column's features, which loosens or tightens the penalty on them.

    The penalty is a Gaussian prior. As in MacKay's evidence framework, a column's own prior
    variance is its sum of squared weights over the number of them that the data determine. Both
    get one more weight of the usual size, so that little evidence changes little.
    """
    encoding, matrix, C, chances = trial.features.encoding, trial.matrix, trial.C, trial.chances()
    curvature = (chances * (1 - chances)).mean(axis=1, keepdims=True)
    sums, second_moments = column_moments(matrix, matrix.split(curvature))
    information = C * (second_moments - sums**2 / (curvature.sum() or 1))[:, 0].clip(0)
    squares = (trial.solution.coef**2).sum(axis=0) / C
    determined = information / (1 + information)
    # Overlapping features make that an overcount. At the best C, the two totals are equal.
    determined *= squares.sum() / (determined.sum() or 1)
    totals: dict[tuple[str, ...], np.ndarray] = defaultdict(lambda: np.ones(2))
    for encoder, (start, stop) in zip(encoding.encoders, pairwise(encoding.starts), strict=True):
        totals[*encoder.columns] += squares[start:stop].sum(), determined[start:stop].sum()
    return {columns: float(own / count) ** 0.5 for columns, (own, count) in totals.items()}
