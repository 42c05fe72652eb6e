"""The pages about the pack: templates, prerequisites, odds and versions."""

import asyncio
from collections.abc import Mapping
from itertools import islice
from typing import Any

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from questledger.domain.content.odds import flattened, odds_of
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.ports.packs import Published
from questledger.domain.refusals import Refused
from questledger.domain.services.packs.packs import UNKNOWN_PACK_VERSION, Packs
from questledger.domain.services.packs.pauses import Pauses, Pausing
from questledger.domain.services.packs.publisher import Proposal, Publisher
from questledger.domain.services.packs.tags import STALE_PACK_VERSION
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.console.edits import differences_in, edits_between
from questledger.entrypoints.console.formatting import url
from questledger.entrypoints.console.graph import Graph
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.request import ConsoleRequest, Form, paginate, reason_in

# Rows for one table, with those nested in it.
_MAX_ODDS = 2000


@get("/content", needs="read_pack")
async def list_templates(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    pauses: FromDishka[Pauses],
    q: FromQuery[str] = "",
    board: FromQuery[str] = "",
    page: FromQuery[int] = 1,
) -> Response[str]:
    """The templates in force, under those that are paused."""
    rules, now = await queries.rules_and_time()
    templates = [rules.templates[id_] for id_ in _matching(rules.pack.templates, q)]
    paged = paginate([each for each in templates if board in ("", each.board_id)], page)
    return request.page("templates", paged=paged, q=q, board=board, pauses=await pauses.all(), now=now, **_about(rules))


@get("/content/template", needs="read_pack")
async def show_template(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    pauses: FromDishka[Pauses],
    packs: FromDishka[Packs],
    id: FromQuery[str] = "",
    version: FromQuery[int | None] = None,
) -> Response[str]:
    """One template in words, with its place in the graph. A removed one is shown as it last was, up to `version`."""
    rules, now = await queries.rules_and_time()
    source = await _rules_with(packs, rules, id, min(version or rules.version, rules.version))
    compiled = source.template(id)
    return request.page(
        "template",
        compiled=compiled,
        board=source.boards[compiled.board_id].board,
        pause=next((each for each in await pauses.all() if each.template_id == compiled.id), None),
        drawing=_graph(request, rules).drawing(compiled.id, 16),
        removed_after=None if source is rules else source.version,
        now=now,
        rules=rules,
        pack=source.pack,
    )


async def _rules_with(packs: Packs, rules: Rulebook, template_id: str, latest: int) -> Rulebook:
    if (id_ := rules.id_of("templates", template_id)) not in rules.templates:
        for version in range(latest, 0, -1):
            if id_ in (pack := await packs.get(version)).templates:
                return await asyncio.to_thread(Rulebook, pack, version)
    return rules


@post("/content/pause", needs="pause_template")
async def pause_template(request: ConsoleRequest, pauses: FromDishka[Pauses], data: Form) -> Response[str]:
    """Stop issuing and paying a template."""
    paused = await pauses.pause(data.get("id", ""), request.user.actor, reason_in(data))
    return request.redirect(url("/content", q=paused.template_id), _pause_notice(paused))


@post("/content/resume", needs="resume_template")
async def resume_template(request: ConsoleRequest, pauses: FromDishka[Pauses], data: Form) -> Response[str]:
    """Issue and pay a template again."""
    resumed = await pauses.resume(data.get("id", ""), request.user.actor, reason_in(data))
    return request.redirect(url("/content"), _pause_notice(resumed))


def _pause_notice(result: Pausing) -> Notice:
    state = "paused" if result.paused else "resumed"
    return Notice(f"It is {state}.") if result.changed else Notice(f"Nothing was done: it was already {state}.", "warn")


@get("/content/graph", needs="read_pack")
async def show_graph(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], q: FromQuery[str] = "", page: FromQuery[int] = 1
) -> Response[str]:
    """The chains of prerequisites, a few to a page. A search centres each on its first match."""
    rules, _ = await queries.rules_and_time()
    graph, found = _graph(request, rules), set(_matching(rules.pack.templates, q))
    exact = content_id(q)
    matches = ([exact] if exact in chain else [id_ for id_ in chain if id_ in found] for chain in graph.chains)
    paged = paginate([ids[0] for ids in matches if ids], page, 6)
    drawings = [graph.drawing(centre) for centre in paged.rows]
    marked = found if q.strip() else ()
    return request.page("graph", paged=paged, drawings=drawings, marked=marked, q=q, **_about(rules))


@get("/content/odds", needs="read_odds")
async def show_odds(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], q: FromQuery[str] = "", page: FromQuery[int] = 1
) -> Response[str]:
    """The odds of each reward table."""
    rules, _ = await queries.rules_and_time()
    every = rules.pack.reward_tables
    long = any(len(table.entries) > 100 for table in every.values())
    paged = paginate(_matching(every, q), page, 1 if long else 10)
    odds = {id_: list(islice(flattened(odds_of(every[id_], rules.pack)), _MAX_ODDS + 1)) for id_ in paged.rows}
    return request.page("odds", paged=paged, odds_by_table=odds, most=_MAX_ODDS, q=q, **_about(rules))


