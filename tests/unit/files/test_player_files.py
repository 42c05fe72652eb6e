import pytest

from questledger.adapters.files.players import MAX_LINE_BYTES, PlayerFile
from questledger.domain.players.commands import Import, Underway
from tests.support.local_game import refused

RECORD = Import(
    "007", {"gold": 1200}, {}, {"guild": -5}, {"intro": 1}, {"guild": ["a", "b"]}, [Underway("hunt", {"k": 2})]
)
HEADER = "player_id,items.gold,standings.guild,completions.intro,paid_ranks.guild,active.dash,progress.hunt.k\n"


def rows(tmp_path, content):
    (path := tmp_path / "players").write_bytes(content.encode() if isinstance(content, str) else content)
    return list(PlayerFile(path).rows())


@pytest.mark.parametrize(
    "content",
    [
        HEADER + '007,1200,-5,1,"a,b",,2\n',
        "\ufeffOld players;;\r\n\r\nPlayer ID;Items.Gold;Standings.Guild;Completions.Intro;Paid Ranks.Guild;"
        "Active.Dash;Progress.Hunt.K\r\n007;1.200,00;(5);TRUE;a | b;FALSE;2\r\n;;;\r\n",
        '\ufeff\n{"player_id":"007","items":{"gold":1200.0},"standings":{"guild":"-5"},"completions":{"intro":1},'
        '"paid_ranks":{"guild":["a","b"]},"active_contracts":[{"template_id":"hunt","progress":{"k":2}}]}\r\n\n',
    ],
)
def test_each_way_of_saving_a_player_reads_the_same(tmp_path, content):
    assert [row for _, row in rows(tmp_path, content)] == [RECORD]


def test_every_bad_row_of_a_table_is_named_and_the_rest_are_read(tmp_path):
    found = rows(tmp_path, HEADER + "a,1.5\nb,lots\nc,-1\nd,1,,,,,,stray\n7.65612E+16,1\ne,1\n e,2\nf,#N/A\nTotal,9\n")

    causes = ["not a whole number", "not a number", ">= 0", "under no column", "rounded", "'e'", "already on line 7"]
    causes += ["not a whole number", "footer"]
    assert [line for line, _ in found] == list(range(2, 11))
    assert all(cause in str(row) for cause, (_, row) in zip(causes, found, strict=True))
    assert [line for line, row in found if isinstance(row, Import)] == [7]


def test_every_bad_line_of_json_is_named_and_the_rest_are_read(tmp_path):
    lines = [b'{"player_id":"a","gold":1}', b'{"player_id":', b" " * MAX_LINE_BYTES * 2, b'{"player_id":"\xff"}']

    found = rows(tmp_path, b"\n".join([*lines, b'{"player_id":"b"}']))

    assert [(line, isinstance(row, str)) for line, row in found] == [(1, 1), (2, 1), (3, 1), (4, 1), (5, 0)]


@pytest.mark.parametrize("content", ["player_id,gold\na,1\n", "player_id,items.a,Items.A\n", "name\na\n", "", "[{}]"])
def test_a_file_whose_shape_is_wrong_is_refused_whole(tmp_path, content):
    with refused("unreadable_table"):
        rows(tmp_path, content)
