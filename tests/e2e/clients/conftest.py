"""Two servers of one database."""

import json

import pytest

from tests.support.clusters import new_database
from tests.support.servers import Server, eventually

PACK = {
    "items": {"gold": {}},
    "factions": {"guild": {}},
    "templates": {"escort": {"reward": {"items": {"gold": 5}}}},
}


@pytest.fixture(scope="session")
def start_server(postgres, migrated_template, tmp_path_factory):
    folder, started = tmp_path_factory.mktemp("clients"), []
    (folder / "pack.json").write_text(json.dumps(PACK))
    with new_database(postgres, migrated_template) as url:

        def start():
            options = ["--database-url", url, "--pack", "pack.json", "--workers", 1, "--allow-private-webhooks"]
            started.append(server := Server(folder, *options))
            eventually(server.is_ready, timeout_s=60)
            return server

        yield start
        for server in started:
            server.kill()


@pytest.fixture(scope="session")
def server(start_server):
    return start_server()
