"""A population that plays the sample pack over HTTP, on a test clock. It imports nothing of Questledger.

It is unlike the bots on purpose. Traits are continuous, not kinds. Lifetimes are Weibull, sessions Poisson with
log-normal lengths, and weekends busier. Players have favourite boards, lose time, and do things that no contract asks
for. They keep their own books from receipts, which do not show what an expiry moved.
"""

import heapq
import http.client
import json
import math
import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import count

# The sample pack's time zone is at UTC in winter.
FIRST_DAY = date(2031, 1, 6)
JOINING_DAYS = 3
TICK_S = 45

# What happens in the game: how often beside the rest, the event, and a roll of its attributes and amount.
WORLD = [
    (10, "crate_loaded", lambda rng: ({}, 1)),
    (6, "landed", lambda rng: ({"port": rng.choice(["gull_rock", "abbey"])}, 1)),
    (8, "parcel_delivered", lambda rng: ({"contraband": rng.random() < 0.35}, 1)),
    (10, "balloon_popped", lambda rng: ({"distance": rng.randint(40, 140)}, 1)),
    (
        8,
        "ship_downed",
        lambda rng: ({"class": rng.choices(["skiff", "glider", "corsair", "ghost"], [9, 6, 2, 1])[0]}, 1),
    ),
    (5, "grain_hauled", lambda rng: ({}, rng.randint(80, 320))),
    (4, "passenger_landed", lambda rng: ({"night": rng.random() < 0.7}, 1)),
    (2, "climbed", lambda rng: ({}, rng.randint(1500, 4600))),
    (1, "beacon_lit", lambda rng: ({}, 1)),
    (1, "beacon_doused", lambda rng: ({}, 1)),
    (0.5, "spotted", lambda rng: ({}, 1)),
    (1, "hull_damaged", lambda rng: ({"cause": rng.choice(["rock", "mast", "shot"])}, 1)),
]
ROLLS = {event: roll for _, event, roll in WORLD}
# What a player can ask for, and how many times in a row.
WISHES = [
    ({"board_id": "main"}, 1),
    ({"board_id": "daily"}, 3),
    ({"board_id": "weekly"}, 1),
    ({"board_id": "bounties"}, 1),
    *(({"template_id": id_}, 1) for id_ in ("sweep_the_wharf", "heavy_freight", "fill_the_lamps", "run_dark")),
]


@dataclass(frozen=True)
class Habits:
    """`focus` is the share of a player's deeds that aim at a contract. Interest halves every `half_life_days`."""

    focus: float
    sessions_a_day: float
    minutes: float
    lifetime_days: float
    spending: str
    weekend: float = 1.0
    half_life_days: float = math.inf


HABITS = {
    "focused": Habits(focus=0.9, sessions_a_day=0.9, minutes=22, lifetime_days=150, spending="share"),
    "roaming": Habits(focus=0.15, sessions_a_day=0.8, minutes=35, lifetime_days=90, spending="upgrades", weekend=1.5),
    "fickle": Habits(focus=0.6, sessions_a_day=1.2, minutes=15, lifetime_days=35, spending="mixed", weekend=1.3),
    "tiring": Habits(focus=0.7, sessions_a_day=1.1, minutes=20, lifetime_days=120, spending="mixed", half_life_days=30),
}


