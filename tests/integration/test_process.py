import errno
import json
import os
from contextlib import suppress

import psycopg
import pytest

from questledger.adapters.observability.metrics import Metrics
from questledger.adapters.postgres.database import Database
from questledger.domain.players.commands import Register
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.refusals import Refusal, Refused
from tests.support.wired_ledger import open_stack

pytestmark = pytest.mark.anyio


async def test_commands_are_answered_when_the_logs_pipe_has_closed(capfd):
    reader, writer = os.pipe()
    async with open_stack(audit_log=writer) as stack:
        os.close(reader)

        results = [await stack.run(Register(player_id)) for player_id in ("p1", "p2")]

        assert not any(isinstance(result, Refusal) for result in results)
        assert b"questledger_audit_log_unwritten_events_total 2.0" in (await stack.get(Metrics)).exposition([])
    os.close(writer)
    warning, *events = capfd.readouterr().err.splitlines()
    assert warning.startswith("Cannot write the audit log: Broken pipe")
    assert [json.loads(event)["player_id"] for event in events] == ["p1", "p2"]


async def test_the_log_goes_on_with_whole_lines_after_the_disk_was_full(tmp_path, capfd, monkeypatch):
    file, real_write, room = tmp_path / "audit.log", os.write, [10]

    def write_to_a_filling_disk(descriptor, data):
        if not os.path.samestat(os.fstat(descriptor), file.stat()):
            return real_write(descriptor, data)
        if not room:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real_write(descriptor, data[: room.pop()])

    async with open_stack(audit_log=str(file)) as stack:
        with monkeypatch.context() as patch:
            patch.setattr(os, "write", write_to_a_filling_disk)
            await stack.run(Register("p1"))
            await stack.run(Register("p2"))
        await stack.run(Register("p3"))

    *_, cut, gap, last = file.read_text().splitlines()
    assert (json.loads(gap)["event"], json.loads(gap)["count"]) == ("log_gap", 2)
    assert (len(cut), json.loads(last)["player_id"]) == (10, "p3")
    warning, *events, recovery = capfd.readouterr().err.splitlines()
    assert "No space left" in warning
    assert [json.loads(event)["player_id"] for event in events] == ["p1", "p2"]
    assert recovery == "The audit log is being written again."


async def test_the_pools_warnings_are_events_in_the_log(database_url, tmp_path):
    file = tmp_path / "audit.log"
    async with open_stack(database_url, audit_log=str(file)) as stack:
        await stack.get(AuditLog)
        with suppress(Refused, psycopg.Error):
            await (await stack.get(Database)).fetch_unprepared("SELECT pg_terminate_backend(pg_backend_pid())")

    events = [event for event in map(json.loads, file.read_text().splitlines()) if event["event"] == "database_warning"]
    assert [event["detail"].partition(":")[0] for event in events] == ["discarding closed connection"]
