"""The server on which limits are tried, and the requests that can be sent to it."""

import io
import select
import socket
from contextlib import ExitStack, contextmanager
from functools import cached_property
from http.client import HTTPResponse
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile

import httpx
import numpy as np
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq

from tests.support.browsers import hidden_fields
from tests.support.servers import ADMIN_KEY

PACK = {
    "items": {"gold": {}, "gems": {}},
    "factions": {"town": {}},
    "boards": {"main": {"max_active": 1000}},
    "templates": {f"t{n}": {"objectives": {"kills": {"event": "kill", "count": 10**9}}} for n in range(1000)}
    | {"free": {}},
}
SMALL_PACK = '{"templates": {"t": {}}}'
WIDE_WORLDS = 2**20

_numbers = count()


class Bench:
    """A server with a pack, a player with 1,000 active contracts, and small and wide scopes."""

    def __init__(self, server, database_url, folder, run):
        self.server, self.database_url, self.folder, self.run = server, database_url, folder, run
        # Started now, so that its deadline passes while the other trials run.
        self.paused_upload = self.begin(ExitStack(), "batch", declared=2)
        self.paused_upload.settimeout(20)
        self.post("pack", PACK).raise_for_status()
        commands = [{"type": "register", "player_id": name} for name in ("p1", "busy")]
        self.batch(commands)
        self.batch(
            [
                {"type": "issue", "player_id": "busy", "template_id": name}
                for name in PACK["templates"]
                if name != "free"
            ]
        )
        self.upload("small", b"a\n1\n2\n").raise_for_status()
        flags, thirds = pa.array(np.ones(WIDE_WORLDS, bool)), pa.array(np.full(WIDE_WORLDS, 1 / 3))
        columns = {f"b{n}": flags for n in range(129)} | {f"f{n}": thirds for n in range(33)}
        self.upload("wide", parquet(columns)).raise_for_status()

    def get(self, path, **params):
        return self.server.client.get(f"/v1/{path}", params=params)

    def post(self, path, body=None, key=None, **options):
        headers = {"idempotency-key": key or f"key-{next(_numbers)}"}
        return self.server.client.post(f"/v1/{path}", json=body, headers=headers, **options)

    def batch(self, commands):
        return self.post("batch", {"commands": commands})

    def upload(self, scope_id, content):
        return self.post(f"outcomes/contexts/{scope_id}", content=content)

    def ask(self, expression, scope_id="small", **more):
        return self.post("outcomes/query", {"scope_id": scope_id, "expression": expression, **more})

    def graph(self, document):
        return self.post("outcomes/graphql", {"query": document})

    def catalog(self, definitions):
        templates = [{"outcome_id_template": name, "expression": text} for name, text in definitions.items()]
        return self.server.client.put("/v1/outcomes/templates", json={"templates": templates})

    def check(self, **parts):
        return self.post("pack/diff", {"items": {"gold": {}}, "templates": {"t": {}}} | parts)

    def template(self, **fields):
        return self.check(templates={"t": fields}, reward_tables={"loot": {"entries": [{"items": {"gold": 1}}]}})

    def expect(self, times=1, profile=None, **fields):
        expectation = {"mean": "played_minutes", "at_least": 0, "by_day": 1} | fields
        return self.check(expectations={f"e{n}": expectation for n in range(times)}, profile=profile or {})

    def profile(self, **fields):
        return self.check(profile=fields)

    def kind(self, **fields):
        return self.profile(players={"a": fields})

    @cached_property
    def form_token(self):
        """Sign in to the console."""
        self.server.client.post("/console/sign-in", data={"key": ADMIN_KEY})
        return hidden_fields(self.server.client.get("/console/content").text)["form_token"]

    def form(self, path, files=None, **fields):
        form = {"form_token": self.form_token} | fields
        return self.server.client.post(f"/console/{path}", data=form, files=files, follow_redirects=True)

    def draft(self, others):
        """Upload a zipped folder of a small pack and these other files."""
        with ZipFile(file := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
            for name, content in ({"pack.json": SMALL_PACK} | others).items():
                archive.writestr(name, content)
        return self.form("content/drafts", {"file": ("pack.zip", file.getvalue())})

    @cached_property
    def draft_id(self):
        return self.draft({}).url.path.rpartition("/")[2]

    def backtest(self, sample=1, days=1):
        return self.form(f"content/drafts/{self.draft_id}/backtest", sample=sample, days=days)

    def webhook(self, url_chars=0, **fields):
        """One to the server itself, which is sent nothing."""
        url = f"{self.server.url}/".ljust(url_chars, "x")
        return self.post("webhooks", {"url": url, "deliveries_only": True, **fields})

    def file(self, name, content):
        (self.folder / name).write_text(content)
        return self.folder / name

    def begin(self, stack, path, body=b"", declared=None):
        """Send a request, and do not wait for its reply."""
        caller = stack.enter_context(socket.create_connection(("127.0.0.1", self.server.port), timeout=10))
        head = f"POST /v1/{path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
        caller.sendall(f"{head}Content-Length: {declared or len(body)}\r\n\r\n".encode() + body)
        return caller

    def first_reply(self, path, bodies, declared=None):
        """Send requests side by side, and return the reply that comes first."""
        with ExitStack() as stack:
            callers = [self.begin(stack, path, body, declared) for body in bodies]
            reply = HTTPResponse(select.select(callers, [], [], 10)[0][0])
            reply.begin()
            return httpx.Response(reply.status, content=reply.read())

    @contextmanager
    def stalled(self, table):
        """Hold up whatever reads a table. Yields a function that says whether something has been held up."""
        with psycopg.connect(self.database_url) as connection:
            connection.execute(f"LOCK TABLE {table}")
            waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted AND relation = %s::regclass"
            yield lambda: connection.execute(waiting, [table]).fetchone()[0]


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()
