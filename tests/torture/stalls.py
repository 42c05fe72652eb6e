"""Faults that last. Each is a context manager: the stall is in effect once it is entered, and ends when it is left."""

import json
import os
import re
import select
import signal
import socket
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psycopg
from msgspec import Struct

from tests.support.clusters import sql
from tests.support.proxy import Proxy
from tests.support.servers import ADMIN_KEY, QUESTLEDGER, environment, eventually
from tests.torture.game import UNUSED, VICTIM, pack

UPLOADS_PER_SERVER = 24
WORKER_DEATHS = 3
_TIMEOUT_S = 90
_REASON = "the connection hangs here"
_VICTIMS_ROW = f"player_id = '{VICTIM}'"
_UPLOAD_START = (
    f"POST /v1/batch HTTP/1.1\r\nHost: here\r\nAuthorization: Bearer {ADMIN_KEY}\r\nContent-Length: {2**22}\r\n\r\n{{"
)


class StallFault(Struct):
    """`hold(evidence, fault_number)` is the context manager. `stops` names the clients that it is allowed to stop."""

    hold: Callable
    stops: tuple = ()


class Stalls:
    """The stalls of one cluster. `database_url` reaches its database directly."""

    def __init__(self, cluster, database_url, rng):
        self._cluster, self._url, self._rng = cluster, database_url, rng

    def by_name(self):
        return {
            "`pack publish` hung": StallFault(self.hang_publish),
            "`contracts pause` hung": StallFault(self.hang_pause),
            "one player's row locked": StallFault(self.lock_player, (VICTIM,)),
            "one player's state damaged": StallFault(self.damage_player),
            "log readers stopped": StallFault(self.stop_log_readers),
            "uploads stalled": StallFault(self.stall_uploads),
            "server stopped and continued": StallFault(self.stop_server),
            "SIGHUP": StallFault(self.send_sighup),
            "HTTP workers killed in quick succession": StallFault(self.kill_http_workers),
        }

    @contextmanager
    def hang_publish(self, evidence, edition):
        (file := self._cluster.folder / "edition.json").write_text(json.dumps(pack(edition)))
        with self._hung_command("pack", "publish", file) as process:
            yield
        evidence.packs[int(re.search(r"Published version (\d+)", process.stdout.read())[1])] = edition

    @contextmanager
    def hang_pause(self, *_):
        with self._hung_command("contracts", "pause", UNUSED):
            yield
        self._ready_server().client.post(f"/v1/templates/{UNUSED}/resume", json={}).raise_for_status()

    @contextmanager
    def lock_player(self, evidence, _):
        def was_refused():
            return any("lock on this player" in detail for _, detail in evidence.errors_seen.copy())

        # Citus locks rows only in a statement that names their partition.
        row = f"SELECT 'partition = ' || partition FROM player WHERE {_VICTIMS_ROW}"
        partition = eventually(lambda: sql(self._url, row), _TIMEOUT_S)
        with psycopg.connect(self._url) as connection:
            connection.execute(f"SELECT FROM player WHERE {partition} AND {_VICTIMS_ROW} FOR UPDATE")
            evidence.errors_seen.clear()
            eventually(was_refused, _TIMEOUT_S)
            yield

    @contextmanager
    def damage_player(self, *_):
        """The player's commits store a good state, so it is damaged again and again."""
        damage = f"UPDATE player SET state = 'junk' WHERE {_VICTIMS_ROW} AND state <> 'junk' RETURNING true"
        eventually(lambda: sql(self._url, damage), _TIMEOUT_S)
        with psycopg.connect(self._url, autocommit=True) as connection, _repeating(lambda: connection.execute(damage)):
            yield
        eventually(lambda: sql(self._url, f"SELECT state <> 'junk' FROM player WHERE {_VICTIMS_ROW}"), _TIMEOUT_S)

    @contextmanager
    def stop_log_readers(self, *_):
        readers = self._cluster.log_readers.values()
        for reader in readers:
            reader.process.send_signal(signal.SIGSTOP)
        try:
            eventually(lambda: all(reader.is_full() for reader in readers), _TIMEOUT_S)
            yield
        finally:
            for reader in readers:
                reader.process.send_signal(signal.SIGCONT)

    @contextmanager
    def stall_uploads(self, *_):
        """Batches of the largest size that stop after one byte. One that a server refuses is started again."""

        def start(port):
            upload = socket.create_connection(("127.0.0.1", port))
            upload.sendall(_UPLOAD_START.encode())
            uploads[upload] = port

        def replace_refused():
            for upload in select.select(list(uploads), [], [], 0)[0]:
                upload.close()
                start(uploads.pop(upload))

        uploads = {}
        eventually(self._cluster.all_ready, _TIMEOUT_S)
        try:
            for server in self._cluster.servers * UPLOADS_PER_SERVER:
                start(server.port)
            with _repeating(replace_refused):
                yield
        finally:
            for upload in uploads:
                upload.close()

    @contextmanager
    def stop_server(self, *_):
        """Its requests are sent again to the others, so it continues with commands that have since been answered."""
        server = self._ready_server()
        os.killpg(server.process.pid, signal.SIGSTOP)
        try:
            with self._out_of_rotation(server):
                yield
        finally:
            os.killpg(server.process.pid, signal.SIGCONT)

    @contextmanager
    def send_sighup(self, evidence, _):
        def process_ids():
            servers = [(server.process.pid, server.workers()) for server in self._cluster.servers]
            return servers, [worker.pid for worker in self._cluster.running_workers()]

        def hang_up():
            for server in servers:
                os.killpg(server.process.pid, signal.SIGHUP)
            for worker in workers:
                worker.send_signal(signal.SIGHUP)

        eventually(self._cluster.all_ready, _TIMEOUT_S)
        servers, workers, before = list(self._cluster.servers), list(self._cluster.workers), process_ids()
        hang_up()
        with _repeating(hang_up):
            yield
        if process_ids() != before:
            evidence.unexpected.append("SIGHUP ended a process")

    @contextmanager
    def kill_http_workers(self, evidence, _):
        """Each new worker of one server is killed as soon as it exists."""

        def kill_new():
            for pid in set(server.workers()) - killed:
                killed.add(pid)
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)

        def has_ended():
            return server.process.poll() is not None

        server, killed = self._ready_server(), set()
        with _repeating(kill_new, every_s=0.05):
            eventually(lambda: killed, _TIMEOUT_S)
            with self._out_of_rotation(server):
                yield
                eventually(lambda: len(killed) >= WORKER_DEATHS or has_ended(), _TIMEOUT_S)
        eventually(lambda: has_ended() or server.answers(), _TIMEOUT_S)
        if has_ended():
            evidence.unexpected.append("the deaths of its workers ended a server")

    def _ready_server(self):
        eventually(self._cluster.all_ready, _TIMEOUT_S)
        return self._rng.choice(self._cluster.servers)

    @contextmanager
    def _out_of_rotation(self, server):
        """What a load balancer does once a health check fails."""
        self._cluster.urls.remove(server.url)
        try:
            yield
        finally:
            self._cluster.urls.append(server.url)

    @contextmanager
    def _hung_command(self, *arguments):
        """Run a command whose connection hangs once it has sent its write. Afterwards the command must succeed."""
        with Proxy(self._url) as proxy:
            proxy.hang_after(_REASON.encode())
            command = [QUESTLEDGER, *arguments, "--reason", _REASON, "--database-url", proxy.url]
            process = subprocess.Popen(
                command, env=environment(), text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            try:
                eventually(lambda: proxy.has_hung.is_set() or process.poll() is not None, _TIMEOUT_S)
                yield process
                assert process.poll() is None, process.stdout.read()
                proxy.resume()
                assert process.wait(_TIMEOUT_S) == 0, process.stdout.read()
            finally:
                process.kill()


@contextmanager
def _repeating(action, every_s=0.01):
    """Call `action` in a thread until the context ends, and raise what it raised."""

    def repeat():
        while not ended.wait(every_s):
            action()

    ended = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(repeat)
        try:
            yield
        finally:
            ended.set()
        running.result()
