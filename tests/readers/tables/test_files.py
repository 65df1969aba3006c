"""A file as people save it reads like the clean one."""

import csv
import io
from compression import bz2, gzip, lzma, zstd
from datetime import date, datetime
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from ogive.errors import InputError
from ogive.readers.tables import ReadOptions, TableReader, delimited, join_tables

HEADER = ["amount", "city", "joined", "member", "churn"]
ROWS = [
    [
        f"{1000 + 37.5 * i}",
        ["Zürich", "São Paulo", "Washington, DC"][i % 3],
        f"2024-{i % 12 + 1:02}-{i % 28 + 1:02}",
        ["true", "false"][i % 2],
        ["no", "yes"][i % 5 == 0],
    ]
    for i in range(40)
]


def as_text(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


CLEAN = as_text([HEADER, *ROWS])


@pytest.fixture
def read(tmp_path):
    def read(content, name="table [1].csv", target=None, **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return TableReader(path, ReadOptions(**options), target).read()

    return read


def test_columns_get_their_types(read):
    table = read(CLEAN)
    assert table.frame.row(1) == (1037.5, "São Paulo", datetime(2024, 2, 2), False, False)
    assert table.frame["city"].dtype == pl.Enum(["São Paulo", "Washington, DC", "Zürich"])
    assert table.places[[0, -1]].tolist() == [2, 41]
    assert table.notices == []


def joined(mark, cell="{}"):
    return "".join(mark.join(map(cell.format, row)) + "\n" for row in [HEADER, *ROWS])


SAVED = {
    "double colons": joined("::"),
    "hive": joined("\x01"),
    "full-width commas": joined("，"),
    "single quotes": joined(",", "'{}'"),
    "formulas that keep zeros": joined(",", '="{}"'),
    "such formulas in quotes": joined(",", '"=""{}"""'),
    "lined up on the left": joined("", "{:16}"),
    "lined up, with a title": "All our customers, by the day they joined\n" + joined("", "{:16}"),
    "lined up on the right": pd.DataFrame(ROWS, columns=HEADER).to_string(index=False),
    "a box": joined("|", "{:15}") + "+----+----+\n40 rows in set\n",
    "semicolons": as_text([HEADER, *ROWS], delimiter=";").replace(".", ","),
    "tabs": as_text([HEADER, *ROWS], delimiter="\t"),
    "bars": as_text([HEADER, *ROWS], delimiter="|"),
    "tildes": as_text([HEADER, *ROWS], delimiter="~"),
    "carets": as_text([HEADER, *ROWS], delimiter="^"),
    "all quoted": as_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "padded": as_text([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "title": "Customers,,,,\n,,,,\n" + CLEAN,
    "export details": "# Exported: 2024-01-01\nRows,40\n\n" + CLEAN,
    "group names": "Money,Person,,,\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "units": as_text([HEADER, ["EUR", "", "day", "", ""], *ROWS]),
    "a rule": as_text([HEADER, ["------"] * 5, *ROWS]),
    "a survey's questions": as_text(
        [
            HEADER,
            *([f"{ask} your {name}?" for name in HEADER] for ask in ("What is", "Id of")),
            *ROWS,
        ]
    ),
    "spaces and quotes": as_text([HEADER, *ROWS], delimiter=" "),
    "each row one cell": as_text([[line] for line in CLEAN.splitlines()]),
    "joined files": "".join("\ufeff" + as_text([HEADER, *part]) for part in (ROWS[:9], ROWS[9:])),
    "empty rows": as_text([[], HEADER, *ROWS[:9], [], [" "], [""] * 5, *ROWS[9:], [""] * 5]),
    "repeated header": as_text([HEADER, *ROWS[:20], HEADER, *ROWS[20:]]),
    "totals and a note": CLEAN + "69250,Total,,,\n\nSource: our own books\n",
    "spaces and case": CLEAN.replace("Zürich", " ZÜRICH ", 2).replace("true", "TRUE"),
    "split accents": CLEAN.replace("ü", "u\u0308"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_reads_like_the_clean_file(read, form):
    assert read(SAVED[form]).frame.equals(read(CLEAN).frame)


def test_a_blank_among_lined_up_cells_moves_no_other(read):
    numbers = np.random.default_rng(0).normal(size=(5000, 3)).round(3)
    numbers[[9, 4000], [0, 1]] = np.nan
    numbers[4500, 0] = 1234567890.125
    lines = ["".join(f" {value:9}" for value in row) for row in [list("abc"), *numbers]]
    text = "\n".join(lines).replace("nan", "   ")
    np.testing.assert_array_equal(read(text).frame.to_numpy(), numbers)


@pytest.mark.parametrize("n_rows", [2, 3, 6, 50])
def test_a_column_of_sentences_stays_whole(read, n_rows):
    rng, words = np.random.default_rng(0), ["good", "so", "terrible", "never", "again.  It", "was"]
    for _ in range(25):
        texts = [" ".join(rng.choice(words, rng.integers(2, 30))) for _ in range(n_rows)]
        assert read("\n".join(["review", *texts]), header=True).frame.columns == ["review"]


def test_a_few_sentences_with_full_width_commas_stay_whole(read):
    assert read("review\n很好，很快，满意\n太慢，太贵，不好\n", header=True).shape == (2, 1)


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
def test_the_header_that_numpy_writes(read, delimiter):
    text, rows = io.StringIO(), np.c_[np.arange(30) % 2, np.linspace(-1, 1, 30), np.arange(30) ** 2]
    np.savetxt(text, rows, delimiter=delimiter, header=delimiter.join("yab"))
    table = read(text.getvalue(), target="y")
    np.testing.assert_array_equal(
        table.frame.cast({table.schema.target: pl.String}).cast(float), rows
    )
    assert table.frame.columns[1:] == ["a", "b"]


def zipped(*names):
    with ZipFile(content := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, CLEAN)
    return content.getvalue()


def test_a_zip_may_hold_one_table(read):
    content = zipped("data/train.csv", "__MACOSX/data/._train.csv")
    assert read(content, "train.csv.zip").frame.equals(read(CLEAN).frame)
    with pytest.raises(InputError, match="Unpack it"):
        read(zipped("train.csv", "test.csv"), "data.zip")
    with pytest.raises(InputError, match="cannot be unpacked"):
        read(content[:300], "cut.zip")
    with pytest.raises(InputError, match="damaged"):
        read(content[:200] + bytes(9) + content[209:], "spoilt.zip")


def test_a_target_is_found_in_joined_files(read):
    assert len(read(SAVED["joined files"], target="churn").frame) == len(ROWS)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        ("cat dog NA ? None", ["cat", "dog", None, None, "None"]),
        ("EU NA", ["EU", "NA"]),
        ("Yes Yes Y No No 0 1 NA", ["Yes", "Yes", "Yes", "No", "No", "No", "Yes", None]),
        ("T F N", ["T", "F", "N"]),
    ],
)
def test_labels_as_people_write_them(read, written, labels):
    text = as_text([["x", "y"], *enumerate(written.split())])
    assert read(text, target="y").frame["y"].to_list() == labels


@pytest.mark.parametrize(
    "text", ['[\n {"a": 1, "b": 2}\n]', "<table><tr><td>1</td></tr></table>", "% x\n@relation x\n"]
)
def test_another_format_is_refused(read, text):
    with pytest.raises(InputError, match="not a table that Ogive can read"):
        read(text)


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("phrase", ["on and on ", "on, and on; ", "a short line\n", "one, two\n"])
def test_long_text_does_not_hide_the_separator(read, separator, phrase):
    rows = [["text", "label"], *([phrase * (150 + i) + "end", "ab"[i % 2]] for i in range(30))]
    assert read(as_text(rows, delimiter=separator)).frame["label"].to_list() == ["a", "b"] * 15


def test_a_line_break_in_the_middle_column_parts_no_row(read):
    rows = [["a", "note", "b"], [1, "one\ntwo", 2], [3, "three", 4]]
    assert read(as_text(rows, delimiter="\t")).frame["b"].to_list() == [2, 4]


def test_a_wide_table_may_end_in_a_row_that_starts_blank(read):
    rows = [[f"gene {j}" for j in range(1200)], *[[1.5] * 1200] * 40, [""] * 1199 + [2.5]]
    assert read(as_text(rows)).frame.row(-1)[-1] == 2.5


def test_carets_inside_cells_separate_nothing(read):
    table = read(as_text([["name", "churn"], *([f"DOE^JO^{row[0]}", row[-1]] for row in ROWS)]))
    assert table.frame.columns == ["name", "churn"]


@pytest.mark.parametrize(
    ("suffix", "packing"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma), ("zst", zstd)]
)
def test_a_compressed_file(read, suffix, packing):
    packed = packing.compress(CLEAN.encode())
    assert read(packed, f"table.csv.{suffix}").frame.equals(read(CLEAN).frame)
    with pytest.raises(InputError, match=f"{suffix} is damaged"):
        read(packed[:-20], f"table.csv.{suffix}")


def test_what_is_left_out_or_assumed_is_named(read):
    assert "line 22" in read(SAVED["repeated header"]).notices[0]
    assert "totals: line 42" in " ".join(read(SAVED["totals and a note"]).notices)
    assert "cp1252" in read(SAVED["windows"]).notices[0]


def test_totals_without_a_label_are_known_by_their_sums(read):
    assert len(read("a,b\n1,2\n3,4\n5,6\n7,8\n16,20\n").frame) == 4


def test_total_can_be_an_ordinary_category(read):
    assert len(read("cover,price\nTotal,5\nBasic,2\nBasic,3\nTotal,6\n").frame) == 4


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("1.5,a\n2.5,b\n3.5,a\n", ["column 1", "column 2"]),
        ("?,a,3\n2.5,b,4\n3.5,a,1\n", ["column 1", "column 2", "column 3"]),
        ("ham\thello you\nspam\twin now\nham\tsee you\n", ["column 1", "column 2"]),
        ("label\ttext\nspam\twin now\nham\tsee you\n", ["label", "text"]),
        ("Messages\t\n" + "ham\thello you\nspam\twin now\n" * 15, ["column 1", "column 2"]),
        ("７８．５,0\n43.5,0\n60.2,1\n", ["column 1", "column 2"]),
        ("Survey\ncolour,size\nred,big\nblue,small\n", ["colour", "size"]),
        ("town,2019,2020\nAyr,5,8\nEly,7,3\n", ["town", "2019", "2020"]),
        (",a,a\n0,5,6\n1,7,3\n", ["column 1", "a", "a (column 3)"]),
        ('"a" "b"\n"1" 3 4\n"2" 5 6\n"3" 5 7\n', ["column 1", "a", "b"]),
    ],
)
def test_the_header_is_found_or_missed(read, text, names):
    assert read(text).frame.columns == names


def test_a_class_given_as_the_target_makes_no_header(read):
    with pytest.raises(InputError, match="no header, so its columns go by position"):
        read("ham\thello you\nspam\twin now\nham\tsee you\nspam\tcall now\n", target="spam")


def test_the_header_can_be_stated(read):
    assert read("5,7\n1,2\n3,4\n", header=True).frame.columns == ["5", "7"]
    assert len(read("a,b\nc,d\n", header=False).frame) == 2


def test_stray_quotes_join_no_rows(read):
    text = 'y\ttext\na\t"so it begins\nb\ta 5" nail\na\t"Hi" he said\nb\t"open\na\tshut"\n'
    assert read(text).frame["text"].to_list() == [
        *['"so it begins', 'a 5" nail', '"Hi" he said', '"open', 'shut"']
    ]


def test_lines_are_counted_through_line_breaks_in_cells(read):
    table = read('note,x\n"two\nlines",1\n\nb,2\nc,3\nd,4\ne,5\nf,6..1\n')
    assert "'6..1' in line 9" in table.notices[0]


@given(st.lists(st.text("ab ,;\"\n'é", max_size=8), min_size=5, max_size=30), st.sampled_from(",;"))
def test_any_quoted_text_comes_back(tmp_path_factory, texts, separator):
    path = tmp_path_factory.mktemp("quoted") / "table.csv"
    rows = [[f"x{text}x", i * i, i % 2] for i, text in enumerate(texts)]
    path.write_text(as_text([["text", "n", "y"], *rows], delimiter=separator), encoding="utf-8")
    frame = TableReader(path, target="y").read().frame
    assert frame["text"].to_list() == [" ".join(row[0].split()) for row in rows]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "t.csv", "is empty"),
        ("a,b\n", "t.csv", "no rows of data"),
        ("a,b\n1,2\n3,4,5\n6,7\n8,9\n", "t.csv", "Line 3 .* has 3 values"),
        (b"\x00\x01\x00\x00\x81\x8d" * 50, "t.csv", "not a table"),
        (b"PK\x03\x04 cut short", "t.xlsx", "cannot be read as a workbook"),
        (b"PAR1 cut short", "t.parquet", "cannot be read"),
        (b"not packed", "t.csv.gz", "damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_another_encoding_can_be_named(read):
    table = read("city,x\nКиев,1\n".encode("cp1251"), encoding="cp1251")
    assert table.frame["city"][0] == "Киев"


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Made on Monday")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Doses")
        sheet.write_row(2, 1, ["dose", "day", "cured"])
        for i in range(1, 9):
            sheet.write_row(2 + i, 1, [i * 1.23456789e-12, date(2024, 2, i), i > 4])
    table = TableReader(tmp_path / "book.xlsx", target="cured").read(["dose", "day"])
    assert table.frame.row(0) == (1.23456789e-12, datetime(2024, 2, 1), "false")
    assert table.places[0] == 4
    assert "'Data'" in table.notices[0]
    with pytest.raises(InputError, match="Its sheets are 'Notes', 'Data'"):
        TableReader(tmp_path / "book.xlsx", ReadOptions(sheet="Date"))


