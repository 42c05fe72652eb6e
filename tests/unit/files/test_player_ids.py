import pytest

from questledger.adapters.files.player_ids import read_player_ids
from questledger.adapters.files.spreadsheet import ReadOptions
from questledger.domain.refusals import Refused


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("007\nzoë\n", "utf-8"),
        ('\ufeff="007" \r\n\r\n"zoë"\r\n007', "utf-8"),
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
        ('{"id": "p1"}\n', "Line 1: .*player_id"),
    ],
)
def test_a_doubtful_list_is_refused_by_line(tmp_path, text, cause):
    (path := tmp_path / "list").write_text(text)
    with pytest.raises(Refused, match=cause):
        read_player_ids(path)
