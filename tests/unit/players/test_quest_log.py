"""The quest log, through `LocalLedger`."""

from datetime import timedelta

import msgspec
import pytest

from questledger.domain.players.commands import Event, Register, Report
from tests.support.local_game import PLAYER, Game, refused

PACK = """
items:
  gold: {name: {en: Gold, pt: Ouro, pt-BR: Grana}, meta: {icon: coin.png}}
  hat: {external: true, name: {de: Hut}}
  spring_egg: {}
  relic: {}
skills: {aim: {name: Aim}}
factions:
  town:
    name: {en: Town, pt: Vila}
    ranks:
      hero: {from: 50, reward: {items: {gold: {min: 5, max: 9}}}}
      pal: {from: 5, name: {en: Pal, pt: Amigo}, reward: {items: {hat: 1}}}
boards:
  main: {max_active: 2, name: {en: Jobs, pt: Tarefas}}
  spring: {available: {from: 2030-03-01}}
templates:
  hunt:
    name: {en: Hunt, pt: Caça}
    objectives: {wolves: {event: kill, where: {kind: wolf}, count: 3, name: {en: Wolves, pt: Lobos}}}
  boss: {name: {en: Boss, pt: Chefe}, requires: {completed: [hunt]}, reward: {items: {gold: 500}}}
  dash: {time_limit: PT1H}
  eggs: {board: spring, reward: {items: {spring_egg: 1}}}
  tomb: {hidden: true, name: Tomb, reward: {items: {relic: 1}}}
"""


@pytest.fixture
def game():
    return Game(PACK)


def log_of(game, locale="en"):
    return msgspec.json.decode(msgspec.json.encode(game.quest_log(PLAYER, locale)))


def test_one_reply_has_progress_locked_rewards_balances_and_ranks(game):
    game.issue("hunt")
    game.report("kill", 2, kind="wolf")
    game.grant(items={"gold": 7}, reputation={"town": 6})

    log = log_of(game, "pt")

    board = log["boards"]["main"]
    assert (log["seq"], board["name"], board["free_slots"], board["client"]) == (4, "Tarefas", 1, False)
    assert [each["template_id"] for each in board["offers"]] == ["dash"]
    assert [(each["name"], each["objectives"]) for each in board["active"]] == [
        ("Caça", {"wolves": {"current": 2, "target": 3, "name": "Lobos", "event": "kill"}})
    ]
    assert [(each["name"], each["reward"]["items"], each["unmet"][0]["id"]) for each in board["locked"]] == [
        ("Chefe", {"gold": 500}, "hunt")
    ]
    assert log["items"]["gold"] == {"balance": 7, "name": "Ouro", "meta": {"icon": "coin.png"}}
    assert (log["items"]["hat"]["balance"], log["skills"]["aim"]["balance"]) == (None, 0)
    town = log["factions"]["town"]
    assert (town["name"], town["standing"], town["rank"], town["next_rank"]) == ("Vila", 6, "pal", "hero")
    assert list(town["ranks"].items()) == [
        ("pal", {"standing": 5, "paid": True, "reward": {"items": {"hat": 1}}, "name": "Amigo"}),
        ("hero", {"standing": 50, "paid": False, "reward": {"items": {"gold": {"min": 5, "max": 9}}}}),
    ]


@pytest.mark.parametrize(
    ("locale", "names"),
    [
        ("PT_br", ("Grana", "Vila", "Hut")),
        ("pt-PT", ("Ouro", "Vila", "Hut")),
        ("ja-Jpan-JP", ("Gold", "Town", "Hut")),
        ("", ("Gold", "Town", "Hut")),
    ],
)
def test_a_text_falls_back_to_its_language_then_english_then_any(game, locale, names):
    log = game.quest_log(PLAYER, locale)

    assert (log.items["gold"].name, log.factions["town"].name, log.items["hat"].name) == names


def test_content_appears_once_it_is_released_or_given_to_the_player(game):
    before = log_of(game)
    game.issue("tomb")
    game.advance(timedelta(days=60))
    after = log_of(game)

    assert (list(before["boards"]), list(before["items"])) == (["main"], ["gold", "hat"])
    assert (list(after["boards"]), list(after["items"])) == (["main", "spring"], ["gold", "hat", "spring_egg", "relic"])
    assert [each["name"] for each in after["boards"]["main"]["active"]] == ["Tomb"]


