"""The pages of keys and webhooks."""

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from questledger.domain.ports.access import ApiKey, Role
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refused
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.delivery.webhooks import NewWebhook, Replay, Webhooks
from questledger.entrypoints.console.formatting import url
from questledger.entrypoints.console.request import ConsoleRequest, Form, checked, paginate, whole_number

_WEBHOOK = "/webhooks/{webhook_id:str}"


@get("/keys", needs="list_keys")
async def list_keys(request: ConsoleRequest, keys: FromDishka[Keys], page: FromQuery[int] = 1) -> Response[str]:
    """The keys in force, then those that were revoked."""
    return request.page("keys", paged=paginate(await _in_order(keys), page), form={})


@post("/keys", needs="create_key")
async def create_key(request: ConsoleRequest, keys: FromDishka[Keys], data: Form) -> Response[str]:
    """Make a key, and show its secret this once."""
    try:
        role = checked(data.get("role"), Role)
        made = await keys.create(data.get("name", ""), role, request.user.actor, request.user.request_id)
    except Refused as refused:
        return request.refused("keys", refused, paged=paginate(await _in_order(keys), 1), form=data)
    return request.page("keys", paged=paginate(await _in_order(keys), 1), form={}, made=made)


@post("/keys/{name:str}/revoke", needs="revoke_key")
async def revoke_key(request: ConsoleRequest, keys: FromDishka[Keys], name: FromPath[str]) -> Response[str]:
    """Revoke a key, with its sessions and player tokens."""
    await keys.revoke(name, request.user.actor, request.user.request_id)
    return request.redirect(url("/keys"))


@get("/webhooks", needs="list_webhooks")
async def list_webhooks(request: ConsoleRequest, webhooks: FromDishka[Webhooks]) -> Response[str]:
    """Every webhook, and how far behind it is."""
    return request.page("webhooks", hooks=await webhooks.all(), form={})


@post("/webhooks", needs="create_webhook")
async def create_webhook(request: ConsoleRequest, webhooks: FromDishka[Webhooks], data: Form) -> Response[str]:
    """Add a webhook, and show its signing secret this once."""
    asked = {"url": data.get("url", ""), "start": data.get("start", "now"), "deliveries_only": "only" in data}
    try:
        made = await webhooks.create(checked(asked | {"inputs": "inputs" in data}, NewWebhook), request.user.actor)
    except Refused as refused:
        return request.refused("webhooks", refused, hooks=await webhooks.all(), form=data)
    return request.page("webhooks", hooks=await webhooks.all(), form={}, made=made)


@get(_WEBHOOK, needs="list_dead_messages")
async def show_webhook(
    request: ConsoleRequest,
    webhooks: FromDishka[Webhooks],
    clock: FromDishka[Clock],
    webhook_id: FromPath[str],
    cursor: FromQuery[str | None] = None,
    queued: FromQuery[int | None] = None,
) -> Response[str]:
    """One webhook, with its dead deliveries."""
    hook, dead = await webhooks.get(webhook_id), await webhooks.dead(webhook_id, cursor, 50)
    return request.page("webhook", hook=hook, dead=dead, queued=queued, now=clock())


@post(_WEBHOOK + "/replay", needs="replay_dead_messages")
async def replay_dead(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str], data: Form
) -> Response[str]:
    """Send one dead delivery again, or all."""
    asked = {"positions": [whole_number(data["position"], "A position")]} if "position" in data else {}
    replayed = await webhooks.replay(webhook_id, checked(asked, Replay), request.user.actor)
    return request.redirect(url(f"/webhooks/{webhook_id}", queued=replayed.queued))


@post(_WEBHOOK + "/resume", needs="resume_webhook")
async def resume_webhook(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]
) -> Response[str]:
    """Enable a webhook, and try what waits now."""
    await webhooks.resume(webhook_id, request.user.actor)
    return request.redirect(url(f"/webhooks/{webhook_id}"))


@post(_WEBHOOK + "/delete", needs="delete_webhook")
async def delete_webhook(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]
) -> Response[str]:
    """Stop sending, and forget what waits."""
    await webhooks.delete(webhook_id, request.user.actor)
    return request.redirect(url("/webhooks"))


async def _in_order(keys: Keys) -> list[ApiKey]:
    return sorted(await keys.all(), key=lambda key: (key.revoked_at is not None, key.name))


ROUTES = [
    list_keys,
    create_key,
    revoke_key,
    list_webhooks,
    create_webhook,
    show_webhook,
    replay_dead,
    resume_webhook,
    delete_webhook,
]