def test_a_workbook_in_the_old_format():
    table = TableReader(Path(__file__).with_name("doses.xls")).read()
    assert table.frame.columns == ["dose", "day", "town", "cured"]
    assert table.frame.row(0) == (1.25, datetime(2024, 2, 1), "Київ", False)
    assert table.places.tolist() == list(range(4, 12))


def test_a_folder_of_parquet_files(tmp_path):
    parts = {"shop=a": {"x": [1, 2], "y": ["u", "v"]}, "shop=b": {"y": ["U"], "x": [2.5]}}
    for folder, columns in parts.items():
        (tmp_path / folder).mkdir()
        pl.DataFrame(columns).write_parquet(tmp_path / folder / "part.parquet")
    (tmp_path / "_SUCCESS").touch()
    rows = TableReader(tmp_path).read().frame.rows()
    assert rows == [(1.0, "U", "a"), (2.0, "v", "a"), (2.5, "U", "b")]


def test_a_pandas_frame():
    frame = pd.DataFrame(
        {
            0: [1.5, np.nan, 3.0],
            "mixed": [1, "2", None],
            "count": pd.array([1, None, 3], "Int64"),
            "rank": pd.Categorical([1, 2, None]),
            "when": pd.to_datetime(["2024-01-02 09:00"] * 3).tz_localize("Asia/Tokyo"),
        }
    )
    rows = TableReader(frame).read().frame.rows()
    assert rows[0] == (1.5, 1.0, 1.0, "1", datetime(2024, 1, 2, 9))
    assert rows[1][:4] == (None, 2.0, None, "2")


