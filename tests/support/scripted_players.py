"""A population that plays the sample pack over HTTP, on a test clock. It imports nothing of Questledger.

It is unlike the bots on purpose. Traits are continuous, not kinds. Lifetimes are Weibull, sessions Poisson with
log-normal lengths, and weekends busier. Players have favourite boards, lose time, and do things that no contract asks
for. The game reads a player when a session starts, and reports what they did every three minutes.
"""

import heapq
import http.client
import math
import random
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from itertools import count

from msgspec import json

# The sample pack's time zone is at UTC in winter.
FIRST_DAY = date(2031, 1, 6)
JOINING_DAYS = 3
TICK_S = 180
MOMENTS_IN_A_TICK = 4
TICKS_BETWEEN_WISHES = 3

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
WEIGHTS = [weight for weight, _, _ in WORLD]
SLOTS = {"main": 1, "daily": 3, "weekly": 1, "bounties": 2, "guild": 2}
# What a player can ask for: a board, a template or else the board's pick, and how many times in a row.
WISHES = [
    ("main", None, 1),
    ("daily", None, 3),
    ("weekly", None, 1),
    ("bounties", None, 1),
    *(("guild", id_, 1) for id_ in ("sweep_the_wharf", "heavy_freight", "fill_the_lamps", "run_dark")),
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
# The fit was developed on these. Its error on the others is the fairer figure.
USED_IN_DEVELOPMENT = ("focused", "fickle")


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
        self.credits, self.contracts, self.refused = 0, {}, set()
        self.played_s, self.spent, self.keys = 0, 0, count()

    def life(self, days):
        """Yields the commands of each tick and is sent their results, or yields the second to wake at."""
        rng, habits = self.rng, self.habits
        for day in range(self.joins, min(days, int(self.quits))):
            rate = self.sessions_a_day * 0.5 ** ((day - self.joins) / habits.half_life_days)
            rate *= habits.weekend if (FIRST_DAY + timedelta(day)).weekday() >= 5 else 1
            wanted = next(n for n, total in enumerate(_arrivals(rng)) if total > rate)
            for hour in sorted(rng.sample((9, 13, 17, 20), min(4, max(wanted, day == self.joins)))):
                yield day * 86400 + hour * 3600 + rng.randrange(900)
                yield from self.session(min(110, self.minutes * rng.lognormvariate(0, 0.4)))

    def session(self, minutes):
        rng, commands, self.refused = self.rng, [self.command("register")], set()
        if not self.played_s:
            commands.append(self.command("grant", items={"credits": 120}, key=True))
        yield from self.send(commands)
        commands = []
        for tick in range(max(2, round(minutes * 60 / TICK_S))):
            self.played_s += TICK_S
            commands += self.deeds() + (self.wishes() if tick % TICKS_BETWEEN_WISHES == 0 else [])
            commands = yield from self.send(commands)
        price = 0
        if self.spending == "share" and rng.random() < 0.5:
            price = int(self.credits * rng.uniform(0.05, 0.3))
        elif self.spending == "upgrades" and self.credits > 900 and rng.random() < 0.4:
            price = rng.choice([250, 400, 600])
        yield from self.send(commands + [self.command("spend", items={"credits": price}, key=True)] * (price > 0))

    def wishes(self):
        held, commands = Counter(each["board_id"] for each in self.contracts.values()), []
        running = {each["template_id"] for each in self.contracts.values()}
        for (board_id, id_, times), likes in zip(WISHES, self.likes, strict=True):
            if self.rng.random() < likes and id_ not in running and (id_ or board_id) not in self.refused:
                wish = {"template_id": id_} if id_ else {"board_id": board_id}
                room = SLOTS[board_id] - held[board_id]
                commands += [self.command("issue", **wish, facts=self.facts())] * min(times, room)
        return commands

    def deeds(self):
        rng, wanted, finished, events, endings = self.rng, [], [], [], []
        for id_, contract in self.contracts.items():
            objectives = contract.get("objectives", {}).values()
            left = [each["event"] for each in objectives if each["current"] < each["target"] and "event" in each]
            wanted, finished = wanted + left[:1], finished + [id_] * (not left)
        for _ in range(MOMENTS_IN_A_TICK):
            if rng.random() >= self.pace:
                continue
            if id_ := next((each for each in finished if rng.random() < 0.4), None):
                finished.remove(id_)
                endings.append(self.command("complete", contract_instance_id=id_, facts=self.facts()))
                continue
            is_aimed = wanted and rng.random() < self.habits.focus
            event = rng.choice(wanted) if is_aimed else rng.choices(list(ROLLS), WEIGHTS)[0]
            attributes, amount = ROLLS[event](rng)
            events.append({"id": str(next(self.keys)), "type": event, "amount": amount, "attributes": attributes})
        return endings + [self.command("events", events=events)] * bool(events)

    def send(self, commands):
        """Send a tick's commands and keep the books from their results. Returns what to send because of them."""
        results, following = (yield commands), []
        for command, result in zip(commands, results, strict=True):
            if result["status"] == 200:
                self.note(command, result["body"])
            elif command["type"] == "issue" and result["body"]["code"] != "active_contract_exists":
                self.refused.add(command.get("template_id") or command["board_id"])
            # A contract that cannot be finished is given up, sooner or later.
            elif command["type"] == "complete" and self.rng.random() < 0.5:
                self.contracts.pop(id_ := command["contract_instance_id"], None)
                following.append(self.command("abandon", contract_instance_id=id_))
        return following

    def note(self, command, body):
        if command["type"] == "register":
            self.credits = body["items"].get("credits", 0)
            self.contracts = {each["contract_instance_id"]: each for each in body["active_contracts"]}
        elif command["type"] == "spend":
            self.spent += command["items"]["credits"]
        self.credits += sum(each["items"].get("credits", 0) for each in body.get("transfers", ()))
        for each in (each for event in body.get("events", ()) for each in event["advanced"]):
            if (contract := self.contracts.get(each["contract_instance_id"])) and each.get("objective_id"):
                contract["objectives"][each["objective_id"]]["current"] = each["current"]
        told = [body.get("contract"), *body.get("failed", ()), *(each["contract"] for each in body.get("payouts", ()))]
        for contract in filter(None, told):
            self.contracts[contract["contract_instance_id"]] = contract
            if contract["status"] != "active":
                del self.contracts[contract["contract_instance_id"]]

    def facts(self):
        return {"level": 1 + int(3 * math.sqrt(self.played_s / 3600))}

    def command(self, type_, key=False, **fields):
        return {"type": type_, "player_id": self.id, **fields} | (
            {"idempotency_key": f"key-{next(self.keys)}"} if key else {}
        )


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
        self.day = 0
        self._due = [(0, position, None) for position in range(players)]

    def play_until(self, day):
        connection = http.client.HTTPConnection("127.0.0.1", self._port)

        def post(path, body):
            connection.request("POST", path, json.encode(body), self._headers)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            return json.decode(reply.read())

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
        self.day = day
        connection.close()
