"""Webhook names are resolved on threads of their own."""

import asyncio
import socket
import threading

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from questledger.adapters.webhooks.resolver import Resolver

pytestmark = pytest.mark.anyio


async def test_aiohttp_connects_by_name_through_it():
    connector = aiohttp.TCPConnector(resolver=Resolver())
    async with (
        Server(web.Application(), host="127.0.0.1") as server,
        aiohttp.ClientSession(connector=connector) as client,
    ):
        assert (await client.get(f"http://localhost:{server.port}/")).status == 404


async def test_hung_look_ups_leave_the_shared_pool_free(monkeypatch):
    answered = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: answered.wait() and [])
    hung = asyncio.gather(*(Resolver().resolve("localhost") for _ in range(50)))
    await asyncio.sleep(0)

    await asyncio.to_thread(answered.set)

    assert await hung == [[]] * 50
