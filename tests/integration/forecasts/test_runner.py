import asyncio
import os
import subprocess
from datetime import UTC, datetime

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from questledger.adapters.forecasts.runner import Forecaster, ResourceLimits
from questledger.adapters.packs import SAMPLE_PACK, parse_pack, read_pack
from questledger.domain.players.commands import kind_of
from questledger.domain.players.ids import contract_id
from questledger.domain.refusals import Refusal, Refused
from questledger.domain.simulation.report import report_of
from questledger.domain.simulation.study import study_of
from questledger.domain.simulation.worlds import history
from tests.support.clusters import sql
from tests.support.delivery import until
from tests.support.servers import Server

SAMPLE = read_pack(SAMPLE_PACK)
PLAYER = """
items: {credits: }
profile: {spending: {credits: {percent: 9}}, players: {a: {sessions_per_day: 2, success_percent: 80}}}
"""
ENDLESS = "{templates: {a: }, profile: {players: {a: {session_minutes: 1440, errand_minutes: 0.1}}}}"


def workers():
    listed = subprocess.run(
        ["pgrep", "-P", str(os.getpid()), "-f", "forecasts.worker"], capture_output=True, check=False
    )
    return listed.stdout.split()


@pytest.mark.anyio
async def test_the_seed_alone_decides_the_result():
    study, told = study_of(SAMPLE, worlds=130, days=3, seed=5), []
    one = await Forecaster(ResourceLimits(cores=1)).run(study)
    three = await Forecaster(ResourceLimits(cores=3)).run(study, lambda *progress: told.append(progress))
    other = await Forecaster().run(study_of(SAMPLE, worlds=20, days=3, seed=6))
    assert report_of(one) == report_of(three)
    assert all(np.array_equal(one.daily(*each), three.daily(*each)) for each in one.measures.values())
    assert not np.array_equal(one.daily("item", "credits")[:, :20], other.daily("item", "credits"))
    assert len(told) > 3
    assert told[-1] == (130, 130)


@pytest.mark.anyio
async def test_a_forecast_past_its_allowance_is_stopped_while_the_loop_runs_on():
    running = asyncio.create_task(Forecaster(ResourceLimits(cores=1, seconds=1)).run(study_of(parse_pack(ENDLESS))))
    assert len(await until(workers)) == 1
    with pytest.raises(Refused, match="takes more than 1 s"):
        await running
    with pytest.raises(Refused, match="MiB of results"):
        await Forecaster(ResourceLimits(result_bytes=10)).run(study_of(SAMPLE, worlds=2, days=2))
    assert workers() == []


@pytest.mark.slow
def test_a_world_replayed_on_postgresql_ends_in_the_same_state(tmp_path, seeded_url):
    with Server(tmp_path, "--database-url", seeded_url, "--test-clock", "--no-worker") as server:
        secret, client = sql(seeded_url, "SELECT secret FROM realm"), server.client
        profile = parse_pack(PLAYER).profile
        # Only the worker pays a shared goal.
        steps = history(
            study_of(replace(SAMPLE, goals={}), profile, days=3), "p1", secret, datetime(2031, 3, 28, 9, tzinfo=UTC)
        )
        # A server settles as part of every command and read, so it has no route for that alone.
        sent = [step for step in steps if kind_of(step.command) != "settle"]
        for step in sent:
            client.post("/v1/test/clock", json={"now": step.at.isoformat()}).raise_for_status()
            body = {"commands": [msgspec.to_builtins(step.command)]}
            (result,) = client.post("/v1/batch", json=body).json()["results"]
            assert (result["status"] >= 400) == isinstance(step.result, Refusal), result
        client.post("/v1/test/clock", json={"now": steps[-1].at.isoformat()}).raise_for_status()
        served = client.get("/v1/players/p1").json()

    player = next(step.result.player for step in reversed(steps) if not isinstance(step.result, Refusal))
    assert {"issue", "events", "complete", "claim", "spend"} < {kind_of(step.command) for step in sent}
    for field in ("items", "skill_xp", "standings"):
        ours, theirs = getattr(player, field), served[field]
        assert {id_: n for id_, n in ours.items() if n} == {id_: n for id_, n in theirs.items() if n} != {}
    active = {each["contract_instance_id"]: each for each in served["active_contracts"]}
    assert {id_: tuple(goal["current"] for goal in each["objectives"].values()) for id_, each in active.items()} == {
        contract_id(player.key, number): each.progress for number, each in player.contracts.items()
    }


def test_the_server_publishes_a_failing_pack_only_by_force(tmp_path):
    pack = """
    items: {gold: }
    templates: {hello: {max_completions: 1, reward: {items: {gold: %d}}}}
    expectations: {modest: {reach: {items: {gold: 100}}, by_day: 1, at_most_percent: 5}}
    """
    with Server(tmp_path, "--memory") as server:

        def publish(gold, **params):
            headers = {"content-type": "application/yaml"}
            return server.client.post("/v1/pack", content=pack % gold, params=params, headers=headers)

        refused, passed, forced, again = publish(5000), publish(50), publish(5000, force=True), publish(5000)
        (event,) = server.events("pack_forced")
    assert (refused.status_code, refused.json()["code"]) == (422, "expectations_failed")
    assert (passed.json()["version"], passed.json()["overridden"]) == (2, None)
    assert "modest" in forced.json()["overridden"]
    assert (event["pack_version"], len(event["failed"])) == (3, 1)
    assert again.json()["changed"] is False
