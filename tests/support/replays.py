"""Replays and backtests of a `LocalLedger`'s journal."""

import asyncio
from datetime import UTC

from dishka import Provider, Scope, make_async_container

from questledger.adapters.memory.tables import Tables
from questledger.adapters.packs import parse_pack
from questledger.domain.ports.ledger import AuditLog, DatabaseIdentity
from questledger.domain.ports.system import Clock
from questledger.domain.services.audit.replay import Replay
from questledger.domain.services.backtests.backtest import Backtest
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.container import LedgerProvider, ProcessProvider, ScanProvider, memory
from questledger.entrypoints.settings import Settings


def replay(game):
    async def work(get):
        return await (await get(Replay)).run()

    return _on_tables_of(game, work)


def backtest(game, pack=None, since=None):
    """Of the pack in force, unless another is given."""

    async def work(get):
        draft = parse_pack(str(pack)) if pack else await (await get(Packs)).get()
        return await (await get(Backtest)).run(draft, since)

    return _on_tables_of(game, work)


def read_afresh(game, player_id):
    """A player's state, as a process that has loaded no earlier pack reads it."""

    async def work(get):
        context, _ = await (await get(PlayerQueries)).context(player_id)
        return context.player

    return _on_tables_of(game, work)


def _on_tables_of(game, work):
    shared = Provider(Scope.APP)
    for kind in (Tables, DatabaseIdentity, AuditLog):
        shared.provide(_constant(game.container.get(kind)), provides=kind, override=True)
    shared.provide(_constant(lambda: game.now.astimezone(UTC)), provides=Clock, override=True)
    providers = (LedgerProvider(), ProcessProvider(), ScanProvider())

    async def run():
        container = make_async_container(
            memory.ledger_stores(), *providers, shared, context={Settings: Settings()}, skip_validation=True
        )
        try:
            return await work(container.get)
        finally:
            await container.close()

    return asyncio.run(run())


def _constant(value):
    return lambda: value
