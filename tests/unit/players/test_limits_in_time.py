"""Limits hold through clock steps and edits."""

import pickle
import zoneinfo
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import pytest
from msgspec.structs import replace

from questledger.domain.content.schedule import Schedule
from questledger.domain.content.zones import zone_named
from questledger.domain.players.commands import Reroll
from tests.support.local_game import PLAYER, Game, refused

HOUR, DAY, YEAR = timedelta(hours=1), timedelta(days=1), timedelta(days=365)


def dailies(ids=range(12), resets="0 4 * * *", **board):
    boards = {"main": {"resets": resets, "offers": 3, "max_active": 3} | board}
    return {"boards": boards, "templates": {f"job_{n}": {"max_per_period": 1} for n in ids}}


def play_all(game):
    return [game.finish(id_).contract.template_id for id_ in game.offers()]


@pytest.mark.parametrize("days_back", [1, 3, 9])
def test_a_clock_that_steps_back_reopens_no_day_that_was_played(days_back):
    game = Game(dailies(rerolls=1))
    for _ in range(10):
        game.advance(DAY)
        game.run(Reroll(PLAYER, "main", idempotency_key=game.key()))
        play_all(game)

    game.advance(-days_back * DAY)

    assert (game.offers(), game.board(PLAYER, "main").rerolls_left, game.verify()) == ([], 0, [])


def test_a_clock_that_jumps_ahead_and_comes_back_leaves_the_day_as_it_was():
    game = Game(dailies())
    for _ in range(6):
        game.advance(DAY)
        first, *others = game.offers()
        game.finish(first)
    game.advance(5 * YEAR)
    play_all(game)

    game.advance(-5 * YEAR)

    assert play_all(game) == others
    game.advance(DAY)
    assert len(play_all(game)) == 3


def test_a_cooldown_outlasts_a_clock_that_was_ahead_and_is_not_lengthened_by_it():
    game = Game("templates: {rest: {cooldown: PT2H}}")
    game.finish()
    game.advance(5 * YEAR)
    game.finish()

    seen = []
    for step in (-5 * YEAR - 3 * HOUR, 4 * HOUR, HOUR):
        game.advance(step)
        seen.append(game.offers())

    assert seen == [[], [], ["rest"]]


def test_a_contract_that_was_issued_while_the_clock_was_ahead_takes_todays_events():
    game = Game("templates: {hunt: {objectives: {kill: {event: kill}}}}")
    game.advance(YEAR)
    game.issue()
    game.advance(-YEAR)

    assert game.report("kill", at=game.now).counted


@pytest.mark.parametrize(("resets", "reopens_after"), [("0 13 * * *", 25 * HOUR), ("0 * * * *", HOUR)])
def test_moved_resets_reopen_a_board_only_at_a_reset_that_is_not_the_last_one_moved(resets, reopens_after):
    game = Game(dailies())
    play_all(game)
    game.publish(dailies(resets=resets))

    game.advance(reopens_after - timedelta(minutes=1))
    assert game.offers() == []
    game.advance(timedelta(minutes=1))
    assert len(game.offers()) == 3


@pytest.mark.parametrize("shared", [True, False])
def test_editing_the_pool_frees_no_place_that_was_used(shared):
    game = Game(dailies(shared=shared))
    game.finish(game.offers()[0])

    game.publish(dailies(range(20, 40), shared=shared))
    assert len(play_all(game)) == 2
    game.publish(dailies(shared=shared))
    assert game.offers() == []


def test_a_reroll_replays_its_first_receipt_after_play_and_without_its_board():
    game = Game(dailies(rerolls=1))
    reroll = Reroll(PLAYER, "main", idempotency_key="r")
    first = game.run(reroll)
    play_all(game)
    game.publish({"boards": {"other": {}}})

    assert game.run(reroll) == replace(first, replayed=True)
    with refused("unknown_board"):
        game.run(replace(reroll, idempotency_key="another"))


@pytest.mark.parametrize(
    ("zone", "cron", "start", "hours_apart"),
    [
        ("America/Havana", "0 */6 * * *", datetime(2030, 3, 9, 23, tzinfo=UTC), [6, 5, 6]),
        ("America/Havana", "0 */6 * * *", datetime(2030, 11, 2, 22, tzinfo=UTC), [6, 7, 6]),
        ("Australia/Lord_Howe", "0 */6 * * *", datetime(2030, 10, 5, 13, 30, tzinfo=UTC), [5.5, 6, 6]),
        ("Australia/Lord_Howe", "0 */6 * * *", datetime(2030, 4, 6, 13, tzinfo=UTC), [6.5, 6, 6]),
        ("Australia/Lord_Howe", "0 * * * *", datetime(2030, 10, 5, 14, 30, tzinfo=UTC), [1, 0.5, 1]),
        ("Europe/Berlin", "0 * * * *", datetime(2030, 10, 26, 23, tzinfo=UTC), [1, 1, 1]),
        ("Europe/Berlin", "30 2 * * *", datetime(2030, 3, 30, 1, 30, tzinfo=UTC), [23.5, 23.5]),
    ],
)
def test_a_clock_change_skips_and_repeats_no_reset_in_any_process(zone, cron, start, hours_apart):
    for hours in hours_apart:
        end = start + hours * HOUR
        for moment in (start, start + (end - start) / 2, end - timedelta.resolution):
            period = Schedule(cron, zone_named(zone)).period_at(moment)
            assert (period.start, period.end) == (start, end)
        start = end


def test_a_zone_comes_from_the_package_whatever_the_host_has(tmp_path):
    (tmp_path / "Asia").mkdir()
    (tmp_path / "Asia/Thimphu").write_bytes(files("tzdata").joinpath("zoneinfo/UTC").read_bytes())
    zoneinfo.reset_tzpath([tmp_path])
    try:
        game = Game({"timezone": "Asia/Thimphu", "boards": {"main": {"resets": "0 0 * * *"}}})
    finally:
        zoneinfo.reset_tzpath()

    assert game.board(PLAYER, "main").resets_at == datetime(2030, 1, 1, 18, tzinfo=UTC)
    assert pickle.loads(pickle.dumps(zone_named("Asia/Thimphu"))) is zone_named("Asia/Thimphu")
