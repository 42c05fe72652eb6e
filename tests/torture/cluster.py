"""The servers and workers under test, restarted when they end, as a service manager would."""

import json
import subprocess
import threading
from pathlib import Path

from tests.support.servers import QUESTLEDGER, Server, environment, eventually, free_port
from tests.torture.game import pack


class Fleet:
    """Processes on one database, which `target` names as the command line does. Use it as a context manager."""

    def __init__(self, folder, *target, servers=2, workers=1):
        self.folder, self.target = Path(folder), target
        (self.folder / "pack.json").write_text(json.dumps(pack(0)))
        self._options = ("--pack", "pack.json", "--workers", 1, *target, *(["--no-worker"] if workers else []))
        self.servers = [self._server(free_port()) for _ in range(servers)]
        self.workers = [self._worker(number) for number in range(workers)]
        self.urls = [server.url for server in self.servers]
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self):
        self._keeper.start()
        try:
            eventually(lambda: len(self.ready_servers()) == len(self.servers), timeout_s=60)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._keeper.join()
        for worker in self.workers:
            worker.kill()
            worker.wait()
        for server in self.servers:
            server.stop()

    def ready_servers(self):
        return [server for server in self.servers if server.answers()]

    def running_workers(self):
        """Those that have got as far as their jobs."""
        said = [(self.folder / f"worker-{number}.said").read_text() for number in range(len(self.workers))]
        return [
            worker
            for worker, text in zip(self.workers, said, strict=True)
            if "running" in text and worker.poll() is None
        ]

    def failures(self):
        """The start of each traceback that a process printed or logged."""
        for file in sorted(self.folder.iterdir()):
            if file.suffix in (".log", ".err", ".said"):
                text = file.read_bytes()
                if (at := text.find(b"Traceback (most recent")) >= 0:
                    yield f"{file.name}: {text[at : at + 1000].decode(errors='replace')}"

    def _keep(self):
        while not self._closing.wait(0.05):
            for number, server in enumerate(self.servers):
                if server.process.poll() is not None:
                    self.servers[number] = self._server(server.port)
            for number, worker in enumerate(self.workers):
                if worker.poll() is not None:
                    self.workers[number] = self._worker(number)

    def _server(self, port):
        return Server(self.folder, *self._options, port=port)

    def _worker(self, number):
        said = self.folder / f"worker-{number}.said"
        with (self.folder / f"worker-{number}.log").open("ab") as log, said.open("ab+") as errors:
            errors.seek(0)
            log.write(errors.read())
            errors.truncate(0)
            command = [QUESTLEDGER, "worker", *self.target]
            return subprocess.Popen(command, cwd=self.folder, env=environment(), stdout=log, stderr=errors)
