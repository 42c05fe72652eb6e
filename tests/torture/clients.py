"""Clients that do what docs/guarantees.md asks of a caller: send the same request again until it is answered."""

import asyncio
import json
from random import Random

import aiohttp
from msgspec.json import encode

from tests.torture import wire
from tests.torture.evidence import Holdings, plus
from tests.torture.game import script

BATCH = 100
SHARED_PLAYERS = 16
RETRIED = {"store_unavailable", "commit_unknown", "write_conflict", "overloaded", "feed_unsettled"}
_PAUSE_S = 0.05
_PATHS = {"issue": "contracts", "events": "events", "grant": "grants", "spend": "spends", "reputation": "reputation"}


class Clients:
    """Plays, follows the feed and reads the end state, each request on any of the servers."""

    def __init__(self, session, urls, evidence, seed, duplicated):
        self._session, self._urls, self._evidence, self._seed = session, urls, evidence, seed
        self._dice = Random(f"{seed} routing")
        self._duplicated, self._issued = duplicated, {}
        self.playing = True

    async def play(self, name, players, batched):
        """Play for some players of its own and two shared ones, in batches or one request at a time."""
        dice = Random(f"{self._seed} {name}")
        ids = [f"{name}-{n}" for n in range(players)] + [f"shared-{n}" for n in dice.sample(range(SHARED_PLAYERS), 2)]
        scripts = [script(f"{name}.{n}", id_, Random(dice.random()), self._issued) for n, id_ in enumerate(ids)]
        send = self._send_batch if batched else self._send_one
        while self.playing:
            moves = [next(each) for each in dice.sample(scripts, min(BATCH, len(scripts)) if batched else 1)]
            version = max(self._evidence.packs)
            for command, _ in moves:
                command.pack_version = version
            # A duplicate either races the original or follows its answer.
            roll = dice.random()
            racing, following = roll < self._duplicated / 2, roll > 1 - self._duplicated / 2
            await asyncio.gather(*(self._insist(send, moves) for _ in range(1 + racing)))
            if following:
                await self._insist(send, moves)
            self._evidence.setbacks["duplicated"] += len(moves) * (racing or following)
            self._evidence.commands += [command for command, _ in moves]

    async def follow(self, caught_up):
        """Read the feed with one cursor, until `caught_up()` holds at its end."""
        cursor = {}
        while True:
            done = caught_up()
            if (data := await self._read("/v1/feed", limit=1000, wait=0 if done else 0.2, **cursor)) is None:
                return
            page = wire.page(data)
            for item in page.items:
                self._evidence.feed.setdefault(item.player_id, []).append(item.entry())
            cursor = {"cursor": page.next_cursor}
            if done and not page.items:
                return

    async def read_holdings(self, player_id):
        path = f"/v1/players/{player_id}"
        if data := await self._read(path):
            seen, last = (
                wire.player(data),
                wire.page(await self._read(f"{path}/journal", limit=1, order="newest_first")),
            )
            self._evidence.holdings[player_id] = Holdings(
                seen.seq,
                plus(seen.amounts(), (0, 0, seen.standings.get("guild", 0))),
                frozenset(each.contract_instance_id for each in seen.active_contracts),
                last.items[0].hash if last.items else None,
            )

    async def read_packs(self):
        self._evidence.listed_packs = [each["version"] for each in json.loads(await self._read("/v1/pack/versions"))]

    async def publish(self, edition, pack):
        if receipt := await self._answered("POST", "/v1/pack", json=pack):
            self._evidence.packs[json.loads(receipt)["version"]] = edition

    async def _insist(self, send, moves):
        while True:
            again = []
            for move, body in zip(moves, await send(moves), strict=True):
                command = move[0]
                if body is None or body.code in RETRIED:
                    self._evidence.setbacks[body.code if body else "no reply"] += 1
                    command.doubts += body is None or body.code == "commit_unknown"
                    again.append(move)
                    if body:
                        self._evidence.excuses.add((body.code, body.detail))
                else:
                    command.answers += (body.answer(),)
            if not (moves := again):
                return
            await asyncio.sleep(_PAUSE_S)

    async def _send_batch(self, moves):
        commands = [{"type": command.kind, "player_id": command.player, **fields} for command, fields in moves]
        status, data = await self._request("POST", "/v1/batch", data=encode({"commands": commands}))
        if status == 200:
            return [result.body for result in wire.results(data).results]
        return [status and wire.body(data)] * len(moves)

    async def _send_one(self, moves):
        ((command, fields),) = moves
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
                self._evidence.surprises.append(f"{method} {path} gave {status}: {data[:300].decode()}")
                return None
            await asyncio.sleep(_PAUSE_S)

    async def _request(self, method, path, **options):
        """The status and body, or two Nones if the request may have arrived but no reply did."""
        while True:
            try:
                async with self._session.request(method, self._dice.choice(self._urls) + path, **options) as reply:
                    return reply.status, await reply.read()
            except aiohttp.ClientConnectorError:
                await asyncio.sleep(_PAUSE_S / 5)
            except (aiohttp.ClientError, TimeoutError):
                return None, None
