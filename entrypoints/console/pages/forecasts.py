"""The pages that run and read forecasts, and query stored scopes."""

import asyncio
import io
import secrets
from collections.abc import Collection, Mapping
from hashlib import blake2b
from typing import Any

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, FromQuery
from msgspec.structs import replace

from questledger.adapters.forecasts.csv_report import write_sheet
from questledger.adapters.forecasts.runs import ForecastRuns
from questledger.domain.content.conditions import Gate
from questledger.domain.content.expressions import reference
from questledger.domain.content.measures import day_scope
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import MAX_QUANTITY, ContentId
from questledger.domain.outcomes.answers import Query
from questledger.domain.outcomes.contexts import MAX_VERSION
from questledger.domain.ports.forecasts import FORECAST_NOT_FOUND, KEPT_RUNS, Run, RunStore
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.forecasts.groups import stored_days
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.simulation.study import studies_of
from questledger.entrypoints.console.drafts import Drafts
from questledger.entrypoints.console.findings import of_players, readable_groups
from questledger.entrypoints.console.formatting import name, url
from questledger.entrypoints.console.pages.content import pack_at
from questledger.entrypoints.console.questions import Asked, ask, day_note
from questledger.entrypoints.console.request import ConsoleRequest, Form, whole_number

_SIZES = (("worlds", "The number of players"), ("days", "The number of days"), ("seed", "The seed"))
_DRAFT = "draft:"


@get("/forecasts", needs="read_simulation")
async def list_forecasts(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    clock: FromDishka[Clock],
) -> Response[str]:
    """The latest runs, and the form that starts one."""
    rules, _ = await queries.rules_and_time()
    return request.page("forecasts", **await _list_context(store, drafts, rules, clock, {}))


@post("/forecasts", needs="upload_season")
async def start_forecast(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    runs: FromDishka[ForecastRuns],
    queries: FromDishka[PlayerQueries],
    packs: FromDishka[Packs],
    drafts: FromDishka[Drafts],
    repository: FromDishka[ContextRepository],
    clock: FromDishka[Clock],
    data: Form,
) -> Response[str]:
    """Play a version or a draft, alone or against another. Beside a capture, it plays as many days as that has."""
    rules, _ = await queries.rules_and_time()
    try:
        chosen = await _chosen(packs, drafts, rules, data)
        size: dict[str, Any] = {field: whole_number(data[field], label) for field, label in _SIZES if data.get(field)}
        if not 0 <= size.get("seed", 0) <= MAX_QUANTITY:
            raise INVALID_REQUEST(f"The seed runs from 0 to {MAX_QUANTITY:,}.")
        if capture := data.get("capture") or None:
            size["days"] = await stored_days(repository, capture)
        paused = () if "play_paused" in data else sorted(rules.paused)
        studies = await asyncio.to_thread(studies_of, [_closed(each, paused) for each in chosen.values()], **size)
        run_id = run_id_of(data)
        draft_id = data["pack"].removeprefix(_DRAFT) if data["pack"].startswith(_DRAFT) else None
        labelled = dict(zip(chosen, studies, strict=True))
        await runs.start(run_id, labelled, request.user.actor, draft_id, _notes(chosen, rules, paused), capture)
    except Refused as refused:
        problem, context = request.problem(refused), await _list_context(store, drafts, rules, clock, data)
        return request.page("forecasts", problem["status"], error=of_players(problem["detail"]), **context)
    return request.redirect(url(f"/forecasts/{run_id}"))


def run_id_of(form: Mapping[str, str]) -> str:
    """A form that is sent twice starts one run. If it was edited in between, it starts another."""
    return blake2b(msgspec.json.encode(form), digest_size=8).hexdigest()


@get("/forecasts/{run_id:str}", needs="read_simulation")
async def show_forecast(
    request: ConsoleRequest,
    store: FromDishka[RunStore],
    repository: FromDishka[ContextRepository],
    queries: FromDishka[PlayerQueries],
    clock: FromDishka[Clock],
    run_id: FromPath[str],
    item: FromQuery[str] = "",
) -> Response[str]:
    """A run's progress, and then its findings with the answer to a question."""
    run = await _run(store, run_id)
    state = run.state(clock())
    if state != "running" and request.headers.get("hx-trigger") == "progress":
        return request.redirect(url(f"/forecasts/{run.id}"))
    if state != "finished" or not (findings := await store.findings(run.id)):
        return request.page("forecast_progress", run=run, state=state, error=of_players(run.error or ""))
    pack, comparison = (await queries.rules_and_time())[0].pack, findings.comparison
    labels = run.packs if run.experiment else ["Live players", "Forecast"]
    gaps = findings.groups and readable_groups(findings.groups, labels, pack)
    if run.experiment:
        return request.page("arms", run=run, gaps=gaps, pack=pack)
    report = comparison.new if comparison else findings.report
    assert report
    reports = [comparison.old, report] if comparison else [report]
    names = {each.item_id: each.name for own in reports[::-1] for each in own.economies}
    item = item if item in names else next(iter(names), "")
    return request.page(
        "forecast",
        run=run,
        report=report,
        reports=reports,
        comparison=comparison,
        names=names,
        item=item,
        economies=[next((each for each in own.economies if each.item_id == item), None) for own in reports],
        factions=list(dict.fromkeys(id_ for own in reports[::-1] for id_ in own.standings)),
        example=reference(f"item_{item}") if item else "contracts_completed",
        asked=await _asked(request, repository, run) if "expression" in request.query_params else None,
        gaps=gaps,
        pack=pack,
    )


