"""Clients that do what docs/guarantees.md asks of a caller: send the same request again until it is answered."""

import asyncio
import json
import time
from random import Random

import aiohttp
from msgspec.json import encode

from tests.torture import wire
from tests.torture.evidence import Goal, Holdings, plus
from tests.torture.game import GOAL, VICTIM, script
from tests.torture.goal_checker import contributed, is_settled

BATCH = 100
SHARED_PLAYERS = 16
RETRIED = {"store_unavailable", "commit_unknown", "write_conflict", "overloaded"}
_PAUSE_S = 0.05
_REPLY_TIMEOUT_S = 30
_PATHS = {
    "issue": "contracts",
    "events": "events",
    "grant": "grants",
    "spend": "spends",
    "reputation": "reputation",
    "claim": "claims",
}


class Clients:
    """Plays, follows the feed and reads the end state. Each request goes to any of `urls`, which may change."""

    def __init__(self, session, urls, evidence, seed, duplicated):
        self._session, self._urls, self._evidence, self._seed = session, urls, evidence, seed
        self._rng = Random(f"{seed} routing")
        self._duplicated, self._issued = duplicated, {}
        self._in_flight = {}
        self.playing = True
        self.stall = None
        self._feed_ends = 0

    def abandon_removed_servers(self):
        """Time out the requests to servers that have left `urls`, so that they are sent again to another."""
        for timeout, url in self._in_flight.items():
            if url not in self._urls and not timeout.expired():
                timeout.reschedule(0)

    async def play(self, name, players, batched):
        """Play for some players of its own and two shared ones, in batches or one request at a time."""
        rng = Random(f"{self._seed} {name}")
        ids = [f"{name}-{n}" for n in range(players)] + [f"shared-{n}" for n in rng.sample(range(SHARED_PLAYERS), 2)]
        ids = [VICTIM] if name == VICTIM else ids
        scripts = [script(f"{name}.{n}", id_, Random(rng.random()), self._issued) for n, id_ in enumerate(ids)]
        send = self._send_batch if batched else self._send_one
        while self.playing:
            requests = [next(each) for each in rng.sample(scripts, min(BATCH, len(scripts)) if batched else 1)]
            version, stall = max(self._evidence.packs), self.stall
            for command, _ in requests:
                command.pack_version = version
            # A duplicate either races the original or follows its answer.
            roll = rng.random()
            racing, following = roll < self._duplicated / 2, roll > 1 - self._duplicated / 2
            await asyncio.gather(*(self._send_until_answered(send, requests) for _ in range(1 + racing)))
            if following:
                await self._send_until_answered(send, requests)
            self._evidence.retries["duplicated"] += len(requests) * (racing or following)
            self._evidence.commands += [command for command, _ in requests]
            if stall and stall is self.stall and name in stall.applied:
                # A player who exists is registered again with no write.
                answers = (answer for each, _ in requests if each.kind != "register" for answer in each.answers)
                stall.applied[name] += sum(not (answer.refusal or answer.replayed) for answer in answers)

    async def follow(self, caught_up):
        """Read the feed with one cursor, until `caught_up()` holds at its end."""
        cursor = {}
        while True:
            done, stall = caught_up(), self.stall
            if (data := await self._read("/v1/feed", limit=1000, wait=0 if done else 0.2, **cursor)) is None:
                return
            page = wire.page(data)
            for item in page.items:
                self._evidence.feed.setdefault(item.player_id, []).append(item.entry())
            if stall and stall is self.stall:
                stall.feed_entries += len(page.items)
            self._feed_ends += not page.items
            cursor = {"cursor": page.next_cursor}
            if done and not page.items:
                return

    async def read_goals(self, timeout_s):
        """Read each total of the goal, once the workers have counted and paid all that the feed shows."""
        ends, deadline = self._feed_ends, time.monotonic() + timeout_s
        while self._feed_ends < ends + 2 and time.monotonic() < deadline:
            await asyncio.sleep(_PAUSE_S)
        for (period, squad), given in contributed(self._evidence.feed).items():
            while data := await self._read(f"/v1/goals/{GOAL}", group=squad, at=period, leaders=100):
                seen = json.loads(data)
                leaders = tuple((each["player_id"], each["contributed"]) for each in seen["leaders"])
                goal = self._evidence.goals[period, squad] = Goal(*map(seen.get, Goal.__struct_fields__[:-1]), leaders)
                if is_settled(goal, given) or time.monotonic() > deadline:
                    break
                await asyncio.sleep(_PAUSE_S)

    async def read_holdings(self, player_id):
        path = f"/v1/players/{player_id}"
        if data := await self._read(path):
            seen, last = (
                wire.player(data),
                wire.page(await self._read(f"{path}/journal", limit=1, order="newest_first")),
            )
            self._evidence.holdings[player_id] = Holdings(
                # The player's own `seq` counts regeneration that is still pending.
                last.items[0].seq if last.items else 0,
                plus(seen.amounts(), (0, 0, seen.standings.get("guild", 0))),
                frozenset(each.contract_instance_id for each in seen.active_contracts),
                last.items[0].hash if last.items else None,
                (seen.items.get("potion", 0), seen.items.get("trophy", 0), seen.counters.get("kills", 0)),
            )

    async def read_late_terms(self):
        """Read each contract that was issued by a try that got no answer, although its retry was refused."""
        for command in self._evidence.commands:
            if command.kind == "issue" and command.unknown_tries and all(each.refusal for each in command.answers):
                entries = (each for each in self._evidence.feed.get(command.player, ()) if each.command == command.id)
                for id_, status in (step for entry in entries for step in entry.steps):
                    if status == "active" and (
                        data := await self._read(f"/v1/players/{command.player}/contracts/{id_}")
                    ):
                        self._evidence.late_terms[id_] = wire.contract(data).terms()

    async def read_packs(self):
        self._evidence.listed_packs = [each["version"] for each in json.loads(await self._read("/v1/pack/versions"))]

    async def publish(self, edition, pack):
        if receipt := await self._answered("POST", "/v1/pack", json=pack):
            self._evidence.packs[json.loads(receipt)["version"]] = edition

    async def _send_until_answered(self, send, requests):
        while True:
            again = []
            for request, body in zip(requests, await send(requests), strict=True):
                command = request[0]
                if body is None or body.code in RETRIED:
                    self._evidence.retries[body.code if body else "no reply"] += 1
                    command.unknown_tries += body is None or body.code == "commit_unknown"
                    again.append(request)
                    if body:
                        self._evidence.errors_seen.add((body.code, body.detail))
                else:
                    command.answers += (body.answer(),)
            if not (requests := again):
                return
            await asyncio.sleep(_PAUSE_S)

    async def _send_batch(self, requests):
        commands = [{"type": command.kind, "player_id": command.player, **fields} for command, fields in requests]
        status, data = await self._request("POST", "/v1/batch", data=encode({"commands": commands}))
        if status == 200:
            return [result.body for result in wire.results(data).results]
        return [status and wire.body(data)] * len(requests)

    async def _send_one(self, requests):
        ((command, fields),) = requests
        method, path, fields = "POST", f"/v1/players/{command.player}", dict(fields)
        headers = {"idempotency-key": key} if (key := fields.pop("idempotency_key", None)) else {}
        if command.kind == "register":
            method = "PUT"
        elif command.kind == "complete":
            path += f"/contracts/{fields.pop('contract_instance_id')}/complete"
        else:
            path += f"/{_PATHS[command.kind]}"
        status, data = await self._request(method, path, data=encode(fields), headers=headers)
        return [status and wire.body(data)]

    async def _read(self, path, **params):
        return await self._answered("GET", path, params=params)

    async def _answered(self, method, path, **options):
        while True:
            status, data = await self._request(method, path, **options)
            if status == 200:
                return data
            if status and wire.body(data).code not in RETRIED:
                self._evidence.unexpected.append(f"{method} {path} gave {status}: {data[:300].decode()}")
                return None
            await asyncio.sleep(_PAUSE_S)

    async def _request(self, method, path, **options):
        """The status and body, or two Nones if the request may have arrived but no reply did."""
        while True:
            url, timeout = self._rng.choice(self._urls.copy()), asyncio.timeout(_REPLY_TIMEOUT_S)
            try:
                async with timeout:
                    self._in_flight[timeout] = url
                    try:
                        async with self._session.request(method, url + path, **options) as reply:
                            return reply.status, await reply.read()
                    finally:
                        del self._in_flight[timeout]
            except aiohttp.ClientConnectorError:
                await asyncio.sleep(_PAUSE_S / 5)
            except (aiohttp.ClientError, TimeoutError):
                return None, None
