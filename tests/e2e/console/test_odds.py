import pytest

from tests.support.console import KEY, Desk, process

pytestmark = pytest.mark.anyio

BANNER = {"weight": 6, "tables": ["rare"], "pity": {"by": 90, "rises_from": 74, "step_percent": 6, "key": "star"}}
TABLES = {"banner": {"entries": [BANNER, {"weight": 994}]}, "rare": {"entries": [{"items": {"sword": 1}}, {}]}}


async def test_the_route_and_the_page_publish_soft_pity_and_nested_tables(tmp_path):
    async with process(tmp_path / "audit.log") as site:
        pack = {"items": {"sword": {}}, "reward_tables": TABLES}
        (await site.api.post("/pack?force=true", json=pack)).raise_for_status()

        star, _ = (await site.api.get("/pack/odds/banner")).json()
        page = await (await Desk(site.app).sign_in(KEY)).reads("/content/odds?q=banner")

    assert [round(each["mean_rolls"], 1) for each in (star, star["nested"][0]["odds"][0])] == [62.3, 124.6]
    for words in ("certain by roll 90", "6 points more a roll from roll 74", "counted as star", "62.3", "124.6"):
        assert words in page
