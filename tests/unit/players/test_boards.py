from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from questledger.domain.players.commands import Abandon, Complete, Issue, Register, Reroll
from tests.support.local_game import PLAYER, Game, refused

DAY = timedelta(days=1)


def daily(count=12, template=None, **board):
    rolled = {"max_per_period": 1, "reward": {"items": {"credits": {"min": 1, "max": 10**6}}}} | (template or {})
    return {
        "items": {"credits": {}},
        "boards": {"main": {"max_active": 3, "offers": 4, "resets": "0 4 * * *"} | board},
        "templates": {f"job_{n}": dict(rolled) for n in range(count)},
    }


def test_a_board_holds_for_its_period_and_differs_by_period_and_player():
    game = Game(daily(40))
    game.run(Register("p2"))
    today = game.board(PLAYER, "main")

    game.advance(timedelta(hours=15, minutes=59))
    later = game.board(PLAYER, "main")
    other = game.offers(player="p2")
    game.advance(timedelta(minutes=1))

    assert len(today.offers) == 4
    assert later.offers == today.offers
    assert today.resets_at == game.now == datetime(2030, 1, 2, 4, tzinfo=UTC)
    assert other != [offer.template_id for offer in today.offers] != game.offers()


def test_a_contract_is_issued_on_the_terms_shown_whatever_the_caller_tries():
    game = Game(daily(template={"objectives": {"hunt": {"event": "kill", "count": {"min": 1, "max": 10**6}}}}))
    offer = game.board(PLAYER, "main").offers[0]

    for bucket in (None, "a", "b"):
        contract = game.run(Issue(PLAYER, offer.template_id, seed_bucket=bucket)).contract
        game.run(Abandon(PLAYER, contract.contract_instance_id))

        assert (contract.reward, contract.objectives) == (offer.reward, offer.objectives)
        assert contract.seed_bucket == (bucket or "2030-01-01T04:00:00Z")


def test_only_what_is_on_offer_can_be_issued_and_a_completion_opens_no_new_place():
    game = Game(daily())
    offers = game.offers()

    with refused("not_on_offer"):
        game.issue(next(f"job_{n}" for n in range(12) if f"job_{n}" not in offers))
    taken = {game.finish().contract.template_id for _ in range(4)}

    assert taken == set(offers)
    with refused("nothing_on_offer"):
        game.issue()


def test_a_shared_board_shows_everyone_the_same_offers_on_the_same_terms():
    game = Game(daily(shared=True))
    game.run(Register("p2"))

    assert game.board(PLAYER, "main").offers == game.board("p2", "main").offers != []


def test_offers_are_drawn_by_weight():
    game = Game({"boards": {"main": {"offers": 1, "resets": "0 0 * * *"}}, "templates": {"a": {"weight": 4}, "b": {}}})
    drawn = Counter()
    for _ in range(600):
        drawn.update(game.offers())
        game.advance(DAY)

    assert drawn["a"] / 600 == pytest.approx(0.8, abs=0.05)


def test_the_few_eligible_templates_of_a_large_board_are_found():
    pack = daily(400, template={"requires": {"facts": {"level": {"min": 50}}}})
    pack["templates"] |= {"easy_1": {}, "easy_2": {}}

    assert sorted(Game(pack).offers(level=1)) == ["easy_1", "easy_2"]


def test_the_first_issue_fixes_the_board_against_later_unlocks():
    pack = daily(40, template={"requires": {"facts": {"level": {"min": 5}}}})
    pack["templates"] |= {f"easy_{n}": {} for n in range(4)}
    game = Game(pack)

    game.finish("easy_0")

    assert sorted(game.offers(level=9)) == ["easy_0", "easy_1", "easy_2", "easy_3"]


def test_a_board_that_never_resets_refills_after_each_completion():
    game = Game(
        {"boards": {"main": {"offers": 2}}, "templates": {f"job_{n}": {"max_completions": 1} for n in range(5)}}
    )
    taken, kept = game.offers()

    game.finish(taken)

    assert game.offers()[0] == kept
    assert len({taken, *(game.finish().contract.template_id for _ in range(4))}) == 5


