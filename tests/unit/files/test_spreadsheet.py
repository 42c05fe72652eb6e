import io

import pytest

from questledger.adapters.files.spreadsheet import Sheet, write_rows
from questledger.domain.refusals import Refused


def numbers(text, **options):
    sheet = Sheet(text.encode(), **options)
    return [{name: sheet.number(cell, line, name) for name, cell in row.items()} for line, row in sheet.records()]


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
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, cause):
    with pytest.raises(Refused, match=cause):
        numbers(text)


def test_other_encodings_are_refused_with_the_fix():
    with pytest.raises(Refused, match="CSV UTF-8"):
        Sheet("a,b\n1,2\n".encode("utf-16"))


def test_expected_names_find_the_header_of_a_table_of_text():
    sheet = Sheet(b"Exported by;support;today\nPlayer ID;Faction\np1;dockers\n", expected={"player_id"})

    assert list(sheet.records()) == [(3, {"Player ID": "p1", "Faction": "dockers"})]


def test_written_text_is_never_a_formula_and_reads_back_unchanged():
    texts = ["=1+1", "+1", "-x", "@SUM(A1)", "'=quoted", "'plain", "a,b"]
    target = io.StringIO(newline="")

    write_rows(target, [["name", "n"], *([text, -1] for text in texts)])

    assert target.getvalue().splitlines()[1:5] == ["'=1+1,-1", "'+1,-1", "'-x,-1", "'@SUM(A1),-1"]
    assert [row["name"] for _, row in Sheet(target.getvalue().encode(), expected={"name"}).records()] == texts
