"""The audit log of a server, when its reader or its disk is slow."""

import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from questledger.adapters.observability import background_writer
from questledger.adapters.observability.log_sink import open_log
from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.packs import SAMPLE_PACK
from tests.support.servers import eventually, questledger


def line(number):
    return json.dumps({"event": "test", "number": number, "padding": "x" * 1000}).encode() + b"\n"


def test_a_stalled_disk_costs_a_gap_of_a_known_size_in_the_right_place(tmp_path, monkeypatch):
    file, metrics, resumed, real_write = tmp_path / "log", Metrics(None), threading.Event(), os.write

    def write_to_a_stalled_disk(descriptor, data):
        if os.path.samestat(os.fstat(descriptor), file.stat()):
            resumed.wait()
        return real_write(descriptor, data)

    monkeypatch.setattr(background_writer, "MAX_PENDING_BYTES", 100_000)
    with open_log(str(file), metrics, may_block=False) as write, monkeypatch.context() as patch:
        patch.setattr(os, "write", write_to_a_stalled_disk)
        for number in range(1000):
            write(line(number))
        resumed.set()
        eventually(lambda: b"log_gap" in file.read_bytes())
        write(line(1000))

    *kept, gap, last = map(json.loads, file.read_bytes().splitlines())
    assert [each["number"] for each in [*kept, last]] == [*range(len(kept)), 1000]
    assert (len(kept) < 200, gap["event"], gap["count"]) == (True, "log_gap", 1000 - len(kept))
    assert f"audit_log_unwritten_events_total {gap['count']}.0".encode() in metrics.exposition([])


def test_exit_does_not_wait_for_a_stalled_reader_and_says_what_is_missing(monkeypatch, capsys):
    monkeypatch.setattr(background_writer, "_STALL_S", 0.05)
    reader, writer = os.pipe()

    with open_log(writer, Metrics(None), may_block=False) as write:
        write(line(0) * 1000)

    assert "Up to 1,000 events are missing" in capsys.readouterr().err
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


def test_verify_says_how_many_events_the_logs_lack(database_url, tmp_path):
    (players := tmp_path / "players.jsonl").write_text('{"player_id": "p1"}\n')
    log, target = tmp_path / "log", ("--database-url", database_url)
    questledger("pack", "publish", SAMPLE_PACK, *target).check_returncode()
    questledger("players", "import", players, "--audit-log", log, *target, cwd=tmp_path).check_returncode()
    log.write_text(log.read_text() + '{"event": "log_gap", "count": 600}\n' * 2)

    result = questledger("audit", "verify", "--log", log, *target)

    assert (result.returncode, "incomplete: 1,200 events" in result.stdout) == (0, True)
