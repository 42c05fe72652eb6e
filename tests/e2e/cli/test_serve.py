"""Real server processes, on real databases."""

import os
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import httpx
import pytest

from tests.support.proxy import Proxy
from tests.support.servers import ADMIN_KEY, Server, environment, eventually, free_port, questledger
from tests.support.wired_ledger import PACK

P = "/v1/players/p1"


@pytest.fixture
def serve(tmp_path):
    (tmp_path / "pack.yaml").write_text(PACK)
    return lambda *arguments, **options: Server(tmp_path, "--pack", "pack.yaml", "--workers", 1, *arguments, **options)


def issue(server, template_id="escort"):
    return server.client.post(f"{P}/contracts", json={"template_id": template_id})


def grant(server, key):
    return server.client.post(f"{P}/grants", json={"items": {"herb": 1}}, headers={"idempotency-key": str(key)})


def test_two_servers_share_one_database(serve, empty_database_url):
    starting = [serve("--database-url", empty_database_url) for _ in range(2)]
    with starting[0] as one, starting[1] as two, ThreadPoolExecutor(64) as pool:
        one.client.put(P)
        contract = f"{P}/contracts/{issue(two).json()['contract']['contract_instance_id']}"

        replies = list(pool.map(lambda n: starting[n % 2].client.post(f"{contract}/complete").json(), range(100)))
        issues = list(pool.map(lambda n: issue(starting[n % 2]).status_code, range(64)))
        grants = list(pool.map(lambda n: grant(starting[n % 2], n).status_code, range(256)))

        assert [reply["outcome"] for reply in replies] == one.client.get(f"{contract}/outcomes").json()["items"] * 100
        assert [reply["replayed"] for reply in replies].count(False) == 1
        assert (sorted(issues), set(grants)) == ([200] + [409] * 63, {200})
        assert two.client.get(P).json()["items"] == {"iron": 3, "herb": 257}
        assert one.client.get(f"{P}/reputation").json() == two.client.get(f"{P}/reputation").json()
        assert len(one.client.get("/v1/pack/versions").json()) == 1
    assert len(one.events() + two.events()) == 2 + 100 + 64 + 256
    assert ADMIN_KEY not in one.log_file.read_text() + one.error_file.read_text()


def test_sigterm_answers_what_was_accepted(serve, database_url):
    keys, acknowledged = count(), []

    def grant_until_gone(_):
        with suppress(httpx.TransportError):
            while grant(server, next(keys)).status_code == 200:
                acknowledged.append(1)

    with serve("--database-url", database_url) as server, ThreadPoolExecutor(16) as pool:
        server.client.put(P)
        callers = pool.map(grant_until_gone, range(16))
        eventually(lambda: len(acknowledged) > 50)
        server.process.terminate()
        list(callers)

        assert server.process.wait(30) == 0
    checked = questledger("audit", "verify", "--database-url", database_url)
    assert f"Checked {len(acknowledged) + 1:,} entries" in checked.stdout


def test_with_the_database_down_requests_get_503_until_it_is_back(serve, database_url):
    with Proxy(database_url) as proxy, serve("--database-url", proxy.url) as server, ThreadPoolExecutor() as pool:
        server.client.put(P)
        proxy.down = True
        proxy.cut_all()

        replies = [pool.submit(call) for call in (lambda: grant(server, 1), lambda: server.client.get("/readyz"))]

        assert [(each.result().status_code, each.result().headers["retry-after"]) for each in replies] == [
            (503, "1")
        ] * 2
        assert server.client.get("/healthz").status_code == 200
        proxy.down = False
        assert not eventually(lambda: (reply := grant(server, 1)).is_success and reply.json())["replayed"]


