"""The type and the values that each column gets."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from prunery.tables.formats import delimited
from prunery.tables.options import ReadOptions
from tests.support.reading import file_of, notes, read, read_as, refusal, values


def column(*cells, delimiter=",", **options):
    return values(file_of(*cells, delimiter=delimiter), **options)["x"]


@pytest.mark.parametrize(
    "cells",
    [
        ("1234.5", "-20", "0.5"),
        ("1.2345E+03", "-2e1", ".5"),
        ("1,234.5", "-20", "+0.5"),
        ("1.234,5", "-20", "0,5"),
        ("1\xa0234,5", "−20", "0,5"),
        ("1'234.5", "20-", "0.5"),
        ("$1,234.50", "($20.00)", "$0.50"),
        ("$ 1234.5", "-$20", "0.5"),
        ("1.234,50 €", "-20,00 €", "0,50 €"),
        ("EUR 1234.5", "EUR -20", "EUR 0.5"),
        ("1234.5%", "-20 %", "0.5%"),
        ("1234.5 kg", "-20kg", "0.5 kg"),
        ("1234.5 m²", "-20 m²", "0.5 m²"),
        ("１２３４．５", " -20 ", "0.5"),
    ],
)
def test_numbers(cells):
    assert column(*cells) == column(*cells, delimiter=";") == [1234.5, -20, 0.5]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    cents=st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=8),
    marks=st.sampled_from([",.", ".,", " ,", "'."]),
    form=st.sampled_from(["{}", "£{}", "{} €", "{}%"]),
)
def test_any_amount_survives_any_form(cents, marks, form):
    written = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", marks)) for cent in cents]
    assert column(*map(form.format, written)) == [cent / 100 for cent in cents]


def test_a_number_with_two_readings_is_refused_until_something_settles_it():
    for cell in ("1.234", "1,234"):
        message = refusal(file_of("5", cell, delimiter=";"))
        assert f'"{cell}" at line 3' in message
        assert "decimal=" in message
    assert column("5", "1.234", delimiter=";", decimal=",") == [5, 1234]
    assert column("5", "1.234", delimiter=";", decimal=".") == [5, 1.234]
    assert values("a;b\n1.234;2,5\n")["a"] == values('a,b\n1.234,"2,5"\n')["a"] == [1234]
    assert values("a\tb\n1.234\t2,5\n")["a"] == values("a\tb\n1,234\t2.5\n")["a"] == [1234]
    assert values("a;b\n1.234;2.5\n")["a"] == [1.234]
    assert column("5", "1,234") == [5, 1234]
    assert "thousands" in notes(file_of("5", "1,234"))


def test_the_accounting_format():
    assert column(" $ -   ", " $   1,200.00 ", " $ (3.50)", "$-") == [0, 1200, -3.5, 0]
    assert column("1,50 €", " -   € ", "-") == [1.5, 0, None]


def test_an_empty_column_is_the_same_in_any_format():
    tables = [read("x,y\n,1\n,2\n"), read('[{"x": null, "y": 1}, {"x": null, "y": 2}]')]
    assert tables[0].frame.schema == tables[1].frame.schema
    assert tables[0].notes == tables[1].notes == ['"x": no values.']


def test_one_late_cell_settles_the_decimal_mark():
    assert column(*["1,234"] * 501, "2,5")[0] == 1.234
    assert column(*["1.234"] * 501, "2.000.000", delimiter=";")[0] == 1234


@pytest.mark.parametrize(
    "cells", [("1.5", "2,5", "3.5", "4,5"), ("$1.5", "€2.5", "$3"), ("12.5%", "0.12", "15%")]
)
def test_mixed_forms_are_refused(cells):
    assert "cannot be read as a number" in refusal(file_of(*cells))


@pytest.mark.parametrize("code", ["02134", "01", "4111111111111111", "12345678901234567890123"])
def test_codes_stay_text(code):
    assert column("10001", code) == ["10001", code]
    assert column("10001", code, types=["x:number"]) == [10001, float(code)]


@pytest.mark.parametrize(
    "gap", ["", " ", "NA", "n/a", "NaN", "NULL", "None", "?", "-", ".", "#DIV/0!", "\\N", "-inf"]
)
def test_gaps_among_numbers(gap):
    assert column("1.5", gap, "3") == column("$1.5", gap, "$3") == [1.5, None, 3]
    assert not gap.strip() or "as missing" in notes(file_of("1.5", gap, "3"))


def test_labels_are_read_from_their_column_alone():
    def labels(gap, others=("Paved", "Gravel"), **options):
        return values(f"n,x\n1,{others[0]}\n{gap},NA\n3,{others[1]}\n4,None\n", **options)["x"]

    assert labels("NA") == labels("") == labels("None") == ["Paved", None, "Gravel", "None"]
    assert labels("NA", missing=["x:"]) == ["Paved", "NA", "Gravel", "None"]
    assert labels("", missing=["NA", "x:None"]) == ["Paved", None, "Gravel", None]
    assert column("EU", "NA", "APAC") == ["EU", "NA", "APAC"]
    assert column("a", "?", "unknown", "-", "Nan") == ["a", None, "unknown", "-", "Nan"]
    assert 'kept "NA"' in notes(file_of("EU", "NA"))


def test_a_given_gap_matches_any_spelling_of_the_number():
    assert column("1", "-999", "-999.0", "NA", missing=["x:-999"]) == [1, None, None, None]
    assert column("1,5", "-999,0", missing=["-999"]) == [1.5, None]


def test_stray_cells_are_named():
    content = file_of(*range(50), "about 7", *range(50))
    assert '"about 7" at line 52' in refusal(content)
    assert "types=x:number" in refusal(content)
    assert values(content, types=["x:number"])["x"][49:52] == [49, None, 0]
    assert "about 7" in notes(content, types=["x:number"])
    assert values(content, types=["x:category"])["x"][49:52] == ["49", "about 7", "0"]
    assert '"<5"' in refusal(file_of(*range(50), *["<5"] * 30))


def test_labels_that_are_partly_numbers_stay_labels():
    cells = ["0", "1", "2", "3+"] * 5
    assert column(*cells) == cells
    assert '"3+" at line 5' in notes(file_of(*cells))


@pytest.mark.parametrize(
    ("late", "first", "last"), [("2.5", 0, 2.5), ("007", "0", "007"), ("$5", 0, 5), ("NA", 0, None)]
)
def test_a_type_can_change_far_down(late, first, last, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2**17)
    rows = "".join(f"{i},{i}\n" for i in range(100_001))
    frame = read(f"x,y\n{rows}{late},1\n").frame
    assert (frame.height, frame["x"][0], frame["x"][-1]) == (100_002, first, last)
    assert frame["y"][100_000] == 100_000


@pytest.mark.parametrize(
    "odd", ["007", '"007"', " 007", "nan", "-inf", "1" * 17, "NA", "1e-05", " "]
)
def test_a_long_column_is_read_as_a_short_one_is(odd):
    short, long = (read("y,x\n" + "k,10\n" * rows + f"k,{odd}\n") for rows in (9, 2000))
    assert long.frame.tail(10).equals(short.frame)
    assert (long.columns, long.notes) == (short.columns, short.notes)


def test_a_stray_far_down_is_named(monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_SIZE", 2**17)
    assert '"oops" at line 100,002' in refusal("x,y\n" + "1,2\n" * 100_000 + "oops,2\n3,4\n")


def test_booleans():
    assert column("true", "FALSE", " True", "NA") == [True, False, True, None]
    assert column("Yes", "No") == ["Yes", "No"]
    assert column("Y", "no", "1", types=["x:boolean"]) == [True, False, True]
    assert column("true", "false", "maybe") == ["true", "false", "maybe"]


@pytest.mark.parametrize(
    "cells",
    [
        ("2024-03-01", "2024-01-31"),
        ("2024/3/1", "2024/1/31"),
        ("01/03/2024", "31/01/2024"),
        ("3/1/2024", "1/31/2024"),
        ("3/1/24", "1/31/24"),
        ("01-03-2024", "31-01-2024"),
        ("01.03.2024", "31.01.2024"),
        ("1 Mar 2024", "31 January 2024"),
        ("01-MAR-24", "31JAN2024"),
        ("1st March 2024", "31st January 2024"),
        ("March 1st, 2024", "January 31st, 2024"),
        ("March 1, 2024", "Wed, Jan 31 2024"),
        ("2024-03-01T00:00:00Z", "2024-01-31 05:30:00.000+05:30"),
        ("2024-03-01 00:00", "2024-01-30T19:00:00-0500"),
        ("3/1/2024 12:00:00 AM", "1/31/2024"),
        ("2024-03-01 00:00:00 UTC", "31/01/2024"),
    ],
)
def test_dates(cells):
    assert column(*cells, "NaT") == [datetime(2024, 3, 1), datetime(2024, 1, 31), None]


@pytest.mark.parametrize(
    "cells", [("2024-09", "2023-12"), ("09/2024", "12/2023"), ("Sept 2024", "December 2023")]
)
def test_months(cells):
    expected = [datetime(2024, 9, 1), datetime(2023, 12, 1), None]
    table = read(file_of(*cells, ""))
    assert table.frame["x"].to_list() == expected
    assert read_as(table, file_of(cells[0]))[0]["x"].to_list() == expected[:1]


def test_times_in_an_unknown_form_are_noted():
    cell = "Tue Jan 30 10:00:00 2024"
    assert "set `date_format`" in notes(file_of(cell))
    assert column(cell, date_format="%a %b %d %H:%M:%S %Y") == [datetime(2024, 1, 30, 10)]


def test_dates_with_two_readings_are_refused_until_something_settles_them():
    cells = ["02/02/2024", "01/03/2024"]
    message = refusal(file_of(*cells))
    assert '"01/03/2024" at line 3' in message
    assert "date_format=%d/%m/%Y date_format=%m/%d/%Y" in message
    assert column(*cells, date_format="%m/%d/%Y")[1] == datetime(2024, 1, 3)
    assert column(*cells * 300, "13/01/2024")[1] == datetime(2024, 3, 1)
    assert values("a,b\n01/03/2024,01/31/2024\n")["a"] == [datetime(2024, 1, 3)]
    assert column("01.03.2024") == [datetime(2024, 3, 1)]
    assert "two readings" in refusal(file_of("24-03-15", "24-01-20"))


def test_impossible_and_mixed_dates_are_named():
    assert '"2024-02-30" at line 4' in refusal(file_of("2024-01-01", "2024-01-02", "2024-02-30"))
    assert '"01/31/2024" at line 4' in refusal(file_of("30/01/2024", "31/01/2024", "01/31/2024"))


def test_what_only_looks_like_dates_stays_text():
    for cells in (
        ["1.2.10", "1.3.11"],
        ["40-47-84", "60-16-73"],
        ["1:10", "1:20", "1:80", "1:160"],
        ["2011-12", "2012-13"],
    ):
        assert column(*cells) == cells


def test_other_dates_need_their_format():
    march = [datetime(2024, 3, 1)]
    assert column("20240301", types=["x:datetime"], date_format="%Y%m%d") == march
    assert column("2024-03", date_format="%Y-%m") == march
    assert "types=COLUMN:datetime" in notes(file_of("20240301"), date_format="%Y%m%d")
    assert "date_format" in refusal(file_of("20240301"), types=["x:datetime"])


def test_spellings_of_one_label_become_the_commonest():
    cells = ["Yes", "yes", " Yes ", "YES", "Yes.", "No", "Ｎｏ", "No", "a  b", "a\xa0b"]
    assert column(*cells) == ["Yes"] * 5 + ["No"] * 3 + ["a b"] * 2
    assert '"yes" as "Yes"' in notes(file_of(*cells))
    assert column("Yes", "yes ", "No", keep_case=["x"]) == ["Yes", "yes", "No"]


@pytest.mark.parametrize("cells", [["AA", "Aa", "aa"], list("abcdefgABCDEFG")])
def test_case_that_has_a_meaning_is_kept_and_noted(cells):
    assert column(*cells) == cells
    assert "apart" in notes(file_of(*cells))


def test_identifiers_are_stripped_too():
    assert column(*(f" id{i}" for i in range(50_001)), "?")[-2:] == ["id50000", None]


@pytest.mark.parametrize(
    "option", [{"types": ["sise:number"]}, {"missing": ["sise:0"]}, {"keep_case": ["sise"]}]
)
def test_an_option_for_no_column_is_refused(option):
    assert 'nearest name in the file is "size"' in refusal("size,y\n1,2\n", **option)


@pytest.mark.parametrize(
    "option",
    [
        {"delimiter": "::"},
        {"delimiter": ""},
        {"encoding": "zip"},
        {"encoding": "punycode"},
        {"date_format": "dd/mm/yyyy"},
        {"date_format": "%Q"},
        {"types": ["x:integer"]},
    ],
)
def test_meaningless_options_are_refused(option):
    with pytest.raises(ValidationError):
        ReadOptions(**option)
