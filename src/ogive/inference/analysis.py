"""From a sample to its summary, by maximum likelihood where that exists and Firth's where not."""

import logging
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from ogive.errors import InputError
from ogive.inference.climbing import TOLERANCE, NotConverged, Point, newton_step
from ogive.inference.design import Design, cholesky
from ogive.inference.diagnosis import Separation, find_separation, is_near_a_maximum
from ogive.inference.estimation import Estimation
from ogive.inference.likelihood import Likelihood
from ogive.inference.sample import Sample
from ogive.inference.summary import Summary
from ogive.matrix.products import as_dense
from ogive.matrix.threads import one_blas_thread
from ogive.progress import Progress, silent
from ogive.solvers import solve
from ogive.text import listed

METHODS = ("auto", "firth")
ERRORS = ("classical", "robust")
_MOST_BARE_STEPS = 10
# Each term's profile refits the model some 15 times, so the work grows steeply with their number.
MOST_FIRTH_TERMS = 500


def summarize(
    sample: Sample,
    method: str = "auto",
    errors: str = "classical",
    level: float = 0.95,
    progress: Progress = silent,
) -> Summary:
    """`ogive.summarize`, once the data are a `Sample`."""
    _check_options(sample, method, errors, level)
    errors = errors if sample.clusters is None else "clustered"
    progress("Fitting", 0, None)
    # A search may try a point so far out that it overflows, and then steps back.
    with one_blas_thread(), np.errstate(over="ignore", invalid="ignore"):
        likelihood, point, separation = _examine(sample)
        separated = [sample.terms[j] for j in separation.columns] if separation else []
        estimation = Estimation(
            likelihood, separation, errors, sample.clusters, -ndtri((1 - level) / 2)
        )
        is_firth = method == "firth" or (separation is not None and len(sample.classes) == 2)
        if is_firth:
            _check_firth_size(sample, likelihood.n_parameters, separated)
        try:
            fit = estimation.by_firth(progress) if is_firth else estimation.by_likelihood(point)
            null_log_likelihood = _null_log_likelihood(likelihood)
        except NotConverged:
            raise InputError(f"The fit did not converge. {_likely_cause(sample)}") from None

    terms = np.array(["intercept", *sample.terms], dtype=object)
    n_outputs, kept = len(sample.classes) - 1, likelihood.design.kept
    lr_df, lr_statistic = n_outputs * (len(kept) - 1), fit.penalised_statistic
    if lr_statistic is None:
        lr_statistic = max(2 * (fit.log_likelihood - null_log_likelihood), 0.0)
    shape = (n_outputs, len(terms)) if n_outputs > 1 else (len(terms),)
    redundant = np.delete(terms, kept).tolist()
    return Summary(
        terms=terms,
        estimate=fit.estimate.reshape(shape),
        std_error=np.sqrt(fit.covariance.diagonal()).reshape(shape),
        z=fit.z.reshape(shape),
        p_value=2 * ndtr(-np.abs(fit.z)).reshape(shape),
        interval=fit.interval.reshape(*shape, 2),
        covariance=fit.covariance,
        level=level,
        target=sample.target,
        classes=sample.classes,
        method="firth" if is_firth else "maximum likelihood",
        errors=errors,
        roles=sample.roles,
        references=sample.references,
        n=float(sample.weights.sum()),
        n_clusters=None if sample.clusters is None else int(sample.clusters.max()) + 1,
        rows_left_out=sample.rows_left_out,
        missing=sample.missing,
        log_likelihood=fit.log_likelihood,
        null_log_likelihood=null_log_likelihood,
        lr_statistic=lr_statistic,
        lr_df=lr_df,
        lr_p_value=float(chdtrc(lr_df, lr_statistic)) if lr_df else np.nan,
        redundant=redundant,
        separated=separated,
        notices=[*sample.notices, *_notices(sample, redundant, separation, errors)],
    )


def _check_options(sample: Sample, method: str, errors: str, level: float) -> None:
    if method not in METHODS:
        raise InputError(f"The method is one of {listed(METHODS)}, not {method!r}.")
    if errors not in ERRORS:
        raise InputError(
            f"The errors are one of {listed(ERRORS)}, not {errors!r}. "
            "For clustered errors, give the cluster."
        )
    if not 0 < level < 1:
        raise InputError(f"The level lies between 0 and 1, as in 0.95, and cannot be {level:g}.")
    if method == "firth" and len(sample.classes) > 2:
        raise InputError(
            f"Firth's method needs two classes, and {sample.target!r} has {len(sample.classes)}."
        )


def _check_firth_size(sample: Sample, n_terms: int, separated: list[str]) -> None:
    """Refuse work that would take hours, and explain work that takes more than a moment."""
    cause = f"Values of {listed(separated)} separate the classes. " if separated else ""
    if n_terms > MOST_FIRTH_TERMS:
        raise InputError(
            f"{cause}Firth's method takes at most {MOST_FIRTH_TERMS} terms, and there are "
            f"{n_terms:,}. Choose fewer columns, or merge their rare levels."
        )
    if len(sample.labels) * n_terms**2 > 2e7:
        logging.getLogger("ogive").info("%sFirth's method takes a while on this much data.", cause)


