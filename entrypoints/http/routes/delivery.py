"""Routes for the feed and webhooks."""

from typing import Annotated

from dishka.integrations.litestar import FromDishka
from litestar import delete, get, post
from litestar.params import FromPath, JSONBody, QueryParameter

from questledger.domain.services.delivery.feed import MAX_WAIT_S, Feed, FeedPage, Start
from questledger.domain.services.delivery.webhooks import (
    CreatedWebhook,
    DeadMessage,
    NewWebhook,
    Replay,
    Replayed,
    Webhooks,
    WebhookView,
)
from questledger.domain.views.paging import DEFAULT_LIMIT, Page
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.routes.players import Cursor, Limit
from questledger.entrypoints.shutdown import ShutdownSignal

WEBHOOKS = "/v1/webhooks"
WEBHOOK = WEBHOOKS + "/{webhook_id:str}"

Wait = Annotated[float, QueryParameter(ge=0, le=MAX_WAIT_S, description="How many seconds to wait for a first entry.")]
StartAt = Annotated[Start, QueryParameter(description="Where to begin when there is no cursor.")]
DeliveriesOnly = Annotated[bool, QueryParameter(description="Leave out entries that move no external items.")]
Inputs = Annotated[bool, QueryParameter(description="Include what each command was given, such as facts.")]


@get("/v1/feed")
async def read_feed(
    feed: FromDishka[Feed],
    shutdown: FromDishka[ShutdownSignal],
    cursor: Cursor = None,
    limit: Limit = DEFAULT_LIMIT,
    wait: Wait = 0,
    start: StartAt = "beginning",
    deliveries_only: DeliveriesOnly = False,
    inputs: Inputs = False,
) -> FeedPage:
    """Read every player's journal entries as one stream."""
    return await feed.read(cursor, limit, wait, start, deliveries_only, inputs, shutdown.begun)


@post(WEBHOOKS, status_code=200)
async def create_webhook(
    request: ApiRequest, webhooks: FromDishka[Webhooks], data: JSONBody[NewWebhook]
) -> CreatedWebhook:
    """Start sending journal entries to a URL. The reply has the only copy of the signing secret."""
    return await webhooks.create(data, request.user.actor)


@get(WEBHOOKS)
async def list_webhooks(webhooks: FromDishka[Webhooks]) -> Page[WebhookView]:
    """List the webhooks, with how far behind each is."""
    return Page(await webhooks.all(), None)


@get(WEBHOOK)
async def read_webhook(webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]) -> WebhookView:
    """Read one webhook."""
    return await webhooks.get(webhook_id)


@delete(WEBHOOK)
async def delete_webhook(request: ApiRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]) -> None:
    """Delete a webhook, with its waiting and dead messages."""
    await webhooks.delete(webhook_id, request.user.actor)


@post(WEBHOOK + "/resume", status_code=200)
async def resume_webhook(request: ApiRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]) -> WebhookView:
    """Enable a webhook, and retry its waiting messages now."""
    return await webhooks.resume(webhook_id, request.user.actor)


@post(WEBHOOK + "/rotate-secret", status_code=200)
async def rotate_webhook_secret(
    request: ApiRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str]
) -> CreatedWebhook:
    """Make a new signing secret. For a day, requests carry the old one's signature too."""
    return await webhooks.rotate_secret(webhook_id, request.user.actor)


@get(WEBHOOK + "/dead")
async def list_dead_messages(
    webhooks: FromDishka[Webhooks], webhook_id: FromPath[str], cursor: Cursor = None, limit: Limit = DEFAULT_LIMIT
) -> Page[DeadMessage]:
    """List the messages that used up their attempts."""
    return await webhooks.dead(webhook_id, cursor, limit)


@post(WEBHOOK + "/replay", status_code=200)
async def replay_dead_messages(
    request: ApiRequest, webhooks: FromDishka[Webhooks], webhook_id: FromPath[str], data: JSONBody[Replay]
) -> Replayed:
    """Send dead messages again."""
    return await webhooks.replay(webhook_id, data, request.user.actor)


ROUTES = [
    read_feed,
    create_webhook,
    list_webhooks,
    read_webhook,
    delete_webhook,
    resume_webhook,
    rotate_webhook_secret,
    list_dead_messages,
    replay_dead_messages,
]
