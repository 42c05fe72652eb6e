"""What operators are told: the state of a webhook, and where they stand when a page or the database fails."""

import html
import re

import pytest

from questledger.domain.ports.access import SessionStore
from questledger.domain.refusals import STORE_UNAVAILABLE
from tests.support.browsers import hidden_fields
from tests.support.console import KEY, Desk, send, site_with
from tests.support.delivery import PACK, Receiver, until

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="module")
async def site(tmp_path_factory):
    async with site_with(
        tmp_path_factory.mktemp("operations"), PACK, run_worker=True, allow_private_webhooks=True
    ) as site:
        yield site


async def hook_with(site, name, player_id, grants=0, **definition):
    """The path of a webhook that is sent only a new player's entries, once this part of its view is set."""
    path = "/webhooks/" + (await site.api.post("/webhooks", json=definition)).json()["id"]
    await site.api.put(f"/players/{player_id}")
    for _ in range(grants):
        await send(site, f"/players/{player_id}/grants", items={"chip": 1})

    async def is_set():
        view = (await site.api.get(path)).json()
        return view[name] and (name != "dead" or not view["lag_entries"])

    await until(is_set)
    return path


async def test_a_failing_webhook_is_not_green_is_named_alike_everywhere_and_is_not_added_twice_unasked(site):
    with Receiver(lambda entry: 500) as receiver:
        path = await hook_with(site, "last_error", "bee", url=receiver.url, retry_seconds=[3600])
        for page in ("/", "/webhooks", path):
            assert f"{receiver.url} failing" in await site.admin.reads(page)
        assert "Trying 1 delivery now" in (await site.admin.post(f"{path}/resume")).text
        assert "whsec_" in (await site.admin.post(f"{path}/rotate-secret")).text
        assert "already sends to this URL" in (await site.admin.post("/webhooks", url=receiver.url)).text
        assert len((await site.api.get("/webhooks")).json()["items"]) == 1
        await site.api.delete(path)


async def test_dead_deliveries_page_forward_and_back(site):
    with Receiver(lambda entry: 400 if entry["seq"] % 8 else 200) as receiver:
        path = await hook_with(site, "dead", "ant", grants=60, url=receiver.url, retry_seconds=[])
    pages = [(await site.admin.client.get(path)).text]
    for link in ("next", "prev"):
        address = html.unescape(re.search(rf'rel="{link}" href="/console([^"]*)"', pages[-1])[1])
        pages.append((await site.admin.client.get(address)).text)
    assert [">ant, entry 1<" in each for each in pages] == [True, False, True]
    await site.api.delete(path)


async def test_error_pages_keep_the_menu_and_signing_out_works_with_the_database_down(site, monkeypatch):
    desk, store = await Desk(site.app).sign_in(KEY), await site.get(SessionStore)
    assert ">Webhooks<" in (await desk.client.get("/nowhere")).text

    async def down(*_):
        raise STORE_UNAVAILABLE('connection to server on socket "/run/pg" failed')

    for method in ("holds", "take"):
        monkeypatch.setattr(store, method, down)
    page = await desk.client.get("/keys")
    assert (page.status_code, ">Webhooks<" in page.text, "socket" in page.text) == (503, True, False)
    assert "This browser is signed out" in (await desk.client.post("/sign-out", follow_redirects=True)).text
    assert not desk.client.cookies


async def test_signing_in_again_returns_to_the_page_that_was_open(site):
    headers = {"hx-request": "true", "referer": "http://x/console/content?q=esc"}
    desk = Desk(site.app)
    sign_in = (await desk.client.get("/content?q=escort", headers=headers)).headers["hx-redirect"]
    assert hidden_fields((await desk.client.get(f"http://x{sign_in}")).text)["next"] == "/console/content?q=esc"


async def test_the_servers_address_leads_to_the_console(site):
    assert (await site.api.get("http://x/")).headers["location"] == "/console"
