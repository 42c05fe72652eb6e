"""The players who gained the most of an item."""

from dishka.integrations.litestar import FromDishka
from litestar import Response, get
from litestar.params import FromQuery

from questledger.domain.refusals import INVALID_REQUEST, Refused
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.top import TopEarners
from questledger.entrypoints.console.request import ConsoleRequest, checked
from questledger.entrypoints.console.timeline import TimelineFilter

_LISTED = 25


@get("/top", needs="list_top_earners")
async def show_top(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    earners: FromDishka[TopEarners],
    item: FromQuery[str] = "",
) -> Response[str]:
    """The top earners. Its template and dates are those of a timeline's filter, to which each amount leads."""
    rules, _ = await queries.rules_and_time()
    filters, item = checked(dict(request.query_params), TimelineFilter), item or next(iter(rules.pack.items), "")
    page = {"pack": rules.pack, "item": item, "filters": filters}
    try:
        only = filters.resolved(rules.pack).journal_filter()
        if only.since and only.until and only.since >= only.until:
            raise INVALID_REQUEST("The first date is after the second. Swap them.")
        top = await earners.top(item, only.template_id, only.since, only.until, _LISTED) if item else None
    except Refused as refused:
        return request.refused("top", refused, **page)
    return request.page("top", top=top, **page)


ROUTES = [show_top]