def test_a_reroll_swaps_untaken_offers_and_is_counted():
    game = Game(daily(rerolls=1))
    before = game.offers()
    game.finish(before[0])
    reroll = Reroll(PLAYER, "main", idempotency_key="r1")

    board = game.run(reroll)

    after = [offer.template_id for offer in board.offers]
    assert (len(after), board.rerolls_left, game.offers()) == (3, 0, after)
    assert not set(after) & set(before)
    assert game.run(reroll) == replace(board, replayed=True)
    with refused("no_rerolls_left"):
        game.run(replace(reroll, idempotency_key="r2"))
    game.advance(DAY)
    assert game.board(PLAYER, "main").rerolls_left == 1


def test_a_reroll_of_one_offer_keeps_the_others():
    game = Game(daily(rerolls=2))
    before = game.offers()

    game.run(Reroll(PLAYER, "main", before[1], idempotency_key="r"))

    assert set(before) - set(game.offers()) == {before[1]}
    assert len(game.offers()) == 4


def test_a_reroll_that_could_change_nothing_is_not_spent():
    game = Game(daily(4, rerolls=1))

    with refused("nothing_to_reroll"):
        game.run(Reroll(PLAYER, "main", idempotency_key="r"))


@pytest.mark.parametrize(
    ("on_reset", "status", "credits"), [("expire", "expired", 7), ("withdraw", "expired", 10), ("keep", "active", 10)]
)
def test_a_reset_is_seen_with_no_job_and_no_write(on_reset, status, credits):
    game = Game(daily(template={"penalty": {"items": {"credits": -3}}}, on_reset=on_reset))
    game.grant(items={"credits": 10})
    id_ = game.issue()
    game.advance(DAY)

    assert (game.status(id_), game.me.items["credits"], len(game.journal(PLAYER).items)) == (status, credits, 3)
    assert [each.contract_instance_id for each in game.contracts(PLAYER, status).items] == [id_]
    game.grant(items={"credits": 1})
    assert (game.status(id_), game.me.items["credits"], game.verify()) == (status, credits + 1, [])


def test_a_time_limit_ends_a_contract_at_its_deadline():
    game = Game("templates: {dash: {time_limit: PT2H}}")
    contract = game.run(Issue(PLAYER)).contract
    game.advance(timedelta(hours=2))

    with refused("instance_not_active") as facts:
        game.run(Complete(PLAYER, contract.contract_instance_id))

    assert facts == {"contract_status": "expired"}
    assert game.contract(PLAYER, contract.contract_instance_id).ended_at == contract.expires_at == game.now
    assert game.issue()


@pytest.mark.parametrize("cron", ["30 2 * * *", "0 4 * * *", "*/20 * * * *"])
@pytest.mark.parametrize("start", [datetime(2030, 3, 30, 23, tzinfo=UTC), datetime(2030, 10, 26, 23, tzinfo=UTC)])
def test_every_process_cuts_the_same_periods_across_clock_changes(cron, start):
    pack = {"timezone": "Europe/Berlin", "boards": {"main": {"resets": cron}}, "templates": {"job": {}}}
    running = Game(pack, now=start)
    for _ in range(20):
        started_now = Game(pack, now=running.now)
        ours, theirs = running.run(Issue(PLAYER)).contract, started_now.run(Issue(PLAYER)).contract
        running.run(Abandon(PLAYER, ours.contract_instance_id))

        assert (ours.seed_bucket, ours.expires_at) == (theirs.seed_bucket, theirs.expires_at)
        assert datetime.fromisoformat(ours.seed_bucket) <= running.now < ours.expires_at
        running.advance(timedelta(minutes=15))


def test_resets_follow_the_packs_time_zone():
    pack = {"timezone": "Europe/Berlin", "boards": {"main": {"resets": "0 4 * * *"}}}

    assert Game(pack, now=datetime(2030, 1, 1, tzinfo=UTC)).board(PLAYER, "main").resets_at.hour == 3
    assert Game(pack, now=datetime(2030, 7, 1, tzinfo=UTC)).board(PLAYER, "main").resets_at.hour == 2


