import pytest
from openpyxl import Workbook

from questledger.adapters.files.player_ids import read_player_ids
from questledger.adapters.files.player_table import table_rows
from questledger.adapters.files.spreadsheet import ReadOptions, Sheet
from questledger.domain.refusals import Refused


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("007\nzoë\n", "utf-8"),
        ('\ufeff="007" \r\n\r\n"zoë"\r\n007', "utf-8"),
        ("Outage\n\nplayer_id\n007\nzoë\n", "utf-8"),
        ("Outage,\nplayer_id,n\n007,1\nzoë,2\n", "utf-8"),
        ("player_id\n007\nzoë\n", "utf-16"),
        ('Who was online\n\nName;Player ID;Minutes\n"A; B";007;1,5\nZ;zoë;2\n', "cp1252"),
        ('{"player_id": "007", "seen": 1}\n{"player_id": "zoë"}\n', "utf-8"),
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, text, encoding):
    (path := tmp_path / "list").write_bytes(text.encode(encoding))
    assert read_player_ids(path, ReadOptions(encoding=encoding)) == ["007", "zoë"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "lists no players"),
        ("player_id\n", "lists no players"),
        ("p1\n1.23457E+11\n", "Line 2: a spreadsheet has rounded"),
        ("player_id,note\np1,a\n,b\n", "Line 3: The player id is empty"),
        ("ann\nbo\nplayer_id\nzed\n", "Line 3 is the header, but the row above it looks like a player"),
        ("A,ann\nname,player_id\nZ,zed\n", "Line 2 is the header"),
        ("player_id;n\nann;1\nbo;2\nTotal;3\n", "Line 4: 'Total' looks like a footer"),
        ('{"id": "p1"}\n', "Line 1: .*player_id"),
    ],
)
def test_a_doubtful_list_is_refused_by_line(tmp_path, text, cause):
    (path := tmp_path / "list").write_text(text)
    with pytest.raises(Refused, match=cause):
        read_player_ids(path)


def test_a_workbook_is_refused_if_a_filter_hides_players_or_its_header_was_sorted(tmp_path):
    book, path = Workbook(), tmp_path / "list.xlsx"
    for row in (["Outage"], [], ["player_id"], ["ann"], ["bo"]):
        book.active.append(row)
    book.active.row_dimensions[2].hidden = True
    book.save(path)
    assert read_player_ids(path) == ["ann", "bo"]

    book.active.row_dimensions[5].hidden = True
    book.save(path)
    with pytest.raises(Refused, match="Line 5 is hidden"):
        read_player_ids(path)

    book.active["A2"] = "al"
    book.save(path)
    with pytest.raises(Refused, match="Line 3 is the header"):
        read_player_ids(path)


def test_an_import_is_refused_if_its_header_was_sorted_in_among_the_players(tmp_path):
    (path := tmp_path / "players.csv").write_text("ann,5\nplayer_id,items.gold\nzed,7\n")
    with pytest.raises(Refused, match="Line 2 is the header"):
        list(table_rows(Sheet(path, ["player_id"])))


def test_a_player_between_two_stray_quotes_refuses_the_table_and_a_long_note_does_not(tmp_path):
    (path := tmp_path / "list.csv").write_text('player_id,note\np1,"lost a sword\nand a shield, twice"\np2,crash\n')
    assert read_player_ids(path) == ["p1", "p2"]

    path.write_text('player_id,note\np1,lost a sword\np2,"\np3,"\np4,crash\n')
    with pytest.raises(Refused, match=r"Line 3.*'p3' in it looks like a player"):
        read_player_ids(path)
