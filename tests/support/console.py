"""The console in this process, and a client that uses its plain forms."""

import asyncio
from contextlib import asynccontextmanager
from types import SimpleNamespace
from uuid import uuid4

import httpx

from questledger.adapters.packs import parse_pack
from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.browsers import hidden_fields, text_of

KEY = "the-first-admin-key"


class Desk:
    """Someone at the console."""

    def __init__(self, app, cookies=None):
        self.client = httpx.AsyncClient(
            transport=httpx.ASGITransport(app), base_url="http://x/console", cookies=cookies
        )
        self.token = ""

    async def sign_in(self, key):
        await self.client.post("/sign-in", data={"key": key})
        self.token = hidden_fields((await self.client.get("/content")).text)["form_token"]
        return self

    def post(self, path, **form):
        return self.client.post(path, data={"form_token": self.token} | form, follow_redirects=True)

    async def reads(self, path):
        return text_of((await self.client.get(path, follow_redirects=True)).text)

    async def forecast(self, **form):
        """Run a small forecast to its end, and return the path of its page."""
        return await self.finished(await self.post("/forecasts", **{"worlds": 8, "days": 2} | form))

    async def finished(self, started):
        assert started.status_code == 200, text_of(started.text)
        while "You can leave" in await self.reads(path := path_of(started)):
            await asyncio.sleep(0.05)
        return path

    async def upload(self, data, name="pack.yaml"):
        form, files = {"form_token": self.token}, {"file": (name, data)}
        return await self.client.post("/content/drafts", data=form, files=files, follow_redirects=True)

    async def does(self, path, **form):
        """Preview an action, and confirm it. Returns what the preview said."""
        preview = await self.post(path + "/preview", **{"reason": "because"} | form)
        assert "Done." in text_of((await self.post(path, **hidden_fields(preview.text))).text)
        return text_of(preview.text)


@asynccontextmanager
async def process(log, database_url=None, **settings):
    app = create_app(Settings(admin_key=KEY, audit_log=str(log), database_url=database_url, **settings))
    transport, headers = httpx.ASGITransport(app), {"authorization": f"Bearer {KEY}"}
    async with app.lifespan(), httpx.AsyncClient(transport=transport, base_url="http://x/v1", headers=headers) as api:
        yield SimpleNamespace(app=app, api=api, get=app.services.container.get, log=log)


@asynccontextmanager
async def site_with(folder, pack, **settings):
    """A process in memory on a pack, with `admin` signed in."""
    async with process(folder / "audit.log", first_pack=parse_pack(pack), **settings) as site:
        site.admin = await Desk(site.app).sign_in(KEY)
        yield site


async def set_clock(site, now):
    """Sessions follow the clock too, so the admin signs in again."""
    (await site.api.post("/test/clock", json={"now": now})).raise_for_status()
    await site.admin.sign_in(KEY)


async def send(site, path, **body):
    """A command under a new idempotency key."""
    reply = await site.api.post(path, json=body, headers={"idempotency-key": uuid4().hex})
    assert reply.is_success, reply.text
    return reply.json()


def report(site, player_id, event, amount=1, **facts):
    events = [{"id": uuid4().hex, "type": event, "amount": amount}]
    return send(site, f"/players/{player_id}/events", events=events, facts=facts)


def path_of(reply):
    return reply.url.path.removeprefix("/console")


async def contract_of(site, player_id, template_id, complete=False, **issue):
    await site.api.put(path := f"/players/{player_id}")
    id_ = (await site.api.post(f"{path}/contracts", json={"template_id": template_id} | issue)).json()
    id_ = id_["contract"]["contract_instance_id"]
    if complete:
        (await site.api.post(f"{path}/contracts/{id_}/complete")).raise_for_status()
    return id_
