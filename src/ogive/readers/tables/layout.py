"""Finding the header among a table's first rows, and the rows that hold no data."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from ogive.readers.tables.names import simplify
from ogive.readers.tables.numbers import MISSING_WORDS, parse_numbers
from ogive.readers.tables.table import Cells

Rows = list[list[str]]

_MOST_TITLE_ROWS = 50
_MOST_FOOTER_ROWS = 10
_FIGURE = re.compile(r"[-+−(]?[$€£¥]? ?[.,]?\d[\d.,:/' T+-]*([eE][-+]?\d+)? ?[%$€£)Z]?")
_RULE = re.compile(r":?[-=+]{2,}:?")
_ROW_COUNT = re.compile(r"[(\[]?[\d,]+ rows?( affected| selected| in set| x \d+ columns)?[)\].]?")
_TOTAL = re.compile(
    r"(grand |sub-?)?totals?( .*)?:?|sum:?|summe|gesamt|totale|totaal|合计|合計|итого|average|mean",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    """The header's index among the first rows (None without one), and that of the first data."""

    header: int | None
    start: int


def find_layout(
    rows: Rows, expected: Collection[str], has_header: bool | None, likely_header: bool
) -> Layout:
    """Judge from the first rows that are not empty, whose cells are stripped.

    A row that holds `expected` names is the header. `likely_header` settles a doubt.
    """
    filled = [sum(map(bool, row)) for row in rows]
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    wanted = {simplify(name) for name in expected if not _is_figure(name)}
    hits = [len(wanted & _simple_words(rows[i])) if wanted else 0 for i in top]
    first = _first_table_row(rows, filled)
    named = max(top, key=lambda i: (hits[i], filled[i]))
    votes = _header_votes(rows[first], rows[first + 1 :])
    # An expected name that recurs in other rows is a value, such as a class given as the target.
    others = [row for row in rows[named:] if row != rows[named]]
    is_named = any(
        simplify(cell) in wanted and cell not in _column(others, position)
        for position, cell in enumerate(rows[named])
    )
    if has_header is not False and is_named and 2 * filled[named] > filled[first]:
        header = named
    elif not has_header and votes > 0 and _is_lone_title(rows[first:]):
        return Layout(None, first + 1)
    elif has_header or (has_header is None and (votes > 0 or (votes == 0 and likely_header))):
        header = first
    else:
        return Layout(None, first)
    start = header + 1
    while start < min(len(rows) - 3, header + 4) and _describes(rows[start], rows[start + 1 :]):
        start += 1
    return Layout(header, start)


def blank_rows(frame: pl.DataFrame) -> np.ndarray:
    return _rows_equal_to(frame, [""] * frame.width)


def repeated_headers(frame: pl.DataFrame, header: list[str]) -> np.ndarray:
    return _rows_equal_to(frame, header)


def footer_rows(cells: Cells, is_whole: bool) -> Iterator[tuple[int, str]]:
    """The totals and notes that end a table, from the bottom up: each row, and what it is."""
    frame = cells.frame
    last_rows = frame.tail(100 if frame.width < 1000 else 3 * _MOST_FOOTER_ROWS).rows()
    tail = [[(cell or "").strip() for cell in row] for row in last_rows]
    for row in range(len(frame) - 1, max(len(frame) - 1 - _MOST_FOOTER_ROWS, 1), -1):
        last = tail.pop()
        if _is_total(last, tail) or (is_whole and _is_sum(last, tail, frame.head(row))):
            yield row, "a row of totals"
        elif _is_note(last, tail) or _is_rule(last) or is_row_count(last):
            yield row, "a note below the table"
        else:
            return


def is_row_count(row: list[str]) -> bool:
    """As a database prints below its answer. Lined-up text can spread it over several cells."""
    return _ROW_COUNT.fullmatch(" ".join(filter(None, row))) is not None


def _simple_words(row: list[str]) -> set[str]:
    return {simplify(cell) for cell in row if cell.strip("0123456789.-")}


def _is_figure(cell: str) -> bool:
    return _FIGURE.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_WORDS and not _is_figure(cell)


def _is_rule(row: list[str]) -> bool:
    return all(_RULE.fullmatch(cell) for cell in row if cell)


def _column(rows: Rows, position: int) -> list[str]:
    cells = (row[position] for row in rows if position < len(row))
    return [cell for cell in cells if cell.lower() not in MISSING_WORDS]


def _holds_figures(rows: Rows, position: int) -> bool:
    cells = _column(rows[-30:], position)
    return sum(map(_is_figure, cells)) > 0.7 * len(cells)


