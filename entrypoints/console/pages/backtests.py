"""What recorded play would have been paid under a draft."""

import asyncio
from datetime import datetime, timedelta
from threading import Semaphore

from dishka.integrations.litestar import FromDishka
from litestar import Response, post
from litestar.params import FromPath

from questledger.adapters.forecasts import backtest_tables
from questledger.domain.content.pack import Pack
from questledger.domain.refusals import INVALID_REQUEST, OVERLOADED, Refused
from questledger.domain.services.backtests.backtest import Backtest
from questledger.domain.services.backtests.report import BacktestReport
from questledger.domain.services.queries.players import PlayerQueries
from questledger.entrypoints.console.drafts import Drafts
from questledger.entrypoints.console.findings import readable
from questledger.entrypoints.console.pages.drafts import DRAFT
from questledger.entrypoints.console.request import ConsoleRequest, Form, whole_number

MAX_SAMPLE = 20_000
MAX_DAYS = 3650
MAX_SECONDS = 60

_turn = Semaphore(1)


@post(DRAFT + "/backtest", needs="review_pack")
async def backtest_draft(
    request: ConsoleRequest,
    queries: FromDishka[PlayerQueries],
    drafts: FromDishka[Drafts],
    backtest: FromDishka[Backtest],
    draft_id: FromPath[str],
    data: Form,
) -> Response[str]:
    """Backtest a sample of players. Only a role that may read players is told who gains and loses most."""
    (draft, pack), (rules, now) = await drafts.get(draft_id), await queries.rules_and_time()
    page = {"draft": draft, "rules": rules, "form": data}
    try:
        sample = _within(data.get("sample", ""), "The number of players", MAX_SAMPLE)
        days = _within(data.get("days", ""), "The number of days", MAX_DAYS)
        report = await _in_turn(backtest, pack, now - timedelta(days), sample)
    except Refused as refused:
        return request.refused("backtest", refused, **page)
    sections = backtest_tables.sections_of(report)
    shown = [readable(each, pack) for each in sections if "Player" not in each.header or request.may("read_player")]
    return request.page("backtest", summary=backtest_tables.title_of(report)[1], sections=shown, **page)


async def _in_turn(backtest: Backtest, pack: Pack, since: datetime, sample: int) -> BacktestReport:
    if not _turn.acquire(blocking=False):
        raise OVERLOADED("Another backtest is under way. Try again when it has finished.")
    try:
        async with asyncio.timeout(MAX_SECONDS):
            return await backtest.run(pack, since, sample)
    except TimeoutError:
        advice = "Ask for fewer players, or run `questledger backtest`."
        raise INVALID_REQUEST(f"This takes more than {MAX_SECONDS} seconds, the limit here. {advice}") from None
    finally:
        _turn.release()


def _within(text: str, label: str, most: int) -> int:
    if not 1 <= (number := whole_number(text, label)) <= most:
        raise INVALID_REQUEST(f"{label} runs from 1 to {most:,}.")
    return number


ROUTES = [backtest_draft]
