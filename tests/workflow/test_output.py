import csv
import errno

import polars as pl
import pytest

from ogive.workflow.atomic import replacing
from ogive.workflow.output import write_table


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", " @SUM(A1)", "+cmd|x", "-2+3", "\tx", "-1", "+1.5e3", "a=b"]
    write_table([pl.DataFrame({"=name": cells, "n": -1.5})], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=name", "n"]
    assert rows == [[f"'{cell}", "-1.5"] for cell in cells[:5]] + [[c, "-1.5"] for c in cells[5:]]


@pytest.mark.parametrize(("name", "read"), [("a.csv", pl.read_csv), ("a.parquet", pl.read_parquet)])
def test_blocks_are_written_in_order(tmp_path, name, read):
    write_table((pl.DataFrame({"n": [n]}) for n in range(12)), tmp_path / name)
    assert read(tmp_path / name)["n"].to_list() == list(range(12))


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "kept"
    path.write_text("earlier")
    with pytest.raises(type(failure)), replacing(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"
