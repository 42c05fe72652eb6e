"""Nakama as the peer: a process on loopback with the RPCs of baseline/rpcs.lua, and scripts that call them."""

import base64
import json
import os
import socket
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from itertools import count

import httpx
from psycopg.conninfo import conninfo_to_dict

from tests.benchmarks.cycles import BASELINE, PLAYERS, VETERAN
from tests.benchmarks.harness import Players
from tests.benchmarks.load import drive, request
from tests.support.servers import eventually

_SIGN_IN = b"authorization: Basic %s\r\n" % base64.b64encode(b"defaultkey:")


@contextmanager
def nakama_process(program, folder, database_url):
    """Run Nakama on this database with its default settings, and yield its port."""
    port, url = _free_ports(6) + 1, conninfo_to_dict(database_url)
    database = ["--database.address", f"{url['user']}@{url['host']}:{url['port']}/{url['dbname']}"]
    settings = {
        "data_dir": folder,
        "runtime.path": BASELINE,
        "socket.address": "127.0.0.1",
        "socket.port": port,
        "console.address": "127.0.0.1",
        "console.port": port + 4,
        "metrics.prometheus_port": 0,
    }
    options = {"env": os.environ | {"NAKAMA_TELEMETRY": "0"}, "stdout": subprocess.DEVNULL}
    subprocess.run([program, "migrate", "up", *database], check=True, **options)
    flags = [text for name, value in settings.items() for text in (f"--{name}", str(value))]

    def is_up():
        assert process.poll() is None, "Nakama has stopped"
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/healthcheck", trust_env=False, verify=False).is_success

    with subprocess.Popen([program, *database, *flags], **options) as process:
        try:
            eventually(is_up, timeout_s=60)
            yield port
        finally:
            process.kill()


def _free_ports(length):
    """The first of some free ports in a row. Nakama also listens one below its port, and three below its console's."""
    for first in range(20_000, 30_000, length):
        with suppress(OSError), ExitStack() as stack:
            for port in range(first, first + length):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
            return first
    raise AssertionError("no free ports")


class Nakama:
    """The same scripts as `Questledger` has."""

    def __init__(self, port, *, veterans=False):
        self.port, self._event_ids, ids, left = port, count(), [], iter(range(PLAYERS))
        parts = (("item", "items"), ("xp", "skill_xp"), ("rep", "standings"), ("done", "completions"))
        # A wallet takes no negative value.
        wallet = {f"{prefix}_{id_}": abs(amount) for prefix, part in parts for id_, amount in VETERAN[part].items()}

        def register(running):
            for _ in left:
                body = b'{"id":"%s"}' % str(uuid.uuid4()).encode()
                reply = yield request(b"POST", b"/v2/account/authenticate/custom?create=true", body, _SIGN_IN)
                id_ = json.loads(base64.urlsafe_b64decode(json.loads(reply)["token"].split(".")[1] + "=="))["uid"]
                if veterans:
                    yield _rpc(b"fill", json.dumps({"player": id_, "wallet": wallet}).encode())
                ids.append(id_.encode())

        drive(port, 16, register)
        self.players = Players(ids)

    def cycle(self, running):
        while running:
            player = self.players.take()
            # The reply to `issue` is the body that the later calls take.
            yield _rpc(b"complete", (yield _rpc(b"issue", b'{"player":"%s","template":"escort"}' % player)))
            self.players.give(player)

    def mix(self, running):
        while running:
            player = self.players.take()
            issued = yield _rpc(b"issue", b'{"player":"%s","template":"salvage"}' % player)
            yield _rpc(b"event", b'{"id":"e%d",%s' % (next(self._event_ids), issued[1:]))
            yield _rpc(b"complete", issued)
            self.players.give(player)

    def standing(self, running):
        while running:
            self.players.give(player := self.players.take())
            yield _rpc(b"standing", b'{"player":"%s"}' % player)


def _rpc(name, body):
    return request(b"POST", b"/v2/rpc/%s?http_key=defaulthttpkey&unwrap" % name, body, b"")