def test_a_killed_server_restarts_on_its_folder_with_its_data_and_the_later_pack(serve, tmp_path):
    (tmp_path / "later.yaml").write_text(PACK.replace("iron: 3", "iron: 30"))
    data = tmp_path / "my data"
    with serve("--data", data) as first:
        first.client.put(P)
        contract = issue(first).json()["contract"]["contract_instance_id"]
        changes = questledger("pack", "diff", tmp_path / "later.yaml", "--data", data)
        published = questledger("pack", "publish", tmp_path / "later.yaml", "--data", data)
        board = first.client.get(f"{P}/boards/main").json()
        os.kill(first.process.pid, signal.SIGKILL)

    with serve("--data", data, port=first.port) as second:
        # The killed server's worker may have been the one that answered so far.
        eventually(lambda: second.workers() and second.answers())
        assert second.client.get(f"{P}/boards/main").json()["offers"] == board["offers"]
        second.client.post(f"{P}/contracts/{contract}/complete")

        assert second.client.get(P).json()["items"]["iron"] == 3
        assert issue(second).json()["contract"]["reward"]["items"]["iron"] == 30
    assert ("3 -> 30" in changes.stdout, published.stdout) == (True, "Published version 2.\n")
    assert questledger("pack", "rollback", "--data", data).stdout == "Published version 3.\n"


@pytest.mark.slow
def test_a_killed_worker_is_replaced_even_in_an_outage_and_a_taken_port_is_refused(serve, database_url):
    with Proxy(database_url) as proxy, serve("--database-url", proxy.url) as server:
        rival = questledger("serve", "--memory", "--port", server.port, timeout=30)
        (killed,) = server.workers()
        os.kill(killed, signal.SIGKILL)
        proxy.down = True
        replacement = eventually(lambda: set(server.workers()) - {killed})
        # The pool makes at most three attempts at once, 0.2 s apart, so these outlast its first wait of 1.5 s.
        eventually(lambda: proxy.turned_away >= 27)
        proxy.down = False

        assert eventually(server.is_ready)
        assert (set(server.workers()), "Traceback" in server.error_file.read_text()) == (replacement, False)
    assert (rival.returncode, "Cannot listen" in rival.stderr) == (1, True)


def test_the_printed_requests_pay_out_with_the_generated_key(tmp_path):
    keyless = {name: value for name, value in environment().items() if name != "QUESTLEDGER_ADMIN_KEY"}
    with Server(tmp_path, "--memory", env=keyless) as server:
        requests = [line for line in server.error_file.read_text().splitlines() if line.startswith("  ")]

        pasted = subprocess.run(["bash", "-e"], input="\n".join(requests), capture_output=True, text=True, check=True)

    assert '"items":{"credits":50}' in pasted.stdout.splitlines()[-1]
    assert stat.S_IMODE((tmp_path / "questledger-data/admin.key").stat().st_mode) == 0o600


def test_a_broken_pack_starts_nothing(tmp_path):
    (tmp_path / "pack.yaml").write_text(
        "items: {gold: {}}\ntemplates:\n  a: {reward: {items: {golf: 1}}}\n  b: {wieght: 2}\n"
    )

    result = questledger("serve", "--pack", "pack.yaml", "--port", free_port(), cwd=tmp_path)

    assert (result.returncode, "pack.yaml:3" in result.stderr, "pack.yaml:4" in result.stderr) == (1, True, True)
    assert [each.name for each in tmp_path.iterdir()] == ["pack.yaml"]


@pytest.mark.parametrize(("created", "started"), [(["--test-clock"], ["serve"]), ([], ["worker", "--test-clock"])])
def test_the_clock_mode_is_fixed_when_the_database_is_created(database_url, created, started, tmp_path):
    questledger("migrate", "--database-url", database_url, *created).check_returncode()

    result = questledger(
        *started, "--database-url", database_url, cwd=tmp_path, env=environment(QUESTLEDGER_PORT=str(free_port()))
    )

    assert (result.returncode, "--test-clock" in result.stderr) == (1, True)


def test_a_mistyped_data_folder_is_an_error_and_not_a_clean_audit(tmp_path):
    result = questledger("audit", "verify", "--data", tmp_path / "typo")

    assert (result.returncode, "no data in" in result.stderr, list(tmp_path.iterdir())) == (1, True, [])
