from datetime import date
from pathlib import Path

import pytest
from msgspec.structs import replace
from openpyxl import Workbook

from questledger.adapters.files.players import PlayerFile
from questledger.adapters.files.spreadsheet import ReadOptions
from questledger.adapters.files.text import MAX_LINE_CHARS
from questledger.domain.players.commands import Import, Underway
from questledger.domain.refusals import Refused
from questledger.entrypoints.local import LocalLedger
from tests.support.workbooks import workbook

RECORD = Import(
    "007", {"gold": 1200}, {}, {"guild": -5}, {"intro": 1}, {"guild": ["a", "b"]}, [Underway("hunt", {"k": 2})]
)
GOLD = "player_id,items.gold\n"
HEADER = "player_id,items.gold,standings.guild,completions.intro,paid_ranks.guild,active.dash,progress.hunt.k\n"


def rows(tmp_path, content, **options):
    (path := tmp_path / "players").write_bytes(content.encode() if isinstance(content, str) else content)
    with PlayerFile(path, ReadOptions(**options)).checked_rows() as found:
        return list(found)


@pytest.mark.parametrize(
    "content",
    [
        HEADER + '007,1200,-5,1,"a,b",,2\n',
        HEADER + '="007",1200,-5,1,"a,b",,2\n',
        HEADER + "'007,1200,-5,1,a|b,\\N,2\n",
        "\ufeffOld players;;\r\n\r\nPlayer ID;Items.Gold;Standings.Guild;Completions.Intro;Paid Ranks.Guild;"
        "Active.Dash;Progress.Hunt.K\r\n007;1.200,00;(5);TRUE;a | b;FALSE;2\r\n;;;\r\n",
        '\ufeff\n{"player_id":"007","items":{"gold":1200.0},"standings":{"guild":"-5"},"completions":{"intro":1},'
        '"paid_ranks":{"guild":["a","b"]},"active_contracts":[{"template_id":"hunt","progress":{"k":2}}]}\r\n\n',
        workbook(Notes=[["Read me"]], Old=[HEADER.strip().split(","), [(7, "000"), 1200.0, -5, True, "a;b", None, 2]]),
    ],
    ids=["plain", "text formula", "apostrophe", "semicolons", "ndjson", "workbook"],
)
def test_each_way_of_saving_a_player_reads_the_same(tmp_path, content):
    assert [row for _, row in rows(tmp_path, content)] == [RECORD]


