"""The result of `ogive.summarize`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ogive.inference import display

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.axes import Axes

_MODEL_FIELDS = (
    "target classes method errors level roles references n n_clusters rows_left_out missing "
    "log_likelihood null_log_likelihood deviance aic bic mcfadden_r2 lr_statistic lr_df lr_p_value "
    "redundant separated notices"
)


@dataclass(frozen=True, repr=False, eq=False)
class Summary:
    """An unpenalised logistic regression, with its standard errors, tests and intervals.

    Each array has an entry per term, the intercept first. With more than two classes it has a row
    for each of `classes[1:]`. Estimates are log-odds against `classes[0]`, in the user's units.
    """

    terms: np.ndarray
    estimate: np.ndarray
    std_error: np.ndarray
    z: np.ndarray
    p_value: np.ndarray
    interval: np.ndarray
    """Of each estimate: the last axis holds the lower and the upper end."""
    covariance: np.ndarray
    """Of `estimate.ravel()`."""
    level: float

    target: str
    classes: list[str]
    method: str
    errors: str
    roles: dict[str, str]
    """The column that gave the "weights", the "offset" and the "cluster"."""
    references: dict[str, str]
    """Each category's reference level."""
    n: float
    n_clusters: int | None
    rows_left_out: int
    missing: dict[str, int]

    log_likelihood: float
    null_log_likelihood: float
    lr_statistic: float
    lr_df: int
    lr_p_value: float

    redundant: list[str]
    separated: list[str]
    notices: list[str]

    @property
    def odds_ratio(self) -> np.ndarray:
        return _exp(self.estimate)

    @property
    def odds_ratio_interval(self) -> np.ndarray:
        return _exp(self.interval)

    @property
    def deviance(self) -> float:
        return -2 * self.log_likelihood

    @property
    def n_parameters(self) -> int:
        return self.lr_df + len(self.classes) - 1

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        return self.deviance + float(np.log(self.n)) * self.n_parameters

    @property
    def mcfadden_r2(self) -> float:
        return 1 - self.log_likelihood / self.null_log_likelihood

    # The quotes let `inspect.signature` work before Polars and Matplotlib are imported.
    def to_frame(self) -> "pl.DataFrame":  # noqa: UP037
        """A Polars frame with a row per class and term. Its `to_pandas()` gives a pandas one."""
        import polars as pl

        return pl.DataFrame(self._columns())

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, which has only null for NaN and infinity."""
        columns = self._columns()
        rows = zip(*columns.values(), strict=True)
        return {name: _plain(getattr(self, name)) for name in _MODEL_FIELDS.split()} | {
            "terms": [dict(zip(columns, map(_plain, row), strict=True)) for row in rows]
        }

    def plot(self, ax: "Axes | None" = None) -> "Axes":  # noqa: UP037
        """A forest plot of the odds ratios, on `ax` or in a new figure."""
        from ogive.inference.forest import forest_plot

        return forest_plot(self, ax)

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)

    def _columns(self) -> dict[str, list[Any]]:
        numbers = {
            "estimate": self.estimate,
            "std_error": self.std_error,
            "z": self.z,
            "p_value": self.p_value,
            "estimate_lower": self.interval[..., 0],
            "estimate_upper": self.interval[..., 1],
            "odds_ratio": self.odds_ratio,
            "odds_ratio_lower": self.odds_ratio_interval[..., 0],
            "odds_ratio_upper": self.odds_ratio_interval[..., 1],
        }
        return {
            "term": self.terms.tolist() * (len(self.classes) - 1),
            "class": [name for name in self.classes[1:] for _ in self.terms],
        } | {name: values.ravel().tolist() for name, values in numbers.items()}


def _exp(log_odds: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp(log_odds)


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not np.isfinite(value) else value
