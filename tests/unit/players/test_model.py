"""Play mixed with publishes, renames, rollbacks, pauses, freezes and clock steps, checked by its own bookkeeping.

The bookkeeping reads only replies and reads, and works out a cap's days with plain arithmetic.
"""

import random
from collections import Counter, defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest

from questledger.domain.players import commands as c
from questledger.domain.refusals import Refused
from tests.support.local_game import PLAYER, Game
from tests.support.replays import backtest, replay

HOUR, DAY, YEAR = timedelta(hours=1), timedelta(days=1), timedelta(days=365)
START = datetime(2030, 1, 1, 12, tzinfo=UTC)
OFFSETS = {"UTC": 0, "Asia/Tokyo": 9}
OFFERS, REROLLS, CHORES, CAP, COOLDOWN = 2, 1, 2, 7, 5 * HOUR
DRAWN = ("drawn", "shared")
# Each pays one of an item of its own name.
WORK = ("hunt", "errand", "sequel")


class Content:
    """The edits that a pack is built from."""

    def __init__(self, zone="UTC", hour=4, boards=None, renamed=0):
        self.zone, self.hour, self.renamed = zone, hour, renamed
        self.boards = boards or {f"job{n}": DRAWN[n % 2] for n in range(8)}

    def edited(self, dice):
        new = Content(self.zone, self.hour, dict(self.boards), self.renamed)
        match dice.choice(["zone", "hour", "pool", "pool", "pool", "rename"]):
            case "zone":
                new.zone = dice.choice(list(OFFSETS))
            case "hour":
                new.hour = dice.randrange(24)
            case "pool":
                new.boards |= {f"job{dice.randrange(12)}": dice.choice([*DRAWN, None]) for _ in range(4)}
            case "rename":
                new.renamed = dice.randrange(10**6)
        return new

    def day_at(self, now):
        shift = -OFFSETS[self.zone] * HOUR
        return (now - shift).replace(hour=0, minute=0, second=0) + shift

    def pack(self):
        def named(definitions):
            if not self.renamed:
                return definitions
            return {f"{id_}-{self.renamed}": each | {"formerly": [id_]} for id_, each in definitions.items()}

        def work(id_, **fields):
            terms = {"board": "work", "penalty": {"items": {f"fine_{id_}": -1}}, "reward": {"items": {id_: 1}}}
            return terms | {"objectives": {"do": {"event": id_}}} | fields

        daily = {"resets": f"0 {self.hour} * * *", "max_active": 9}
        jobs = {id_: {"board": board, "max_per_period": 1} for id_, board in self.boards.items() if board}
        return {
            "timezone": self.zone,
            "items": {name: {} for id_ in WORK for name in (id_, f"fine_{id_}")} | {"pass": {}},
            "factions": {"guild": {"max": 10**6, "caps": {"gift": {"per_day": CAP}}}},
            "boards": {
                "main": daily,
                "work": daily | {"grace": "PT10M"},
                "drawn": daily | {"offers": OFFERS, "rerolls": REROLLS},
                "shared": daily | {"offers": OFFERS, "shared": True},
            },
            "templates": named(
                jobs
                | {
                    "chore": {"max_per_period": CHORES},
                    "rest": {"cooldown": "PT5H"},
                    "once": {"max_completions": 1},
                    "hunt": work("hunt", auto_complete=True),
                    "errand": work("errand", time_limit="PT3H"),
                    "sequel": work("sequel", auto_complete=True, requires_to_complete={"items": {"pass": 1}}),
                }
            ),
        }


def first_id(id_):
    return id_.partition("-")[0]


