"""One table, however a text file lays it out; and damage, named by its line."""

import csv
import gzip
import io
from datetime import datetime

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from prunery.tables.fingerprint import content_hash
from prunery.tables.formats import delimited
from prunery.tables.formats.records import blocks
from tests.support.reading import notes, read, read_as, refusal, values

HEADER = "city,size,price\n"
ROWS = "Orléans,3,1.5\nBonn,40,2.25\nOslo,500,4\n"
PLAIN = HEADER + ROWS
EXPECTED = {"city": ["Orléans", "Bonn", "Oslo"], "size": [3, 40, 500], "price": [1.5, 2.25, 4]}


def indexed(name, index=(0, 1, 2)):
    return "".join(f"{i},{line}\n" for i, line in zip([name, *index], PLAIN.split(), strict=True))


SPELLINGS = {
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16 without a mark": PLAIN.encode("utf-16-le"),
    "windows-1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "mixed line ends": HEADER + ROWS.replace("\n", "\r\n"),
    "no final line end": PLAIN.rstrip(),
    "dos end of file": PLAIN + "\x1a",
    "separate accents": PLAIN.replace("é", "e\u0301"),
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " "),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "spaces around cells": PLAIN.replace(",", " , "),
    "spaces around quotes": PLAIN.replace(",", ", ").replace("40", '"40" '),
    "all quoted": '"' + PLAIN.rstrip().replace(",", '","').replace("\n", '"\n"') + '"',
    "padding with nul": PLAIN.replace("Bonn", "Bonn\0\0"),
    "trailing delimiters": PLAIN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + ROWS.replace("\n", ",\n"),
    "trailing delimiter in the header": HEADER.replace("\n", ",\n") + ROWS,
    "blank columns": "".join(f",{line.replace(',', ',,', 1)}\n" for line in PLAIN.split()),
    "blank rows": "\n\n" + PLAIN.replace("Bonn", "\n  \n,,\nBonn") + ",,\n\n",
    "title": "Yearly report\n\n" + PLAIN,
    "padded title": "Yearly report,,\n,,\n" + PLAIN,
    "title with a comma": "Prices, by city\n" + PLAIN,
    "export details": "Exported,2024-01-31\nRows,3\n\n" + PLAIN,
    "comments": "# a, b, c\n# more\n" + PLAIN.replace("Bonn", "# Germany\nBonn"),
    "code fence": f"```csv\n{PLAIN}```\n",
    "group names": "Place,Figures,\n" + PLAIN,
    "units": HEADER + ",m²,[k€]\n" + ROWS,
    "totals": PLAIN + "Total,543,7.75\n",
    "totals without a label": PLAIN + ",543,7.75\n",
    "totals and a source": PLAIN + "TOTAL:,543,\n\nSource: our survey\n",
    "totals of something": PLAIN + "Total sales,543,7.75\n",
    "pandas margins": PLAIN + "All,543,7.75\n",
    "totals and means": PLAIN + "Total,543,7.75\nAverage,181,2.58\n",
    "means": PLAIN + "Mean,181,2.58\n",
    "a source right below": PLAIN + "Source: our survey,,\n",
    "aligned": " city     size  price\n Orléans     3    1.5 \n Bonn  40 2.25\n Oslo 500  4\n",
    "markdown": "".join(f"| {x} |\n" for x in [HEADER[:-1], "---,:-:,--:", *ROWS.split()]).replace(
        ",", " | "
    ),
    "pandas index": indexed(""),
    "shuffled index": indexed("", (7, 2, 7)),
    "index saved twice": indexed("Unnamed: 0"),
    "write.csv": indexed('""', ('"1"', '"2"', '"3"')),
    "write.table": indexed("", ('"1"', '"2"', '"3"'))[1:].replace(",", " "),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(spelling):
    table = read(SPELLINGS[spelling])
    assert table.frame.to_dict(as_series=False) == EXPECTED
    assert content_hash(table) == content_hash(read(PLAIN))


@pytest.mark.parametrize(
    ("spelling", "note"),
    [
        ("windows-1252", "Windows-1252"),
        ("semicolons", "semicolons"),
        ("decimal commas", "decimal commas"),
        ("comments", "2 title rows"),
        ("units", "row 2, which holds units"),
        ("totals", "totals on line 5"),
        ("pandas index", "index column"),
        ("blank columns", "2 columns with no name"),
    ],
)
def test_guesses_are_noted(spelling, note):
    assert note in notes(SPELLINGS[spelling])


