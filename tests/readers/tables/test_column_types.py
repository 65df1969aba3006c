from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ogive.errors import InputError
from ogive.readers.tables import ReadOptions, TableReader, check_target, find_column, find_columns


def read(cells, learned=None, **options):
    reader = TableReader(pl.DataFrame({"x": cells}), ReadOptions(**options), learned=learned)
    return next(reader.blocks()) if learned else reader.read()


def values(cells, **options):
    return read(cells, **options).frame["x"].to_list()


@pytest.mark.parametrize(
    "cells",
    [
        ["1234.5", "-2", " 0.5 "],
        ["1.2345e3", "-2.0", ".5"],
        ["1,234.5", "(2)", "0.5"],
        ["1.234,5", "2-", "0,5"],
        ["1\xa0234,5", "−2", "0,5"],
        ["1'234.5", "-２", "+0.5"],
        ["$1,234.50", "($2.00)", "$0.50"],
        ["1234,5 €", "-2 €", "0,5 €"],
        ["1234.5 days", "-2 days", "0.5 day"],
    ],
)
def test_numbers_as_people_write_them(cells):
    assert values(cells) == [1234.5, -2, 0.5]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_any_amount_comes_back(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert values(cells) == [cent / 100 for cent in cents]


def test_an_ambiguous_mark_is_named_and_can_be_stated():
    table = read(["1,234", "987"])
    assert table.frame["x"].to_list() == [1234, 987]
    assert "--decimal ','" in table.notices[0]
    assert values(["1,234", "987"], decimal=",") == [1.234, 987]


def test_other_columns_settle_an_ambiguous_mark():
    table = TableReader(pl.DataFrame({"a": ["1.234", "2.500"], "b": ["0,5", "1,25"]})).read()
    assert table.frame["a"].to_list() == [1234, 2500]
    assert table.notices == []


def test_words_mean_missing_only_among_numbers_and_dates():
    assert values(["1", "NA", "None", "?", " ", "2"]) == [1, None, None, None, None, 2]
    assert values(["2024-01-31", "n/a"]) == [datetime(2024, 1, 31), None]
    assert values(["NA", "EU", "None", " "]) == ["NA", "EU", "None", None]


def test_a_slip_is_named_and_the_column_stays_numeric():
    table = read([*map(str, range(20)), "2l", "inf"] + ["5"] * 100)
    assert table.frame["x"].null_count() == 2
    assert "'2l', 'inf' in rows 21, 22" in table.notices[0]


@pytest.mark.parametrize(
    "cells",
    [
        ["A11", "A12", "A14"],
        ["02134", "10001", "90210"],
        ["0", "1", "2", "3+"] * 5,
        ["18-24", "25-34", "35-44"],
        ["1st", "2nd", "3rd"],
        ["1.2.3", "1.10.2", "2.0.1"],
    ],
)
def test_codes_are_categories(cells):
    assert values(cells) == cells


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y"],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S+01:00"])
def test_dates_as_people_write_them(pattern, clock):
    moments = [datetime(2024, 1, 31, 13, 45), datetime(2023, 12, 2, 0, 5)]
    if not clock:
        moments = [moment.replace(hour=0, minute=0) for moment in moments]
    assert values([moment.strftime(pattern + clock) for moment in moments]) == moments


def test_ambiguous_dates_need_the_option():
    cells = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024'.*--dates dmy"):
        read(cells)
    assert values(cells, dates="mdy")[0] == datetime(2024, 1, 2)


def test_a_later_table_is_read_as_training_was():
    day_first = read(["31/01/2024"]).schema
    assert values(["01/02/2024"], learned=day_first) == [datetime(2024, 2, 1)]
    assert values(["01/31/2024"], learned=day_first) == [datetime(2024, 1, 31)]
    assert values([45322], learned=day_first) == [datetime(2024, 1, 31)]
    assert values(["1,234"], learned=read(["0,5"]).schema) == [1.234]
    assert values([1.0, 2.0], learned=read(["1", "A", "B"]).schema) == ["1", "2"]
    assert values(["None", "1"], learned=read(["1", "None", "3+"]).schema) == ["None", "1"]
    assert values(["1", "No", "TRUE"], learned=read([True, False]).schema) == [True, False, True]


def test_a_later_table_in_other_terms_is_refused():
    with pytest.raises(InputError, match="'x' in lb, but the model learned it in kg"):
        read(["5 lb"], learned=read(["5 kg"]).schema)
    with pytest.raises(InputError, match="as plain numbers, but the model learned it in %"):
        read([0.12], learned=read(["12%"]).schema)
    with pytest.raises(InputError, match="holds numbers, but has 'red', 'blue'"):
        read(["red", "blue"], learned=read([1.5]).schema)


def test_a_column_is_found_by_name_or_position():
    names = ["Monthly Charges", "2", "a,b", "Churn"]
    wanted = ["monthly_charges", "2", 1, -1, "last"]
    assert [names.index(find_column(name, names)) for name in wanted] == [0, 1, 0, 3, 3]
    assert find_columns(["a,b", "churn, 2"], names) == ["a,b", "Churn", "2"]
    with pytest.raises(InputError, match="The nearest: 'Churn'"):
        find_column("Chrun", names)


def test_a_target_must_be_a_class():
    rng = np.random.default_rng(0)
    refused = {
        "an id": [np.arange(500), [f"C{i}" for i in range(500)]],
        "a measurement": [rng.normal(size=500), rng.normal(40, 12, 5000).round()],
    }
    for reason, columns in refused.items():
        for column in columns:
            with pytest.raises(InputError, match=reason):
                check_target(pl.Series("y", column).cast(pl.String))
    for classes in rng.integers(100, size=2000), [0.5, 1, 1.5] * 9, ["a", "b"]:
        check_target(pl.Series("y", classes, strict=False).cast(pl.String))
