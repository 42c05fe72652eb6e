"""The ledger as a process wires it, on memory or PostgreSQL, with no HTTP in front."""

import os
from contextlib import asynccontextmanager

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.players.ids import player_key
from questledger.domain.ports.ledger import CommandEnvelope, DatabaseIdentity
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.services.audit.reconciliation import Reconciler
from questledger.domain.services.audit.replay import Replay
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.write.ledger import Ledger
from questledger.entrypoints.container import make_container
from questledger.entrypoints.settings import Settings

PACK = """
items: {iron: {}, herb: {}}
skills: {combat: {}}
factions: {guild: {}, rivals: {}}
templates:
  escort: {reward: {items: {iron: 3, herb: 1}, skill_xp: {combat: 50}, reputation: {guild: 5}}}
  hunt: {objectives: {kills: {event: kill, count: 2}}, auto_complete: true, reward: {items: {iron: 10}}}
  dash: {time_limit: PT1H, penalty: {reputation: {guild: -2}}}
"""


class Stack:
    def __init__(self, container, ledger, queries, history, packs, identity):
        self.get = container.get
        self.ledger, self.queries, self.history, self.packs, self.identity = ledger, queries, history, packs, identity

    def run(self, command):
        """An awaitable of the command's receipt or refusal."""
        return self.ledger.submit(CommandEnvelope(command, "test"))

    async def run_all(self, commands):
        return await self.ledger.submit_all([CommandEnvelope(command, "test") for command in commands])

    def key(self, player_id):
        return player_key(self.identity.secret, player_id)

    async def replay(self):
        return await (await self.get(Replay)).run()

    async def mismatches(self):
        return [each async for checked in (await self.get(Reconciler)).check_all() for each in checked.mismatches]


def codes(results):
    return [result.code if isinstance(result, Refusal) else "ok" for result in results]


async def code_of(awaitable):
    """The code of the refusal that it must raise."""
    with pytest.raises(Refused) as raised:
        await awaitable
    return raised.value.refusal.code


@asynccontextmanager
async def open_stack(database_url=None, pack=PACK, **settings):
    """Two stacks on one database share nothing else, like two processes."""
    container = make_container(Settings(database_url=database_url, **{"audit_log": os.devnull} | settings))
    try:
        stack = Stack(
            container,
            *[await container.get(kind) for kind in (Ledger, PlayerQueries, HistoryQueries, Packs, DatabaseIdentity)],
        )
        content = parse_pack(pack)
        if stack.packs.digest_of(content) not in [each.digest for each in await stack.packs.versions()]:
            await stack.packs.publish(content, "test")
        yield stack
    finally:
        await container.close()
