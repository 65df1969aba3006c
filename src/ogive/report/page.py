"""One self-contained HTML page from a run's results."""

import html
from typing import Any

import jinja2
import numpy as np

from ogive.report import charts, images
from ogive.report.confusion import MOST_GRID_CLASSES, commonest_mix_ups
from ogive.report.curves import Ranking, calibration
from ogive.report.evidence import Evidence
from ogive.report.results import Metrics, Results

_THRESHOLDS = [0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95]


def render_page(results: Results, evidence: Evidence) -> str:
    """The page leaves out each part that neither `results` nor `evidence` can give."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ogive.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(percent=_percent, count="{:,}".format, figure=_figure)
    templates.globals.update(charts=charts, images=images, zip=zip)
    test = results["test"]
    parts = _confusion(test) | _rankings(test, evidence) if test else {}
    with charts.house_style():
        page = templates.get_template("page.html").render(results, evidence=evidence, **parts)
    # A file's name may hold bytes that are no text, which could not be written as UTF-8.
    return page.encode(errors="replace").decode()


def in_frame(page: str) -> str:
    """The page for a notebook, where neither's styles can reach the other."""
    return (
        f'<iframe sandbox title="Model report" srcdoc="{html.escape(page)}" '
        'style="width:100%;height:720px;border:0"></iframe>'
    )


def _confusion(test: Metrics) -> dict[str, Any]:
    """Too many classes for a grid of numbers get a heat map, and a list of its worst cells."""
    confusion = np.array(test["confusion"])
    if len(confusion) <= MOST_GRID_CLASSES:
        return {}
    return {"heat_map": images.heat_map(confusion), "mix_ups": commonest_mix_ups(confusion)}


def _rankings(test: Metrics, evidence: Evidence) -> dict[str, Any]:
    labels, probabilities = evidence.labels, evidence.probabilities
    if labels is None or probabilities is None:
        return {}
    drawn = _classes_to_draw(test)
    parts: dict[str, Any] = {
        "drawn": drawn,
        "rankings": [Ranking.of(probabilities[:, k], labels == k) for k in drawn],
    }
    if probabilities.shape[1] > 2:
        is_right = probabilities.argmax(axis=1) == labels
        return parts | {"calibration": calibration(probabilities.max(axis=1), is_right)}
    thresholds = np.unique([*_THRESHOLDS, test.get("threshold", 0.5)])
    shown = drawn[0] if drawn else 1
    return parts | {
        "calibration": calibration(probabilities[:, shown], labels == shown),
        "trade_offs": Ranking.of(probabilities[:, 1], labels == 1, thresholds),
    }


def _classes_to_draw(test: Metrics) -> list[int]:
    """Each class that can be ranked; of many, the best, the middle and the worst by recall."""
    figures = test["per_class"]
    present = [k for k, of_class in enumerate(figures) if 0 < of_class["n"] < test["n"]]
    if present and len(figures) == 2:
        return [0 if test.get("rare_class") == figures[0]["name"] else 1]
    if len(present) <= len(charts.COLOURS):
        return present
    present.sort(key=lambda k: figures[k]["recall"] or 0)
    return [present[-1], present[len(present) // 2], present[0]]


def _percent(share: float | None) -> str:
    if share is None or np.isnan(share):
        return "–"
    # Only all is 100%, and only none is 0%.
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def _figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