@get("/forecasts/{run_id:str}/csv", needs="read_simulation")
async def download_forecast(
    request: ConsoleRequest, store: FromDishka[RunStore], run_id: FromPath[str], old: FromQuery[bool] = False
) -> Response[bytes]:
    """Every figure of a finished run, or with `old`, those of the pack that it compares with."""
    run = await _run(store, run_id)
    if not (findings := await store.findings(run.id)):
        raise FORECAST_NOT_FOUND("This forecast has not finished.")
    result = findings.comparison.old if old and findings.comparison else findings.comparison or findings.report
    if result is None:
        raise FORECAST_NOT_FOUND(
            "A comparison of arms has no CSV. `questledger outcomes compare --json` has its figures."
        )
    await asyncio.to_thread(write_sheet, sheet := io.StringIO(newline=""), result)
    return request.download(f"forecast-{run.id}{'-old' * old}.csv", sheet.getvalue().encode("utf-8-sig"), "text/csv")


@get("/outcomes", needs="query_outcomes")
async def ask_outcomes(request: ConsoleRequest, repository: FromDishka[ContextRepository]) -> Response[str]:
    """The distribution of an expression over any stored scope."""
    asked = await _asked(request, repository, None)
    return request.page("outcomes", 422 if asked.error else 200, asked=asked)


async def _asked(request: ConsoleRequest, repository: ContextRepository, run: Run | None) -> Asked:
    form = request.query_params
    expression, given, day = (form.get(field, "") for field in ("expression", "given", "day"))
    try:
        places = _run_places(run, day) if run else _scope_places(form.get("scope_id", ""), form.get("version", ""))
        queries = {label: Query(scope, expression, given.strip() or None, at) for label, (scope, at) in places.items()}
        asked = await ask(repository, queries)
    except Refused as refused:
        asked = Asked(error=request.problem(refused)["detail"])
    if run:
        asked.error, asked.day_note = of_players(asked.error), day_note(day, expression, given)
        asked.sides = [replace(each, error=of_players(each.error)) for each in asked.sides]
    return asked


def _run_places(run: Run, day: str) -> dict[str, tuple[str, int | None]]:
    if day and not 1 <= whole_number(day, "The day") <= run.days:
        raise INVALID_REQUEST(f"This forecast has the days 1 to {run.days}.")
    suffix = f"_{day_scope(int(day))}" if day else ""
    stored = zip(run.packs, run.contexts, strict=True)
    return {label: (each.scope_id + suffix, each.context_version) for label, each in stored}


def _scope_places(scope: str, version: str) -> dict[str, tuple[str, int | None]]:
    number = whole_number(version, "The version") if version else None
    if number is not None and not 1 <= number <= MAX_VERSION:
        raise INVALID_REQUEST(f"A version is a number from 1 to {MAX_VERSION:,}.")
    return {scope: (scope, number)} if scope.strip() else {}


async def _chosen(packs: Packs, drafts: Drafts, rules: Rulebook, form: Mapping[str, str]) -> dict[str, Pack]:
    """The packs by label, the one to compare with first."""
    if not form.get("pack"):
        raise INVALID_REQUEST("Choose a version or a draft to play.")
    if form.get("against") == form["pack"]:
        raise INVALID_REQUEST("Choose two different packs to compare, or leave the comparison empty.")
    chosen = {}
    for value in filter(None, (form.get("against"), form["pack"])):
        if value.startswith(_DRAFT):
            draft, pack = await drafts.get(value.removeprefix(_DRAFT))
            chosen[draft.label] = pack
        else:
            version = whole_number(value, "A version")
            chosen[f"Version {version}"] = await pack_at(packs, rules, version)
    return chosen


def _closed(pack: Pack, template_ids: Collection[ContentId]) -> Pack:
    """A pack in which these templates are never offered, because each requires itself."""
    templates = dict(pack.templates)
    for id_ in templates.keys() & template_ids:
        own = templates[id_].requires
        templates[id_] = replace(templates[id_], requires=Gate(completed=(id_,), all=(own,) if own else ()))
    return replace(pack, templates=templates)


def _notes(chosen: Mapping[str, Pack], rules: Rulebook, left_out: Collection[ContentId]) -> list[str]:
    notes = []
    if len({msgspec.json.encode(each.profile) for each in chosen.values()}) > 1:
        used = next(label for label in reversed(list(chosen)) if chosen[label].profile)
        notes.append(f"The two profiles differ. Both packs were played by the players of {used}.")
    if rules.paused:
        paused = ", ".join(name(rules.pack.templates, id_) for id_ in sorted(rules.paused)[:10])
        fate = "left out" if left_out else "played as if resumed"
        notes.append(f"What was paused at the time was {fate}: {paused}{' and more' * (len(rules.paused) > 10)}.")
    return notes


async def _list_context(
    store: RunStore, drafts: Drafts, rules: Rulebook, clock: Clock, form: Mapping[str, str]
) -> dict[str, Any]:
    shown = {"runs": await store.all(), "drafts": await drafts.all(), "rules": rules, "now": clock(), "form": form}
    return shown | {"once": secrets.token_hex(8)}


async def _run(store: RunStore, run_id: str) -> Run:
    for run in await store.all():
        if run.id == run_id:
            return run
    raise FORECAST_NOT_FOUND(f"There is no such forecast. Only the latest {KEPT_RUNS} are kept.")


ROUTES = [list_forecasts, start_forecast, show_forecast, download_forecast, ask_outcomes]
