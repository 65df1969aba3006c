"""Telling the user what a run noticed, through the `ogive` logger."""

import logging

from ogive.report.results import Results
from ogive.text import printable

_MOST_LISTED = 20
_COPIES = {
    "under_two_labels": "Pictures that appear under two labels (all kept)",
    "in_test": "Test pictures that are copies of training ones, and flatter the figures (all kept)",
}


def warn(notice: str) -> None:
    logging.getLogger("ogive").warning(printable(notice))


def announce(results: Results) -> None:
    for notice in results["notices"]:
        warn(notice)
    _list("Skipped", [f"{entry['source']}: {entry['reason']}" for entry in results["skipped"]])
    for why, sets in results.get("copies", {}).items():
        _list(_COPIES[why], [" = ".join(sources) for sources in sets])


def _list(title: str, entries: list[str]) -> None:
    if len(entries) > _MOST_LISTED:
        title += f", the first {_MOST_LISTED} of {len(entries):,} (--json lists all)"
    if entries:
        lines = [entry.replace("\n", "\\n") for entry in entries[:_MOST_LISTED]]
        warn("\n  ".join([f"{title}:", *lines]))
