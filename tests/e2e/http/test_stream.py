"""The stream and CORS on real servers, from an HTTP client and from Chromium."""

import json
import signal
import socket
from contextlib import contextmanager

import httpx
import pytest

from questledger.entrypoints.http.cors import origin_of
from tests.support.browsers import chromium
from tests.support.clusters import new_database
from tests.support.servers import ADMIN_KEY, Server, environment

P = "/v1/players/p1"
WIDE = {f"{number:x>128}": 1 for number in range(256)}


@pytest.fixture(scope="module")
def serve(postgres, migrated_template, tmp_path_factory):
    """Starts a server on the database that these tests share."""
    folder = tmp_path_factory.mktemp("stream")
    (folder / "pack.json").write_text(json.dumps({"items": {id_: {} for id_ in ("credits", *WIDE)}}))
    with new_database(postgres, migrated_template) as url:
        options, env = ("--workers", 1, "--no-worker", "--pack", "pack.json"), environment(QUESTLEDGER_DATABASE_URL=url)
        yield lambda *more: Server(folder, *options, *more, env=env)


@pytest.fixture(scope="module")
def servers(serve):
    """Two servers. The second lets pages of the first call it."""
    with serve() as first, serve("--cors-origin", f"https://example.com,HTTP://127.0.0.1:{first.port}/") as second:
        first.client.put(P).raise_for_status()
        yield first, second


def mint(server, **order):
    return server.client.post(f"{P}/tokens", json={"scopes": ["read"]} | order).json()["token"]


def grant(server, key):
    reply = server.client.post(f"{P}/grants", json={"items": {"credits": 1}}, headers={"idempotency-key": key})
    return reply.raise_for_status().json()["seq"]


@contextmanager
def stream(server, token, query="", **headers):
    """An iterator of the messages, each as a dict of its fields."""

    def messages(lines):
        fields = {}
        for line in lines:
            if line and not line.startswith(":"):
                fields.update([line.split(": ", 1)])
            elif fields:
                yield fields
                fields = {}

    url = f"{server.url}{P}/stream?access_token={token}{query}"
    with httpx.stream("GET", url, headers=headers, timeout=10, verify=False, trust_env=False) as reply:
        assert (reply.status_code, reply.headers["content-type"]) == (200, "text/event-stream")
        yield messages(reply.iter_lines())


def test_a_reader_resumes_on_another_server_and_misses_nothing(servers):
    first, second = servers
    with stream(first, token := mint(first)) as messages:
        start = next(messages)["id"]
        grant(second, "a")
        seen = next(messages)
        assert json.loads(seen["data"])["items"] == {"credits": 1}
    missed = [grant(first, "b"), grant(second, "c")]

    with stream(second, token, f"&after={start}", **{"last-event-id": seen["id"]}) as messages:
        opening, *resumed = [next(messages) for _ in range(3)]
    assert (opening["id"], [json.loads(each["data"])["seq"] for each in resumed]) == (seen["id"], missed)
    reset = {"event": "reset", "id": resumed[-1]["id"], "data": f'{{"seq":{missed[-1]}}}'}
    for unknown in ("999", f"{missed[0]}-{0:014}", f"{missed[1]}-{0:014}"):
        with stream(second, token, f"&after={unknown}") as messages:
            assert [next(messages), next(messages)] == [{"retry": "1000", "id": unknown}, reset]


