"""The packs of docs/live-recipes.md do what the page says, and `pack check` has no warning about any."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.content.odds import odds_of
from questledger.domain.players import commands as c
from tests.support.local_game import PLAYER, Game, refused

DAY = timedelta(days=1)
PAGE = (Path(__file__).parents[3] / "docs/live-recipes.md").read_text()
RECIPES = dict(re.findall(r"^## ([^\n]+)\n.*?^```yaml\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))


def login_days(game, item_id, days):
    """What each day paid. A day is 1 if the player logs in, and then does so twice."""
    paid = []
    for logs_in in days:
        before = game.me.items.get(item_id, 0)
        for _ in range(2 * logs_in):
            game.report("login")
        game.advance(DAY)
        paid.append(game.me.items.get(item_id, 0) - before)
    return paid


@pytest.mark.parametrize("title", RECIPES)
def test_no_recipe_has_a_warning(title):
    warnings = map(str, PACK_FORMAT.parse(RECIPES[title], "pack").warnings)

    assert [each for each in warnings if "'premium', so the game must grant it" not in each] == []


def test_the_comeback_gift_takes_seven_whole_days_since_the_last_login():
    game, hour, gems = Game(RECIPES["A comeback gift"]), DAY / 24, []
    for absence in (23 * hour, 7 * DAY - hour, 7 * DAY, hour, 30 * DAY):
        game.advance(absence)
        game.report("login")
        gems.append(game.me.items.get("gem", 0))

    assert gems == [0, 0, 20, 20, 40]


def test_the_monthly_card_pays_once_a_day_for_thirty_days():
    game = Game(RECIPES["A monthly card"])
    game.claim("buy_card")
    for _ in range(30):
        game.claim("card_reward")
        with refused("requirements_unmet"):
            game.claim("card_reward")
        game.advance(DAY)
    with refused("insufficient_items"):
        game.claim("card_reward")
    assert game.me.items["gem"] == 2700


def test_the_crop_is_harvested_once_and_only_when_it_has_grown():
    game = Game(RECIPES["A crop that takes time"])
    for harvests in (1, 2):
        game.advance(DAY / 7)
        game.claim("plant")
        game.advance(timedelta(hours=4, seconds=-1))
        with refused("requirements_unmet"):
            game.claim("harvest")
        game.advance(timedelta(seconds=1))
        game.claim("harvest")
        with refused("insufficient_items"):
            game.claim("harvest")
        assert game.me.items["wheat"] == 5 * harvests


def test_the_shop():
    game = Game(RECIPES["A shop"])
    game.claim("potion", quantity=3)
    for template_id, quantity in (("potion", 3), ("sword", 1)):
        with refused("requirements_unmet"):
            game.claim(template_id, quantity=quantity)

    game.advance(DAY)
    game.shift("smiths", 50)
    game.claim("potion", quantity=5)
    game.claim("sword")

    assert game.me.items == {"gold": 40, "potion": 8, "sword": 1}


def test_the_bounty():
    game = Game(RECIPES["A bounty with an entry fee"])
    game.run(c.Abandon(PLAYER, game.issue("bounty")))
    game.issue("bounty")

    game.report("enemy_defeated", kind="ogre")

    assert game.me.items == {"gold": 150}


def test_energy():
    game = Game(RECIPES["Energy"])
    game.claim("dungeon", quantity=3)
    game.advance(timedelta(minutes=99))
    with refused("insufficient_items"):
        game.issue("dungeon")

    game.now = game.me.timers["items"]["energy"].next_tick_at

    assert game.finish("dungeon").outcome


def test_dailies_and_the_chest():
    game = Game(RECIPES["Dailies and a chest"])
    for day in (1, 2):
        for event in ("hunted", "fished", "mined", "cooked", "sailed", "duelled") * 2:
            game.report(event, 3)
        if day == 1:
            game.claim("chest")
        game.advance(DAY)

    assert game.me.items == {"gold": 100, "gem": 2}


@pytest.mark.parametrize("auto_complete", ["true", "false"])
def test_a_daily_that_is_reported_late_still_pays_its_days_chest(auto_complete):
    game = Game(RECIPES["Dailies and a chest"].replace("auto_complete: true", f"auto_complete: {auto_complete}"))
    game.now = datetime(2030, 1, 2, 4, 2, tzinfo=UTC)
    for event in ("hunted", "fished", "mined", "cooked", "sailed", "duelled"):
        game.report(event, 3, at=game.now - timedelta(minutes=3))

    game.advance(DAY)

    assert game.me.items == {"gold": 50, "gem": 1}


def test_logins_that_arrive_out_of_order_each_turn_a_page():
    game = Game(RECIPES["A repeating calendar"].replace('"0 4 * * *"', '"0 4 * * *", grace: PT1H'))
    game.now = datetime(2030, 1, 2, 4, 2, tzinfo=UTC)

    game.report("login")
    game.report("login", at=game.now - timedelta(minutes=3))

    assert game.me.items == {"gold": 30}


def test_the_streak():
    game = Game(RECIPES["A login streak"])

    assert login_days(game, "gem", [1, 1, 1, 1, 0, 1, 1, 1]) == [0, 0, 1, 1, 0, 0, 0, 1]


def test_the_calendar():
    game = Game(RECIPES["A repeating calendar"])

    assert login_days(game, "gold", [1, 0, 1, 1, 1, 1, 1, 1]) == [10, 0, 20, 0, 10, 20, 0, 10]
    assert game.me.items["gem"] == 2


def test_the_season_pass():
    game = Game(RECIPES["A season pass"])
    game.claim("match", quantity=2)
    assert game.claim(board_id="pass").payouts == []
    game.grant(items={"premium": 1})
    assert len(game.claim(board_id="pass").payouts) == 2

    game.advance(100 * DAY)
    assert (game.me.items["premium"], game.me.standings) == (0, {"season": 0})
    game.grant(items={"premium": 1})
    game.claim("match")
    game.advance(100 * DAY)

    assert game.me.items == {"gold": 180, "gem": 15, "premium": 0}


def test_prestige():
    game = Game(RECIPES["Prestige"])
    for _ in range(2):
        game.claim("job", quantity=2)
        game.claim("prestige")

    assert (game.me.items, game.me.standings) == ({"gold": 1000, "star": 2}, {"guild": 0})


def test_the_festival():
    game = Game(RECIPES["A yearly festival, with a currency that expires"])
    for year in (2031, 2032):
        game.now = datetime(year, 1, 2, tzinfo=UTC)
        game.claim("snowballs", quantity=2)
        game.advance(7 * DAY)
        game.claim("hat")
        with refused("requirements_unmet"):
            game.claim("snowballs")
        game.advance(2 * DAY)

    assert game.me.items == {"snowflakes": 0, "hat": 2}


def test_achievements():
    game, gems = Game(RECIPES["Achievements"]), []
    steps = [("enemy_defeated", 99, "wolf"), ("enemy_defeated", 1, "wolf"), ("enemy_defeated", 1, [*"abcdefghi"])]
    for event, amount, kind in steps:
        game.report(event, amount, kind=kind)
        gems.append(game.me.items["gem"])
    for event in "acegikl":
        gems.append(game.me.items["gem"])
        game.report(event)

    assert (gems, game.me.items["gem"]) == ([1, 2, 3, *[3] * 7], 4)


def test_decay_and_the_cap():
    game = Game(RECIPES["Standing that decays, under one daily cap"])
    game.claim("unload")
    game.claim("crew")
    assert game.me.standings["dockers"] == 50

    game.advance(10 * DAY)

    assert game.me.standings["dockers"] == round(50 * 0.98**10)


def test_the_haul():
    game, ports = Game(RECIPES["A generated haul"]), set()
    for _ in range(8):
        haul, gold = game.run(c.Issue(PLAYER, "haul")).contract, game.me.items.get("gold", 0)
        crates, port = re.fullmatch(r"Haul (\d+) crates to (\w+)", haul.name).groups()
        game.report("delivered", int(crates), port=port)
        assert game.me.items["gold"] - gold == 9 * int(crates) + {"abbey": 200, "gull_rock": 40}[port]
        ports.add(port)

    assert len(ports) == 2


def test_the_choice():
    game = Game(RECIPES["One reward of three"])

    game.claim("starter", choice="bow")

    with refused("requirements_unmet"):
        game.claim("starter", choice="sword")
    assert game.me.items == {"bow": 1}


def test_the_experiment():
    game = Game(RECIPES["An A/B test"])
    for number in range(20):
        game.run(c.Register(str(number)))

    assert {tuple(game.offers(player=str(number))) for number in range(20)} == {("haul",), ("rich_haul",)}


def test_the_banner():
    pack = PACK_FORMAT.parse(RECIPES["A banner with soft pity"], "pack").value
    game = Game(RECIPES["A banner with soft pity"])

    game.claim("pull", quantity=90)

    assert game.me.items["dust"] < 90
    assert round(odds_of(pack.reward_tables["banner"], pack)[0].mean_rolls, 1) == 62.3


def play_dailies(game):
    for event in ("hunted", "fished", "mined", "cooked", "sailed", "duelled"):
        game.report(event, 3)


def test_paused_dailies_stay_in_the_draw_and_open_each_days_chest():
    game, paused = Game(RECIPES["Dailies and a chest"]), ("hunt", "fish")
    for template_id in paused:
        game.pause(template_id, "wrong reward")
    for _ in range(3):
        play_dailies(game)
        game.advance(DAY)

    for template_id in paused:
        game.resume(template_id, "corrected")

    assert game.me.items == {"gold": 150, "gem": 3}


def test_a_chest_that_waits_for_a_reset_which_was_rolled_back_does_not_block_the_next():
    pack = RECIPES["Dailies and a chest"]
    game = Game(pack, now=datetime(2030, 1, 1, 14, tzinfo=UTC))
    game.publish(pack.replace("0 4", "0 6"))
    play_dailies(game)
    game.rollback(1)

    game.now = datetime(2030, 1, 2, 5, tzinfo=UTC)
    play_dailies(game)
    game.advance(2 * DAY)

    assert game.me.items == {"gold": 100, "gem": 2}


def test_each_visit_that_a_pause_held_turns_a_page():
    game = Game(RECIPES["A repeating calendar"])
    game.pause("visit", "wrong reward")
    login_days(game, "gold", [1] * 4)

    game.resume("visit", "corrected")

    assert game.me.items == {"gold": 40, "gem": 1}


@pytest.mark.parametrize("paused", ["visit", "comeback"])
def test_a_pause_does_not_repeat_the_comeback_gift(paused):
    game = Game(RECIPES["A comeback gift"])
    game.advance(8 * DAY)
    game.pause(paused, "wrong reward")
    login_days(game, "gem", [1] * 3)

    game.resume(paused, "corrected")

    assert game.me.items["gem"] == 20


def test_the_promotion_moves_a_player_up_one_division_a_week():
    game, divisions = Game(RECIPES["A weekly promotion"]), []
    for wins in (1, 3, 2, 3):
        for _ in range(wins):
            game.claim("win")
        game.advance(7 * DAY)
        divisions.append(game.me.items.get("division", 0))

    assert divisions == [0, 1, 1, 2]
