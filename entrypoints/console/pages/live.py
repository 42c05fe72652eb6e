"""The pages that set captured players beside a forecast, and compare the arms of an experiment."""

import secrets

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromQuery

from questledger.adapters.forecasts.runs import SEASONS, ForecastRuns
from questledger.domain.content.expressions import reference
from questledger.domain.content.measures import measures_of
from questledger.domain.content.pack import Pack
from questledger.domain.outcomes.answers import Query
from questledger.domain.outcomes.contexts import Manifest
from questledger.domain.ports.forecasts import RunStore
from questledger.domain.ports.outcomes import OutcomeMaintenance
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.console.drafts import Drafts
from questledger.entrypoints.console.formatting import url
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.pages.forecasts import run_id_of
from questledger.entrypoints.console.request import ConsoleRequest, Form, paginate

# Captures are looked for among this many of the latest seasons.
_SEASONS_READ = 50


@get("/live", needs="read_simulation")
async def show_live(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    repository: FromDishka[ContextRepository],
    maintenance: FromDishka[OutcomeMaintenance],
    store: FromDishka[RunStore],
    drafts: FromDishka[Drafts],
    capture: FromQuery[str] = "",
    page: FromQuery[int] = 1,
) -> Response[str]:
    """A capture, with its players in each arm and the comparisons that were made of it. The default is the latest."""
    (rules, now), captures = await queries.rules_and_time(), await _captures(repository, maintenance)
    if capture and capture not in captures:
        return request.redirect(url("/live"), Notice("That capture is no longer stored.", "warn"))
    scope = capture or next(iter(captures), "")
    arms = await _arms(repository, scope, rules.pack) if scope else {}
    paged = paginate(list(arms), page, 4)
    return request.page(
        "live",
        captures=captures,
        scope=scope,
        paged=paged,
        players={
            id_: {arm: await _count(repository, scope, of) for arm, of in arms[id_].items()} for id_ in paged.rows
        },
        runs=[each for each in await store.all() if each.capture == scope],
        drafts=await drafts.all(),
        once=secrets.token_hex(8),
        rules=rules,
        now=now,
    )


@post("/live/arms", needs="upload_season")
async def compare_arms(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    repository: FromDishka[ContextRepository],
    runs: FromDishka[ForecastRuns],
    data: Form,
) -> Response[str]:
    """Compare two arms in the background, since that reads every outcome of every player."""
    scope, experiment, first, second = (data.get(name, "") for name in ("capture", "experiment", "first", "second"))
    if first == second:
        return request.redirect(url("/live", capture=scope), Notice("Choose two different arms to compare.", "warn"))
    arms = (await _arms(repository, scope, (await queries.rules_and_time())[0].pack)).get(experiment, {})
    if not {first, second} <= arms.keys():
        raise INVALID_REQUEST("The capture does not have those arms. Reload the page, and try again.")
    labelled = {f"Arm {arm}": arms[arm] for arm in (first, second)}
    await runs.compare_arms(run_id := run_id_of(data), scope, experiment, labelled, request.user.actor)
    return request.redirect(url(f"/forecasts/{run_id}"))


async def _captures(repository: ContextRepository, maintenance: OutcomeMaintenance) -> dict[str, tuple[Manifest, int]]:
    """The latest version of each capture with its days, newest first. Unlike a forecast, a capture has no seed."""
    seasons = {each.scope_id: each for each in await maintenance.list_versions() if each.scope_id == each.season_id}
    others = (each for id_, each in seasons.items() if id_ not in SEASONS)
    found = {}
    for manifest in sorted(others, key=lambda each: each.published_at, reverse=True)[:_SEASONS_READ]:
        meta = catalog.meta if (catalog := await repository.simulation(manifest)) else {}
        if "pack" in meta and "days" in meta and "seed" not in meta:
            found[manifest.scope_id] = manifest, meta["days"]
    return found


async def _arms(repository: ContextRepository, scope: str, pack: Pack) -> dict[str, dict[str, str]]:
    """By experiment and arm, the expression that holds for its players. It is empty for one newer than the capture."""
    stored = (await repository.find(scope)).stored_ids
    arms: dict[str, dict[str, str]] = {id_: {} for id_ in pack.experiments}
    for outcome_id, (family, *ids) in measures_of(Pack(experiments=pack.experiments), ()).items():
        if family == "arm" and outcome_id in stored:
            arms[ids[0]][ids[1]] = reference(outcome_id)
    return arms


async def _count(repository: ContextRepository, scope: str, expression: str) -> int:
    answer = await repository.query(Query(scope, f"{expression} > 0"))
    return round(answer.mean * answer.worlds)


ROUTES = [show_live, compare_arms]
