"""Tables as people save them, read into typed columns.

`sources` and `delimited` turn a file into blocks of cells, `layout` finds the header and the rows
that hold no data, `column_types` says what each column holds, and `reader` joins the three.
"""

from ogive.readers.tables.names import find_column, find_columns
from ogive.readers.tables.reader import TableReader, join_tables
from ogive.readers.tables.table import ColumnType, ReadOptions, Schema, Table
from ogive.readers.tables.target import check_target

__all__ = [
    "ColumnType",
    "ReadOptions",
    "Schema",
    "Table",
    "TableReader",
    "check_target",
    "find_column",
    "find_columns",
    "join_tables",
]