def test_blocks_give_the_rows_of_the_whole(tmp_path, monkeypatch):
    """The last rows show that one column holds no numbers, and that another is not empty."""
    rows = [
        [i % 7 if i < 900 else "AB"[i % 2], f"{i},5" if i > 700 else "", "a\nb" if i % 9 else "c"]
        for i in range(1200)
    ]
    path = tmp_path / "late.csv"
    path.write_text(as_text([["code", "late", "note"], *rows]))
    whole = TableReader(path).read()
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1)
    blocks = TableReader(path).pass_over(["code", "late", "note"], lambda *_: None, list)
    assert len(blocks) > 2
    assert join_tables(blocks).frame.equals(whole.frame)
    assert np.array_equal(join_tables(blocks).places, whole.places)
    assert whole.frame.row(-1) == ("B", 1199.5, "a b")


@pytest.mark.parametrize("width", [5, 6, 9])
@pytest.mark.parametrize(
    "count", ["(80 rows affected)", "80 rows selected.", "[80 rows x 3 columns]"]
)
def test_a_count_of_rows_below_lined_up_text_is_no_row(read, width, count):
    numbers = np.random.default_rng(0).integers(100, size=(80, 3))
    lines = ["".join(f"{value:<{width}}" for value in row) for row in [list("abc"), *numbers]]
    np.testing.assert_array_equal(read("\n".join([*lines, "", count])).frame.to_numpy(), numbers)