class Model:
    def __init__(self, seed):
        self.dice, self.content = random.Random(seed), Content()
        self.game, self.versions = Game(self.content.pack(), now=START), [self.content]
        self.game.grant(items={f"fine_{id_}": 1000 for id_ in WORK})
        self.real_time, self.is_frozen = START, False
        # For each limit, when it was used and by how much.
        self.uses = defaultdict(list)
        self.issued, self.finished, self.owed, self.seen, self.left = {}, set(), set(), {}, {}

    def run(self, command):
        with suppress(Refused):
            return self.game.run(command)

    def use(self, limit, most):
        """Record a use on a board, and check it against those before the same reset, or less than half a day ago."""
        now, resets_at = self.game.now, self.game.board(PLAYER, "main").resets_at
        self.uses[limit].append((now, resets_at))
        used = sum(end == resets_at or at <= now < min(end, at + DAY / 2) for at, end in self.uses[limit])
        assert used <= most, (limit, now, self.uses[limit])

    def gain(self, amount):
        """Record a gain, and check it against those whose day, as it was cut when they were made, is not over."""
        now = self.game.now
        self.uses["gift"].append((amount, self.content.day_at(now)))
        assert not amount or sum(each for each, day in self.uses["gift"] if day <= now < day + DAY) <= CAP, now

    def finish(self, template_id=None, board_id=None):
        issued = self.run(c.Issue(PLAYER, template_id, board_id))
        return issued and self.game.run(c.Complete(PLAYER, issued.contract.contract_instance_id)).contract

    def play_limited(self):
        now = self.game.now
        while self.finish("chore"):
            self.use("chore", CHORES)
            if self.dice.random() < 0.5:
                break
        if self.finish("rest"):
            assert all(abs(now - at) >= COOLDOWN for at in self.uses["rest"]), now
            self.uses["rest"].append(now)
        if self.finish("once"):
            self.uses["once"].append(now)
            assert len(self.uses["once"]) == 1
        if gift := self.run(c.ChangeReputation(PLAYER, "guild", 5, "gift", idempotency_key=self.game.key())):
            self.gain(gift.deltas[0].delta_amount)

    def play_drawn(self):
        if self.dice.random() < 0.5 and self.run(c.Reroll(PLAYER, "drawn", idempotency_key=self.game.key())):
            self.use("rerolls", REROLLS)
        for board_id in DRAWN:
            if contract := self.finish(board_id=board_id):
                self.use(board_id, OFFERS)
                self.use(first_id(contract.template_id), 1)

    def work(self):
        id_ = self.dice.choice(WORK)
        if issued := self.run(c.Issue(PLAYER, id_)):
            self.issued[issued.contract.contract_instance_id] = id_
        if self.dice.random() < 0.7 and (reply := self.run(c.Report(PLAYER, [c.Event(self.game.key(), id_)]))):
            done = {each.contract_instance_id for each in reply.events[0].advanced}
            self.finished |= done
            self.owed |= done if id_ != "sequel" else set()
        self.owe_sequels()

    def toggle_pass(self):
        kind = c.Spend if self.game.me.items.get("pass") else c.Grant
        active = {each.contract_instance_id for each in self.game.me.active_contracts}
        if self.run(kind(PLAYER, {"pass": 1}, idempotency_key=self.game.key())) and kind is c.Grant:
            self.owed |= self.finished & active

    def owe_sequels(self):
        if not self.is_frozen and self.game.me.items.get("pass"):
            self.owed |= self.finished & {each.contract_instance_id for each in self.game.me.active_contracts}

    def publish(self):
        self.content = self.content.edited(self.dice)
        if self.game.publish(self.content.pack(), force=True).changed:
            self.versions.append(self.content)

    def roll_back(self):
        version = self.dice.randrange(len(self.versions))
        self.content = self.versions[version]
        if self.game.rollback(version + 1, force=True).changed:
            self.versions.append(self.content)

    def toggle_pause(self):
        id_ = self.dice.choice(WORK)
        if not self.game.resume(id_).changed:
            self.game.pause(id_)

    def toggle_freeze(self):
        self.is_frozen = not self.is_frozen and self.dice.random() < 0.4
        self.run((c.Freeze if self.is_frozen else c.Unfreeze)(PLAYER, reason="test"))

    def settle(self):
        self.run(c.Settle(PLAYER))

    def wait(self):
        span = timedelta(minutes=self.dice.choice([1, 20, 200, 700, 1500]))
        self.real_time += span
        self.game.advance(span)

    def step_clock(self):
        # What a read showed at a time that has not come yet need not hold.
        self.settle()
        error = self.dice.choice([timedelta(minutes=-2), -3 * HOUR, -2 * DAY, 7 * HOUR, 5 * YEAR, 9 * YEAR])
        self.game.now = self.real_time + (error if self.game.now == self.real_time else timedelta(0))

    def read(self):
        for each in self.game.contracts(PLAYER, limit=1000).items:
            if each.contract_instance_id in self.issued and (
                each.status != "active" or each.contract_instance_id in self.seen
            ):
                assert self.seen.setdefault(each.contract_instance_id, each.status) == each.status
        # A fine that was shown is never undone.
        left = {id_: self.game.me.items[f"fine_{id_}"] for id_ in WORK}
        assert all(left[id_] <= shown for id_, shown in self.left.items())
        self.left = left

    def check_the_end(self):
        game = self.game
        self.settle()
        game.now = self.real_time
        for id_ in WORK:
            game.resume(id_)
        self.run(c.Unfreeze(PLAYER, reason="test"))
        self.is_frozen = False
        # A clock that was years ahead locks nobody out of a day that they have not played.
        game.advance(4 * DAY)
        assert all(
            (
                self.finish("chore"),
                self.finish("rest"),
                game.shift("guild", 1, source_kind="gift").deltas[0].delta_amount,
            )
        )
        assert game.board(PLAYER, "drawn").rerolls_left == REROLLS
        game.advance(20 * YEAR)
        self.read()
        assert {self.seen[id_] for id_ in self.owed} <= {"completed"}
        paid = Counter(self.issued[id_] for id_, status in self.seen.items() if status == "completed")
        unfinished = Counter(template_id for id_, template_id in self.issued.items() if id_ not in self.finished)
        for id_ in WORK:
            assert game.me.items.get(id_, 0) == paid[id_]
            assert 1000 - game.me.items[f"fine_{id_}"] <= unfinished[id_]
        self.settle()
        assert game.verify() == replay(game).mismatches == []


@pytest.mark.parametrize("seed", range(6))
def test_no_limit_is_passed_and_no_finished_work_is_lost(seed):
    model = Model(seed)
    actions = {
        model.play_limited: 5,
        model.play_drawn: 5,
        model.work: 5,
        model.wait: 4,
        model.step_clock: 2,
        model.publish: 2,
        model.roll_back: 1,
        model.toggle_pause: 3,
        model.toggle_freeze: 1,
        model.toggle_pass: 1,
        model.settle: 1,
        model.read: 1,
    }
    for action in model.dice.choices(list(actions), list(actions.values()), k=160):
        action()
    model.check_the_end()


@pytest.mark.parametrize("seed", range(4))
def test_a_backtest_of_the_pack_in_force_pays_what_was_paid(seed):
    model = Model(seed)
    play = [model.play_limited, model.play_drawn, model.work, model.work, model.wait, model.settle]
    play += [model.toggle_pause, model.toggle_freeze, model.toggle_pass]
    for action in model.dice.choices([*play, model.publish, model.roll_back], k=40):
        action()
    model.wait()
    since = model.game.now
    for action in model.dice.choices(play, k=60):
        action()

    report = backtest(model.game, since=since)

    assert (report.window.spans_publishes, report.differs, report.refused.draft) == (False, False, 0)
    assert report.commands > 20
    assert not backtest(model.game).differs
