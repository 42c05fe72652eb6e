"""The pages about the pack: templates, prerequisites, odds and versions."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, FromQuery
from msgspec.structs import replace

from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.odds import flattened, odds_of
from questledger.domain.content.pack import Pack, Template
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId, content_id
from questledger.domain.services.packs.packs import UNKNOWN_PACK_VERSION, Packs
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.services.packs.publisher import Proposal, Publisher
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.console.formatting import url
from questledger.entrypoints.console.graph import NODE_HEIGHT, NODE_WIDTH, Graph
from questledger.entrypoints.console.request import ConsoleRequest, Form, paginate, reason_in

# A difference outside the templates, or a template before and after.
_Edit = Difference | tuple[ContentId, Template | None, Template | None]

# Rows for one table, with those nested in it.
_MAX_ODDS = 2000
_NODE = {"node_width": NODE_WIDTH, "node_height": NODE_HEIGHT}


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
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], pauses: FromDishka[Pauses], id: FromQuery[str] = ""
) -> Response[str]:
    """One template in words, with its place in the graph."""
    rules, now = await queries.rules_and_time()
    compiled = rules.template(id)
    pause = next((each for each in await pauses.all() if each.template_id == compiled.id), None)
    drawing = _graph(request, rules).drawing(compiled.id, 16)
    return request.page("template", compiled=compiled, pause=pause, drawing=drawing, now=now, **_NODE, **_about(rules))


@post("/content/pause", needs="pause_template")
async def pause_template(request: ConsoleRequest, pauses: FromDishka[Pauses], data: Form) -> Response[str]:
    """Stop issuing and paying a template."""
    paused = await pauses.pause(data.get("id", ""), request.user.actor, reason_in(data))
    return request.redirect(url("/content", q=paused.template_id))


@post("/content/resume", needs="resume_template")
async def resume_template(request: ConsoleRequest, pauses: FromDishka[Pauses], data: Form) -> Response[str]:
    """Issue and pay a template again."""
    await pauses.resume(data.get("id", ""), request.user.actor, reason_in(data))
    return request.redirect(url("/content"))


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
    return request.page("graph", paged=paged, drawings=drawings, marked=marked, q=q, **_NODE, **_about(rules))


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
    rules, now = await queries.rules_and_time()
    return request.page("versions", paged=paginate((await packs.versions())[::-1], page, 25), now=now, **_about(rules))


@get("/content/diff", needs="diff_versions")
async def show_diff(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    packs: FromDishka[Packs],
    publisher: FromDishka[Publisher],
    old: FromQuery[int],
    new: FromQuery[int],
    page: FromQuery[int] = 1,
) -> Response[str]:
    """What differs between two versions. From the one in force to an earlier one, it previews a rollback."""
    rules, _ = await queries.rules_and_time()
    versions = await packs.versions()
    for version in (old, new):
        _check_version(version, len(versions))
    tags = versions[old - 1].tag, versions[new - 1].tag
    if (edits := (kept := request.app.pack_cache).get(tags)) is None:
        edits = kept[tags] = _edits(await packs.get(old), await packs.get(new))
    effects = await publisher.effects(await packs.get(new)) if new < old == len(versions) else None
    paged = paginate(edits, page)
    differences = [difference for edit in paged.rows for difference in _differences(edit)]
    return request.page(
        "diff",
        paged=paged,
        differences=differences,
        old=old,
        new=new,
        effects=effects,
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
    await publisher.rollback(version, Proposal(request.user.actor, reason_in(data), based_on, "force" in data))
    return request.redirect(url("/content/versions"))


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


def _edits(old: Pack, new: Pack) -> list[_Edit]:
    """Templates are told apart by their bytes, which is quick. Only those of one page are compared by field."""
    encode = msgspec.json.Encoder().encode
    pairs = ((id_, old.templates.get(id_), new.templates.get(id_)) for id_ in old.templates | new.templates)
    rest = diff_packs(replace(old, templates={}), replace(new, templates={}))
    return [*rest, *(pair for pair in pairs if encode(pair[1]) != encode(pair[2]))]


def _differences(edit: _Edit) -> list[Difference]:
    if isinstance(edit, Difference):
        return [edit]
    id_, before, after = edit
    return diff_packs(*(Pack(templates={id_: each} if each else {}) for each in (before, after)))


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