def test_a_plain_file_needs_no_notes():
    assert notes(PLAIN) == notes("a,b\n1,x\n") == ""


def test_guesses_can_be_overridden():
    assert values("город,n\nМосква,1\n".encode("cp1251"), encoding="cp1251")["город"] == ["Москва"]
    assert values("a:b\n1:2\n", delimiter=":") == {"a": [1], "b": [2]}
    assert values('an "odd title\na,b,c\n' + PLAIN, header_row=3) == EXPECTED
    assert values("a,b\nc,d\n", header_row=0) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert values(indexed(""), types=["column_1:number"])["column_1"] == [0, 1, 2]


def test_a_file_without_a_header_keeps_its_first_row():
    assert values(ROWS)["column_3"] == EXPECTED["price"]
    assert "header_row=1" in notes(ROWS)
    assert values("1,2\n3,4\n")["column_1"] == [1, 3]


@pytest.mark.parametrize("names", ["0,1,2", "id,2019,2020", "2019,2020,2021", "0,1,target"])
def test_numbers_can_be_names(names):
    assert list(values(f"{names}\n5,6,7\n8,9,3\n")) == names.split(",")


def test_an_unnamed_column_does_not_cost_the_header():
    assert list(values("a,,c\nx,y,z\nx,w,z\n")) == ["a", "column_2", "c"]
    assert list(values("a,,c\n1,2,3\n4,5,6\n")) == ["a", "column_2", "c"]
    assert values(",mpg\nMazda,21\nFiat,32\n")["column_1"] == ["Mazda", "Fiat"]
    assert list(values("#,name\n1,x\n2,y\n")) == ["#", "name"]


def test_a_row_called_total_can_be_data():
    assert values("brand,fuel,n\nShell,diesel,5\nEsso,petrol,7\nTotal,diesel,4\n")["n"] == [5, 7, 4]


@pytest.mark.parametrize("label", ["Total Recall", "All", "Average"])
def test_a_row_that_sums_nothing_up_is_data(label):
    assert values(f"film,n,m\nUp,1,5\nJaws,2,7\n{label},3,4\n")["m"] == [5, 7, 4]


def test_a_few_rows_that_add_up_by_chance_are_data():
    assert values("a,b\n0,0\n1,1\n2,2\n3,3\n")["a"] == [0, 1, 2, 3]
    assert values("a,b\n1,2\n4,5\n7,8\n12,15\n")["a"] == [1, 4, 7]


def test_blanks_among_the_totals_say_nothing_of_how_gaps_are_written():
    content = "kind,sex,n,year\na,male,1,2001\nb,NA,2,2002\nc,female,4,2003\n"
    assert values(content + "Total,,7,\n") == values(content)
    assert values(content)["sex"] == ["male", None, "female"]


def test_files_joined_end_to_end_lose_their_later_headers():
    assert values(HEADER + ROWS * 4 + PLAIN) == values(HEADER + ROWS * 5)
    labels = "kind,y\n" + "a,yes\nb,no\n" * 9 + "kind,yes\nb,no\n"
    assert values(labels * 2)["y"] == ["yes", "no"] * 20
    assert "repeated, on line 22" in notes(labels * 2)


def test_aligned_columns_keep_the_spaces_in_quotes():
    assert values('a    b\n"x  y"   1\nz     22\n') == {"a": ["x  y", "z"], "b": [1, 22]}
    assert values("a b c\n1  3\n", delimiter=" ")["c"] == [3]


def test_totals_under_a_column_of_numbers_leave_it_numbers():
    assert values("id,n\n1,5\n2,7\nTotal,12\n") == {"id": [1, 2], "n": [5, 7]}


def test_one_column():
    assert values("city\nNew York\nParis\nRome\n") == {"city": ["New York", "Paris", "Rome"]}
    assert values('n\n1\n""\n3\n') == {"n": [1, None, 3]}
    assert "set `delimiter`" in notes("a~b\n1~2\n")


def test_quotes_that_are_only_text_stay_text():
    table = values('a,b\n5" nail,1\n"Big" Joe,2\n"two\nlines, ""quoted""",3\n')
    assert table["a"] == ['5" nail', '"Big" Joe', 'two\nlines, "quoted"']


