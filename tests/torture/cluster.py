"""The servers and workers under test, restarted when they end, as a service manager would."""

import json
import os
import select
import subprocess
import threading
from pathlib import Path

from tests.support.servers import QUESTLEDGER, Server, environment, eventually, free_port
from tests.torture.game import pack


class LogReader:
    """A `cat` process that copies a pipe to a file, as a log shipper would."""

    def __init__(self, path):
        output, self.pipe = os.pipe()
        with path.open("ab") as file:
            self.process = subprocess.Popen(["cat"], stdin=output, stdout=file)
        os.close(output)

    def is_full(self):
        return not select.select([], [self.pipe], [], 0)[1]

    def close(self):
        os.close(self.pipe)
        self.process.kill()
        self.process.wait()


class Cluster:
    """Processes on one database, which `target` names as the command line does. Use it as a context manager."""

    def __init__(self, folder, *target, servers=2, workers=1):
        self.folder, self.target = Path(folder), target
        (self.folder / "pack.json").write_text(json.dumps(pack(0)))
        self._options = ("--pack", "pack.json", "--workers", 1, *target, *(["--no-worker"] if workers else []))
        ports = [free_port() for _ in range(servers)]
        self.log_readers = {port: LogReader(self.folder / f"{port}.log") for port in ports}
        self.servers = [self._server(port) for port in ports]
        self.workers = [self._worker(number) for number in range(workers)]
        self.urls = [server.url for server in self.servers]
        self._closing = threading.Event()
        self._supervisor = threading.Thread(target=self._restart_ended, daemon=True)

    def __enter__(self):
        self._supervisor.start()
        try:
            eventually(self.all_ready, timeout_s=90)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._supervisor.join()
        for worker in self.workers:
            worker.kill()
            worker.wait()
        for server in self.servers:
            server.stop()
        for reader in self.log_readers.values():
            reader.close()

    def ready_servers(self):
        return [server for server in self.servers if server.answers()]

    def all_ready(self):
        return len(self.ready_servers()) == len(self.servers) and len(self.running_workers()) == len(self.workers)

    def running_workers(self):
        """The workers that have started their jobs."""
        stderr = [(self.folder / f"worker-{number}.stderr").read_text() for number in range(len(self.workers))]
        return [
            worker
            for worker, text in zip(self.workers, stderr, strict=True)
            if "running" in text and worker.poll() is None
        ]

    def failures(self):
        """The start of each traceback that a process printed or logged."""
        for file in sorted(self.folder.iterdir()):
            if file.suffix in (".log", ".err", ".stderr"):
                text = file.read_bytes()
                if (at := text.find(b"Traceback (most recent")) >= 0:
                    yield f"{file.name}: {text[at : at + 1000].decode(errors='replace')}"

    def _restart_ended(self):
        while not self._closing.wait(0.05):
            for number, server in enumerate(self.servers):
                if server.process.poll() is not None:
                    self.servers[number] = self._server(server.port)
            for number, worker in enumerate(self.workers):
                if worker.poll() is not None:
                    self.workers[number] = self._worker(number)

    def _server(self, port):
        return Server(self.folder, *self._options, port=port, stdout=self.log_readers[port].pipe)

    def _worker(self, number):
        stderr = self.folder / f"worker-{number}.stderr"
        with (self.folder / f"worker-{number}.log").open("ab") as log, stderr.open("ab+") as errors:
            errors.seek(0)
            log.write(errors.read())
            errors.truncate(0)
            command = [QUESTLEDGER, "worker", *self.target]
            return subprocess.Popen(command, cwd=self.folder, env=environment(), stdout=log, stderr=errors)
