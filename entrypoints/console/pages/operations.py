"""The pages of keys and webhooks."""

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromPath, FromQuery

from questledger.domain.ports.access import ApiKey, Role
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refused
from questledger.domain.services.access.keys import Keys
from questledger.domain.services.delivery.webhooks import NewWebhook, Replay, Webhooks
from questledger.entrypoints.console.formatting import counted, url
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.request import ConsoleRequest, Form, checked, paginate, whole_number

_WEBHOOK = "/webhooks/{webhook_id:str}"
_PAGES_BACK = 40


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
    return request.redirect(url("/keys"), Notice(f"The key {name} is revoked."))


@get("/webhooks", needs="list_webhooks")
async def list_webhooks(request: ConsoleRequest, webhooks: FromDishka[Webhooks]) -> Response[str]:
    """Every webhook, and how far behind it is."""
    return request.page("webhooks", hooks=await webhooks.all(), form={})


@post("/webhooks", needs="create_webhook")
async def create_webhook(request: ConsoleRequest, webhooks: FromDishka[Webhooks], data: Form) -> Response[str]:
    """Add a webhook, and show its signing secret this once."""
    asked = {"url": data.get("url", ""), "start": data.get("start", "now"), "deliveries_only": "only" in data}
    if "again" not in data and any(each.url == data.get("url", "").strip() for each in await webhooks.all()):
        return request.page("webhooks", 409, hooks=await webhooks.all(), form=data, is_repeat=True)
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
    cursors: FromQuery[str] = "",
) -> Response[str]:
    """One webhook, with its dead deliveries. `cursors` has those of the latest pages seen, this one's last."""
    return request.page("webhook", **await _webhook_page(webhooks, webhook_id, cursors.split()), now=clock())


@post(_WEBHOOK + "/rotate-secret", needs="rotate_webhook_secret")
async def rotate_secret(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], clock: FromDishka[Clock], webhook_id: FromPath[str]
) -> Response[str]:
    """Make a new signing secret, and show it this once."""
    made = await webhooks.rotate_secret(webhook_id, request.user.actor)
    return request.page("webhook", **await _webhook_page(webhooks, webhook_id, []), now=clock(), made=made)


@post(_WEBHOOK + "/replay", needs="replay_dead_messages")
async def replay_dead(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str], data: Form
) -> Response[str]:
    """Send one dead delivery again, or all."""
    asked = {"positions": [whole_number(data["position"], "A position")]} if "position" in data else {}
    replayed = await webhooks.replay(webhook_id, checked(asked, Replay), request.user.actor)
    queued = Notice(f"{counted(replayed.queued, 'delivery', 'deliveries')} queued to be sent again.")
    notice = queued if replayed.queued else Notice("Nothing was queued: that is no longer dead.", "warn")
    return request.redirect(url(f"/webhooks/{webhook_id}"), notice)


@post(_WEBHOOK + "/resume", needs="resume_webhook")
async def resume_webhook(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]
) -> Response[str]:
    """Enable a webhook, and try what waits now."""
    waiting = (await webhooks.resume(webhook_id, request.user.actor)).lag_entries
    tried = f"Trying {counted(waiting, 'delivery', 'deliveries')} now, which uses up no attempt. Reload for the result."
    return request.redirect(url(f"/webhooks/{webhook_id}"), Notice(tried if waiting else "Nothing is waiting."))


@post(_WEBHOOK + "/delete", needs="delete_webhook")
async def delete_webhook(
    request: ConsoleRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]
) -> Response[str]:
    """Stop sending, and forget what waits."""
    await webhooks.delete(webhook_id, request.user.actor)
    return request.redirect(url("/webhooks"), Notice("The webhook is deleted."))


async def _webhook_page(webhooks: Webhooks, webhook_id: str, cursors: list[str]) -> dict[str, object]:
    hook, dead = await webhooks.get(webhook_id), await webhooks.dead(webhook_id, cursors[-1] if cursors else None, 50)
    return {"hook": hook, "dead": dead, "cursors": cursors[-_PAGES_BACK:]}


async def _in_order(keys: Keys) -> list[ApiKey]:
    return sorted(await keys.all(), key=lambda key: (key.revoked_at is not None, key.name))


ROUTES = [
    list_keys,
    create_key,
    revoke_key,
    list_webhooks,
    create_webhook,
    show_webhook,
    rotate_secret,
    replay_dead,
    resume_webhook,
    delete_webhook,
]
