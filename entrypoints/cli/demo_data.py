"""What the demo starts with: two pack versions, the history of some bots, support work, a capture and forecasts."""

import asyncio
import random
import secrets
from collections.abc import Iterator
from datetime import timedelta
from itertools import product

from dishka import AsyncContainer
from msgspec.structs import replace

from questledger.adapters.forecasts.capture import capture
from questledger.adapters.forecasts.runs import ForecastRuns
from questledger.adapters.observability.refusal_counts import RefusalCounts
from questledger.domain.content.pack import Pack
from questledger.domain.content.values import ContentId, Variable
from questledger.domain.players import commands
from questledger.domain.ports.access import Role
from questledger.domain.ports.ledger import CommandEnvelope, DatabaseIdentity
from questledger.domain.ports.outcomes import OutcomeWriter
from questledger.domain.ports.system import Clock
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.forecasts.live import LivePlay, Period
from questledger.domain.services.goals.fold import GoalFold
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.stats import Rollup
from questledger.domain.services.queries.top import GainIndexer
from questledger.domain.services.support.bulk import COMMANDS_AT_ONCE
from questledger.domain.services.support.mass_grants import MassGrantRequest, MassGrants
from questledger.domain.services.write.batch import pending_command
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.services.write.processor import CommandProcessor
from questledger.domain.simulation.study import ForecastConfig, study_of
from questledger.domain.simulation.worlds import history
from questledger.entrypoints.console.sessions import Sessions
from questledger.entrypoints.startup import InForce, sample_pack

_ACTOR = "demo"
_COLOURS = (
    "amber",
    "ashen",
    "brass",
    "cobalt",
    "coral",
    "dusky",
    "ivory",
    "jade",
    "russet",
    "silver",
    "slate",
    "tawny",
)
_BIRDS = ("auk", "crane", "finch", "gannet", "heron", "kestrel", "lark", "osprey", "petrel", "plover", "swift", "tern")
_LONGEST_DAYS = 14
_FEWEST_WORLDS, _MOST_WORLDS, _FORECAST_DAYS = 10, 60, 14
_CAPTURE, _CAPTURED_DAYS = "live", 4
# With fewer, an arm of the experiment could be empty.
_PLAYERS_TO_COMPARE_ARMS = 30


async def seed_demo(container: AsyncContainer, players: int, admin_key: str) -> tuple[InForce, str, str]:
    """Fill an empty database. Returns the pack in force, a ticket for the console, and a key for the demo's game."""
    packs, sample = await container.get(Packs), sample_pack()
    await packs.publish(_first_draft(sample), _ACTOR, "The first draft")
    current = (await packs.publish(sample, _ACTOR, "Pay more for mail runs, and add the ghost ship")).current
    runs = await container.get(ForecastRuns)
    study = _study(sample, players, _FORECAST_DAYS)
    await runs.start(secrets.token_hex(8), {f"Version {current.version}": study}, _ACTOR)
    ids = _player_ids(players)
    await _play(container, sample, ids)
    await (await container.get(Ledger)).submit_all(
        [CommandEnvelope(command, _ACTOR) for command in _add_recent_activity(ids)]
    )
    await (await container.get(RefusalCounts)).flush()
    await runs.wait()
    await _compare_live_players(container, _study(sample, players, _CAPTURED_DAYS), current.version)
    await _compensate(await container.get(MassGrants))
    rollup, goals, gains = await container.get(Rollup), await container.get(GoalFold), await container.get(GainIndexer)
    while await rollup.fold() or await goals.advance() or await gains.fold():
        pass
    await runs.wait()
    in_force = InForce(current.version, current.digest, passed_over=False)
    game = await (await container.get(Keys)).create("demo-game", Role.GAME_SERVER, _ACTOR)
    return in_force, await (await container.get(Sessions)).ticket(admin_key), game.key


def _study(pack: Pack, players: int, days: int) -> ForecastConfig:
    """Forecasts take most of a small demo's start, so they shrink with its players."""
    study = study_of(pack, worlds=min(max(players, _FEWEST_WORLDS), _MOST_WORLDS), days=days)
    return replace(study, goal_worlds=min(study.goal_worlds, study.worlds))


