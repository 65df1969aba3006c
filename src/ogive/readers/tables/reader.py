"""Reading a table into typed columns: whole, as a random sample, or block by block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl

from ogive.errors import InputError
from ogive.progress import Progress, silent
from ogive.readers.tables.column_types import judge_types, merge_spellings, parse
from ogive.readers.tables.names import find_column, match_columns, suggest_columns
from ogive.readers.tables.rows import DataRows
from ogive.readers.tables.table import Cells, ColumnType, ReadOptions, Schema, Table

_EVIDENCE_ROWS = 3000
_FEWEST_SAMPLED_PER_CLASS = 50
_PLURAL = {"number": "numbers", "date": "dates", "boolean": "yes or no"}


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
    """

    def __init__(
        self,
        data: Any,
        options: ReadOptions | None = None,
        target: str | int | None = None,
        learned: Schema | None = None,
    ) -> None:
        self.options = options or ReadOptions()
        self._learned = learned
        expected = [*(learned.names if learned else []), *filter(None, [str(target or "")])]
        self.rows = DataRows(data, self.options, expected, not learned or learned.has_header)
        self.names = self._match_names(learned) if learned else self.rows.names
        self.target = None if target is None else find_column(target, self.names)
        self._known = dict(learned.types) if learned else {}
        for name in [*self.options.categorical, *filter(None, [self.target])]:
            self._known.setdefault(find_column(name, self.names), ColumnType("category"))
        self._types: dict[str, ColumnType] = {}
        self._type_notices: list[str] = []
        self._strays: dict[str, _Strays] = {}
        self.n_rows = 0

    @property
    def notices(self) -> list[str]:
        """How the rows were read so far, and what was left out."""
        return [
            *self.rows.notices,
            *self._type_notices,
            *(f"{self._describe_strays(name)} Read as missing." for name in self._strays),
        ]

    def read(
        self,
        columns: Sequence[str] | None = None,
        *,
        sample_size: int | None = None,
        seed: int = 0,
        progress: Progress = silent,
    ) -> Table:
        """All the rows; or about `sample_size` random ones, in order, with some of every class."""
        names = list(dict.fromkeys([*(self.names if columns is None else columns), *self._targets]))
        evidence: dict[int, pl.DataFrame] = {}
        while (parts := self._gather(names, evidence, sample_size, seed, progress)) is None:
            pass
        frame = pl.concat([part.frame for part in parts], rechunk=False)
        table = self._finish(Cells(frame, np.concatenate([part.places for part in parts])))
        return replace(table, notices=self.notices)

    def blocks(self) -> Iterator[Table]:
        """The learned columns and the target, in blocks. The last block has the notices."""
        names = list(self._known)
        self._strays, self.n_rows = {}, 0
        for cells, is_last in self.rows.blocks():
            cells.frame.columns = self.names
            if not self.n_rows:
                self._judge(_spread_sample(cells.frame[names]))
            self.n_rows += len(cells.places)
            table = self._finish(self._parse(cells)[0])
            for name, strays in self._strays.items():
                if strays.count > max(self.n_rows / 2, 1):
                    raise InputError(self._describe_strays(name))
            yield replace(table, cells=cells.frame, notices=self.notices if is_last else [])

    @property
    def _targets(self) -> list[str]:
        return [] if self.target is None else [self.target]

    def _gather(
        self,
        names: list[str],
        evidence: dict[int, pl.DataFrame],
        sample_size: int | None,
        seed: int,
        progress: Progress,
    ) -> list[Cells] | None:
        """One pass over the rows; or None, as soon as a block overturns a column's type.

        The types rest on `evidence`: samples of the first block, and of those that did not fit.
        """
        parts: list[Cells] = []
        self._strays, self.n_rows = {}, 0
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
                    return None
            parts.append(typed)
            self.n_rows += len(cells.places)
            if sample_size is not None:
                parts = [self._thin(parts, sample_size, seed)]
            progress("Reading rows", self.n_rows, None)
        return parts

    def _thin(self, parts: list[Cells], size: int, seed: int) -> Cells:
        """Keep the rows with the lowest draws. A row's draw depends only on its place."""
        frame = pl.concat([part.frame for part in parts])
        places = np.concatenate([part.places for part in parts])
        draw = pl.lit(pl.Series(places).hash(seed))
        is_kept = draw.rank("ordinal") <= size
        if self.target is not None and frame[self.target].n_unique() <= size / 10:
            draws = frame.select(self.target).with_columns(draw.alias(f"{self.target} draw"))
            rank = draws.select(pl.last().rank("ordinal").over(pl.first())).to_series()
            is_kept |= pl.lit(rank <= _FEWEST_SAMPLED_PER_CLASS)
        kept = pl.select(is_kept).to_series()
        return Cells(frame.filter(kept).rechunk(), places[kept.to_numpy()])

    def _judge(self, sample: pl.DataFrame) -> None:
        for name, dtype in sample.schema.items():
            if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
                raise InputError(
                    f"Column {name!r} of {self.rows.name} holds {dtype}, not single values. "
                    "Leave it out with --drop."
                )
        self._types, self._type_notices = judge_types(sample, self._known, self.options)
        for name, found in self._types.items():
            before = self._known.get(name, found).unit
            if found.unit != before and (found.unit == "%" or (found.unit and before)):
                raise InputError(
                    f"Column {name!r} of {self.rows.name} is in {found.unit}, but the model "
                    f"learned it {f'in {before}' if before else 'as plain numbers'}."
                )

    def _parse(self, cells: Cells) -> tuple[Cells, int]:
        """The typed columns, and the most strays in any of them."""
        columns, most_strays = [], 0
        for name, column_type in self._types.items():
            values, rows = parse(cells.frame[name], column_type)
            columns.append(values)
            if len(rows):
                strays = self._strays.setdefault(name, _Strays())
                first = rows[: 5 - len(strays.places)]
                strays.count += len(rows)
                strays.places += cells.places[first].tolist()
                strays.cells += [str(cell).strip()[:40] for cell in cells.frame[name][first]]
                most_strays = max(most_strays, len(rows))
        return Cells(pl.DataFrame(columns), cells.places), most_strays

    def _finish(self, typed: Cells) -> Table:
        columns = [
            merge_spellings(column, found) if found.kind == "category" else column
            for column, found in zip(typed.frame, self._types.values(), strict=True)
        ]
        schema = Schema(self.names, self.rows.has_header, self.target, self._types)
        return Table(pl.DataFrame(columns), typed.places, schema)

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
            for by_position in learned.names, unlabelled:
                if len(by_position) == len(names):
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