class Player:
    def __init__(self, id_, habits, rng):
        self.id, self.habits, self.rng = id_, habits, rng
        self.joins = rng.randrange(JOINING_DAYS)
        self.quits = self.joins + 1 + rng.weibullvariate(habits.lifetime_days, 0.6)
        keen = rng.gauss(0, 1)
        self.sessions_a_day = habits.sessions_a_day * math.exp(0.5 * keen)
        self.minutes = habits.minutes * math.exp(0.25 * keen + rng.gauss(0, 0.25))
        self.pace = rng.uniform(0.5, 0.95)
        self.likes = [rng.betavariate(4, 1.5) for _ in WISHES]
        self.spending = rng.choice(["share", "upgrades", "never"]) if habits.spending == "mixed" else habits.spending
        self.items, self.peaks, self.contracts = Counter(), [], {}
        self.played_s, self.day, self.spent, self.keys = 0, 0, 0, count()

    def life(self, days):
        """Yields the commands of each tick and is sent their results, or yields the second to wake at."""
        rng, habits = self.rng, self.habits
        for day in range(self.joins, min(days, int(self.quits))):
            self.day = day
            rate = self.sessions_a_day * 0.5 ** ((self.day - self.joins) / habits.half_life_days)
            rate *= habits.weekend if (FIRST_DAY + timedelta(self.day)).weekday() >= 5 else 1
            wanted = next(n for n, total in enumerate(_arrivals(rng)) if total > rate)
            for hour in sorted(rng.sample((9, 13, 17, 20), min(4, max(wanted, self.day == self.joins)))):
                yield self.day * 86400 + hour * 3600 + rng.randrange(900)
                yield from self.session(min(110, self.minutes * rng.lognormvariate(0, 0.4)))

    def session(self, minutes):
        rng = self.rng
        if not self.played_s:
            yield from self.send([self.command("register"), self.command("grant", items={"credits": 120}, key=True)])
        for tick in range(max(2, int(minutes * 60 / TICK_S))):
            self.played_s += TICK_S
            if tick % 12 == 0:
                wishes = [each for each, likes in zip(WISHES, self.likes, strict=True) if rng.random() < likes]
                yield from self.send(
                    [self.command("issue", **wish, facts=self.facts()) for wish, n in wishes for _ in range(n)]
                )
            elif rng.random() < self.pace:
                yield from self.act()
            else:
                yield []
        credits, price = self.items["credits"], 0
        if self.spending == "share" and rng.random() < 0.5:
            price = int(credits * rng.uniform(0.05, 0.3))
        elif self.spending == "upgrades" and credits > 900 and rng.random() < 0.4:
            price = rng.choice([250, 400, 600])
        if price and (yield from self.send([self.command("spend", items={"credits": price}, key=True)])):
            self.spent += price

    def act(self):
        rng, wanted = self.rng, []
        for id_, objectives in self.contracts.items():
            left = [each for each in objectives.values() if each["current"] < each["target"] and "event" in each]
            if not left and rng.random() < 0.4:
                ending = self.command("complete", contract_instance_id=id_, facts=self.facts())
                # A contract that cannot be finished is given up, sooner or later.
                if not (yield from self.send([ending])) and rng.random() < 0.5:
                    yield from self.send([self.command("abandon", contract_instance_id=id_)])
                    self.contracts.pop(id_, None)
                return
            wanted += left[:1]
        if wanted and rng.random() < self.habits.focus:
            event = rng.choice(wanted)["event"]
        else:
            event = rng.choices(list(ROLLS), [weight for weight, _, _ in WORLD])[0]
        attributes, amount = ROLLS[event](rng)
        deed = {"id": str(next(self.keys)), "type": event, "amount": amount, "attributes": attributes}
        yield from self.send([self.command("events", events=[deed])])

    def send(self, commands):
        """Send commands, keep the books from their receipts, and say whether all were accepted."""
        results = yield commands
        for body in (each["body"] for each in results if each["status"] == 200):
            if (contract := body.get("contract")) and contract["status"] == "active":
                stale = [id_ for id_, held in self.contracts.items() if held.template_id == contract["template_id"]]
                self.forget(stale)
                self.contracts[contract["contract_instance_id"]] = _Objectives(contract)
            for event in body.get("events", ()):
                told = {each["contract_instance_id"] for each in (*event["advanced"], *event.get("ignored", ()))}
                listening = (
                    id_ for id_, held in self.contracts.items() if commands[0]["events"][0]["type"] in held.events
                )
                self.forget([id_ for id_ in listening if id_ not in told])
                for each in event["advanced"]:
                    if objective := self.contracts.get(each["contract_instance_id"], {}).get(each.get("objective_id")):
                        objective["current"] = each["current"]
            ended = [
                *body.get("failed", ()),
                *(each["contract"] for each in body.get("payouts", ())),
                *filter(None, [contract]),
            ]
            self.forget([each["contract_instance_id"] for each in ended if each["status"] != "active"])
            for transfer in body.get("transfers", ()):
                self.items.update(transfer["items"])
            self.peaks += [
                (self.day - self.joins + 1, each["faction_id"], each["resulting_standing"])
                for each in body.get("deltas", ())
            ]
        return all(each["status"] == 200 for each in results)

    def forget(self, ids):
        self.contracts = {id_: held for id_, held in self.contracts.items() if id_ not in ids}

    def facts(self):
        return {"level": 1 + int(3 * math.sqrt(self.played_s / 3600))}

    def command(self, type_, key=False, **fields):
        return {"type": type_, "player_id": self.id, **fields} | (
            {"idempotency_key": f"key-{next(self.keys)}"} if key else {}
        )


class _Objectives(dict):
    def __init__(self, contract):
        super().__init__(contract.get("objectives", {}))
        self.template_id = contract["template_id"]
        self.events = {each.get("event") for each in self.values()}


def _arrivals(rng):
    total = 0
    while True:
        yield (total := total + rng.expovariate(1))


class Population:
    """Call `play_until` with later and later days. Each call ends with the clock at the start of that day."""

    def __init__(self, port, headers, habits, players, days, seed):
        self._port, self._headers = port, headers | {"content-type": "application/json"}
        self.players = [Player(f"player-{n}", habits, random.Random(f"{seed} {n}")) for n in range(players)]
        self._lives = [each.life(days) for each in self.players]
        self._due = [(0, position, None) for position in range(players)]

    def play_until(self, day):
        connection = http.client.HTTPConnection("127.0.0.1", self._port)

        def post(path, body):
            connection.request("POST", path, json.dumps(body), self._headers)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            return json.loads(reply.read())

        def set_clock(second):
            now = datetime.combine(FIRST_DAY, datetime.min.time(), UTC) + timedelta(seconds=second)
            post("/v1/test/clock", {"now": now.isoformat()})

        while self._due and (tick := self._due[0][0]) * TICK_S < day * 86400:
            sent = []
            while self._due and self._due[0][0] == tick:
                _, position, results = heapq.heappop(self._due)
                try:
                    step = self._lives[position].send(results)
                except StopIteration:
                    continue
                if isinstance(step, list):
                    sent.append((position, step))
                else:
                    heapq.heappush(self._due, (max(tick + 1, step // TICK_S), position, None))
            commands, results = [command for _, step in sent for command in step], []
            if commands:
                set_clock(tick * TICK_S)
            for first in range(0, len(commands), 500):
                results += post("/v1/batch", {"commands": commands[first : first + 500]})["results"]
            answers = iter(results)
            for position, step in sent:
                heapq.heappush(self._due, (tick + 1, position, [next(answers) for _ in step]))
        set_clock(day * 86400)
        connection.close()
