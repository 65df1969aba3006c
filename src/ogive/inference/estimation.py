"""Estimates of the user's terms, with their covariance, tests and intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ogive.inference.climbing import NotConverged, Point
from ogive.inference.design import cholesky
from ogive.inference.diagnosis import Separation
from ogive.inference.firth import FirthFit
from ogive.inference.likelihood import Likelihood
from ogive.progress import Progress

# With less of its own curvature, a parameter's standard error would have under three good digits.
_LEAST_SHARE = 1e-12


class Fit(NamedTuple):
    """The arrays run over the user's terms, class after class."""

    estimate: np.ndarray
    covariance: np.ndarray
    z: np.ndarray
    interval: np.ndarray
    log_likelihood: float
    penalised_statistic: float | None = None


def _inverse(information: np.ndarray) -> np.ndarray:
    if cholesky(information, _LEAST_SHARE) is None:
        raise NotConverged
    return np.linalg.inv(information)


@dataclass(frozen=True)
class Estimation:
    """`reach` is the normal quantile at the end of an interval: 1.96 for 95%."""

    likelihood: Likelihood
    separation: Separation | None
    errors: str
    clusters: np.ndarray | None
    reach: float

    def by_likelihood(self, start: Point) -> Fit:
        if self.separation is None:
            point = self.likelihood.climb(start)
            return self._wald(point, _inverse(point.information))
        # The finite estimates are those of the limit, in which the others have run off.
        limit, finite = self.separation.limit, self.separation.finite
        point = limit.climb(limit.at(np.zeros(limit.n_parameters)), finite)
        inverse = finite @ _inverse(finite.T @ point.information @ finite) @ finite.T
        signs = self.separation.signs.ravel()
        fit = self._wald(point, inverse, untestable=signs != 0)
        fit.estimate[signs != 0] = np.inf * signs[signs != 0]
        return fit

    def by_firth(self, progress: Progress) -> Fit:
        """A profile takes the rows to be independent, so sandwich errors get Wald tests instead."""
        design, firth = self.likelihood.design, FirthFit(self.likelihood)
        profiles = untestable = None
        if self.errors == "classical":
            profiles = firth.profile(design.basis[design.kept], self.reach, progress)
        elif self.separation:
            untestable = self.separation.signs.ravel() != 0
        point = self.likelihood.at(firth.best.parameters)
        fit = self._wald(point, np.linalg.inv(point.information), untestable)
        if profiles is not None:
            fit.z[design.kept], fit.interval[design.kept] = profiles[:, 0], profiles[:, 1:]
        slopes = np.eye(len(design.kept))[1:]
        return fit._replace(penalised_statistic=firth.statistic(slopes) if len(slopes) else 0.0)

    def _wald(self, point: Point, inverse: np.ndarray, untestable: np.ndarray | None = None) -> Fit:
        """`inverse` is that of the information."""
        covariance = inverse
        if self.errors != "classical":
            middle = self.likelihood.score_variance(point.residual, self.clusters)
            covariance = inverse @ middle @ inverse
        contrasts = self.likelihood.contrasts
        estimate, covariance = contrasts @ point.parameters, contrasts @ covariance @ contrasts.T
        np.fill_diagonal(covariance, np.abs(covariance.diagonal()))  # Rounding can dip below zero.
        is_redundant = ~contrasts.any(axis=1)
        estimate[is_redundant] = np.nan
        unknown = is_redundant if untestable is None else is_redundant | untestable
        covariance[unknown] = covariance[:, unknown] = np.nan
        std_error = np.sqrt(covariance.diagonal())
        with np.errstate(divide="ignore", invalid="ignore"):
            z = estimate / std_error
        interval = estimate[:, None] + np.outer(std_error, [-self.reach, self.reach])
        return Fit(estimate, covariance, z, interval, point.value)
