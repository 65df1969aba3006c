from datetime import datetime, timedelta

import numpy as np
import pandas as pd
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
        ["Rs. 1,234.5", "-Rs. 2", "Rs. 0.5"],
        ["1234.5 sq ft", "-2 sq ft", "0.5 sq ft"],
        ["1234.5/10", "-2/10", "0.5/10"],
        ["1234.5*", "-2", "0.5**"],
    ],
)
def test_numbers_as_people_write_them(cells):
    assert values(cells) == [1234.5, -2, 0.5]


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_any_amount_comes_back(cents, marks):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert values(cells) == [cent / 100 for cent in cents]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["2.5k", "7k", "750", "1.2M"], [2500, 7000, 750, 1_200_000]),
        (["€820K", "€2.6M", "€0", "€1.1B"], [820_000, 2_600_000, 0, 1_100_000_000]),
        (["300 K", "295 K"], [300, 295]),
        (["2 kg", "3 kg", "750 g"], [2, 3, 0.75]),
        (["2 years", "1 year", "3 months"], [2, 1, 0.25]),
        (["40", "31", "25", "58", "6M"], [40, 31, 25, 58, None]),
        (["2h 50m", "19h", "5m"], [10_200, 68_400, 300]),
        (["PT1M22S", "PT2H", "P1DT1S"], [82, 7200, 86_401]),
        (["4:06.1", "59:00", "1:05:20"], [246.1, 3540, 3920]),
    ],
)
def test_mixed_units_are_converted(cells, numbers):
    assert values(cells) == pytest.approx(numbers)


@given(st.lists(st.integers(-(10**8), 10**8)), st.sampled_from([timedelta, pd.Timedelta]))
def test_any_duration_comes_back(seconds, kind):
    seconds = [*seconds, 100_000]
    assert values([str(kind(seconds=count)) for count in seconds]) == seconds


def test_bounds_and_recurring_words_leave_a_measurement_numeric():
    measured = [f"{number}.5" for number in range(1, 41)]
    assert values(measured + ["<1"] * 30 + ["90+"])[-2:] == [1, 90]
    assert "'<1'" in read([*measured, "<1"]).notices[0]
    assert values(measured + ["#DIV/0!"] * 60)[-2:] == [None, None]
    table = read(measured + ["refused"] * 20)
    assert table.frame["x"].null_count() == 20
    assert "'refused'" in table.notices[0]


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
        ["<30", ">30", "<30"],
        ["12A", "12K", "3B", "7F"],
        ["120/80", "135/100", "110/70"],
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


@pytest.mark.parametrize(
    "pattern",
    [
        "%a %b %e %H:%M:%S %Y",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%a, %d %b %Y %H:%M:%S EST",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%B %d, %Y at %I:%M %p",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_moments_as_programs_write_them(pattern):
    moments = [datetime(2024, 1, 31, 13, 45), datetime(2023, 12, 2, 0, 5)]
    assert values([moment.strftime(pattern) for moment in moments]) == moments


@pytest.mark.parametrize("pattern", ["%b-%y", "%m/%Y", "%Y-%m", "%B %Y", "%Y %b"])
def test_months_as_people_write_them(pattern):
    months = [datetime(2019, 11, 1), datetime(2020, 9, 1)]
    assert values([month.strftime(pattern) for month in months]) == months


@pytest.mark.parametrize("cell", ["2019Q4", "2019 Q4", "Q4 2019"])
def test_a_quarter_is_its_first_day(cell):
    assert values([cell]) == [datetime(2019, 10, 1)]


@pytest.mark.parametrize("years", [range(1925, 2005), range(2005, 2076), range(1995, 2025)])
def test_two_digit_years_keep_their_order(years):
    dates = [datetime(year, 1, 31) for year in years]
    short = [date.strftime("%d/%m/%y") for date in dates]
    assert values(short) == dates
    for training in short, dates:
        assert values(short[:1], learned=read(training).schema) == dates[:1]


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


def test_a_later_table_is_converted_to_the_units_of_training():
    assert values(["750 g"], learned=read(["5 kg"]).schema) == [0.75]
    assert values(["2.5k"], learned=read([750]).schema) == [2500]
    assert values(["$2M"], learned=read(["$750"]).schema) == [2e6]
    assert values([timedelta(hours=12)], learned=read(["5 days"]).schema) == [0.5]
    durations = TableReader(pd.DataFrame({"x": pd.to_timedelta([5, None], "D")})).read()
    assert durations.frame["x"].to_list() == [432_000, None]
    for cell, seconds in ("2 days", 172_800), ("45m", 2700), ("3:20", 200):
        assert values([cell], learned=durations.schema) == [seconds]


def test_a_later_table_in_other_terms_is_refused():
    with pytest.raises(InputError, match="'x' in lb, but the model learned it in kg"):
        read(["5 lb"], learned=read(["5 kg"]).schema)
    with pytest.raises(InputError, match="as plain numbers, but the model learned it in %"):
        read([0.12], learned=read(["12%"]).schema)
    with pytest.raises(InputError, match="in seconds, but the model learned it in kg"):
        read([timedelta(1)], learned=read(["5 kg"]).schema)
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