def check_target(labels: pl.Series) -> None:
    """Refuse a column of categories that names rows or measures them, rather than classing them."""
    levels = labels.drop_nulls().unique().cast(pl.String)
    n_labelled = len(labels) - labels.null_count()
    if not n_labelled:
        raise InputError(f"The target {labels.name!r} is empty.")
    numbers = levels.str.replace_all(r"[,\s\p{Sc}%]", "").cast(pl.Float64, strict=False)
    are_numbers = numbers.null_count() <= 0.1 * len(levels)
    has_fractions = are_numbers and levels.str.contains(r"[.,]").any()
    counts = labels.drop_nulls().alias("label").value_counts()["count"].to_numpy()
    is_distinct = len(levels) > max(0.5 * n_labelled, 4)
    # Numbered classes, however many, each have several rows; a measurement thins out in its tails.
    is_thin = len(levels) > 20 and (counts < 5).mean() > 0.1 and counts.max() > 3 * counts.min()
    figures = f"{len(levels):,} different values in {n_labelled:,} rows"
    if is_distinct and not has_fractions and (not are_numbers or len(levels) > 0.98 * n_labelled):
        raise InputError(
            f"The target {labels.name!r} is an id or free text, not a class: it has {figures}. "
            "Choose a column that sorts the rows into a few groups."
        )
    if are_numbers and (is_distinct or is_thin or (has_fractions and len(levels) > 12)):
        raise InputError(
            f"The target {labels.name!r} is a measurement, not a class: it has {figures}. "
            "Ogive predicts classes, so cut it into bands, such as high and low."
        )


def _spread_sample(frame: pl.DataFrame) -> pl.DataFrame:
    if len(frame) <= _EVIDENCE_ROWS:
        return frame
    return frame[np.sort(np.random.default_rng(0).choice(len(frame), _EVIDENCE_ROWS, False))]