async def _compare_live_players(container: AsyncContainer, study: ForecastConfig, version: int) -> None:
    live, runs = await container.get(LivePlay), await container.get(ForecastRuns)
    survey = await live.capture_survey(Period(days=_CAPTURED_DAYS))
    stored = await capture(live, await container.get(OutcomeWriter), survey, _CAPTURE)
    await runs.start(secrets.token_hex(8), {f"Version {version}": study}, _ACTOR, capture=_CAPTURE)
    if stored.players >= _PLAYERS_TO_COMPARE_ARMS:
        id_, experiment = next(iter(study.pack.experiments.items()))
        arms = {f"Arm {arm}": f"arm_{id_}_{arm}" for arm in experiment.arms}
        await runs.compare_arms(secrets.token_hex(8), _CAPTURE, id_, arms, _ACTOR)


async def _compensate(grants: MassGrants) -> None:
    request = MassGrantRequest("storm-outage", {"credits": 40}, "The port was closed for an hour", all_players=True)
    await grants.finish((await grants.start(request, _ACTOR)).key)


def _first_draft(pack: Pack) -> Pack:
    mail_run, templates = ContentId("mail_run"), dict(pack.templates)
    reward = replace(templates[mail_run].reward, items={ContentId("credits"): Variable(min=20, max=30)})
    templates[mail_run] = replace(templates[mail_run], reward=reward)
    del templates[ContentId("bounty_ghost_ship")]
    return replace(pack, templates=templates)


def _player_ids(count: int) -> list[str]:
    signs = [f"{colour}-{bird}-{number}" for number, colour, bird in product(range(10, 50), _COLOURS, _BIRDS)]
    return random.Random(1).sample(signs, count)


async def _play(container: AsyncContainer, pack: Pack, ids: list[str]) -> None:
    identity, clock = await container.get(DatabaseIdentity), await container.get(Clock)
    processor = await container.get(CommandProcessor)
    # The real worker pays the goals. Each bot would otherwise play a whole sample of players to see who wins them.
    study, now, chance, queued = study_of(replace(pack, goals={})), clock(), random.Random(1), []
    for place, player_id in enumerate(ids):
        # Most have joined lately, as after a launch. Each has their own time of day.
        days = max(1.0, _LONGEST_DAYS * (1 - place / len(ids)) ** 4) - chance.random() * 0.6
        for step in history(replace(study, days=int(days) + 1), player_id, identity.secret, now - timedelta(days)):
            if step.at <= now:
                pending = pending_command(CommandEnvelope(step.command, _ACTOR), identity.secret)
                queued.append(replace(pending, at=step.at))
        # The forecast's process waits for its next worlds.
        await asyncio.sleep(0)
    queued.sort(key=lambda pending: pending.at or now)
    for first in range(0, len(queued), COMMANDS_AT_ONCE):
        await processor.run_to_end(queued[first : first + COMMANDS_AT_ONCE])


def _add_recent_activity(ids: list[str]) -> Iterator[commands.Command]:
    """Support work, and the sort of request that a game gets wrong."""
    for player_id in ids[-5:]:
        yield commands.Issue(player_id, "eye_of_the_storm")
    for player_id in ids[-3:]:
        yield commands.Spend(player_id, {"storm_glass": 99}, idempotency_key="shop")
    for player_id in ids[1:2]:
        yield commands.Freeze(player_id, reason="Suspected of botting, which is true", correlation_id="ticket-1041")
    for player_id in ids[-2:]:
        yield commands.Claim(player_id, "sightseeing", quantity=9, idempotency_key="too-little-gas")
    yield commands.Claim(ids[0], "morning_tea", idempotency_key="tea")
    for board_id in ("daily", "daily", "weekly", "bounties"):
        yield commands.Issue(ids[0], board_id=board_id, facts={"level": 10})
    events = (
        ("parcel_delivered", 2),
        ("landed", 1),
        ("balloon_popped", 3),
        ("grain_hauled", 900),
        ("ship_downed", 1),
    )
    attributes: commands.Attributes = {"distance": 90, "class": "skiff"}
    yield commands.Report(ids[0], [commands.Event(f"last-{kind}", kind, count, attributes) for kind, count in events])
    reason = "Lost a cargo when the server restarted"
    yield commands.Grant(
        ids[0], {"credits": 150}, idempotency_key="goodwill", reason=reason, correlation_id="ticket-1042"
    )
