"""Text whose columns are lined up by spaces, so that a cell may be blank or hold a space."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ogive.readers.tables.layout import is_row_count

_WORD = re.compile(r"\S+")
_FIGURES = re.compile(r"[\d.,eE+ -]+")
# So many lines at either end may be titles or notes, which need not keep to the columns.
_MOST_AROUND = 4
_LONGEST_LINE = 5000


class Alignment(NamedTuple):
    cuts: list[float]
    """The middle of each gap between columns."""
    has_phrases: bool = True
    """Whether any cell of the first rows has several words."""

    def split(self, line: str) -> list[str]:
        words = line.split()
        # A number too wide for its place pushes those after it along.
        if len(words) == len(self.cuts) + 1 and not self.has_phrases:
            return words
        is_odd = len(line) < self.cuts[-1] or not self.has_phrases
        if is_odd and "  " not in line.strip() and self._crosses_a_gap(line):
            return [line]  # A title or a note.
        cells: list[list[str]] = [[] for _ in range(len(self.cuts) + 1)]
        for word in _WORD.finditer(line):
            cells[bisect(self.cuts, sum(word.span()) / 2)].append(word[0])
        return [" ".join(cell) for cell in cells]

    def _crosses_a_gap(self, line: str) -> bool:
        return any(line[int(cut) : int(cut) + 1].strip() for cut in self.cuts)


def _gaps(is_inked: np.ndarray) -> np.ndarray:
    """Where each gap between inked stretches begins and ends."""
    return np.flatnonzero(np.diff(is_inked, prepend=False, append=False))[1:-1].reshape(-1, 2)


def _keeps_to_columns(line: str, gaps: np.ndarray) -> bool:
    """A header narrows the gaps, and may close those between the words of a cell."""
    closed = [end - start for start, end in gaps if " " not in line.ljust(end)[start:end]]
    return not closed or (max(closed) == 1 and "  " in line.strip())


def _between_names(gaps: np.ndarray, ink: np.ndarray, top: list[str]) -> list[float]:
    """The middles of the gaps, but for those that leave a stretch of cells without its name."""
    cuts = gaps.mean(axis=1)
    for names in map(Alignment(cuts.tolist()).split, top if len(cuts) else []):
        if 2 * sum(map(bool, names)) > len(cuts) and not any(map(_FIGURES.fullmatch, names)):
            return np.delete(cuts, np.fromiter(_inner_gaps(gaps, ink, names), int)).tolist()
    return cuts.tolist()


def _inner_gaps(gaps: np.ndarray, ink: np.ndarray, names: list[str]) -> Iterator[int]:
    is_filled = np.logical_or.reduceat(ink.any(axis=0), [0, *gaps[:, 1]])
    # The rows in which a gap is one space between two words.
    n_joins = [*(ink[:, gaps[:, 0] - 1] & ink[:, gaps[:, 0] + 1]).sum(axis=0), 0]
    for column in (column for column, name in enumerate(names) if column and not name):
        if not is_filled[column - 1]:  # The name is set on the left, and its numbers on the right.
            yield column - 1
        elif n_joins[gap := max(column, column - 1, key=n_joins.__getitem__)]:
            yield gap


def find_alignment(lines: list[str]) -> Alignment | None:
    """The gaps that run down through the lines, if padding shows that they are meant."""
    lines = [line.rstrip() for line in lines if line.strip() and not is_row_count(line.split())]
    width = max(map(len, lines), default=0)
    if len(lines) < 3 or width > _LONGEST_LINE or not any("  " in line for line in lines):
        return None
    ink = np.array([line.ljust(width) for line in lines]).view("U1").reshape(-1, width) != " "
    around = min(_MOST_AROUND, len(lines) // 5)
    body = slice(around, len(lines) - around)
    is_inked = ink[body].any(axis=0)
    for row in [*range(around)[::-1], *range(body.stop, len(lines))]:
        if _keeps_to_columns(lines[row], _gaps(is_inked)):
            is_inked |= ink[row]
    if not (cuts := _between_names(_gaps(is_inked), ink[body], lines[: around + 1])):
        return None
    rows = list(map(Alignment(cuts).split, lines[body]))
    # One column of sentences has gaps too, in the longest lines, or by chance in a few.
    judged = rows if len(lines) > 20 else [Alignment(cuts).split(lines[0])]
    if 2 * np.median([sum(map(bool, row)) for row in judged]) <= len(cuts) + 1:
        return None
    phrases = [cell for row in rows for cell in row if " " in cell]
    # Where only some columns line up, the others would be joined into rows of figures.
    if 4 * sum(map(bool, map(_FIGURES.fullmatch, phrases))) > len(rows):
        return None
    return Alignment(cuts, bool(phrases))
