"""A table model's features: how its columns are read, and how they are encoded."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from ogive.arrays import Array
from ogive.features.protocol import State
from ogive.features.tables import TableEncoding, fit_encoding
from ogive.features.tables.numbers import Limits
from ogive.readers.tables import ColumnType, Schema, Table


@dataclass(frozen=True)
class TableFeatures:
    """The schema has types only for the columns in use, so that no other is needed to predict."""

    name: str
    degree: int
    schema: Schema
    encoding: TableEncoding

    scale = 1.0

    @classmethod
    def fit(
        cls,
        table: Table,
        name: str,
        degree: int | None,
        limits: Limits | None = None,
        bent: list[str] | None = None,
    ) -> Self:
        """Curved features bend the numbers in `bent`, or else all."""
        degree = (degree or 2) if name == "polynomial" else 1
        inputs = table.frame.drop(table.schema.target or [], strict=False)
        curved = set() if name != "curved" else set(inputs.columns if bent is None else bent)
        encoding = fit_encoding(inputs, curved, degree, limits)
        types = {column: table.types[column] for column in encoding.columns}
        return cls(name, degree, replace(table.schema, types=types), encoding)

    def transform(self, values: Table) -> Array:
        return self.encoding.transform(values.frame)

    def state(self) -> State:
        settings, arrays = self.encoding.state()
        own = {"name": self.name, "degree": self.degree, "schema": asdict(self.schema)}
        return own | settings, arrays

    @classmethod
    def from_state(cls, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Self:
        types = {name: ColumnType(*fields) for name, fields in settings["schema"]["types"].items()}
        schema = Schema(**settings["schema"] | {"types": types})
        encoding = TableEncoding.from_state(settings, arrays)
        return cls(settings["name"], settings["degree"], schema, encoding)