def _first_table_row(rows: Rows, filled: list[int]) -> int:
    """The first row after any titles: a full row of names, or else the first that can be data."""
    counts = Counter(filled[len(rows) // 2 :])
    usual = max(counts, key=lambda count: (counts[count], count))
    top = range(min(len(rows), _MOST_TITLE_ROWS))
    # A header may leave its first cell empty, above the row labels.
    sizes = {i: filled[i] + (filled[i] > 1 and not rows[i][0]) for i in top}
    full = next((i for i in top if sizes[i] >= usual and not _is_comment(rows, i)), top[0])
    if _header_votes(rows[full], rows[full + 1 :]) >= 0:
        return full
    return next(i for i in top if i == full or not _is_note(rows[i], rows[full:]))


def _is_lone_title(rows: Rows) -> bool:
    """Whether a single word stands over the first of two columns, which is no way to name both."""
    return _is_word(rows[0][0]) and not any(rows[0][1:]) and all(any(row[1:]) for row in rows[1:9])


def _is_comment(rows: Rows, index: int) -> bool:
    """Whether a row starts with a mark that the data's own rows do not have."""
    marks = ("# ", "```", "sep=")
    if not rows[index][0].startswith(marks) or rows[-1][0].startswith("# "):
        return False
    # NumPy writes its header as a comment, with as many cells as the data.
    return len(rows[index]) != len(rows[min(index + 1, len(rows) - 1)]) or len(rows[index]) == 1


def _header_votes(row: list[str], below: Rows) -> float:
    """Positive if a row is unlike those below it: words above figures, values that never recur."""
    if 10 * below.count(row) < len(below):  # Then they are repeats of a header, page by page.
        below = [other for other in below if other != row]
    figures = [cell for cell in row if _is_figure(cell)]
    # Years and pandas' default names are figures too, but they count up.
    count_up = len(figures) > 1 and all(cell.isdecimal() for cell in figures)
    count_up = count_up and all(int(b) - int(a) == 1 for a, b in pairwise(figures))
    if count_up and len(figures) == len(row):
        return 1 if len(row) > 3 else -1
    votes = 0.0
    for position, cell in enumerate(row[:200]):
        others = [other.lower() for other in _column(below, position)]
        if _is_figure(cell):
            votes -= not count_up
        elif _is_word(cell) and others:
            if cell.lower() in others:
                votes -= 1
            elif _holds_figures(below, position):
                votes += 1.5
            elif len(others) >= 20 and 5 * len(set(others)) < len(others):
                votes += 0.5
    return votes


def _describes(row: list[str], below: Rows) -> bool:
    """Whether a row under the header is a rule, or holds units or a survey's questions.

    These have no figure, and nothing that recurs, where the table has several figures.
    """
    if _is_rule(row):
        return True
    if any(map(_is_figure, row)):
        return False
    positions = range(min(len(row), 200))
    words = [i for i in positions if row[i] == "-" or _is_word(row[i])]
    units = [row[i] for i in words if _holds_figures(below, i)]
    others = [(row[i], _column(below, i)) for i in positions if not _holds_figures(below, i)]
    # Long text is data, unless it also stands above the figures.
    longest = math.inf if any(len(unit) > 12 for unit in units) else 12
    is_data = any(cell in column or len(cell) > longest for cell, column in others)
    return len(units) >= 2 and not is_data


def _is_note(row: list[str], data: Rows) -> bool:
    """Whether a row's few cells, at its left edge, are unlike the data's."""
    positions = [position for position, cell in enumerate(row) if cell]
    if row[0].startswith("```"):
        return True
    usual = np.median([sum(map(bool, other)) for other in data[-30:]])
    if positions[-1] > 1 or len(positions) > usual / 2 or not _is_word(row[positions[0]]):
        return False
    cell, column = row[positions[0]], _column(data, positions[0])
    most_spaces = max((other.count(" ") for other in column), default=0)
    is_sentence = most_spaces < 3 and (cell.count(" ") > most_spaces + 1 or ": " in cell)
    return is_sentence or _holds_figures(data, positions[0])


def _is_total(row: list[str], above: Rows) -> bool:
    """Whether a row is labelled as totals, with a word that the rows above do not use."""
    words = [(position, cell) for position, cell in enumerate(row) if _is_word(cell)]
    if len(words) != 1 or not _TOTAL.fullmatch(words[0][1]) or not any(map(_is_figure, row)):
        return False
    return words[0][1] not in _column(above, words[0][0])


def _is_sum(row: list[str], tail: Rows, above: pl.DataFrame) -> bool:
    """Whether most of a row's figures, and at least two, are the sums of their columns."""
    positions = [position for position, cell in enumerate(row[:50]) if _is_figure(cell)]
    n_sums = 0
    for position in positions:
        if row[position] not in _column(tail, position):
            numbers = parse_numbers(above.to_series(position).append(pl.Series([row[position]])))
            total = numbers[-1] or 0
            is_sum = total and math.isclose(numbers.head(-1).sum(), total, rel_tol=1e-6)
            n_sums += bool(is_sum and (numbers != 0).sum() > 3)
    return n_sums >= max(2, len(positions) / 2)


def _rows_equal_to(frame: pl.DataFrame, wanted: list[str]) -> np.ndarray:
    """Nearly every row fails at the first column, so the others are seldom looked at."""
    rows = np.arange(len(frame))
    for column, text in zip(frame, wanted, strict=True):
        cells = column if len(rows) == len(frame) else column[rows]
        rows = rows[(cells.str.strip_chars(" \t\xa0\ufeff\x1a").fill_null("") == text).to_numpy()]
        if not len(rows):
            break
    return rows
