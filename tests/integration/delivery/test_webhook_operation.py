"""Webhooks as an operator meets them: TLS, the whole retry schedule, early retries, secrets and an inventory."""

import json
import os
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from questledger.domain.players.commands import Complete, Grant, Issue, Register, Reverse
from questledger.domain.ports.delivery import WebhookStore
from questledger.domain.services.delivery import dispatcher
from questledger.domain.services.delivery.webhooks import RETRY_SECONDS
from questledger.entrypoints.container import process
from tests.support.delivery import Receiver, create, sending, shows, until, write
from tests.support.servers import Server, environment, eventually
from tests.support.tls import serve_tls

pytestmark = pytest.mark.anyio
on_both_stores = pytest.mark.parametrize("either_url", ["memory", "postgres"], indirect=True)


@pytest.fixture
async def stack(either_url, monkeypatch):
    for name in ("_LONGEST_WAIT_S", "_CLAIM_EVERY_S"):
        monkeypatch.setattr(dispatcher, name, 0.02)
    async with sending(either_url) as stack:
        yield stack


@pytest.fixture
def clock(monkeypatch):
    """The process's clock, which stands still until the test moves it. Ask for it before `stack`."""

    class Clock(datetime):
        at = datetime.now(UTC).replace(microsecond=0)

        @classmethod
        def now(cls, tz=None):
            return cls.at

    monkeypatch.setattr(process, "datetime", Clock)
    return Clock


def test_a_tls_receiver_is_sent_to_only_if_its_certificate_is_trusted(tmp_path):
    trusted, unknown = Receiver(), Receiver()
    certificate = serve_tls(trusted, tmp_path / "trusted")
    serve_tls(unknown, tmp_path / "unknown")
    env = environment(SSL_CERT_FILE=os.fspath(certificate))
    with trusted, unknown, Server(tmp_path, "--memory", "--allow-private-webhooks", env=env) as server:
        urls = [each.url.replace("http:", "https:") for each in (trusted, unknown)]
        good, bad = [server.client.post("/v1/webhooks", json={"url": url}).json() for url in urls]
        server.client.put("/v1/players/p1")
        error = eventually(lambda: server.client.get(f"/v1/webhooks/{bad['id']}").json()["last_error"])
        ((headers, body),) = eventually(lambda: trusted.requests)

    assert Verifier(good["secret"]).verify(body, headers)["player_id"] == "p1"
    assert (error, unknown.requests) == ("The receiver's certificate was refused: self-signed certificate.", [])


@on_both_stores
async def test_the_default_schedule_runs_to_its_end_and_no_retry_comes_early(clock, stack, receiver, monkeypatch):
    receiver.answer, store = lambda entry: 500, await stack.get(WebhookStore)
    fetch, fetches = store.ack_and_fetch, Counter()

    async def counted_fetch(webhook_id, holder, request):
        due = await fetch(webhook_id, holder, request)
        fetches[request.now] += not due
        return due

    monkeypatch.setattr(store, "ack_and_fetch", counted_fetch)
    webhook = await create(stack, receiver)
    await write(stack, ["p1"])

    for attempts, wait_s in enumerate(RETRY_SECONDS, 1):
        await shows(stack, webhook, last_failed_at=(failed_at := clock.at), dead=0)
        clock.at = failed_at + timedelta(seconds=wait_s * 0.99)
        await until(lambda: fetches[clock.at])
        assert len(receiver.requests) == attempts
        clock.at = failed_at + timedelta(seconds=wait_s * 1.21)

    await shows(stack, webhook, dead=1, lag_entries=0)
    (dead,) = (await stack.webhooks.dead(webhook.id)).items
    assert dead.attempts == len(receiver.requests) == len(RETRY_SECONDS) + 1


@on_both_stores
@pytest.mark.parametrize("answer", [500, (429, {"retry-after": 60}, ())])
async def test_retrying_now_sends_at_once_and_uses_up_no_attempt(stack, receiver, answer):
    receiver.answer = lambda entry: answer
    webhook = await create(stack, receiver, retry_seconds=(3600,))
    await write(stack, ["p1"])

    async def failed_after(moment):
        view = await stack.webhooks.get(webhook.id)
        return view if view.last_failed_at != moment else None

    view = await until(lambda: failed_after(None))
    for _ in range(3):
        await stack.webhooks.resume(webhook.id, "test")
        view = await until(lambda at=view.last_failed_at: failed_after(at))
    assert (len(receiver.requests), view.dead, view.is_failing, view.last_succeeded_at) == (4, 0, True, None)

    receiver.answer = lambda entry: 200
    await stack.webhooks.resume(webhook.id, "test")
    view = await shows(stack, webhook, lag_entries=0)
    assert (view.is_failing, view.last_succeeded_at > view.last_failed_at) == (False, True)


@on_both_stores
async def test_both_secrets_sign_after_a_rotation_until_the_overlap_ends(clock, stack, receiver):
    async def signers(*hooks):
        await write(stack, ["p1"], grants=1)
        await shows(stack, old, lag_entries=0)
        headers, body = receiver.requests[-1]
        found = []
        for each in hooks:
            try:
                found.append(bool(Verifier(each.secret).verify(body, headers)))
            except WebhookVerificationError:
                found.append(False)
        return found

    async def are_signers(wanted, *hooks):
        return await signers(*hooks) == wanted

    # The sender goes by the real time, so the overlap of a rotation two days ago has ended.
    clock.at -= timedelta(days=2)
    old = await create(stack, receiver)
    new = await stack.webhooks.rotate_secret(old.id, "test")
    await until(lambda: are_signers([False, True], old, new))
    clock.at += timedelta(days=2)
    newest = await stack.webhooks.rotate_secret(old.id, "test")
    await until(lambda: are_signers([False, True, True], old, new, newest))


@pytest.mark.parametrize("either_url", ["memory"], indirect=True)
async def test_a_url_arrives_as_it_was_written(stack, receiver):
    receiver.url += "/a%2Fb/é?token=x%2Fy%3D&to=%7e#fragment"
    await create(stack, receiver)
    await write(stack, ["p1"])
    assert await until(lambda: receiver.targets) == ["/hook/a%2Fb/%C3%A9?token=x%2Fy%3D&to=%7e"]


@on_both_stores
async def test_an_inventory_follows_a_grant_a_payout_and_its_reversal_though_each_arrives_twice(stack, receiver):
    inventory, applied, arrivals, history = Counter(), set(), Counter(), []

    def apply_then_lose_the_first_reply(entry):
        for delivery in entry["deliveries"]:
            if delivery["id"] not in applied:
                applied.add(delivery["id"])
                inventory.update(delivery["items"])
                history.append(inventory["chip"])
        arrivals[entry["seq"]] += 1
        return 200 if arrivals[entry["seq"]] > 1 else 500

    receiver.answer = apply_then_lose_the_first_reply
    webhook = await create(stack, receiver, deliveries_only=True, retry_seconds=(0,))
    await stack.run_all([Register("p1"), Grant("p1", {"chip": 5, "iron": 1}, idempotency_key="gift")])
    id_ = (await stack.run(Issue("p1", "escort"))).contract.contract_instance_id
    await stack.run_all([Complete("p1", id_), Reverse("p1", id_, reason="an exploit")])
    await shows(stack, webhook, lag_entries=0, dead=0)

    assert (history, inventory) == ([5, 7, 5], {"chip": 5})
    kinds = [json.loads(body)["kind"] for _, body in receiver.requests]
    assert kinds == ["grant", "grant", "complete", "complete", "reverse", "reverse"]
    assert (await stack.queries.player("p1")).items == {"iron": 1}