@pytest.mark.parametrize("name", ["*", "^a.*$", "x^", "<script>", "=SUM(", "a:b", "cell", "count"])
def test_any_name_is_only_a_name(name):
    for cells, typed in [
        (["$1", "NA"], [1, None]),
        (["no", "No", "no", "yes", "?"], ["no", "no", "no", "yes", None]),
        (["2024-01-31"], [datetime(2024, 1, 31)]),
        (["TRUE", "false"], [True, False]),
    ]:
        content = f"{name},y\n" + "".join(f"{cell},1\n" for cell in cells)
        table = read(content)
        assert table.frame[name].to_list() == typed
        assert content_hash(table) != content_hash(read(content.replace(name, "z", 1)))
        assert read_as(table, content)[0].rows() == table.frame.rows()


ABOVE = 'Report\n\na,b,c\n1,"two\nlines",3\n\n4,5,6\n'
"""Seven lines, of which only two start a row."""


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("7,8", ["Line 8 has 2 fields", "ragged_rows"]),
        ("7\n8,9,10\n", ["Line 8 has 1 field,", "ragged_rows"]),
        ("7,8,9,10\n", ["Line 8 has 4 fields", "ragged_rows"]),
        ('7,"8,9\n1,2,3\n', ["quote opens on line 8"]),
        ('7,"8,9\n1,"2",3\n', ["quote opens on line 8"]),
        ('7,8,"9', ["quote opens on line 8"]),
    ],
)
def test_damage_is_named_by_its_true_line(damage, words):
    message = refusal(ABOVE + damage)
    assert all(word in message for word in words), message


def test_ragged_rows_can_be_skipped_or_padded():
    assert values("a,b\n1,2\n3\n4,5,6\n7,8\n", ragged_rows="skip") == {"a": [1, 7], "b": [2, 8]}
    assert values("a,b\n1,2\n3\n", ragged_rows="pad") == {"a": [1, 3], "b": [2, None]}
    assert "line 3" in notes("a,b\n1,2\n3\n", ragged_rows="pad")


@pytest.mark.parametrize("content", ["price\n1,5\n2,5\n3,25\n", "id,price\n1,1,5\n2,2,5\n3,3,25\n"])
def test_bare_decimal_commas_are_not_taken_for_columns(content):
    assert "delimiter" in refusal(content)


def test_repeated_names():
    assert 'Columns 1 and 3 are both named "a"' in refusal(
        "a,b, a\n1,2,3\n", rename_duplicates=False
    )
    assert list(values("a,a_2,a\n1,2,3\n")) == ["a", "a_2", "a_3"]


@pytest.mark.parametrize(
    ("content", "word"),
    [
        (b"", "empty"),
        (b" \n\n", "no rows"),
        (b"a,b\n", "no rows"),
        (PLAIN.replace("\n", ""), "header_row=0"),
        (bytes(range(256)) * 8, "not look like text"),
        (b"%PDF-1.7\n", "PDF"),
        (b"<!DOCTYPE html>\n<p>a,b</p>", "HTML"),
        (gzip.compress(PLAIN.encode())[:-9], "cut short"),
    ],
)
def test_what_is_no_table_is_refused(content, word):
    assert word in refusal(content)


def test_a_wrong_encoding_is_named_with_its_line():
    assert "Line 2 is not valid utf-8" in refusal(PLAIN.encode("cp1252"), encoding="utf-8")
    assert "Line 1 is not valid utf-32" in refusal(PLAIN, encoding="utf-32")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_a_byte_order_mark_is_no_part_of_the_text(encoding):
    content = ("\ufeff" + SPELLINGS["all quoted"]).encode(encoding)
    assert values(content, encoding=encoding) == values(content) == EXPECTED


@settings(derandomize=True, max_examples=80, deadline=None)
@given(
    rows=st.lists(st.text('ab,;\t"\n é', max_size=8), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_size=st.integers(1, 60),
)
@example(rows=["\n\t"], delimiter="\t", quoting=csv.QUOTE_ALL, block_size=60)
@example(rows=['\n"  '], delimiter="\t", quoting=csv.QUOTE_ALL, block_size=60)
def test_any_text_survives_any_block_boundary(rows, delimiter, quoting, block_size):
    out = io.StringIO()
    rows = [(i + 0.5, f"{i}<{text}>") for i, text in enumerate(rows)]
    csv.writer(out, delimiter=delimiter, quoting=quoting).writerows([("n", "text"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_SIZE", block_size)
        assert read(out.getvalue()).frame.rows() == rows


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.lists(st.text('a,"\n', max_size=150), min_size=1, max_size=5), min_size=1))
def test_fields_are_counted_as_the_csv_module_wrote_them(rows):
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(rows)
    (block,) = blocks(out.getvalue().encode(), ",", size=10**6, first_line=1)
    assert block.widths.tolist() == list(map(len, rows))
