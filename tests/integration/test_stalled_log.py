"""The audit log of a server, when its reader is slow or the server is killed."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from questledger.adapters.observability import background_writer
from questledger.adapters.observability.log_sink import open_log
from questledger.adapters.observability.metrics import Metrics
from tests.support.servers import Server, eventually, questledger


def line(number):
    return json.dumps({"event": "test", "number": number, "padding": "x" * 1000}).encode() + b"\n"


@pytest.fixture(params=["pipe", "socket", "pipe that cannot be opened again"])
def stream(request, monkeypatch):
    """A stream's reading file and its writing descriptor."""
    if "again" in request.param:
        real_open = os.open
        monkeypatch.setattr(os, "open", lambda path, *rest: real_open(path.replace("/proc/", "/absent/"), *rest))
    reader, writer = [end.detach() for end in socket.socketpair()] if request.param == "socket" else os.pipe()
    with os.fdopen(reader, "rb") as file:
        yield file, writer
    os.close(writer)


def test_a_stalled_reader_costs_a_gap_of_a_known_size_in_the_right_place(stream, monkeypatch):
    (reader, writer), metrics, place, dropped = stream, Metrics(None), 0, 0
    monkeypatch.setattr(background_writer, "MAX_PENDING_BYTES", 100_000)

    with open_log(writer, metrics, may_block=False) as write:
        for number in range(0, 1000, 10):
            write(b"".join(map(line, range(number, number + 10))))
        assert os.get_blocking(writer)
        while place < 1000:
            event = json.loads(reader.readline())
            if event["event"] == "log_gap":
                place, dropped = place + event["count"], dropped + event["count"]
            else:
                assert event["number"] == place
                place += 1
        write(line(1000))
        last = json.loads(reader.readline())

    assert (place, last["number"], dropped > 400) == (1000, 1000, True)
    assert f"audit_log_unwritten_events_total {dropped}.0".encode() in metrics.exposition([])


def test_exit_does_not_wait_for_a_stalled_reader_and_says_what_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(background_writer, "_STALL_S", 0.05)
    reader, writer = os.pipe()

    with open_log(writer, Metrics(None), may_block=False) as write:
        write(line(0) * 1000)

    assert re.search(r"Up to 9\d\d events are missing", capsys.readouterr().err)
    os.close(reader)
    os.close(writer)
    eventually(lambda: "Broken pipe" in capsys.readouterr().err)


WRITER = """
import sys
from questledger.adapters.observability.log_sink import open_log
from questledger.adapters.observability.metrics import Metrics
with open_log(1, Metrics(None), may_block=False) as write:
    print(file=sys.stderr, flush=True)
    sys.stdin.read()
    for _ in range(300):
        write(sys.argv[1].encode() * 10_000 + b"\\n")
"""


def test_processes_that_share_a_pipe_keep_their_lines_whole_and_lose_none_at_exit():
    reader, writer = os.pipe()
    pipes = {"stdin": subprocess.PIPE, "stdout": writer, "stderr": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, letter], **pipes) for letter in "ab"]
    os.close(writer)
    for each in writers:
        each.stderr.readline()
    with ThreadPoolExecutor() as pool, os.fdopen(reader, "rb") as stream:
        pool.map(subprocess.Popen.communicate, writers)
        lines = stream.read().splitlines()

    assert sorted(lines) == [b"a" * 10_000] * 300 + [b"b" * 10_000] * 300


KILLED_WRITER = """
import os, signal, sys
from questledger.adapters.observability import log_sink
from questledger.adapters.observability.metrics import Metrics
log_sink._RETRY_S *= 100  # On a busy machine a healthy reader may have to wait for a core.
with log_sink.open_log(1, Metrics(None), may_block=False) as write:
    write(b"short\\n")
    write(b"larger than a pipe\\n" * 20_000)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_loses_no_line_that_a_healthy_reader_was_sent():
    killed = subprocess.run([sys.executable, "-c", KILLED_WRITER], capture_output=True, check=False)

    assert (killed.returncode, killed.stdout.count(b"\n")) == (-signal.SIGKILL, 20_001)


def test_a_killed_server_has_logged_every_command_that_it_answered(tmp_path):
    players = [f"p{number}" for number in range(20)]
    with Server(tmp_path, "--memory") as server:
        for player in players:
            server.client.put(f"/v1/players/{player}").raise_for_status()
        server.kill()

    assert [event["player_id"] for event in server.events()] == players


def test_verify_says_how_many_events_the_logs_lack(database_url, tmp_path):
    (players := tmp_path / "players.jsonl").write_text('{"player_id": "p1"}\n')
    log, target = tmp_path / "log", ("--database-url", database_url)
    (pack := tmp_path / "pack.yaml").write_text("items: {gold: {}}")
    questledger("pack", "publish", pack, *target).check_returncode()
    questledger("players", "import", players, "--audit-log", log, *target, cwd=tmp_path).check_returncode()
    log.write_text(log.read_text() + '{"event": "log_gap", "count": 600}\n' * 2)

    result = questledger("audit", "verify", "--log", log, *target)

    assert (result.returncode, "incomplete: 1,200 events" in result.stdout) == (0, True)