def test_its_seq_leaves_out_an_expiry_that_is_not_journaled_yet(game):
    game.issue("dash")
    game.advance(timedelta(hours=2))

    log = game.quest_log(PLAYER)

    assert (log.boards["main"].active, log.seq) == ([], game.journal(PLAYER).items[-1].seq)


def test_it_follows_a_publish(game):
    game.quest_log(PLAYER, "pt")
    game.publish(PACK.replace("Ouro", "Moedas"))

    assert game.quest_log(PLAYER, "pt").items["gold"].name == "Moedas"
    with refused("player_not_found"):
        game.quest_log("nobody")


LIVE = """
items:
  gold: {}
  energy: {start: 5, regenerates: {amount: 1, every: PT5M, up_to: 5}}
factions: {season: {resets: "0 0 1 * *"}}
counters:
  wolves: {name: {en: Wolves, de: Wölfe}, event: kill, resets: "0 4 * * *"}
  dogs: {event: pet}
boards: {main: {}, daily: {auto_issue: true, resets: "0 4 * * *"}}
templates:
  haul:
    parameters: {crates: {min: 10, max: 1000000}}
    name: {en: "Haul {crates}", de: "Bringe {crates}"}
    cost: {items: {energy: 2}}
    reward: {items: {gold: {formula: 2 * crates}}}
  bane: {max_completions: 1, objectives: {hunt: {counter: wolves, count: 9}}}
  cull: {board: daily, max_per_period: 1, objectives: {hunt: {event: kill, count: 3}}}
  friend: {hidden: true, max_completions: 1, objectives: {pet: {counter: dogs, count: 9}}}
"""


def test_it_has_ticks_resets_and_the_counters_that_are_no_secret():
    game = Game(LIVE)
    game.issue("haul")
    game.report("kill", 2)
    game.report("pet")
    game.advance(timedelta(minutes=7))

    log = log_of(game, "de")

    assert log["items"]["energy"] == {
        "balance": 4,
        "regenerates": {"amount": 1, "every": "PT300S", "up_to": 5},
        "next_tick_at": "2030-01-01T12:10:00Z",
    }
    assert log["factions"]["season"]["resets_at"] == "2030-02-01T00:00:00Z"
    assert log["counters"] == {"wolves": {"value": 2, "resets_at": "2030-01-02T04:00:00Z", "name": "Wölfe"}}
    daily = log["boards"]["daily"]
    assert (daily["auto_issue"], daily["active"][0]["objectives"]["hunt"]["current"]) == (True, 2)


def test_no_player_is_shown_the_rolls_or_the_progress_of_another():
    game = Game(LIVE)
    game.run(Register("p2"))
    game.report("kill", 2)

    for player_id, kills in ((PLAYER, 2), ("p2", 0)):
        haul, bane = game.quest_log(player_id, "de").boards["main"].offers
        crates = game.board(player_id, "main").offers[0].parameters["crates"]
        assert (haul.name, haul.reward.items["gold"]) == (f"Bringe {crates}", 2 * crates)
        assert bane.objectives["hunt"].current == kills


def test_it_has_the_goals_that_have_started_without_any_group_or_other_player():
    game = Game("""
    items: {gold: {}, trophy: {}, secret_prize: {}}
    goals:
      siege:
        name: {en: Siege, de: Belagerung}
        event: kill
        target: 10
        group_by: guild
        available: {from: 2029-01-01}
        tiers: {took_part: {name: {en: Took part, de: Dabei}, reward: {items: {trophy: 1}}}}
      secret: {event: kill, target: 9, available: {from: 2040-01-01}, tiers: {a: {reward: {items: {secret_prize: 1}}}}}
    """)
    game.run(Register("secret_friend"))
    for player_id, kills in ((PLAYER, 2), ("secret_friend", 5)):
        game.run(Report(player_id, [Event("1", "kill", kills)], {"guild": "secret_guild"}))

    log = log_of(game, "de")

    assert "secret" not in str(log)
    assert list(log["items"]) == ["gold", "trophy"]
    tier = {"name": "Dabei", "contributed": 1, "top_percent": None, "reward": {"items": {"trophy": 1}}}
    assert log["goals"] == {
        "siege": {"name": "Belagerung", "status": "open", "total": 7, "target": 10, "contributors": 2, "ends_at": None}
        | {"contributed": 2, "tier": None, "tiers": {"took_part": tier}}
    }
