"""A run's results, as text for the terminal."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ogive.cli.console import notify, say, show_table
from ogive.cli.table_findings import show_columns, show_dominant, show_effects
from ogive.report.confusion import MOST_GRID_CLASSES, commonest_mix_ups
from ogive.report.results import Metrics, Results
from ogive.workflow.atomic import replacing
from ogive.workflow.evaluation import Evaluation
from ogive.workflow.model import Model


def show_json(results: Mapping[str, Any]) -> None:
    print(json.dumps(results))


def write_report(path: Path, model: Model, results: Results, evaluation: Evaluation | None) -> None:
    from ogive.workflow.reporting import report_page

    page = report_page(model, results, evaluation)
    with replacing(path) as temporary:
        temporary.write_text(page, encoding="utf-8", errors="backslashreplace")
    notify(f"Wrote the report to {path}.")


def show_training(results: Results) -> None:
    show_columns(results)
    say(f"Trained {results['model']}{_penalty(results)}.")
    if len(results["loss_curve"]) > 1:
        _show_curve(results["loss_curve"])
    test = results["test"]
    if test is None:
        say("There are too few examples to hold any out, so these figures promise nothing.\n")
        _show_figures({"train": results["train"]})
        return
    if results["held_out"]:
        say("A fifth was held out for the test figures; the model was then refitted on everything.")
    say()
    _show_figures({"train": results["train"], "test": test})
    _show_confusion(test, results["classes"])
    show_effects(results)
    _show_verdict(test, results["features"])
    show_dominant(results)


def show_evaluation(results: Results) -> None:
    test = results["test"]
    assert test is not None
    if test.get("threshold", 0.5) != 0.5:
        say(f"Predicting {results['classes'][1]!r} from a probability of {test['threshold']:g}.\n")
    _show_figures({"": test})
    _show_confusion(test, results["classes"])
    _show_verdict(test, results["features"])


def _penalty(results: Results) -> str:
    if "C" not in results:
        return ""
    if results["C"] is None:
        return ", with no penalty"
    how = " (chosen by cross-validation)" if "cross_validation" in results else ""
    return f", with C = {results['C']:g}{how}"


def _show_verdict(test: Metrics, features: str) -> None:
    if "rare_class" in test:
        say(
            f"\nAUC is {test['auc']:.3f}, and the top tenth holds {test['lift']:.1f} times its "
            f"share of {test['rare_class']!r}. That class is rare, so accuracy says little."
        )
        return
    low, high = test["accuracy_interval"]
    say(
        f"\nAccuracy is {test['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}), "
        f"against {test['baseline']:.1%} for always guessing the commonest class."
    )
    if low <= test["baseline"] < 1:
        advice = " Raw pixels say little about photos: try --features pretrained."
        say(f"That is not clearly better than guessing.{advice if features == 'pixels' else ''}")


def _show_figures(parts: dict[str, Metrics]) -> None:
    figures = [
        ("accuracy", "accuracy", ".2%"),
        ("baseline", "baseline", ".2%"),
        ("log loss", "log_loss", ".4f"),
    ]
    if "rare_class" in list(parts.values())[-1]:
        figures = [("AUC", "auc", ".3f"), ("lift in top tenth", "lift", ".2f"), *figures]
    else:
        figures.append(("AUC", "auc", ".3f"))
    figures.insert(0, ("examples", "n", ","))
    show_table(
        ["", *(title for title, _, _ in figures)],
        (
            [name, *(_formatted(metrics.get(key), form) for _, key, form in figures)]
            for name, metrics in parts.items()
        ),
    )


def _formatted(figure: Any, form: str) -> str:
    return "-" if figure is None else format(figure, form)


def _show_confusion(metrics: Metrics, classes: list[str]) -> None:
    """The whole matrix, or with many classes its largest cells off the diagonal."""
    confusion = np.array(metrics["confusion"])
    if len(classes) <= MOST_GRID_CLASSES:
        say()
        show_table(
            ["true \\ predicted", *classes],
            (
                [name, *map("{:,}".format, row)]
                for name, row in zip(classes, confusion, strict=True)
            ),
        )
    elif commonest := commonest_mix_ups(confusion):
        say("\nThe commonest mistakes:")
        rows = ([classes[a], classes[b], f"{confusion[a, b]:,}"] for a, b in commonest)
        show_table(["true", "predicted", "examples"], rows, left=2)


def _show_curve(costs: list[float], width: int = 60, height: int = 6) -> None:
    """The cost by epoch, as columns that are drawn to an eighth of a line."""
    shown = np.interp(np.linspace(0, len(costs) - 1, width), np.arange(len(costs)), costs)
    top = shown.max()
    eighths = np.ceil(shown / (top or 1) * height * 8).astype(int)
    say(f"\nCost: {costs[0]:.6f} at first, {costs[-1]:.6f} after {len(costs):,} epochs")
    for line in reversed(range(height)):
        label = {height - 1: f"{top:.3g}", 0: "0"}.get(line, "")
        blocks = "".join(" ▁▂▃▄▅▆▇█"[filled] for filled in (eighths - 8 * line).clip(0, 8))
        say(f"{label:>8} │{blocks.rstrip()}")
    say()
