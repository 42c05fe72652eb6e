"""The pages that run and read forecasts, and query stored worlds."""

import asyncio
import re
import secrets
from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, MultipartBody

from questledger.adapters.forecasts.runs import ForecastRuns
from questledger.adapters.packs import PACK_FORMAT
from questledger.domain.content.expressions import reference
from questledger.domain.content.measures import day_scope
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import MAX_QUANTITY
from questledger.domain.outcomes.answers import Answer, Query
from questledger.domain.outcomes.contexts import MAX_VERSION
from questledger.domain.ports.forecasts import FORECAST_NOT_FOUND, KEPT_RUNS, Run, RunStore
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.simulation.study import studies_of
from questledger.entrypoints.console.formatting import url
from questledger.entrypoints.console.pages.content import pack_at
from questledger.entrypoints.console.request import ConsoleRequest, whole_number
from questledger.entrypoints.http.routes.packs import MAX_PACK_BYTES

_NAMES_SHOWN = 40
_SIZES = (("worlds", "The number of players"), ("days", "The number of days"), ("seed", "The seed"))


@get("/forecasts", needs="read_simulation")
async def list_forecasts(
    request: ConsoleRequest, store: FromDishka[RunStore], queries: FromDishka[PlayerQueries], clock: FromDishka[Clock]
) -> Response[str]:
    """The latest runs, and the form that starts one."""
    rules, _ = await queries.rules_and_time()
    return request.page("forecasts", **await _list_context(store, rules, clock, {}))


@post("/forecasts", needs="upload_season", request_max_body_size=MAX_PACK_BYTES)
async def start_forecast(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    runs: FromDishka[ForecastRuns],
    queries: FromDishka[PlayerQueries],
    packs: FromDishka[Packs],
    clock: FromDishka[Clock],
    data: MultipartBody[dict[str, Any]],
) -> Response[str]:
    """Play a version or an uploaded draft, alone or against another version."""
    rules, _ = await queries.rules_and_time()
    form = {name: value for name, value in data.items() if isinstance(value, str)}
    try:
        chosen = await _chosen(packs, rules, form, data.get("draft"))
        size: dict[str, Any] = {name: whole_number(form[name], label) for name, label in _SIZES if form.get(name)}
        if not 0 <= size.get("seed", 0) <= MAX_QUANTITY:
            raise INVALID_REQUEST(f"The seed runs from 0 to {MAX_QUANTITY:,}.")
        studies = await asyncio.to_thread(studies_of, list(chosen.values()), **size)
        # A form that is sent twice starts one run. If it was edited in between, it starts another.
        run_id = blake2b(msgspec.json.encode((form, chosen)), digest_size=8).hexdigest()
        await runs.start(run_id, dict(zip(chosen, studies, strict=True)), request.user.actor)
    except Refused as refused:
        return request.refused("forecasts", refused, **await _list_context(store, rules, clock, form))
    return request.redirect(url(f"/forecasts/{run_id}"))


@get("/forecasts/{run_id:str}", needs="read_simulation")
async def show_forecast(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    clock: FromDishka[Clock],
    run_id: FromPath[str],
    item: FromQuery[str] = "",
) -> Response[str]:
    """A run's progress, and then its findings."""
    run = await _run(store, run_id)
    state = run.state(clock())
    if state != "running" and request.headers.get("hx-trigger") == "progress":
        return request.redirect(url(f"/forecasts/{run.id}"))
    if state != "finished" or not (findings := await store.findings(run.id)):
        return request.page("forecast_progress", run=run, state=state)
    comparison = findings.comparison
    report = comparison.new if comparison else findings.report
    assert report
    reports = [comparison.old, report] if comparison else [report]
    names = {each.item_id: each.name for own in reports[::-1] for each in own.economies}
    item = item if item in names else next(iter(names), "")
    economies = [next((each for each in own.economies if each.item_id == item), None) for own in reports]
    example = reference(f"item_{item}") if item else "contracts_completed"
    shown = {"names": names, "item": item, "economies": economies, "example": example}
    return request.page("forecast", run=run, report=report, reports=reports, comparison=comparison, **shown)


@get("/outcomes", needs="query_outcomes")
async def ask_outcomes(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    repository: FromDishka[ContextRepository],
    run: FromQuery[str] = "",
    scope_id: FromQuery[str] = "",
    version: FromQuery[str] = "",
    day: FromQuery[str] = "",
    expression: FromQuery[str] = "",
    given: FromQuery[str] = "",
) -> Response[str]:
    """The distribution of an expression, over each pack of a run or over any stored scope."""
    found = await _run(store, run) if run else None
    context: dict[str, Any] = {"run": found, "answers": {}, "outcomes": None}
    try:
        places = _places(found, scope_id, version, day)
        if places:
            stored = (await repository.find(*list(places.values())[-1])).stored_ids
            typed = re.split(r"\W", expression.strip()[-200:])[-1].lower()
            near = [each for each in stored if typed in each.lower()] or list(stored)
            context["outcomes"] = ([reference(each) for each in near[:_NAMES_SHOWN]], len(stored))
        answers: dict[str, Answer] = context["answers"]
        for label, (asked, at) in places.items() if expression.strip() else ():
            answers[label] = await repository.query(Query(asked, expression, given.strip() or None, at))
    except Refused as refused:
        return request.refused("outcomes", refused, **context)
    return request.page("outcomes", **context)


def _places(run: Run | None, scope: str, version: str, day: str) -> dict[str, tuple[str, int | None]]:
    if run:
        if day and not 1 <= whole_number(day, "The day") <= run.days:
            raise INVALID_REQUEST(f"This forecast has the days 1 to {run.days}.")
        suffix = f"_{day_scope(int(day))}" if day else ""
        stored = zip(run.packs, run.contexts, strict=False)
        return {label: (each.scope_id + suffix, each.context_version) for label, each in stored}
    number = whole_number(version, "The version") if version else None
    if number is not None and not 1 <= number <= MAX_VERSION:
        raise INVALID_REQUEST(f"A version is a number from 1 to {MAX_VERSION:,}.")
    return {scope: (scope, number)} if scope.strip() else {}


async def _chosen(packs: Packs, rules: Rulebook, form: Mapping[str, str], draft: object) -> dict[str, Pack]:
    """The packs by label, the one to compare with first."""
    chosen = {}
    upload = draft if isinstance(draft, UploadFile) and draft.filename else None
    for field in ("against",) if upload else ("against", "pack"):
        if form.get(field):
            version = whole_number(form[field], "A version")
            if (label := f"Version {version}") in chosen:
                raise INVALID_REQUEST("Choose two different versions to compare, or leave the comparison empty.")
            chosen[label] = await pack_at(packs, rules, version)
    if upload:
        name = "".join(filter(str.isprintable, upload.filename))[:80]
        chosen[f"Draft {name}"] = (await asyncio.to_thread(PACK_FORMAT.parse, await upload.read(), name)).value
    if not chosen:
        raise INVALID_REQUEST("Choose a version to play, or upload a draft.")
    return chosen


async def _list_context(store: RunStore, rules: Rulebook, clock: Clock, form: Mapping[str, str]) -> dict[str, Any]:
    once = secrets.token_hex(8)
    return {"runs": await store.all(), "latest": rules.version, "now": clock(), "form": form, "once": once}


async def _run(store: RunStore, run_id: str) -> Run:
    for run in await store.all():
        if run.id == run_id:
            return run
    raise FORECAST_NOT_FOUND(f"There is no such forecast. Only the latest {KEPT_RUNS} are kept.")


ROUTES = [list_forecasts, start_forecast, show_forecast, ask_outcomes]
