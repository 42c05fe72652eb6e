"""Shipping a change: make a draft, review it, and publish it."""

import asyncio
import secrets
from itertools import islice
from typing import Any

import msgspec
from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.datastructures import UploadFile
from litestar.params import FromPath, FromQuery, MultipartBody
from msgspec.structs import replace

from questledger.adapters.packs.number_edits import changed_numbers, numbers_matching, with_numbers
from questledger.adapters.packs.uploads import read_upload
from questledger.domain.content.pack import Pack
from questledger.domain.ports.drafts import Draft
from questledger.domain.ports.forecasts import RunStore
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.packs.packs import UNKNOWN_PACK_VERSION, Packs
from questledger.domain.services.packs.publisher import EXPECTATIONS_FAILED, UNSAFE_CHANGE, Proposal, Publisher
from questledger.domain.services.packs.tags import STALE_PACK_VERSION, has_tag
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.simulation.study import FORECAST_TOO_LARGE
from questledger.entrypoints.console.drafts import Drafts
from questledger.entrypoints.console.edits import differences_in, edits_between
from questledger.entrypoints.console.findings import of_players
from questledger.entrypoints.console.formatting import counted, url
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.pages.content import effects_shown, published
from questledger.entrypoints.console.request import ConsoleRequest, Form, paginate, reason_in
from questledger.entrypoints.http.routes.packs import MAX_PACK_BYTES, check_in_turn

DRAFT = "/content/drafts/{draft_id:str}"
# Comes before a path in the name of a field.
_NUMBER = "at:"
_NUMBERS_LISTED = 100
_FORCIBLE = {each.name for each in (EXPECTATIONS_FAILED, UNSAFE_CHANGE, FORECAST_TOO_LARGE)}
_NOT_TESTED = (
    "Its expectations were not tested: their forecast needs more time or memory than this server allows. "
    "Try again when the server is less busy, or download the draft and run `questledger pack publish`."
)


@get("/content/drafts", needs="review_pack")
async def list_drafts(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    packs: FromDishka[Packs],
    clock: FromDishka[Clock],
) -> Response[str]:
    """The drafts, and the ways to make one."""
    return request.page("drafts", **await _list_context(queries, drafts, packs, clock))


@post("/content/drafts", needs="review_pack", request_max_body_size=MAX_PACK_BYTES + 2**12)
async def upload_draft(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    packs: FromDishka[Packs],
    clock: FromDishka[Clock],
    data: MultipartBody[dict[str, Any]],
) -> Response[str]:
    """Check a file or a zipped folder, and keep it if it has no faults."""
    upload, name = data.get("file"), ""
    try:
        if not (isinstance(upload, UploadFile) and upload.filename):
            raise INVALID_REQUEST("Choose a YAML, JSON or zip file.")
        name = "".join(filter(str.isprintable, upload.filename))[:80]
        checked = await check_in_turn(read_upload, await upload.read(), name)
        draft = await drafts.upload(checked, name, request.user.actor)
    except Refused as refused:
        return request.refused("drafts", refused, name=name, **await _list_context(queries, drafts, packs, clock))
    return request.redirect(_url(draft))


@get("/content/numbers", needs="review_pack")
async def show_numbers(
    request: ConsoleRequest, queries: FromDishka[PlayerQueries], drafts: FromDishka[Drafts], packs: FromDishka[Packs]
) -> Response[str]:
    """The numbers of a draft or of the version in force, as a form."""
    return request.page("numbers", **await _numbers_context(request, queries, drafts, packs, {}))


@post("/content/numbers", needs="review_pack")
async def save_numbers(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    packs: FromDishka[Packs],
    data: Form,
) -> Response[str]:
    """Make a draft with the numbers that were changed."""
    context = await _numbers_context(request, queries, drafts, packs, data)
    pack, parent = context["edited"], context["draft"]
    typed = {field.removeprefix(_NUMBER): text for field, text in data.items() if field.startswith(_NUMBER)}
    try:
        if not (changed := await asyncio.to_thread(changed_numbers, pack, typed)):
            raise INVALID_REQUEST("No number was changed.")
        checked = await check_in_turn(with_numbers, pack, changed)
    except Refused as refused:
        return request.refused("numbers", refused, **context)
    edited = changed if parent is None else None if parent.numbers is None else parent.numbers | changed
    name = parent.name if parent else "edited numbers"
    draft = await drafts.add(checked, name, request.user.actor, context["based_on"], edited)
    return request.redirect(_url(draft), Notice(f"Saved {counted(len(changed), 'number')}. Nothing is published yet."))


