"""What authentication and metrics cost, and how long a backup and a restore take."""

import asyncio
import os
import tempfile
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace

from questledger.adapters.observability.metrics import MeteredAuditLog, MeteredWriter, Metrics
from questledger.domain.players.commands import Register
from questledger.domain.ports.access import Role
from questledger.domain.ports.ledger import AuditEvent, CommandEnvelope, CommitResult, Lookup
from questledger.domain.services.access.key_cache import ApiKeyCache
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.access.policy import TokenClaims
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.entrypoints.container import make_container
from questledger.entrypoints.http.authentication import Authenticator
from questledger.entrypoints.settings import Settings
from tests.benchmarks.harness import parser, report, run_all, workbench
from tests.support.clusters import new_database
from tests.support.servers import Server, questledger

CALLS = 10_000


async def microseconds(call, rounds):
    times = []
    for _ in range(rounds):
        began = perf_counter()
        for _ in range(CALLS):
            await call()
        times.append((perf_counter() - began) / CALLS * 1e6)
    return sorted(times)[rounds // 2]


async def authentication(rounds):
    container = make_container(Settings(audit_log=os.devnull))
    keys, key_cache, tokens = [await container.get(kind) for kind in (Keys, ApiKeyCache, PlayerTokens)]
    made = [await keys.create(f"key-{number}", Role.GAME_SERVER, "bench") for number in range(1000)][-1]
    token = (await tokens.mint(made.name, "p1", claims=TokenClaims(requests_per_second=10**9))).token
    authenticator = Authenticator(key_cache, tokens)
    for what, secret in (("a named key among 1,000", made.key), ("a player token", token)):
        scope = {
            "headers": [(b"host", b"localhost"), (b"authorization", f"Bearer {secret}".encode())],
            "raw_path": b"/v1/players/p1/boards/main",
            "path_params": {"player_id": "p1"},
            "route_handler": SimpleNamespace(opt={"action": "read_board"}),
        }
        report(
            f"Authenticating {what}",
            await microseconds(lambda scope=scope: authenticator.authenticate(scope), rounds),
            "µs",
        )
    await container.close()


async def metering(rounds):
    async def commit(*_):
        return CommitResult({})

    with tempfile.TemporaryDirectory() as folder:
        metrics = Metrics(Path(folder))
        writer = MeteredWriter(SimpleNamespace(commit=commit), metrics)
        log = MeteredAuditLog(SimpleNamespace(commands=len), metrics)
        hashed = SimpleNamespace(entry=SimpleNamespace(kind="register"))
        lookup = Lookup()
        for size in (1, 32):
            commits = [SimpleNamespace(entries=[hashed])] * size
            events = [AuditEvent(CommandEnvelope(Register("p1"), "bench"), None, hashed)] * size

            async def one_batch(commits=commits, events=events):
                await writer.commit(commits, 1, lookup)
                log.commands(events)

            report(f"Metering a batch of {size}", await microseconds(one_batch, rounds), "µs")


def backups(database_url, players):
    with workbench(database_url) as (folder, postgres), new_database(postgres) as url, new_database(postgres) as empty:
        with Server(folder, "--database-url", url) as server:
            for command in ({"type": "register"}, {"type": "issue", "template_id": "intro"}):
                run_all(server.port, [command | {"player_id": f"player-{number}"} for number in range(players)])
        for command, place in (("backup", url), ("restore", empty)):
            began = perf_counter()
            questledger(command, folder / "backup", "--database-url", place).check_returncode()
            report(f"`{command}` of {players:,} players with two entries each", perf_counter() - began, "s")
        report("The backup's size", (folder / "backup").stat().st_size / 1e6, "MB")


def main(arguments):
    options = parser(__doc__)
    options.add_argument("--players", type=int, default=50_000)
    options = options.parse_args(arguments)
    asyncio.run(authentication(options.rounds))
    asyncio.run(metering(options.rounds))
    backups(options.database_url, options.players)