@get("/content/versions", needs="list_pack_versions")
async def list_versions(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], packs: FromDishka[Packs], page: FromQuery[int] = 1
) -> Response[str]:
    """Every version, newest first."""
    rules, _ = await queries.rules_and_time()
    return request.page("versions", paged=paginate((await packs.versions())[::-1], page, 25), **_about(rules))


@get("/content/diff", needs="diff_versions")
async def show_diff(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    packs: FromDishka[Packs],
    publisher: FromDishka[Publisher],
    old: FromQuery[int],
    new: FromQuery[int],
    page: FromQuery[int] = 1,
    effects: FromQuery[bool] = False,
) -> Response[str]:
    """What differs between two versions. From the one in force to an earlier one, it previews a rollback."""
    rules, _ = await queries.rules_and_time()
    versions = await packs.versions()
    for version in (old, new):
        _check_version(version, len(versions))
    tags = versions[old - 1].tag, versions[new - 1].tag
    if (edits := (kept := request.app.pack_cache).get(tags)) is None:
        edits = kept[tags] = await asyncio.to_thread(edits_between, await packs.get(old), await packs.get(new))
    is_rollback = new < old == len(versions) and bool(edits) and request.may("rollback_pack")
    paged = paginate(edits, page)
    return request.page(
        "diff",
        paged=paged,
        differences=differences_in(paged.rows),
        old=old,
        new=new,
        is_rollback=is_rollback,
        **await effects_shown(request, publisher, await packs.get(new) if is_rollback and effects else None),
        based_on=tags[0],
        **_about(rules),
    )


@post("/content/versions/{version:int}/rollback", needs="rollback_pack")
async def roll_back(
    request: ConsoleRequest,
    packs: FromDishka[Packs],
    publisher: FromDishka[Publisher],
    version: FromPath[int],
    data: Form,
) -> Response[str]:
    """Publish an earlier version again, if the previewed one is still in force. Sent twice, it makes one version."""
    _check_version(version, len(await packs.versions()))
    based_on = [data["based_on"]] if "based_on" in data else []
    proposal = Proposal(request.user.actor, reason_in(data), based_on, "force" in data)
    try:
        return published(request, await publisher.rollback(version, proposal))
    except Refused as refused:
        if refused.refusal.code != STALE_PACK_VERSION.name:
            raise
    latest = (await packs.versions())[-1]
    text = f"Nothing was rolled back: {latest.actor} published version {latest.version} meanwhile. Review it again."
    return request.redirect(url("/content/diff", old=latest.version, new=version), Notice(text, "warn"))


async def effects_shown(request: ConsoleRequest, publisher: Publisher, pack: Pack | None) -> dict[str, Any]:
    """The effects of publishing a pack, or why it is refused. They may read every player, so a page asks later."""
    try:
        return {"effects": await publisher.effects(pack) if pack else None, "fault": None}
    except Refused as refused:
        return {"effects": [], "fault": request.problem(refused)["detail"]}


def published(request: ConsoleRequest, result: Published) -> Response[str]:
    """The list of versions, with what a publish did."""
    version, actor = result.current.version, result.current.actor
    done = Notice(f"Version {version} is in force.")
    already = Notice(f"Version {version}, by {actor}, has this content and is in force. No other was made.", "warn")
    return request.redirect(url("/content/versions"), done if result.changed else already)


async def pack_at(packs: Packs, rules: Rulebook, version: int) -> Pack:
    """The content of a version. That of the one in force needs no read."""
    _check_version(version, rules.version)
    return rules.pack if version == rules.version else await packs.get(version)


def _check_version(version: int, latest: int) -> None:
    if not 1 <= version <= latest:
        raise UNKNOWN_PACK_VERSION(f"The pack has the versions 1 to {latest}.")


def _about(rules: Rulebook) -> dict[str, Any]:
    return {"rules": rules, "pack": rules.pack}


def _matching(section: Mapping[ContentId, Any], text: str) -> list[ContentId]:
    text = text.strip().lower()
    return [id_ for id_, each in section.items() if text in id_ or text in (each.name or "").lower()]


def _graph(request: ConsoleRequest, rules: Rulebook) -> Graph:
    if (graph := (kept := request.app.pack_cache).get(rules.version)) is None:
        graph = kept[rules.version] = Graph(rules.pack)
    assert isinstance(graph, Graph)
    return graph


ROUTES = [
    list_templates,
    show_template,
    pause_template,
    resume_template,
    show_graph,
    show_odds,
    list_versions,
    show_diff,
    roll_back,
]
