"""Rows at prediction are read as they were in training."""

import json
from datetime import datetime

import pytest

from prunery.errors import InvalidInput
from prunery.tables.convert import conform, convert_values
from tests.support.reading import file_of, levels_of, read, read_as, workbook


def trained(*cells, **options):
    """A table with the one column `x`."""
    table = read(file_of(*cells), **options)
    return type(table)(table.frame.select("x"), {"x": table.columns["x"]})


def sent(table, *values):
    """The reading of some values, which must be the same by every route, singly and together."""
    column, levels = table.columns["x"], levels_of(table).get("x")
    together = convert_values(list(values), column, levels).to_list()
    assert [convert_values([value], column, levels)[0] for value in values] == together
    records = json.dumps([{"x": value} for value in values])
    assert read_as(table, records)[0]["x"].to_list() == together
    cells = ["" if value is None else value for value in values]
    assert read_as(table, file_of(*cells))[0]["x"].to_list() == together
    assert [read_as(table, f'x\n"{cell}"\n')[0]["x"].item() for cell in cells] == together
    return together


def test_whole_numbers():
    assert sent(trained(1, 2, 3), 2, 2.0, "2", "002", None, "NA") == [2, 2, 2, 2, None, None]


def test_a_number_finds_its_code_only_if_no_other_fits():
    table = trained("02134", "10001", "007", "7", "05", "005")
    assert sent(table, "02134", 2134, 2134.0, 10001) == ["02134"] * 3 + ["10001"]
    assert sent(table, 7, "007", 5) == ["7", "007", "5"]


def test_labels_find_their_level():
    assert sent(trained("Yes", "No"), " yes", "NO", "Maybe", "?") == ["Yes", "No", "Maybe", None]
    assert sent(trained("EU", "NA"), "NA", None) == ["NA", None]
    assert sent(trained("A", "b", keep_case=["x"]), "a", " A") == ["a", "A"]


def test_booleans():
    assert sent(trained("true", "false"), True, "FALSE", 1, None) == [True, False, True, None]


def test_numbers_keep_their_form():
    assert sent(trained("1.234,5 €", "2,5 €"), "1.234", "7 €", "2,5") == [1234, 7, 2.5]
    assert sent(trained("12%", "15%"), "7%", 7) == [7, 7]
    assert sent(trained(1, -999, missing=["x:-999"]), -999, "-999.0", 5) == [None, None, 5]
    assert sent(trained(1, "inf"), "inf", float("inf")) == [None, None]
    assert convert_values([1.234], trained("2,5").columns["x"], None).to_list() == [1.234]


def test_another_decimal_mark_is_read_where_it_leaves_no_doubt():
    assert sent(trained("1.5"), "2,5", "7") == sent(trained("1,5"), "2.5", "7") == [2.5, 7]
    table = read("a,b\n1.5,2\n")
    with pytest.raises(InvalidInput, match=r'"1\.234" at line 2 has two readings'):
        read_as(table, "a;b\n2,5;1.234\n")
    assert read_as(table, "a;b\n2,5;1.234\n", decimal=",")[0].row(0) == (2.5, 1234)


def test_a_file_saved_throughout_with_another_decimal_mark_is_read():
    points, commas = read("a,b\n1.5,2\n"), read("a;b\n1,5;2\n")
    expected = [(7.25, 1161), (7.925, 2), (1071.28, 3), (0.5, 4)]
    european = "a;b\n7,25;1.161\n7,925;2\n1.071,28;3\n0,5;4\n"
    assert read_as(points, european)[0].rows() == expected
    american = european.translate(str.maketrans(",.", ".,"))
    assert read_as(commas, american)[0].rows() == expected


@pytest.mark.parametrize("cells", ["1.234 2.345 2,5", "1.234 2,5 3,5 4.5"])
def test_a_slip_does_not_change_the_decimal_mark(cells):
    with pytest.raises(InvalidInput, match="two readings"):
        read_as(trained("1.5"), file_of(*cells.split(), delimiter=";"))


