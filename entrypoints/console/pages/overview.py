"""The overview. Each part is shown to the roles that could read it through the feed or the metrics."""

from datetime import timedelta
from typing import Any, Literal

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromQuery

from questledger.domain.ports.jobs import JobStore
from questledger.domain.services.audit.sweeps import Reconciliation, Sweeps
from questledger.domain.services.delivery.webhooks import Webhooks
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.stats import HOUR, Activity, Overview
from questledger.entrypoints.console.formatting import stamp, url
from questledger.entrypoints.console.request import ANY_ROLE, ConsoleRequest, paginate

# The hours in each period, and in one bar of its chart.
_PERIODS = {"day": (24, 1), "week": (168, 3), "month": (720, 12)}
_LAG_WORTH_TELLING = timedelta(seconds=30)


@get("/", needs=ANY_ROLE)
async def show_overview(
    request: ConsoleRequest,
    overview: FromDishka[Overview],
    queries: FromDishka[PlayerQueries],
    jobs: FromDishka[JobStore],
    webhooks: FromDishka[Webhooks],
    period: FromQuery[Literal["day", "week", "month"]] = "day",
    page: FromQuery[int] = 1,
) -> Response[str]:
    """Activity, payouts, refusals, delivery and reconciliation."""
    if not request.may("read_feed"):
        return request.redirect(url("/content"))
    hours, hours_a_bar = _PERIODS[period]
    rules, now = await queries.rules_and_time()
    activity = await overview.activity(hours)
    paid, taken = activity.totals["paid"], activity.totals["taken"]
    items = sorted(paid.keys() | taken.keys() | activity.totals["returned"].keys(), key=lambda id_: (-paid[id_], id_))
    health: dict[str, Any] = {}
    if request.may("read_metrics"):
        health = {"sweeps": await jobs.read(Reconciliation.NAME, Sweeps) or Sweeps(), "hooks": await webhooks.all()}
    behind = activity.uncounted_since
    return request.page(
        "overview",
        pack=rules.pack,
        now=now,
        period=period,
        totals=activity.totals,
        commands=activity.commands,
        bars=_bars(activity, hours_a_bar),
        hours_a_bar=hours_a_bar,
        payouts=paginate(items, page, 10),
        behind=behind if behind and now - behind > _LAG_WORTH_TELLING else None,
        **health,
    )


def _bars(activity: Activity, size: int) -> list[tuple[str, int]]:
    hourly = activity.hourly
    return [(stamp(activity.since + at * HOUR), sum(hourly[at : at + size])) for at in range(0, len(hourly), size)]


ROUTES = [show_overview]
