import io

import pytest

from questledger.adapters.files.spreadsheet import ReadOptions, Sheet, write_rows
from questledger.domain.refusals import Refused
from tests.support.workbooks import workbook, workbook_with


def numbers(text, **options):
    sheet = Sheet(text if isinstance(text, bytes) else text.encode(), options=ReadOptions(**options))
    reader = sheet.number_reader(sheet.header)
    return [{name: reader.number(cell, line, name) for name, cell in row.items()} for line, row in sheet.records()]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1.5,1\n-2000,0\n",
        "\ufeffa,b\r\n1.5,TRUE\r\n-2000,false",
        "a;b\n1,5;1\n-2.000;0\n",
        "a\tb\n1,5\t1\n\u22122\u00a0000\t0\n",
        "sep=;\na;b\n1.5;1\n-2000;0\n",
        'a,b\n"1,5",1\n-2000,0\n',
        'a, b\n150%, 1\n"(2,000.0)", 0\n',
        "Forecast, final\n\na;b\n1,5;1\n-2E3;0\n",
        "Forecast,,\nYear,2020,\n,,\na,b,\n\n1.5,1,\n,,\n-2000,0,\n\n\n",
        "Source,model\n\na,b\n1.5,1\n-2000,0\n",
        "a,b\n1.5,1,\n-2000,0,\n",
        "a,b\n1.5,1\na,b\n-2000,0\n",
        ",a,b\n,1.5,1\n,-2000,0\n",
    ],
)
def test_every_way_of_saving_a_table_gives_the_same_numbers(text):
    assert numbers(text) == [{"a": 1.5, "b": 1}, {"a": -2000, "b": 0}]


@pytest.mark.parametrize("text", ["a\n1,5\n2\n", "Title\n\na\n1.5\n2\n", "a\n1.500\n2\n"])
def test_a_single_column_needs_no_separator(text):
    assert numbers(text) == [{"a": 1.5}, {"a": 2}]


def test_commas_in_names_and_numbers_do_not_hide_the_semicolon():
    assert numbers("t[1,1];t[1,2]\n1,5;2,5\n") == [{"t[1,1]": 1.5, "t[1,2]": 2.5}]


def test_a_late_number_settles_the_decimal_mark():
    assert numbers("a;b\n" + "1.234;1\n" * 300 + "0,5;1\n")[0]["a"] == 1234


def test_the_caller_can_settle_the_decimal_mark():
    assert numbers("a;b\n1,234;NA\n", decimal_mark=",") == [{"a": 1.234, "b": None}]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("1,2\n3,4\n", "no header"),
        ("a,a\n1,2\n", "'a' twice"),
        ("a;b\n1.234;1\n", "Line 2, column 'a': '1.234' could have decimals or thousands"),
        ('a,b\n"1,234",1\n', "decimals or thousands"),
        ("a;b\n1,5;2.5\n", "decimal mark is ','"),
        ("a,b\n1,#DIV/0!\n1,2\n", "Line 2, column 'b'"),
        ("a,b\nkg,m\n1,2\n", "'kg' is not a number"),
        ("a,b\n1,2\n1,2\n1,2,3\n", "Line 4 has 3 cells"),
        ("a,b\n1,2\n1\n", "Line 3 has 1 cell, .* cut short"),
        ("a,b\n1,\n1,200,\n", "Line 3 has 3 cells, but the first row has 2"),
        ('a,b\n1,2\n3,"4\n5,6\n', "Line 3 is not CSV: a quote is never closed"),
        (b"a\r\n" + b"1\r\n" * 9000 + b"\xe9\r\n", "Line 9002 is not UTF-8 text: it holds the byte 0xE9"),
        ("a,b\n1,2\n".encode("utf-16-le"), "Line 1 .* NUL"),
        (b"\xd0\xcf\x11\xe0", "old .xls"),
        (b"PK\x03\x04", "not a whole .xlsx"),
        (workbook_with('<row><c s="99"><v>1</v></c></row>'), "not a whole .xlsx"),
        (workbook(Data=[["a"], [1], ["=A2+1"]]), "Line 3: the formula in A3 has no saved result"),
        (workbook(One=[["a"], [1]], Two=[["a"], [2]]), "'One', 'Two' each hold a table"),
    ],
    ids=lambda value: repr(value[:20]) if isinstance(value, str) else "bytes",
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        numbers(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_read_once_it_is_named(encoding):
    data = "é,b\n1,2\n".encode(encoding)

    assert numbers(data, encoding=encoding) == [{"é": 1, "b": 2}]
    with pytest.raises(Refused, match="--encoding"):
        numbers(data)


@pytest.mark.parametrize("name", ["klingon", "zlib", "a\0"])
def test_an_unknown_encoding_is_refused(name):
    with pytest.raises(Refused, match="not an encoding"):
        numbers("a\n1\n", encoding=name)


def test_a_workbook_is_read_by_the_values_of_its_cells():
    data = workbook(
        Empty=[],
        Notes=[["Read me"], ["Made by Kim"]],
        Data=[["Forecast"], [], ["a", "b"], [1.234, True], [], [(0.125, "0%")]],
    )

    assert numbers(data) == [{"a": 1.234, "b": 1}, {"a": 0.125, "b": None}]


def test_a_formula_gives_its_saved_result():
    data = workbook({"A2+1": 8}, Data=[["a"], [7], ["=A2+1"]])

    assert numbers(data) == [{"a": 7}, {"a": 8}]


def test_the_caller_can_choose_a_worksheet():
    assert numbers(workbook(One=[["a"], [1]], Two=[["a"], [2]]), sheet="two") == [{"a": 2}]


def test_expected_names_find_the_header_of_a_table_of_text():
    sheet = Sheet(b"Exported by;support;today\nPlayer ID;Faction\np1;dockers\n", expected={"player_id"})

    assert list(sheet.records()) == [(3, {"Player ID": "p1", "Faction": "dockers"})]


def test_written_text_is_never_a_formula_and_reads_back_unchanged():
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "'=quoted", "'plain", "a,b"]
    target = io.StringIO(newline="")

    write_rows(target, [["name", "n"], *([text, -1] for text in texts)])

    assert target.getvalue().splitlines()[1:5] == ["'=1+1,-1", "'+1,-1", "'-x,-1", "'@SUM(A1),-1"]
    assert [row["name"] for _, row in Sheet(target.getvalue().encode(), expected={"name"}).records()] == texts