@get(DRAFT, needs="review_pack")
async def show_draft(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    packs: FromDishka[Packs],
    publisher: FromDishka[Publisher],
    runs: FromDishka[RunStore],
    clock: FromDishka[Clock],
    draft_id: FromPath[str],
    page: FromQuery[int] = 1,
    effects: FromQuery[bool] = False,
) -> Response[str]:
    """A draft's check, its differences from the version in force and its effects, with the ways to try and ship it."""
    (draft, pack), (rules, _) = await drafts.get(draft_id), await queries.rules_and_time()
    versions = await packs.versions()
    key = (draft.id, versions[rules.version - 1].tag)
    if (edits := (kept := request.app.pack_cache).get(key)) is None:
        edits = kept[key] = await asyncio.to_thread(edits_between, rules.pack, pack)
    paged = paginate(edits, page)
    return request.page(
        "draft",
        draft=draft,
        rules=rules,
        pack=pack,
        is_in_force=versions[-1].digest == draft.digest,
        conflict=await drafts.conflict(draft.based_on, pack),
        paged=paged,
        differences=differences_in(paged.rows),
        **await effects_shown(request, publisher, pack if effects else None),
        runs=[each for each in await runs.all() if each.draft_id == draft.id],
        once=secrets.token_hex(8),
        now=clock(),
    )


@get(DRAFT + "/file", needs="review_pack")
async def download_draft(
    request: ConsoleRequest, drafts: FromDishka[Drafts], draft_id: FromPath[str]
) -> Response[bytes]:
    """A draft as one pack file."""
    draft, pack = await drafts.get(draft_id)
    text = msgspec.json.format(msgspec.json.encode(replace(pack, based_on=draft.based_on)))
    return request.download(f"draft-{draft.id}.json", text, "application/json")


@post(DRAFT + "/rebase", needs="review_pack")
async def rebase_draft(
    request: ConsoleRequest, drafts: FromDishka[Drafts], packs: FromDishka[Packs], draft_id: FromPath[str], data: Form
) -> Response[str]:
    """Base a draft on the later version that was shown: set its numbers there, or else keep all of its content."""
    (draft, pack), tag, actor = await drafts.get(draft_id), data.get("onto", ""), request.user.actor
    if draft.numbers is None:
        return request.redirect(_url(await drafts.base_on(draft, pack, tag, actor)))
    checked = await check_in_turn(with_numbers, await _pack_tagged(packs, tag), draft.numbers)
    return request.redirect(_url(await drafts.add(checked, draft.name, actor, tag, draft.numbers)))


@post(DRAFT + "/publish", needs="publish_pack")
async def publish_draft(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    publisher: FromDishka[Publisher],
    draft_id: FromPath[str],
    data: Form,
) -> Response[str]:
    """Publish exactly this draft, if the version that it is based on is still in force."""
    draft, pack = await drafts.get(draft_id)
    try:
        proposal = Proposal(request.user.actor, reason_in(data), [draft.based_on], "force" in data)
        return published(request, await publisher.publish(pack, proposal))
    except Refused as refused:
        problem = request.problem(refused)
    if problem["code"] == STALE_PACK_VERSION.name:
        return request.redirect(_url(draft), Notice("Nothing was published: the pack changed meanwhile.", "warn"))
    rules, _ = await queries.rules_and_time()
    error = _NOT_TESTED if problem["code"] == FORECAST_TOO_LARGE.name else of_players(problem["detail"])
    shown = {"error": error, "can_force": problem["code"] in _FORCIBLE, "form": data}
    return request.page("draft_refused", problem["status"], draft=draft, rules=rules, **shown)


def _url(draft: Draft) -> str:
    return url(f"/content/drafts/{draft.id}")


async def _list_context(queries: PlayerQueries, drafts: Drafts, packs: Packs, clock: Clock) -> dict[str, Any]:
    (rules, _), versions = await queries.rules_and_time(), await packs.versions()
    shipped = {each.digest: each.version for each in versions}
    rows = [(each, shipped.get(each.digest), not has_tag(versions[-1], each.based_on)) for each in await drafts.all()]
    return {"rules": rules, "rows": rows, "now": clock()}


async def _numbers_context(
    request: ConsoleRequest, queries: PlayerQueries, drafts: Drafts, packs: Packs, form: dict[str, str]
) -> dict[str, Any]:
    asked, (rules, _) = request.query_params, await queries.rules_and_time()
    if draft_id := asked.get("draft"):
        draft, pack = await drafts.get(draft_id)
        based_on = draft.based_on
    else:
        # The form names the version that it showed, which may no longer be in force.
        draft, based_on = None, form.get("based_on") or (await packs.versions())[-1].tag
        pack = await _pack_tagged(packs, based_on)
    q, page = asked.get("q", "").strip(), asked.get("page", "")
    number = max(1, int(page)) if page.isdecimal() and len(page) < 9 else 1
    # One more than the page needs shows whether there is a next.
    found = await asyncio.to_thread(lambda: list(islice(numbers_matching(pack, q), number * _NUMBERS_LISTED + 1)))
    shown = {"rules": rules, "draft": draft, "based_on": based_on, "q": q, "form": form, "prefix": _NUMBER}
    return shown | {"edited": pack, "paged": paginate(found, number, _NUMBERS_LISTED)}


async def _pack_tagged(packs: Packs, tag: str) -> Pack:
    for each in await packs.versions():
        if each.tag == tag:
            return await packs.get(each.version)
    raise UNKNOWN_PACK_VERSION("That version of the pack is not known. Reload the page.")


ROUTES = [
    list_drafts,
    upload_draft,
    show_numbers,
    save_numbers,
    show_draft,
    download_draft,
    rebase_draft,
    publish_draft,
]
