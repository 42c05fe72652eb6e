"""The Python client against a real server."""

import asyncio
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import pytest

from questledger_client import AsyncClient, Client, InvalidWebhook, refusals, verify_webhook
from tests.support.manual import ROOT, blocks
from tests.support.packaging import UV, run
from tests.support.scripted_server import scripted_server
from tests.support.servers import ADMIN_KEY, environment, eventually

GOLD = {"gold": 1}


@pytest.fixture
def ledger(server):
    with Client(server.url, ADMIN_KEY) as ledger:
        yield ledger


@pytest.fixture
def player(ledger, request):
    return ledger.register(f"é {request.node.name}").player_id


def test_replies_are_typed_and_absent_fields_have_their_defaults(ledger, player):
    contract = ledger.issue(player, "escort").contract
    receipt = ledger.complete(player, contract.contract_instance_id)

    assert abs(contract.issued_at - datetime.now(UTC)) < timedelta(minutes=1)
    assert (contract.multiplier_percent, contract.excludes, contract.penalty) == (100, [], None)
    assert (receipt.transfers[0].items, receipt.contract.status) == ({"gold": 5}, "completed")
    assert ledger.events(player, [{"id": "e", "type": "kill", "occurred_at": contract.issued_at}]).events[0].id == "e"


def test_refusals_are_typed(ledger, player):
    with pytest.raises(refusals.InsufficientItems) as raised:
        ledger.spend(player, GOLD)
    with pytest.raises(refusals.InvalidPack) as invalid:
        ledger.review_pack(b"itmes: {}")

    assert [(each.item_id, each.needed) for each in raised.value.problem.shortfall] == [("gold", 1)]
    assert (raised.value.status, raised.value.may_have_applied, invalid.value.problem.faults[0].line) == (409, False, 1)


def test_keys_are_made_or_taken_and_registering_again_writes_nothing(ledger, player):
    made = [ledger.grant(player, GOLD).replayed for _ in range(2)]
    given = [ledger.grant(player, GOLD, idempotency_key="k").replayed for _ in range(2)]

    assert (made, given, ledger.register(player).seq) == ([False, False], [False, True], 4)


@pytest.mark.anyio
async def test_concurrent_calls_share_requests_in_each_players_order_and_fail_alone(server):
    players = [f"shared-{n}" for n in range(50)]
    async with AsyncClient(server.url, ADMIN_KEY, connections=2) as ledger:
        steps = ledger.register, lambda id_: ledger.grant(id_, GOLD), lambda id_: ledger.spend(id_, GOLD)
        calls = [step(id_) for id_ in players for step in steps]
        bad, *replies = await asyncio.gather(ledger.grant("other", {"gold": "1"}), *calls, return_exceptions=True)

    def logged():
        found = [event["request_id"] for event in server.events() if event.get("player_id") in players]
        return len(found) == 150 and found

    assert isinstance(bad, refusals.InvalidRequest)
    assert [reply.seq for reply in replies] == [1, 2, 3] * 50
    assert len(set(eventually(logged))) == 6


def test_threads_share_a_client_and_pages_are_followed(ledger, player):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: ledger.grant(player, GOLD), range(20)))

    entries = ledger.paginate(ledger.list_journal, player, kind=["grant", "spend"], limit=7)

    assert [entry.seq for entry in entries] == list(range(2, 22))


def test_the_feed_goes_on_from_a_stored_cursor(ledger, player):
    cursor = next(ledger.follow(start="now")).next_cursor
    seqs = [ledger.grant(player, GOLD).seq for _ in range(2)]

    first = next(ledger.follow(cursor, limit=1))
    second = next(ledger.follow(first.next_cursor, limit=1))

    assert [entry.seq for entry in first.items + second.items] == seqs


def test_a_token_streams_its_players_changes(server, ledger, player):
    with Client(server.url, ledger.mint_token(player, scopes=["read"]).token) as game:
        ledger.grant(player, GOLD)
        changes = game.stream(player, after=1)
        seen = [next(changes)]
        ledger.spend(player, GOLD)
        seen += islice(changes, 1)

    assert [(change.seq, change.items) for change in seen] == [(2, {"gold": 1}), (3, {"gold": -1})]


def test_a_webhook_is_verified_and_an_altered_or_old_one_is_not(ledger, player, monkeypatch):
    with scripted_server(lambda _: (200, b"")) as receiver:
        webhook = ledger.create_webhook(receiver.url)
        ledger.grant(player, GOLD)
        sent, *_ = eventually(lambda: [each for each in receiver.requests if b'"grant"' in each.body])
        ledger.delete_webhook(webhook.id)

    assert verify_webhook(webhook.secret, sent.body, sent.headers).items == GOLD
    for secret, body, headers in [
        (webhook.secret, sent.body + b" ", sent.headers),
        ("whsec_b3RoZXI=", sent.body, sent.headers),
        (webhook.secret, sent.body, {}),
    ]:
        with pytest.raises(InvalidWebhook):
            verify_webhook(secret, body, headers)
    monkeypatch.setattr("questledger_client.webhooks.time", lambda: time.time() + 301)
    with pytest.raises(InvalidWebhook, match="timestamp"):
        verify_webhook(webhook.secret, sent.body, sent.headers)


FORKING = """
import os
with Client(url, key) as ledger:
    ledger.register("forked")
    child = os.fork()
    ledger.grant("forked", {"gold": 1})
    if not child:
        os._exit(0)
    os.wait()
    assert ledger.read_player("forked").items == {"gold": 2}
"""


def test_the_wheel_installs_alone_runs_the_manuals_examples_and_survives_a_fork(server, tmp_path):
    project, python = tmp_path / "project", tmp_path / "venv/bin/python"
    shutil.copytree(ROOT / "clients/python", project, ignore=shutil.ignore_patterns("*.egg-info", "build"))
    run(UV, "build", "--wheel", cwd=project)
    (wheel,) = (project / "dist").glob("*.whl")
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(UV, "pip", "install", "--python", python, "--constraints", ROOT / "requirements.lock", wheel, cwd=tmp_path)
    program = "\n".join(text for _, text in blocks("docs/clients.md", "python")) + FORKING
    variables = environment(QUESTLEDGER_URL=server.url, QUESTLEDGER_KEY=ADMIN_KEY)

    subprocess.run([python, "-I", "-c", program], env=variables, cwd=tmp_path, check=True)

    (packages,) = Path(tmp_path, "venv/lib").glob("*/site-packages")
    installed = {path.name.partition("-")[0] for path in packages.glob("*.dist-info")}
    assert installed == {"questledger_client", "httptools", "msgspec"}
    assert (packages / "questledger_client/py.typed").exists()