def test_a_stream_ends_when_its_token_does_and_no_token_is_logged(servers):
    first, _ = servers
    with stream(first, token := mint(first, ttl_seconds=3)) as messages:
        _, last = messages

    assert (last["event"], json.loads(last["data"])["code"]) == ("end", "token_expired")
    refused = [
        httpx.get(f"{first.url}{path}?access_token={secret}", verify=False, trust_env=False).json()["code"]
        for path, secret in ((f"{P}/stream", token), (f"{P}/stream", ADMIN_KEY), ("/v1/players/p2/stream", mint(first)))
    ]
    assert refused == ["token_expired", "unauthenticated", "forbidden"]
    logs = first.log_file.read_text() + first.error_file.read_text()
    assert ("qlp_" in logs, ADMIN_KEY in logs) == (False, False)


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("GET", P, 200),
        ("GET", f"{P}/boards/main", 200),
        ("GET", "/v1/players/nobody/stream", 404),
        ("GET", f"{P}/stream?after=1-x", 400),
        ("POST", f"{P}/grants", 400),
        ("GET", f"{P}/boards/x", 404),
        ("GET", "/v1/nowhere", 404),
    ],
)
def test_every_kind_of_reply_allows_a_named_origin_and_no_other(servers, method, path, status):
    first, second = servers
    named, other, unset = (
        server.client.request(method, path, headers={"origin": origin})
        for server, origin in ((second, first.url), (second, "https://example.org"), (first, first.url))
    )

    assert (named.status_code, named.headers["access-control-allow-origin"]) == (status, first.url)
    assert named.headers["vary"] == other.headers["vary"] == "origin"
    assert not [name for name in (*other.headers, *unset.headers) if name.startswith("access-control")]


def test_the_console_allows_no_other_origin(servers):
    reply = servers[1].client.get("/console/sign-in", headers={"origin": servers[0].url})

    assert (reply.status_code, "access-control-allow-origin" in reply.headers) == (200, False)


def test_an_origin_is_spelled_as_a_browser_sends_it():
    written = [" HTTPS://Play.Example.com:443/", "http://[::1]:8080", "https://bücher.example", "capacitor://localhost"]
    assert list(map(origin_of, written)) == [
        "https://play.example.com",
        "http://[::1]:8080",
        "https://xn--bcher-kva.example",
        "capacitor://localhost",
    ]
    for bad in ("*", "null", "example.com", "https://*.example.com", "https://example.com/game", "http://a:b"):
        with pytest.raises(ValueError, match=r"origin|Port"):
            origin_of(bad)


@pytest.fixture
def stoppable(serve, servers):
    """The first server, and a second that no other test uses."""
    first, _ = servers
    with serve("--cors-origin", first.url) as second:
        yield first, second


@pytest.fixture
def stalled_reader(stoppable):
    """A stream on the second server, with more to send than the kernel will buffer, that nobody reads."""
    first, second = stoppable
    first.client.put("/v1/players/p3")
    for part in "ab":
        order = {"type": "grant", "player_id": "p3", "items": WIDE}
        commands = [order | {"idempotency_key": f"{part}{number}"} for number in range(100)]
        first.client.post("/v1/batch", json={"commands": commands}).raise_for_status()
    with socket.create_connection(("127.0.0.1", second.port), timeout=10) as reader:
        head = f"GET /v1/players/p3/stream?after=0 HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {ADMIN_KEY}\r\n\r\n"
        reader.sendall(head.encode())
        assert reader.recv(12) == b"HTTP/1.1 200"
        yield


@pytest.mark.usefixtures("stalled_reader")
def test_a_page_follows_a_stream_across_origins_and_no_stream_holds_up_a_shutdown(stoppable):
    first, second = stoppable
    arguments = {"url": second.url + P, "token": mint(first)}
    with chromium() as browser:
        page = browser.new_page()
        page.goto(f"{first.url}/healthz")
        refusal = page.evaluate(
            """async ({url, token}) => {
                window.seen = []
                const source = new EventSource(`${url}/stream?access_token=${token}`)
                source.onmessage = (event) => seen.push(JSON.parse(event.data).seq)
                source.addEventListener("end", (event) => seen.push(JSON.parse(event.data).code))
                await new Promise((opened) => (source.onopen = opened))
                const headers = {authorization: `Bearer ${token}`, "idempotency-key": "k"}
                const reply = await fetch(`${url}/grants`, {method: "POST", headers})
                return [(await reply.json()).code, reply.headers.has("x-request-id")]
            }""",
            arguments,
        )
        seq = grant(first, "d")
        page.wait_for_function("seen.length")

        second.process.send_signal(signal.SIGTERM)

        assert second.process.wait(10) == 0
        page.wait_for_function("seen.length == 2")
        assert (refusal, page.evaluate("seen")) == (["forbidden", True], [seq, "stream_interrupted"])
    assert "Killing" not in second.error_file.read_text()
