"""What a run found out about a table's columns, as text for the terminal."""

import shlex

import numpy as np

from ogive.cli.console import say, show_table
from ogive.report.results import Effect, TableFindings

_MOST_COLUMNS = 60
_MOST_EFFECTS = 8


def show_columns(findings: TableFindings) -> None:
    columns = findings.get("columns", [])
    if not columns:
        return
    rows = (
        [column["name"], column["read_as"], column["note"]] for column in columns[:_MOST_COLUMNS]
    )
    show_table(["column", "read as", ""], rows, left=3)
    if len(columns) > _MOST_COLUMNS:
        say(f"  and {len(columns) - _MOST_COLUMNS:,} more, which --json lists")
    say()


def show_effects(findings: TableFindings) -> None:
    effects = [effect for effect in findings.get("effects", [])[:_MOST_EFFECTS] if effect["values"]]
    if not effects:
        return
    say("\nThe columns that matter most, by the spread of their contribution to the log-odds:")
    show_table(
        ["column", "from", "to", "class", "spread", "adjusted odds", "observed rate"],
        map(_effect_row, effects),
        left=4,
    )
    for effect in effects:
        if effect["opposite"]:
            say(
                f"{effect['column']}: the adjusted effect, with the other columns held equal, "
                f"points the opposite way to the observed rates{_stretch(effect)}."
            )


def show_dominant(findings: TableFindings) -> None:
    if dominant := findings.get("dominant"):
        columns = [dominant["column"], *dominant.get("others", [])]
        it, is_it = ("it", "Is it") if len(columns) == 1 else ("them", "Are they")
        drops = " ".join(f"--drop {shlex.quote(column)}" for column in columns)
        say(
            f"Much of this rests on {' and '.join(columns)}: cross-validated {dominant['metric']} "
            f"is {dominant['score_with']:.3f} with {it} and {dominant['score_without']:.3f} "
            f"without.\n{is_it} known beforehand? If not, train again with {drops}"
        )


def _stretch(effect: Effect) -> str:
    if "opposite_between" not in effect:
        return ""
    first, last = effect["opposite_between"]
    values, log_odds, rates = effect["values"], effect["log_odds"], effect["observed_rates"]
    return (
        f" from {_shown(values[first])} to {_shown(values[last])} "
        f"(odds {_odds_ratio(log_odds[last] - log_odds[first])}, "
        f"rate {rates[first]:.0%} to {rates[last]:.0%})"
    )


def _effect_row(effect: Effect) -> list[str]:
    """Compares the values with the lowest and the highest odds, numbers in rising order."""
    values, log_odds, rates = effect["values"], effect["log_odds"], effect["observed_rates"]
    first, last = int(np.argmin(log_odds)), int(np.argmax(log_odds))
    if not isinstance(values[0], str):
        first, last = sorted([first, last])
    return [
        effect["column"],
        _shown(values[first]),
        _shown(values[last]),
        effect["of_class"],
        f"{effect['spread']:.2f}",
        _odds_ratio(log_odds[last] - log_odds[first]),
        f"{rates[first]:.0%} to {rates[last]:.0%}",
    ]


def _odds_ratio(change_in_log_odds: float) -> str:
    if abs(change_in_log_odds) > np.log(1000):
        return "over ×1000" if change_in_log_odds > 0 else "under ×0.001"
    return f"×{np.exp(change_in_log_odds):.3g}"


def _shown(value: str | float) -> str:
    if isinstance(value, str):
        return value if len(value) <= 24 else f"{value[:23]}…"
    return np.format_float_positional(value, 4, fractional=False, trim="-")
