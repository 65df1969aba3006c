"""Users' names, made fit for a message or a terminal."""

import re
from collections.abc import Iterable, Sequence

# Control characters, and those that reorder text, would let a name in the data rewrite the screen.
_UNPRINTABLE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def listed(names: Sequence[str], most: int = 10) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + rest


def aligned(rows: Iterable[Sequence[str]], left: int = 1) -> list[str]:
    """A line per row, in columns: the first `left` set as text, and the rest as numbers."""
    from rich.cells import cell_len

    table = [[printable(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]

    def padded(cell: str, place: int) -> str:
        gap = " " * (widths[place] - cell_len(cell))
        return cell + gap if place < left else gap + cell

    return ["  ".join(map(padded, row, range(len(row)), strict=True)).rstrip() for row in table]