def _likely_cause(sample: Sample) -> str:
    for position, term in enumerate(sample.terms):
        sizes = np.abs(as_dense(sample.X[:, [position]]))
        if sizes.any() and sizes.max() > 1e3 * np.median(sizes[sizes > 0]):
            return (
                f"{term!r} holds a value of size {sizes.max():,.15g}, far beyond its others. "
                "If that stands for a missing value, leave it blank."
            )
    return "Fit fewer terms."


def _likelihood(sample: Sample) -> Likelihood:
    n_classes, offset = len(sample.classes), None
    if sample.offset is not None:
        offset = np.outer(sample.offset, np.arange(n_classes) > 0 if n_classes > 2 else [1])
    design = Design.of(sample.X, sample.weights)
    return Likelihood(design, sample.labels, n_classes, sample.weights, offset)


def _examine(sample: Sample) -> tuple[Likelihood, Point, Separation | None]:
    """A point at the maximum; or else the reason that there is none."""
    likelihood = _likelihood(sample)
    # On so little data, a few bare Newton steps cost less than setting the solver up.
    if likelihood.design.whole is not None:
        point = _by_bare_steps(likelihood)
        if not _binds_classes(likelihood, point) and is_near_a_maximum(likelihood, point):
            return likelihood, point, None
    point = likelihood.at(_solved(likelihood, is_weighted="weights" in sample.roles))
    if _binds_classes(likelihood, point):
        likelihood, parameters = likelihood.along_a_tree(point.parameters)
        point = likelihood.at(parameters)
    if is_near_a_maximum(likelihood, point):
        return likelihood, point, None
    return likelihood, point, find_separation(sample.X, likelihood, point.parameters)


def _binds_classes(likelihood: Likelihood, point: Point) -> bool:
    """Whether outliers may tie two classes so tightly that standard errors would lose digits."""
    return likelihood.n_classes > 2 and cholesky(point.information, 1e-4) is None


def _by_bare_steps(likelihood: Likelihood) -> Point:
    point = likelihood.at(np.zeros(likelihood.n_parameters))
    for _ in range(_MOST_BARE_STEPS):
        step = newton_step(point.information, point.gradient)
        if step is None or step @ point.gradient < TOLERANCE:
            break
        point = likelihood.at(point.parameters + step)
    return point


def _solved(likelihood: Likelihood, is_weighted: bool) -> np.ndarray:
    if len(likelihood.design.kept) == 1:
        return np.zeros(likelihood.n_parameters)
    solution = solve(
        likelihood.design.values,
        likelihood.labels,
        likelihood.n_classes,
        weights=likelihood.weights if is_weighted else None,
        offset=likelihood.offset,
        C=np.inf,
        tol=0,
    )
    parameters = np.column_stack([solution.intercept, solution.coef])
    return (parameters if len(parameters) == 1 else parameters[1:] - parameters[0]).ravel()


def _null_log_likelihood(likelihood: Likelihood) -> float:
    """That of the intercepts alone, with the offset."""
    totals = np.bincount(likelihood.labels, likelihood.weights)
    if likelihood.offset is None:
        return float(totals @ np.log(totals / totals.sum()))
    no_columns = Design.of(np.empty((len(likelihood.labels), 0)), likelihood.weights)
    null = replace(likelihood, design=no_columns)
    start = np.log(totals[1:] / totals[0]) - np.median(likelihood.offset[:, -1])
    return null.climb(null.at(start)).value


def _notices(
    sample: Sample, redundant: list[str], separation: Separation | None, errors: str
) -> list[str]:
    notices = []
    if redundant:
        notices.append(
            f"No estimate for {listed(redundant)}: constant, or a combination of earlier terms."
        )
    if separation:
        columns = listed([sample.terms[j] for j in separation.columns])
        count = sample.weights[separation.rows].sum()
        what = "predict the class" if len(sample.classes) == 2 else "rule out a class"
        if len(sample.classes) > 2:
            remedy = "Those terms get no standard error, interval or p-value."
        elif errors == "classical":
            remedy = "Firth's method was used, which keeps them finite."
        else:
            remedy = f"Firth's method keeps them finite, but they can have no {errors} p-value."
        notices.append(
            f"{'Complete' if separation.is_complete else 'Quasi-complete'} separation: values of "
            f"{columns} {what} with certainty in {count:,.10g} of {sample.weights.sum():,.10g} "
            f"rows, so some maximum-likelihood estimates are infinite. {remedy}"
        )
    if sample.clusters is not None and (n_clusters := sample.clusters.max() + 1) < 30:
        notices.append(f"With only {n_clusters} clusters, clustered errors tend to be too small.")
    return notices
