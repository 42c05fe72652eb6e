"""Real `questledger` processes, for tests and benchmarks."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx

QUESTLEDGER = Path(sys.executable).with_name("questledger")
ADMIN_KEY = "test-admin-key"
AUTH = {"authorization": f"Bearer {ADMIN_KEY}"}
# Below the ports that the kernel gives to connections, and to servers that ask for any.
_PORTS = range(20_000, 32_768)


def environment(**more):
    """This process's environment, less any Questledger settings of the person running the tests."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("QUESTLEDGER_")}
    return inherited | {"QUESTLEDGER_ADMIN_KEY": ADMIN_KEY} | more


def questledger(*arguments, **options):
    """Run a command to its end."""
    command = [QUESTLEDGER, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **{"env": environment()} | options)


def free_port():
    """A port that stays free until its server starts, and while that restarts."""
    for port in _PORTS:
        with suppress(OSError), socket.socket() as probe, socket.socket(type=socket.SOCK_DGRAM) as claim:
            # The UDP port of the same number is held until this process ends, so other test processes pass it over.
            for each in (claim, probe):
                each.bind(("127.0.0.1", port))
            claim.detach()
            return port
    raise AssertionError("no port is free")


def eventually(condition, timeout_s=20):
    """Poll until the condition gives something true, and return that."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(0.03)
    return value


def children_of(pid, *filters):
    """The ids of a process's children that pass these `pgrep` filters."""
    found = subprocess.run(["pgrep", "-P", *map(str, (pid, *filters))], capture_output=True, text=True, check=False)
    return list(map(int, found.stdout.split()))


class Server:
    """`questledger serve` on a free port, with its output in files. Use it as a context manager."""

    def __init__(self, folder, *arguments, port=None, env=None, program=QUESTLEDGER, command="serve", stdout=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log_file, self.error_file = Path(folder, f"{self.port}.log"), Path(folder, f"{self.port}.err")
        with self.log_file.open("ab") as log, self.error_file.open("ab") as errors:
            self.process = subprocess.Popen(
                [program, command, "--port", str(self.port), *map(str, arguments)],
                cwd=folder,
                env=env or environment(),
                stdout=stdout or log,
                stderr=errors,
                start_new_session=True,
            )
        self.client = httpx.Client(base_url=self.url, headers=AUTH, timeout=30, verify=False, trust_env=False)

    def __enter__(self):
        try:
            eventually(self.is_ready, timeout_s=60)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

    def is_ready(self):
        assert self.process.poll() is None, self.error_file.read_text()
        return self.answers()

    def answers(self):
        with suppress(httpx.TransportError):
            return self.client.get("/readyz").is_success
        return False

    def stop(self):
        """SIGTERM, and wait for the exit status."""
        self.client.close()
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        """SIGKILL for the server and its workers."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def workers(self):
        """The process ids of the server's workers."""
        # Its other children are multiprocessing's resource tracker and the embedded database.
        return children_of(self.process.pid, "-f", "multiprocessing.spawn")

    def events(self, name="command"):
        """The audit events of one kind so far."""
        lines = self.log_file.read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == name]