def test_durations_that_were_read_as_seconds_stay_so():
    table = trained("29:00:00", "0:01:30", types=["x:number"])
    assert table.frame["x"].to_list() == [104_400, 90]
    assert sent(table, "0:02:00", 5) == [120, 5]


def test_dates_keep_their_order():
    march = datetime(2024, 3, 1)
    assert sent(trained("31/01/2024"), "01/03/2024", "2024-03-01", "1 Mar 2024") == [march] * 3
    assert sent(trained("01/31/2024"), "03/01/2024", "3/1/24 00:00") == [march] * 2
    assert sent(trained("2024-01-31"), "13/03/2024") == [march.replace(day=13)]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1", "abc"),
        ("1", True),
        ("1", float("inf")),
        ("1", 10**400),
        ("1", [1]),
        ("0.12", "12%"),
        ("$1", "€1"),
        ("true", 2),
        ("2024-01-31", 45322),
        ("2024-01-31", "01/03/2024"),
        ("31/01/2024", "01/31/2024"),
    ],
)
def test_a_value_that_cannot_be_read_is_named(cell, value):
    with pytest.raises(InvalidInput, match=r'"x".* at rows\[1\]'):
        convert_values([None, value], trained(cell).columns["x"], None)


def test_columns_match_by_name():
    table = read("unit_price,kind\n1,a\n")
    frame, kept = read_as(table, "Title\nid,KIND,more,Unit Price\n007,a,?,2\n", keep=["id"])
    assert frame.rows(named=True) == [{"unit_price": 2, "kind": "a"}]
    assert kept.rows(named=True) == [{"id": "007"}]
    with pytest.raises(InvalidInput, match=r'no column "unit_price".*"unit_prise"'):
        read_as(table, "unit_prise,kind\n1,a\n")
    with pytest.raises(InvalidInput, match='The file has "id", "kind"'):
        read_as(table, "id,kind\n1,a\n")
    with pytest.raises(InvalidInput, match='"kind" is absent from record 2'):
        read_as(table, '[{"unit_price": 1, "kind": null}, {"unit_price": 2}]')


def test_a_workbook_is_read_alike():
    book = workbook(Data=[["id", "x"], [1, 2134], [2, "10001"]])
    frame, kept = read_as(trained("02134", "10001"), book, keep=["id"])
    assert (frame["x"].to_list(), kept.write_csv()) == (["02134", "10001"], "id\n1\n2\n")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n2", [2]),
        ("x\n\n", [None]),
        ("x\n1\n\n3\n\n", [1, None, 3]),
        ('x\n1\n""\n', [1, None]),
        ("x\n1,5\n2,5\n", [1.5, 2.5]),
        ("Title\nx\n1\n", [1]),
        ("x,y\n1,a\n,\n\n3,a\n,\n", [1, 3]),
        ("x,y\n1,a\n,\n,\n", [1]),
    ],
)
def test_answers_line_up_with_rows(content, expected):
    assert read_as(trained("1,5"), content)[0]["x"].to_list() == expected


def test_one_column_of_labels_is_not_split():
    table = trained("New York", "Doe, Jo")
    assert read_as(table, "x\nNew York\nDoe, Jo\n")[0]["x"].to_list() == ["New York", "Doe, Jo"]


def test_a_model_that_needs_no_column_still_gets_its_rows():
    table = trained(1)
    nothing = type(table)(table.frame, {})
    assert read_as(nothing, "a,b\n1,2\n3,4\n")[0].height == 2
    assert read_as(nothing, workbook(Data=[["a"], [1], [2]]))[0].height == 2


def test_a_stored_table_takes_a_models_types():
    model = read("zip,n,alley,y\n02134,1,NA,true\n10001,,Paved,maybe\n", missing=["alley:"])
    other = read("y,alley,n,zip\nTRUE,NA,07,2134\nTRUE,Paved,8,10001\n")
    frame = conform(other, list(model.columns.values()), levels_of(model))
    assert frame.rows() == [("02134", 7, "NA", "true"), ("10001", 8, "Paved", "true")]