def test_a_clock_that_steps_back_does_not_reopen_a_period():
    game = Game(daily(1), now=datetime(2030, 1, 1, 4, 0, 1, tzinfo=UTC))
    game.finish("job_0")
    game.advance(timedelta(seconds=-2))

    with refused("requirements_unmet"):
        game.issue("job_0")


def test_boards_have_slots_of_their_own_by_the_hundred():
    templates = {f"job_{n}": {"board": "many"} for n in range(301)} | {"story": {}}
    game = Game({"boards": {"main": {}, "many": {"max_active": 300}}, "templates": templates})

    for _ in range(300):
        game.issue(board_id="many")
    game.issue("story")

    board = game.board(PLAYER, "many")
    assert (len({each.template_id for each in board.active}), board.free_slots, len(board.offers)) == (300, 0, 1)
    with refused("active_contract_exists"):
        game.issue(board_id="many")


def test_a_long_board_comes_in_pages():
    game = Game({"templates": {f"job_{n}": {} for n in range(5)}})

    first = game.board(PLAYER, "main", limit=3)
    second = game.board(PLAYER, "main", cursor=first.next_cursor, limit=3)

    assert [offer.template_id for offer in first.offers + second.offers] == [f"job_{n}" for n in range(5)]
    assert second.next_cursor is None


def test_a_hidden_template_is_issued_by_name_only():
    game = Game({"boards": {"main": {"offers": 1}}, "templates": {"ambush": {"hidden": True}}})

    board = game.board(PLAYER, "main")

    assert board.offers == board.locked == []
    with refused("nothing_on_offer"):
        game.issue()
    assert game.issue("ambush")


def test_a_window_opens_and_closes_in_the_packs_time_zone():
    game = Game("""
        timezone: Asia/Tokyo
        templates: {fair: {available: {from: "2030-01-01T22:00:00", until: "2030-01-01T23:00:00"}}}
    """)
    seen = []
    for _ in range(3):
        seen.append(game.offers())
        game.advance(timedelta(hours=1))

    assert seen == [[], ["fair"], []]


@pytest.mark.parametrize("edit", [{"resets": "0 0 * * *"}, {"resets": "0 4 * * MON"}])
def test_a_limit_per_period_holds_when_a_publish_moves_the_resets(edit):
    game = Game(daily(1, template={"max_per_period": 2}))
    game.finish()
    game.publish(daily(1, template={"max_per_period": 2}, **edit))
    game.finish()

    with refused("requirements_unmet"):
        game.issue("job_0")


def test_a_limit_per_period_holds_after_travelling_back_in_time():
    game = Game(daily(1))
    game.finish()
    game.advance(-5 * DAY)
    game.finish()

    with refused("requirements_unmet"):
        game.issue("job_0")


def test_a_late_completion_leaves_the_count_of_the_new_period_alone():
    game = Game(daily(1, template={"max_per_period": 1}, grace="PT1H"))
    old = game.issue()
    game.advance(timedelta(hours=16))
    game.finish()

    game.run(Complete(PLAYER, old))

    with refused("requirements_unmet"):
        game.issue("job_0")


def test_a_board_that_never_resets_replaces_an_offer_that_has_closed():
    fair = {"weight": 10**9, "available": {"until": "2030-01-02"}}
    game = Game({"boards": {"main": {"offers": 1}}, "templates": {"fair": fair, "job": {}}})
    game.run(Abandon(PLAYER, game.issue("fair")))

    game.advance(DAY)

    assert game.offers() == ["job"]


def test_an_offer_does_not_name_a_hidden_template_that_it_excludes():
    game = Game({"templates": {"open": {"excludes": ["other", "secret"]}, "other": {}, "secret": {"hidden": True}}})

    assert game.board(PLAYER, "main").offers[0].excludes == ("other",)
