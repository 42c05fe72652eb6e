"""A loopback relay in front of PostgreSQL that loses connections at chosen moments."""

import socket
import threading
import time
from contextlib import suppress

from psycopg.conninfo import conninfo_to_dict, make_conninfo

# Only a commit has this parameter, its wait for a row, with its length in front.
COMMIT_MARK = b"\0\0\0\x0410ms"
LATE_S = 0.2
# The message that ends a statement in the extended protocol.
_SYNC = b"S\0\0\0\4"


class Proxy:
    """Set `on_commit` to a function that returns "before", "after", "late" or None: when to cut that connection.

    "after" lets the commit through and loses its reply. "late" hangs up on the sender, and delivers the commit only
    once the sender has had time to try again. While `down` is set, new connections are dropped.

    After `hang_after(marker)`, a connection that sends the marker gets no more replies until `resume()`.
    """

    def __init__(self, database_url):
        self._upstream = conninfo_to_dict(database_url)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = set()
        self.url = make_conninfo(
            database_url, host="127.0.0.1", port=self._listener.getsockname()[1], sslmode="disable"
        )
        self.on_commit = self.on_request = lambda: None
        self.down = False
        self.turned_away = 0
        self.has_hung, self._resumed = threading.Event(), threading.Event()
        self._hang_marker, self._withholds_sync = None, False

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        _close(self._listener)
        self.resume()
        self.cut_all()

    def cut_all(self):
        _close(*self._sockets.copy())

    def hang_after(self, marker, *, withhold_sync=False):
        """With `withhold_sync` the database runs the statement, but does not get the message that commits it."""
        self._hang_marker, self._withholds_sync = marker, withhold_sync

    def resume(self):
        self._hang_marker = None
        self._resumed.set()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=(self._listener.accept()[0],), daemon=True).start()

    def _relay(self, client):
        self.turned_away += self.down
        host, port = self._upstream["host"], int(self._upstream.get("port", 5432))
        server = socket.socket(socket.AF_UNIX if host.startswith("/") else socket.AF_INET)
        losing_reply, relaying = threading.Event(), threading.Lock()
        self._sockets |= {client, server}
        with suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            server.connect(f"{host}/.s.PGSQL.{port}" if host.startswith("/") else (host, port))
            if server.family == socket.AF_INET:
                server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=_reply, args=(server, client, losing_reply, relaying), daemon=True)
            replies.start()
            while not self.down and (data := client.recv(1 << 20)):
                self.on_request()
                cut = self.on_commit() if COMMIT_MARK in data else None
                if cut == "before":
                    break
                if cut:
                    losing_reply.set()
                if cut == "late":
                    server.sendall(_held_back(client, data))
                    replies.join()
                    break
                if (marker := self._hang_marker) and marker in data:
                    with relaying:
                        data = self._hang(server, _up_to_sync(client, data))
                server.sendall(data)
        _close(client, server)
        self._sockets -= {client, server}

    def _hang(self, server, data):
        """Returns what is left to send."""
        sent = data.removesuffix(_SYNC) if self._withholds_sync else data
        server.sendall(sent)
        self.has_hung.set()
        self._resumed.wait()
        return data[len(sent) :]


def _up_to_sync(client, data):
    while not data.endswith(_SYNC) and (more := client.recv(1 << 20)):
        data += more
    return data


def _held_back(client, data):
    data = _up_to_sync(client, data)
    _close(client)
    time.sleep(LATE_S)
    return data


def _reply(server, client, losing_reply, relaying):
    with suppress(OSError):
        while (data := server.recv(1 << 16)) and not losing_reply.is_set():
            with relaying:
                client.sendall(data)
    _close(client, server)


def _close(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
