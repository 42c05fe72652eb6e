"""A real server under signals, worker deaths, stalled readers and stalled uploads."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from questledger.entrypoints.address import reserved_address
from questledger.entrypoints.settings import MAX_STALLED
from tests.support.proxy import Proxy
from tests.support.servers import ADMIN_KEY, Server, eventually, free_port, questledger

P = "/v1/players/p1"


def test_a_server_in_memory_keeps_its_data_through_sighup_and_stops_when_its_worker_dies(tmp_path):
    with Server(tmp_path, "--memory") as server:
        server.client.put(P)
        (worker,) = server.workers()

        for _ in range(50):
            os.killpg(server.process.pid, signal.SIGHUP)
            assert server.client.get(P).is_success
        assert server.workers() == [worker]
        os.kill(worker, signal.SIGKILL)

        assert server.process.wait(30) == 1
    assert "with --memory all data went with it" in server.error_file.read_text()


def test_quick_worker_deaths_do_not_end_the_server(tmp_path, database_url):
    with Server(tmp_path, "--database-url", database_url, "--workers", 1) as server:
        killed = set()
        for _ in range(3):
            (worker,) = eventually(lambda: set(server.workers()) - killed)
            os.kill(worker, signal.SIGKILL)
            killed.add(worker)

        assert eventually(server.is_ready)
        assert server.stop() == 0


def test_a_port_is_taken_from_before_the_server_listens(tmp_path):
    with reserved_address("127.0.0.1", port := free_port()):
        rival = questledger("serve", "--memory", "--port", port, cwd=tmp_path, timeout=30)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", port))

    assert (rival.returncode, "Cannot listen" in rival.stderr) == (1, True)


@pytest.mark.slow
def test_a_server_whose_output_is_never_read_starts_serves_replaces_a_worker_and_stops(tmp_path, database_url):
    os.mkfifo(pipe := tmp_path / f"{(port := free_port())}.log")
    (tmp_path / f"{port}.err").symlink_to(pipe)
    unread = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
    with suppress(BlockingIOError):
        while True:
            os.write(unread, b"\n" * 4096)

    server = Server(tmp_path, "--database-url", database_url, "--workers", 1, port=port)
    try:
        eventually(server.answers, timeout_s=40)
        os.kill(server.workers()[0], signal.SIGKILL)
        eventually(server.answers, timeout_s=40)
        commands = [{"type": "register", "player_id": f"p{number}"} for number in range(1000)]

        assert server.client.post("/v1/batch", json={"commands": commands}).is_success
        assert server.client.get("/healthz").is_success
        assert server.stop() == 0
    finally:
        server.kill()
        os.close(unread)


def test_stalled_uploads_leave_room_for_other_callers(tmp_path):
    stalls = [("/v1/batch", 2**22)] * 20 + [("/v1/pack/diff", 2**24)] * 10 + [("/console/sign-in", 100)] * MAX_STALLED
    with Server(tmp_path, "--memory") as server, ExitStack() as stack:
        server.client.get("/console/sign-in")
        callers = []
        for path, size in stalls[::-1]:
            callers.append(stack.enter_context(socket.create_connection(("127.0.0.1", server.port), timeout=20)))
            head = f"POST {path} HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {ADMIN_KEY}\r\n"
            form = "Content-Type: application/x-www-form-urlencoded\r\n"
            callers[-1].sendall(f"{head}{form}Content-Length: {size}\r\n\r\n ".encode())

        # The oldest is refused, and its connection is closed.
        assert callers[0].makefile("rb").read().startswith(b"HTTP/1.1 429")
        assert server.client.post("/v1/batch", content=b'{"commands": []}'.ljust(2**22)).is_success
        assert server.client.post("/v1/pack/diff", content="templates: {t: {}}").is_success


def test_the_drivers_text_goes_to_the_log_and_not_to_strangers_or_players(tmp_path, database_url):
    with Proxy(database_url) as proxy, Server(tmp_path, "--database-url", proxy.url, "--workers", 1) as server:
        player = {"authorization": f"Bearer {server.client.post(f'{P}/tokens').json()['token']}"}
        nobody = {"authorization": ""}
        proxy.down = True
        proxy.cut_all()

        with ThreadPoolExecutor() as pool:
            calls = [
                pool.submit(server.client.get, "/readyz", headers=nobody),
                pool.submit(server.client.head, "/readyz", headers=nobody),
                pool.submit(server.client.get, f"{P}/boards/main", headers=player),
                pool.submit(server.client.post, "/console/sign-in", data={"key": "unknown"}, headers=nobody),
                pool.submit(server.client.get, P, headers={"authorization": "Bearer unknown"}),
            ]

    for reply in (each.result() for each in calls):
        assert (reply.status_code, "database is unavailable" in reply.text) == (503, False), reply.text
    details = [each["detail"] for each in server.events("request_refused")]
    assert (len(details), all("database is unavailable" in each for each in details)) == (5, True)


def test_a_server_whose_first_worker_cannot_start_exits(tmp_path):
    script = f"""
from questledger.entrypoints.server import serve_http
from questledger.entrypoints.settings import Settings
serve_http(Settings(admin_key="key", audit_log="absent/log"), "127.0.0.1", {free_port()}, 1)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=50)

    assert (result.returncode, "absent/log" in result.stderr, "could not start" in result.stderr) == (1, True, True)