def test_every_bad_row_of_a_table_is_named_and_the_rest_are_read(tmp_path):
    found = rows(tmp_path, GOLD + "a,1.5\nb,lots\nc,-1\n#N/A,1\ne,1\n e,2\nf,#N/A\nTotal,9\n")

    causes = ["not a whole number", "not a number", "below zero", "missing value", "'e'", "already on line 6"]
    causes += ["not a number", "footer"]
    assert [line for line, _ in found] == list(range(2, 10))
    assert all(cause in str(row) for cause, (_, row) in zip(causes, found, strict=True))
    assert [line for line, row in found if isinstance(row, Import)] == [6]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (GOLD + "a,1\nb,12.000\n", "Line 3, column 'items.gold': '12.000' could have decimals or thousands"),
        (GOLD + "a,5.0\nb,12.000\n", "Line 3.*decimals or thousands"),
        ("player_id;items.gold\na;2.5\nb;12.000\n", "Line 3.*decimals or thousands"),
        ("player_id;items.gold\n1,5;2\nb;12.000\n", "Line 3.*decimals or thousands"),
        ("player_id;items.gold\na;1.200.000\nb;1,200,000\n", "Line 3.*decimal mark is ','"),
        (GOLD + "a,1\nb,1.23457E+11\n", "Line 3.*rounded"),
        (GOLD + "a,1\n7.65612E+16,1\n", "Line 3.*rounded the player id"),
        (GOLD + "a,1\n1001.0,1\n", "Line 3.*formatted number"),
        (GOLD + 'a,1\n"1,001",1\n', "Line 3.*formatted number"),
        ("player_id;items.gold\na;1\n1001,00;1\n", "Line 3.*formatted number"),
        (GOLD + "a,1\nb,1,200\n", "Line 3 has 3 cells"),
        ("player_id,items.gold,items.ore\na,1,2\nb,1", "Line 3 has 2 cells.*cut short"),
        (GOLD + 'a,1\n"b,2\nc",3\n', "Line 3.*several lines"),
        ((GOLD + "".join(f"p{n},1\n" for n in range(4000)) + "é,1\n").encode("cp1252"), "Line 4002 is not UTF-8"),
        (b'{"player_id":"a"}\n{"player_id":"\xe9"}\n', "Line 2 is not UTF-8"),
        (workbook(Old=[["player_id"], ["a"], [76561197960287930]]), "Line 3.*rounded the player id"),
        (workbook(Old=[["player_id"], ["a"], [date(2030, 3, 1)]]), "Line 3.*made it a date"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_a_file_whose_reading_is_in_doubt_is_refused_before_any_row_is_given(tmp_path, content, cause):
    (path := tmp_path / "players").write_bytes(content.encode() if isinstance(content, str) else content)

    with pytest.raises(Refused, match=cause), PlayerFile(path).checked_rows():
        pytest.fail("Rows were given.")


@pytest.mark.parametrize(
    ("cells", "options", "gold"),
    [
        (["12.000"], {"decimal_mark": ","}, [12_000]),
        (["12.000"], {"decimal_mark": "."}, [12]),
        (["12.000", "1.200.000"], {}, [12_000, 1_200_000]),
        (["12,000", "5.0", "1.200E+03", "0"], {}, [12_000, 5, 1200, 0]),
        (["9007199254740991.0"], {}, [2**53 - 1]),
    ],
)
def test_a_number_is_read_once_its_meaning_is_settled(tmp_path, cells, options, gold):
    content = "player_id;items.gold\n" + "".join(f"p{n};{cell}\n" for n, cell in enumerate(cells))

    assert [row.items["gold"] for _, row in rows(tmp_path, content, **options)] == gold


@pytest.mark.parametrize(
    "footer", ["Summe,30", "Total (2 players),31", "Alle Spieler,30", "Total players,2", "Exported by Kim,"]
)
def test_a_footer_is_not_a_player(tmp_path, footer):
    *players, (line, error) = rows(tmp_path, f"{GOLD}p1,10\np2,20\n{footer}\n")

    assert [row.player_id for _, row in players] == ["p1", "p2"]
    assert line == 4 and "footer" in error


@pytest.mark.parametrize("last", ["p3,30", "summer,7", "Big Bob,7", "p3,"])
def test_a_player_who_resembles_a_footer_is_imported(tmp_path, last):
    assert all(isinstance(row, Import) for _, row in rows(tmp_path, f"{GOLD}p1,10\np2,20\n{last}\n"))


def test_every_bad_line_of_json_is_named_and_the_rest_are_read(tmp_path):
    lines = [
        b'{"player_id":"a","gold":1}',
        b'{"player_id":',
        b" " * MAX_LINE_CHARS * 2,
        b'{"player_id":"c","items":{"a":1,"a":2}}',
    ]
    lines.append(b'{"player_id":"d","items":{"gold":"12.000"}}')

    found = rows(tmp_path, b"\n".join([*lines, b'{"player_id":"b"}']))

    assert [(line, isinstance(row, str)) for line, row in found] == [(1, 1), (2, 1), (3, 1), (4, 1), (5, 1), (6, 0)]


@pytest.mark.parametrize("content", ["player_id,gold\na,1\n", "player_id,items.a,Items.A\n", "name\na\n", "", "[{}]"])
def test_a_file_whose_shape_is_wrong_is_refused_whole_and_closed(tmp_path, content, monkeypatch):
    opened, real_open = [], Path.open

    def recording_open(*args, **options):
        opened.append(real_open(*args, **options))
        return opened[-1]

    monkeypatch.setattr(Path, "open", recording_open)

    # While the refusal is kept, so is every frame that it passed through.
    with pytest.raises(Refused) as refusal:
        rows(tmp_path, content)

    assert refusal.value.refusal.code == "unreadable_table"
    assert {stream.closed for stream in opened} == {True}


def test_a_table_brings_counters_and_pity(tmp_path):
    ((_, row),) = rows(tmp_path, "Player ID;Counters.Wolves;Pity.Five_Star\np1;40;73\n")

    assert (row.counters, row.pity) == ({"wolves": 40}, {"five_star": 73})


@pytest.mark.parametrize("header", ["player_id,items.gold", "\ufeffplayer_id,items.gold", "items.gem,Player ID"])
def test_a_second_header_with_other_columns_refuses_the_file(tmp_path, header):
    with pytest.raises(Refused, match="Line 3 is a second header"):
        rows(tmp_path, f"player_id,items.gem\nann,3\n{header}\nbo,900\n")


def test_the_same_header_in_another_spelling_is_skipped(tmp_path):
    read = rows(tmp_path, "player_id,items.gem\nann,3\n\ufeffPlayer ID,Items.Gem\nbo,-4\n")

    assert read == [(2, Import("ann", {"gem": 3})), (4, "Column 'items.gem': '-4' is below zero.")]


def test_a_value_that_is_merged_across_players_is_refused_and_a_merged_title_is_not(tmp_path):
    book, saved = Workbook(), tmp_path / "saved.xlsx"
    for row in (["Outage"], [], ["player_id", "items.gold"], ["ann", 50], ["bo", 5]):
        book.active.append(row)
    book.active.merge_cells("A1:B2")
    book.save(saved)
    assert len(rows(tmp_path, saved.read_bytes())) == 2

    book.active.merge_cells("B4:B5")
    book.save(saved)
    with pytest.raises(Refused, match="Line 4: the cells B4:B5 are merged"):
        rows(tmp_path, saved.read_bytes())


def test_a_progress_of_zero_corrects_an_earlier_import_and_issues_nothing(tmp_path):
    ledger = LocalLedger("templates: {hunt: {objectives: {k: {event: kill, count: 3}}}}")
    for content in ("ann,2\n", "ann,0\nbo,0\n"):
        for _, record in rows(tmp_path, "player_id,progress.hunt.k\n" + content):
            ledger.run(replace(record, merge=True))

    (hunt,) = ledger.player("ann").active_contracts
    assert hunt.objectives["k"].current == 0
    assert not ledger.player("bo").active_contracts


def test_progress_on_a_contract_that_is_marked_as_not_active_is_a_bad_row(tmp_path):
    (_, bad), (_, good) = rows(tmp_path, "player_id,active.hunt,progress.hunt.k\na,FALSE,2\nb,FALSE,0\n")

    assert "not active, but the row gives it progress" in bad
    assert good.player_id == "b"


def test_subtotals_among_the_players_are_bad_rows(tmp_path):
    found = rows(tmp_path, GOLD + "a,10\nb,20\nOwls Total,30\nc,5\nBats Total,5\nGrand Total,35\n")

    assert [row.player_id for _, row in found if isinstance(row, Import)] == ["a", "b", "c"]
