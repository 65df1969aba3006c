"""The forest plot: each odds ratio as a point, with its interval as a line."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot, ticker
from matplotlib.axes import Axes

from ogive.errors import InputError
from ogive.text import printable

if TYPE_CHECKING:
    from ogive.inference.summary import Summary

# An interval that reaches beyond this runs off the axis, rather than squeezing all the others.
_FARTHEST_LOG_ODDS = np.log(1e6)


def forest_plot(summary: Summary, axes: Axes | None = None) -> Axes:
    """The intercept is no ratio, and is not drawn."""
    reference, *classes = summary.classes
    terms = summary.terms[1:]
    if not len(terms):
        raise InputError("The model has only an intercept, so there is no odds ratio to draw.")
    estimates = summary.estimate.reshape(len(classes), -1)[:, 1:]
    intervals = summary.interval.reshape(len(classes), -1, 2)[:, 1:]
    if axes is None:
        height = 1.2 + len(terms) * (0.18 + 0.12 * len(classes))
        axes = pyplot.figure(figsize=(7, min(height, 200)), layout="constrained").add_subplot()

    axes.axvline(1, color="0.6", linewidth=1, linestyle="--")
    points = []
    for k, (estimate, interval) in enumerate(zip(estimates, intervals, strict=True)):
        places = np.arange(len(terms)) + 0.7 * (k + 0.5) / len(classes) - 0.35
        axes.hlines(places, *_drawable(interval).T, color=f"C{k}")
        points += axes.plot(_drawable(estimate), places, "s", color=f"C{k}", markersize=5)
    ends = np.append(intervals[np.isfinite(intervals)], 0)
    low, high = np.clip([ends.min(), ends.max()], -_FARTHEST_LOG_ODDS, _FARTHEST_LOG_ODDS)
    margin = 0.05 * (high - low) or 1
    axes.set(
        xscale="log", xlim=np.exp([low - margin, high + margin]), ylim=(len(terms) - 0.5, -0.5)
    )
    axes.xaxis.set_major_locator(_ticks(decades=(high - low) / np.log(10)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(ticker.NullLocator())
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(axis="y", length=0)

    names = [
        printable(term) + ("" if is_drawn else " (no estimate)")
        for term, is_drawn in zip(terms, np.isfinite(estimates).any(axis=0), strict=True)
    ]
    axes.set_yticks(range(len(terms)), names, parse_math=False)
    axes.set_xlabel(f"Odds ratio, with its {100 * summary.level:g}% interval")
    event = classes[0] if len(classes) == 1 else "each class"
    axes.set_title(printable(f"{summary.target}: {event} against {reference}"), parse_math=False)
    if len(classes) > 1:
        for text in axes.legend(points, map(printable, classes), frameon=False).get_texts():
            text.set_parse_math(False)
    return axes


def _drawable(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(log_odds.clip(-2 * _FARTHEST_LOG_ODDS, 2 * _FARTHEST_LOG_ODDS))


def _ticks(decades: float) -> ticker.Locator:
    if decades < 0.7:
        return ticker.MaxNLocator(6)
    return ticker.LogLocator(subs=(1, 2, 5) if decades < 3 else (1,))
