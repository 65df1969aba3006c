"""Reading a table into typed columns: whole, or block by block."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.progress import Progress, silent
from ogive.readers.tables.column_types import STATED_CATEGORY, TARGET, judge_types
from ogive.readers.tables.names import find_column, find_columns, match_columns, suggest_columns
from ogive.readers.tables.numbers import is_missing_word
from ogive.readers.tables.parsing import as_text, merge_spellings, parse
from ogive.readers.tables.rows import DataRows
from ogive.readers.tables.sources import Sheet
from ogive.readers.tables.styles import settle_styles
from ogive.readers.tables.table import Cells, ColumnType, ReadOptions, Schema, Table

_EVIDENCE_ROWS = 3000
_EVIDENCE_CELLS = 500_000
_PLURAL = {"number": "numbers", "date": "dates", "boolean": "yes or no"}

ORDER_ADVICE = (
    "Without a header, the columns must stand in the order of training. Put them in that order, "
    "or add a header that gives their places there: column 1, column 2 and so on."
)


class _TypesOverturned(Exception):
    """The blocks so far were read under types that a later block has proved wrong."""


@dataclass
class _Strays:
    """The cells of one column that could not be read: how many, and the first few."""

    count: int = 0
    places: list[int] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)


class TableReader:
    """Reads a file, a folder of Parquet files or a data frame.

    Args:
        target: The column of labels, by name or position. It is always read as categories.
        learned: The schema of a model's training table. Its columns are then the ones read,
            under its names and as its kinds.
        sizes: About how large its numbers were, which can tell what the comma in 6,068 is.
    """

    def __init__(
        self,
        data: Any,
        options: ReadOptions | None = None,
        target: str | int | None = None,
        learned: Schema | None = None,
        sizes: dict[str, float] | None = None,
    ) -> None:
        self.options = options or ReadOptions()
        expected = [*(learned.names if learned else []), *([str(target)] if target else [])]
        self.rows = DataRows(data, self.options, expected, not learned or learned.has_header)
        self.names = self._match_names(learned) if learned else self.rows.used_names
        self.target = None if target is None else find_column(target, self.names)
        self._known, self._sizes = dict(learned.types) if learned else {}, sizes or {}
        if isinstance(self.rows.source, Sheet):  # Its numbers have points, however it shows them.
            commas = {name: each for name, each in self._known.items() if each.style == ","}
            self._known |= {name: each._replace(style=".") for name, each in commas.items()}
        if self.target:
            self._known.setdefault(self.target, TARGET)
        for name in find_columns(self.options.categorical, self.names):
            self._known.setdefault(name, STATED_CATEGORY)
        self._types: dict[str, ColumnType] = {}
        self._type_notices: list[str] = []
        self._strays: dict[str, _Strays] = {}

    @property
    def notices(self) -> list[str]:
        """How the rows were read so far, and what was left out."""
        return [
            *self.rows.notices,
            *self._type_notices,
            *(f"{self._describe_strays(name)} Read as missing." for name in self._strays),
        ]

    def read(self, columns: Sequence[str] | None = None, *, progress: Progress = silent) -> Table:
        """All the rows of these columns (by default, of every column) and of the target."""
        parts = self._settle(columns, progress, list)
        frame = pl.concat([part.frame for part in parts], rechunk=False)
        table = self._finish(Cells(frame, np.concatenate([part.places for part in parts])))
        return replace(table, notices=self.notices)

    def pass_over[T](
        self, columns: Sequence[str], progress: Progress, consume: Callable[[Iterator[Table]], T]
    ) -> T:
        """Like `read`, but hand the blocks to `consume`, which may have to start afresh."""
        return self._settle(columns, progress, lambda parts: consume(map(self._finish, parts)))

    def blocks(self) -> Iterator[Table]:
        """The learned columns and the target, in blocks. The last block has the notices."""
        n_rows = 0
        for cells, is_last in self.rows.blocks():
            cells.frame.columns = self.names + self.rows.names[len(self.names) :]
            if not n_rows:
                self._judge(_spread_sample(cells.frame[list(self._known)]))
            n_rows += len(cells.places)
            table = self._finish(self._parse(cells)[0])
            for name, strays in self._strays.items():
                if strays.count > max(n_rows / 2, 1):
                    advice = "" if self.rows.has_header else f" {ORDER_ADVICE}"
                    raise InputError(self._describe_strays(name) + advice)
            yield replace(table, cells=cells.frame, notices=self.notices if is_last else [])

    def _settle[T](
        self,
        columns: Sequence[str] | None,
        progress: Progress,
        consume: Callable[[Iterator[Cells]], T],
    ) -> T:
        """Start the pass again whenever a block overturns a column's type, which is seldom."""
        wanted = [*(self.names if columns is None else columns), *filter(None, [self.target])]
        evidence: dict[int, pl.DataFrame] = {}
        while True:
            with suppress(_TypesOverturned):
                return consume(self._typed_blocks(list(dict.fromkeys(wanted)), evidence, progress))

    def _typed_blocks(
        self, names: list[str], evidence: dict[int, pl.DataFrame], progress: Progress
    ) -> Iterator[Cells]:
        """The types rest on `evidence`: samples of the first block and of any that did not fit."""
        self._strays, n_rows = {}, 0
        for index, (cells, _) in enumerate(self.rows.blocks()):
            if not evidence:
                evidence[index] = _spread_sample(cells.frame[names])
                self._judge(evidence[index])
            typed, n_strays = self._parse(cells)
            if n_strays > 0.01 * len(cells.places) and index not in evidence:
                evidence[index] = _spread_sample(cells.frame[names])
                before = self._types
                self._judge(pl.concat(evidence.values()))
                if self._types != before:
                    raise _TypesOverturned
            n_rows += len(cells.places)
            progress("Reading rows", n_rows, None)
            yield typed

    def _judge(self, sample: pl.DataFrame) -> None:
        for name, dtype in sample.schema.items():
            if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
                raise InputError(
                    f"Column {name!r} of {self.rows.name} holds {dtype}, not single values. "
                    "Leave it out with --drop."
                )
        has_semicolons = getattr(self.rows.source, "separator", "") == ";"
        types, self._type_notices = judge_types(sample, self._known)
        self._types, notices = settle_styles(
            sample, types, self._known, self._sizes, self.options, has_semicolons
        )
        self._type_notices += notices
        for name, found in self._types.items():
            units = found.unit, self._known.get(name, found).unit
            # A spreadsheet holds 12% as 0.12, so a plain number may or may not be a percentage.
            if len(set(units)) == 2 and (all(units) or "%" in units):
                now, before = (f"in {unit}" if unit else "as plain numbers" for unit in units)
                if not is_missing_word(as_text(sample[name])).all():
                    raise InputError(
                        f"{self.rows.name} has {name!r} {now}, but the model learned it {before}."
                    )

    def _parse(self, cells: Cells) -> tuple[Cells, int]:
        """The typed columns, and the most strays in any of them."""
        frame, found = parse(cells.frame, self._types)
        for name, rows in found.items():
            strays = self._strays.setdefault(name, _Strays())
            first = rows[: 5 - len(strays.places)]
            strays.count += len(rows)
            strays.places += cells.places[first].tolist()
            strays.cells += [str(cell).strip()[:40] for cell in cells.frame[name][first]]
        return Cells(frame, cells.places), max(map(len, found.values()), default=0)

    def _finish(self, typed: Cells) -> Table:
        schema = Schema(self.names, self.rows.has_header, self.target, self._types)
        return _with_merged_spellings(typed, schema)

    def _describe_strays(self, name: str) -> str:
        strays = self._strays[name]
        return (
            f"Column {name!r} holds {_PLURAL[self._types[name].kind]}, but has "
            f"{', '.join(map(repr, dict.fromkeys(strays.cells)))} in "
            f"{self.rows.where(strays.places, strays.count)}."
        )

    def _match_names(self, learned: Schema) -> list[str]:
        """This table's column names, with the model's spelling for those that it knows."""
        names = self.rows.names
        found = match_columns(learned.names, names)
        if not learned.has_header and not (self.rows.has_header and found):
            unlabelled = [name for name in learned.names if name != learned.target]
            for width in len(names), len(self.rows.used_names):
                for by_position in learned.names, unlabelled:
                    if len(by_position) == width:
                        return by_position
            raise InputError(
                f"{self.rows.name} has {len(names)} columns. The model knows its columns by "
                f"position, and needs {len(unlabelled)}, or {len(learned.names)} with the target."
            )
        if missing := [name for name in learned.types if name not in found]:
            listed = ", ".join(map(repr, missing[:10])) + ", ..." * (len(missing) > 10)
            hint = suggest_columns(missing[0], names)
            raise InputError(
                f"The model needs the column{'s' * (len(missing) > 1)} {listed}, "
                f"which {self.rows.name} lacks. {hint}"
            )
        exact = set(learned.names)
        renamed = {own: name for name, own in found.items() if own not in exact}
        return [renamed.get(name, name) for name in names]


def join_tables(parts: Sequence[Table]) -> Table:
    """Blocks of one table, each of which merged the spellings of its categories by itself."""
    unmerged = [part.frame.with_columns(pl.selectors.enum().cast(pl.Categorical)) for part in parts]
    places = np.concatenate([part.places for part in parts])
    return _with_merged_spellings(Cells(pl.concat(unmerged), places), parts[0].schema)


def _spread_sample(frame: pl.DataFrame) -> pl.DataFrame:
    size = min(_EVIDENCE_ROWS, max(_EVIDENCE_CELLS // frame.width, 100))
    return frame[np.sort(np.random.default_rng(0).permutation(len(frame))[:size])]


def _with_merged_spellings(typed: Cells, schema: Schema) -> Table:
    columns = [
        merge_spellings(column, found) if found.kind == "category" else column
        for column, found in zip(typed.frame, schema.types.values(), strict=True)
    ]
    return Table(pl.DataFrame(columns), typed.places, schema)
