"""A table's typed columns, as a matrix."""

from ogive.features.tables.encoding import TableEncoding
from ogive.features.tables.fitting import fit_encoding

__all__ = ["TableEncoding", "fit_encoding"]
