"""Charts as inline SVG.

No user's text is drawn here. The page sets every name as HTML, where it wraps, keeps its script
and cannot be taken for a formula.
"""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import EngFormatter, MaxNLocator, NullLocator

from ogive.report.curves import Ranking
from ogive.report.results import Effect, PenaltyCurve

# Told apart with any common kind of colour blindness.
COLOURS = ["#1f6fb2", "#d9621e", "#12936b", "#b8589b", "#c79a00", "#55606e"]
_GUIDE: dict[str, Any] = {"color": "#9aa4b1", "linewidth": 1, "linestyle": (0, (3, 3))}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ogive",  # else ids are random, and no two pages are equal
    "font.size": 9,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#c5ccd6",
    "axes.labelcolor": "#55606e",
    "axes.grid": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#edf0f4",
    "xtick.color": "#55606e",
    "ytick.color": "#55606e",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "lines.linewidth": 1.8,
    "lines.markersize": 4,
}


@contextmanager
def house_style() -> Iterator[None]:
    """Charts are drawn inside this, which hides the user's own Matplotlib settings from them."""
    with matplotlib.style.context(["default", _STYLE]):
        yield


def roc(rankings: Sequence[Ranking]) -> Markup:
    axes = _unit_square("False alarms, of all the others", "Found (recall)")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for ranking in rankings:
        axes.plot(ranking.false_alarm_rate, ranking.recall)
    return _svg(axes)


def precision_recall(rankings: Sequence[Ranking]) -> Markup:
    axes = _unit_square("Found (recall)", "Right when flagged (precision)")
    if len(rankings) == 1:
        axes.axhline(rankings[0].n_positive / rankings[0].n, **_GUIDE)
    for ranking in rankings:
        # Flagging nothing has no precision: the line starts level with its first point.
        precision = np.r_[ranking.precision[1], ranking.precision[1:]]
        axes.plot(ranking.recall, precision, drawstyle="steps-pre")
    return _svg(axes)


def gains(rankings: Sequence[Ranking]) -> Markup:
    axes = _unit_square("Examples checked, likeliest first", "Found (recall)")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    for ranking in rankings:
        axes.plot(ranking.flagged / ranking.n, ranking.recall)
    return _svg(axes)


def calibration(claimed: np.ndarray, observed: np.ndarray) -> Markup:
    axes = _unit_square("Probability given", "How often it came true")
    axes.plot([0, 1], [0, 1], **_GUIDE)
    axes.plot(claimed, observed, marker="o")
    return _svg(axes)


def cost(costs: Sequence[float]) -> Markup:
    axes = _axes("Epoch", "Cost")
    axes.plot(costs, marker="o" if len(costs) < 30 else None)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set_ylim(bottom=0)
    return _svg(axes)


def cross_validation(curve: PenaltyCurve) -> Markup:
    axes = _axes("C (larger is a weaker penalty)", "Held-out log loss")
    best = int(np.argmin(curve["log_losses"]))
    axes.semilogx(curve["Cs"], curve["log_losses"], marker="o")
    axes.plot(curve["Cs"][best], curve["log_losses"][best], "o", markersize=8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    return _svg(axes)


def effect_curve(effect: Effect) -> Markup:
    """The model's effect above, and the rates in the data below, along one column."""
    above, below = _figure(3.0).subplots(2, sharex=True)
    values = np.asarray(effect["values"], float)
    above.axhline(0, **_GUIDE)
    above.plot(values, effect["log_odds"])
    above.set_ylabel("Log-odds")
    below.plot(values, np.asarray(effect["observed_rates"], float), "o-", color=COLOURS[-1], lw=1)
    below.set_ylabel("Observed rate")
    below.set_ylim(bottom=0)
    below.yaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
    below.xaxis.set_major_locator(MaxNLocator(5))
    if np.abs(values).max() >= 1e5:
        below.xaxis.set_major_formatter(EngFormatter(sep=""))
    for axes in (above, below):
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.yaxis.set_label_coords(-0.17, 0.5)
    above.figure.subplots_adjust(bottom=0.08)
    return _svg(above)


def _figure(height: float) -> Figure:
    # Fixed margins line the charts up with each other, and spare a second pass to measure text.
    figure = Figure(figsize=(3.4, height))
    figure.subplots_adjust(left=0.18, right=0.95, bottom=0.15, top=0.97)
    return figure


def _axes(x_label: str, y_label: str) -> Axes:
    return _figure(2.8).add_subplot(xlabel=x_label, ylabel=y_label)


def _unit_square(x_label: str, y_label: str) -> Axes:
    axes = _axes(x_label, y_label)
    axes.set(xlim=(-0.015, 1.015), ylim=(-0.015, 1.015))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
    return axes


def _svg(axes: Axes) -> Markup:
    assert isinstance(axes.figure, Figure)
    file = io.StringIO()
    no_metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    axes.figure.savefig(file, format="svg", transparent=True, metadata=no_metadata)
    document = file.getvalue()
    return Markup(document[document.index("<svg") :])
