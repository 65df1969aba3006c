"""A summary as text for a terminal, and as HTML for a notebook."""

import textwrap
from html import escape
from typing import TYPE_CHECKING

import numpy as np

from ogive.text import aligned, printable

if TYPE_CHECKING:
    from ogive.inference.summary import Summary

_WIDTH = 100


def as_text(summary: Summary) -> str:
    parts = [_facts_as_text(_header(summary))]
    tables = _tables(summary)
    # Aligned as one, so that the columns of every class line up.
    lines = iter(aligned(row for table in tables.values() for row in table))
    for caption, table in tables.items():
        parts.append([printable(caption), *(f"  {next(lines)}" for _ in table)])
    parts.append(_facts_as_text(_footer(summary)))
    parts += [textwrap.wrap(printable(notice), _WIDTH) for notice in summary.notices]
    return "\n\n".join("\n".join(part) for part in parts)


def as_html(summary: Summary) -> str:
    left = ' style="text-align:left"'

    def facts(pairs: dict[str, str]) -> str:
        rows = (f"<tr><th{left}>{k}</th><td{left}>{escape(v)}</td></tr>" for k, v in pairs.items())
        return f"<table>{''.join(rows)}</table>"

    def row(cells: list[str], tag: str) -> str:
        numbers = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[1:])
        return f"<tr><th{left}>{escape(cells[0])}</th>{numbers}</tr>"

    parts = [facts(_header(summary))]
    for caption, (names, *rows) in _tables(summary).items():
        parts.append(
            f"<table><caption{left}>{escape(caption)}</caption><thead>{row(names, 'th')}</thead>"
            f"<tbody>{''.join(row(cells, 'td') for cells in rows)}</tbody></table>"
        )
    parts += [facts(_footer(summary)), *(f"<p>{escape(text)}</p>" for text in summary.notices)]
    # The classes keep a notebook from setting a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _facts_as_text(facts: dict[str, str]) -> list[str]:
    width = max(map(len, facts)) + 2
    return [
        textwrap.fill(
            printable(text),
            _WIDTH,
            initial_indent=name.ljust(width),
            subsequent_indent=" " * width,
            break_on_hyphens=False,
        )
        for name, text in facts.items()
    ]


def _header(summary: Summary) -> dict[str, str]:
    reference, *others = summary.classes
    roles = summary.roles
    event = f"the event is {others[0]}" if len(others) == 1 else f"{len(others) + 1} classes"
    method = "maximum likelihood, with Wald intervals and tests"
    if summary.method == "firth":
        inference = "profile intervals and likelihood-ratio tests"
        inference = inference if summary.errors == "classical" else "Wald intervals and tests"
        method = f"Firth's penalised likelihood, with {inference}"
    errors = {
        "classical": "classical",
        "robust": "robust (sandwich)",
        "clustered": f"clustered by {roles.get('cluster')} ({summary.n_clusters} clusters)",
    }
    rows = f"{summary.n:,.12g}"
    if "weights" in roles:
        rows += f", counted by {roles['weights']}"
    missing = ", ".join(f"{name} {count:,}" for name, count in summary.missing.items())
    facts = {
        "Outcome": f"{summary.target}: {event}, against the reference class {reference}",
        "Method": method,
        "Errors": errors[summary.errors],
        "Rows": rows,
        "Left out": f"{summary.rows_left_out:,} with missing values: {missing}"
        if missing
        else "none",
        "Offset": roles.get("offset", ""),
        "Reference": ", ".join(f"{name} = {level}" for name, level in summary.references.items()),
    }
    return {name: text for name, text in facts.items() if text}


def _footer(summary: Summary) -> dict[str, str]:
    test = (
        f"χ² = {summary.lr_statistic:.2f} on {summary.lr_df} df, p {_p_value(summary.lr_p_value)}"
    )
    if summary.method == "firth":
        test += ", penalised"
    if summary.errors == "clustered":
        test += ", if rows are independent"
    return {
        "Log-likelihood": f"{summary.log_likelihood:.2f} (null {summary.null_log_likelihood:.2f})",
        "Deviance": f"{summary.deviance:.2f}",
        "AIC, BIC": f"{summary.aic:.2f}, {summary.bic:.2f}",
        "McFadden's R²": f"{summary.mcfadden_r2:.4f}",
        "Likelihood ratio": test,
    }


def _tables(summary: Summary) -> dict[str, list[list[str]]]:
    """For each class but the reference, a caption and its rows of cells, the column names first."""
    level = f"{100 * summary.level:g}%"
    names = ["term", "estimate", "std error", "z", "p", "odds ratio", f"{level} from", "to"]
    columns = [summary.estimate, summary.std_error, summary.z, summary.p_value, summary.odds_ratio]
    numbers = np.concatenate([np.stack(columns, axis=-1), summary.odds_ratio_interval], axis=-1)
    reference, *others = summary.classes
    return {
        f"{name} against {reference}:": [names, *map(_cells, summary.terms, of_class, strict=True)]
        for name, of_class in zip(others, numbers.reshape(len(others), -1, 7), strict=True)
    }


def _cells(term: str, numbers: np.ndarray) -> list[str]:
    estimate, std_error, z, p_value, *ratios = numbers
    # A small unit makes odds ratios near 1, which need more digits to say anything.
    digits = int(np.clip(2 - np.log10(std_error), 4, 12)) if 0 < std_error < np.inf else 4
    cells = [_decimal(estimate), _decimal(std_error), f"{z:.2f}", _p_value(p_value)]
    cells += [f"{ratio:#.{digits + 1}g}".rstrip(".") for ratio in ratios]
    return [term, *("NaN" if cell == "nan" else cell for cell in cells)]


def _decimal(value: float) -> str:
    return f"{value:.6f}" if 1e-4 <= abs(value) < 1e6 else f"{value:.3e}"


def _p_value(p_value: float) -> str:
    if p_value < 1e-300:
        return "<1e-300"
    return f"{p_value:.1e}" if p_value < 1e-4 else f"{p_value:.4f}"
