"""Reading the columns that a summary asks for, from a file or a data frame."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from ogive.errors import InputError
from ogive.inference.inputs import Column
from ogive.inference.sample import Sample
from ogive.inference.terms import Term, as_labels, table_sample
from ogive.progress import Progress
from ogive.readers.tables import ReadOptions, TableReader, check_target, find_column
from ogive.readers.tables.names import match_columns
from ogive.readers.tables.parsing import merge_spellings
from ogive.readers.tables.table import ColumnType
from ogive.text import listed
from ogive.workflow.classes import position_of

# With fewer levels than this, a category is believed even if few rows share one.
_FEWEST_LEVELS_OF_AN_ID = 30


def read_sample(
    data: Any,
    roles: Mapping[str, Column | str],
    columns: Sequence[str] | None,
    categorical: Sequence[str],
    reference: Mapping[str, Any],
    reading: dict[str, Any],
    progress: Progress,
) -> Sample:
    """Each role is given its values, or the name of a column."""
    # To choose a column's reference level is to call it a category.
    categorical = [*_as_list(categorical), *map(str, reference)]
    options = ReadOptions(categorical=categorical, **reading)
    target = roles["target"]
    reader = TableReader(data, options, target if isinstance(target, str) else None)
    named = {
        role: find_column(name, reader.names)
        for role, name in roles.items()
        if isinstance(name, str)
    }
    if columns is None:
        terms: list[Term] = [(name,) for name in reader.names if name not in named.values()]
    else:
        terms = _parse_terms(_as_list(columns), reader.names)
    used = [name for term in terms for name in term]
    if reader.target in used:
        raise InputError(f"{reader.target!r} is the target, and cannot also be a term.")

    # Even an intercept alone needs some column, to count the rows.
    table = reader.read([*used, *named.values()] or reader.names[:1], progress=progress)
    frame = pl.DataFrame([_as_number_or_category(column, data) for column in table.frame])
    notices = list(table.notices)
    if columns is None:
        meant = [find_column(name, reader.names) for name in categorical]
        unused = {name: _why_no_term(frame[name]) for name in used if name not in meant}
        terms = [term for term in terms if not unused.get(term[0])]
        for reason in dict.fromkeys(filter(None, unused.values())):
            names = [name for name in unused if unused[name] == reason]
            notices.append(f"Not used: {listed(names, most=len(names))}. {reason}")
    levels = {}
    for wanted, level in reference.items():
        name = find_column(wanted, reader.names)
        if name not in used:
            raise InputError(f"{name!r} is not among the terms, so it has no reference level.")
        known = as_labels(frame[name]).names
        levels[name] = known[position_of(str(level), known, f"For {name!r}, the reference")]

    # Weighted rows are often a table of counts, in which each class may have but one row.
    if reader.target and "weights" not in roles:
        check_target(frame[reader.target])
    given = {role: column for role, column in roles.items() if isinstance(column, Column)}
    read = {role: _as_role(role, frame[name]) for role, name in named.items()}
    sample = table_sample(frame, terms, given | read, levels)
    return replace(sample, notices=notices + sample.notices)


def _as_list(names: str | Sequence[Any]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))


def _parse_terms(texts: list[str], names: list[str]) -> list[Term]:
    """Commas part terms and colons an interaction's columns, unless they are part of a name."""

    def split(text: str, mark: str) -> list[str]:
        return [text] if match_columns([text], names) else text.split(mark)

    terms: dict[Term, Term] = {}
    for text in (part for given in texts for part in split(given, ",") if part.strip()):
        term = tuple(find_column(name, names) for name in split(text, ":"))
        terms.setdefault(tuple(sorted(term)), term)
    return list(terms.values())


def _as_number_or_category(column: pl.Series, data: Any) -> pl.Series:
    """Booleans and text become categories. Levels keep the order that a data frame declares."""
    if column.dtype == pl.Boolean:
        words = pl.Series(column.name, ["no", "yes"], pl.Enum(["no", "yes"]))
        return words.gather(column.cast(pl.UInt32))
    if column.dtype == pl.String:
        return merge_spellings(column.cast(pl.Categorical), ColumnType("category"))
    if isinstance(column.dtype, pl.Enum) and hasattr(data, "to_numpy"):
        dtype = dict(zip(map(str, data.columns), data.dtypes, strict=True)).get(column.name)
        if dtype == "category" or isinstance(dtype, pl.Enum):
            place = {str(level): place for place, level in enumerate(dtype.categories)}
            order = sorted(column.dtype.categories, key=lambda level: place.get(level, len(place)))
            return column.cast(pl.String).cast(pl.Enum(order))
    return column


def _why_no_term(column: pl.Series) -> str | None:
    if not column.count():
        return "Every cell there is empty."
    n_levels = len(column.dtype.categories) if isinstance(column.dtype, pl.Enum) else 0
    if n_levels > max(column.count() / 2, _FEWEST_LEVELS_OF_AN_ID):
        return (
            "Few rows share a value there, as with ids and free text. "
            "To use such a column, name it among the columns."
        )
    return None


def _as_role(role: str, column: pl.Series) -> Column:
    if role in ("weights", "offset") and not column.dtype.is_numeric():
        raise InputError(f"The {role} must be numbers, and {column.name!r} holds other values.")
    return Column(column.name, as_labels(column) if column.dtype == pl.Enum else column.to_numpy())
