"""What designers are told: templates, forecasts side by side, and a draft from upload to publish."""

import io
import json
import re
import zipfile

import pytest

from questledger.adapters.packs import parse_pack
from questledger.domain.services.packs.packs import Packs
from tests.support.browsers import hidden_fields, text_of
from tests.support.console import Desk, contract_of, path_of, send, site_with

pytestmark = pytest.mark.anyio

ITEMS = "items: {gold: {name: Gold}}\n"
TEMPLATES = """
templates:
  job: {name: Odd Job, cooldown: PT2H, reward: {items: {gold: 50}}}
  bonus: {name: Bonus, cooldown: PT9H, reward: {items: {gold: 1000}}}
  picky: {name: Picky, requires: {not: {items: {gold: {min: 0}}}}}
"""
PACK = ITEMS + TEMPLATES
GOLD = "at:templates.job.reward.items.gold"


@pytest.fixture
async def site(tmp_path):
    async with site_with(tmp_path, PACK) as site:
        yield site


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def reviewed(site, draft):
    """A draft's page, once its effects have been counted."""
    return site.admin.reads(path_of(draft) + "?effects=true")


async def in_force(site):
    return await (await site.get(Packs)).get()


async def test_a_template_shows_every_rule_and_can_be_paused_after_it_is_removed(site):
    rules = """
  duel:
    excludes: [job]
    auto_complete: true
    fail_on: {event: fled, where: {from: arena}}
    objectives: {bow: {event: bowed}, hit: {event: hit, mode: best, count: 9, after: bow, reset_on: [slip, trip]}}
"""
    (await site.api.post("/pack", content=PACK + rules)).raise_for_status()
    (await site.api.post("/pack?force=true", content=PACK)).raise_for_status()
    page = await site.admin.reads("/content/template?id=duel")
    for said in (
        "how it was in version 2",
        "Rules out Odd Job",
        "Fails on fled with from arena",
        "By itself",
        "Pause…",
    ):
        assert said in page
    assert "Only the best single event counts. Opens after Bow. Starts again on slip, or trip" in page
    assert "duel is paused" in (await site.admin.post("/content/pause", id="duel", reason="broken")).text


async def test_a_zipped_folder_is_the_pack_that_is_published(site):
    rich = TEMPLATES.replace("50", "60")
    junk = {
        "__MACOSX/pack/._items.yaml": "\0",
        "pack/.git/x.json": "{",
        "pack/notes.txt": "?",
        "pack/a.schema.json": "",
    }
    draft = await site.admin.upload(
        zipped({"../pack/items.YML": "\ufeff" + ITEMS, "pack\\q\\all.yaml": rich} | junk), "p.zip"
    )
    assert "changed templates.job.reward.items.gold 50 60" in text_of(draft.text)
    assert await in_force(site) == parse_pack(PACK)
    replies = [await site.admin.post(path_of(draft) + "/publish", reason="richer") for _ in range(2)]
    assert "Version 2 is in force." in replies[0].text and "No other was made" in replies[1].text
    assert await in_force(site) == parse_pack(ITEMS + rich)


async def test_a_broken_upload_names_its_faults_and_is_not_kept(site):
    broken = zipped({"a/items.yaml": ITEMS, "a/jobs.yaml": TEMPLATES.replace("gold: 50", "glod: 50")})
    for data, cause in [
        (broken, "a/jobs.yaml:3: templates.job.reward.items.glod"),
        (broken[:60], "cannot be unzipped"),
        (zipped({"notes.txt": "", "pack.zip": broken}), "holds no YAML or JSON file"),
        (zipped({str(number): "" for number in range(10_001)}), "more than 10,000 files"),
        (zipped({"big.yaml": " " * (16 * 2**20 + 1)}), "larger than 16 MiB when unzipped"),
    ]:
        reply = await site.admin.upload(data, "p.zip")
        assert reply.status_code == 422 and cause in text_of(reply.text) and "No draft yet" in reply.text
    assert "is not a zip file" in (await site.admin.upload(b"\x1f\x8b", "pack.tar.gz")).text


async def test_edited_numbers_are_caught_by_a_colleagues_publish_and_can_be_set_on_it(site):
    form = hidden_fields((await site.admin.client.get("/content/numbers")).text)
    first = await site.admin.post("/content/numbers", **form, **{GOLD: 70, "at:templates.job.cooldown": 120})
    path = "/content/numbers?draft=" + path_of(first).rpartition("/")[2]
    draft = path_of(await site.admin.post(path, **{"at:templates.job.cooldown": 90}))
    await site.api.post("/pack?reason=hotfix", content=(theirs := PACK.replace("1000", "10")))

    caught = await site.admin.post(f"{draft}/publish", reason="mine", force="on")

    assert await in_force(site) == parse_pack(theirs)
    assert "Nothing was published" in caught.text and "Publish" not in await reviewed(site, caught)
    assert "admin published version 2 (hotfix)" in text_of(caught.text)
    assert "overwrite templates.bonus.reward.items.gold" in text_of(caught.text)
    rebased = await site.admin.post(f"{draft}/rebase", onto=hidden_fields(caught.text)["onto"])
    await site.admin.post(path_of(rebased) + "/publish", reason="mine")
    assert await in_force(site) == parse_pack(theirs.replace("50", "70").replace("PT2H", "PT90M"))


async def test_a_file_from_an_older_version_is_caught_only_if_it_would_undo_something(site):
    exported = (await site.api.get("/pack")).json()["pack"]
    await site.api.post("/pack", content=PACK.replace("1000", "10"))
    stale = await site.admin.upload(json.dumps(exported).replace(": 50", ": 51"))
    merged = await site.admin.upload(json.dumps(exported).replace(": 50", ": 51").replace("1000", "10"))
    assert ["Publish" in await reviewed(site, each) for each in (stale, merged)] == [False, True]
    saved = await site.admin.client.get(path_of(merged) + "/file")
    assert (await site.api.post("/pack", content=saved.content)).json()["version"] == 3


async def test_warnings_and_effects_are_shown_and_an_unsafe_draft_must_be_forced(site):
    once = PACK.replace("cooldown: PT9H", "max_completions: 1")
    await site.api.post("/pack", content=once)
    await contract_of(site, "ant", "bonus", complete=True)
    draft = await site.admin.upload(
        once.replace("bonus:", "gift:").replace("Gold}", "Gold}, gem: {}") + "  dear: {requires: {items: {gem: 1}}}"
    )
    check, _, rest = (await reviewed(site, draft)).partition("What it changes")
    assert "pack.yaml:" in check and "(1 player)" in rest and "although this is unsafe" in rest
    refused = await site.admin.post(path_of(draft) + "/publish", reason="x")
    assert (refused.status_code, "Publish it anyway" in refused.text) == (422, True)
    assert "Version 3 is in force." in (await site.admin.post(path_of(draft) + "/publish", reason="x", force="on")).text


async def test_a_rollback_is_offered_once_its_effects_are_counted(site):
    await site.api.post("/pack", content=PACK.replace("Gold}", "Gold}, gem: {}"))
    await site.api.put("/players/ant")
    await send(site, "/players/ant/grants", items={"gem": 1})
    first, counted = [await site.admin.reads(f"/content/diff?old=2&new=1{more}") for more in ("", "&effects=true")]
    assert "removed items.gem" in first and "Count the players" in first and "Reason" not in first
    assert "(1 player)" in counted and "Reason Roll back" in counted


async def test_a_publish_whose_forecast_is_too_large_says_what_can_be_done_about_it(site):
    items = ITEMS.replace("gold:", "".join(f"gem_{number}: {{}}, " for number in range(400)) + "gold:")
    large = "profile: {worlds: 2000}\nexpectations: {rich: {mean: item_gold, at_least: 1, by_day: 75}}"
    draft = await site.admin.upload(items + TEMPLATES + large)
    said = text_of((await site.admin.post(path_of(draft) + "/publish", reason="x")).text)
    assert "expectations were not tested" in said and "Publish it anyway" in said and "fewer players" not in said


async def test_a_backtest_names_players_only_to_those_who_may_read_them(site):
    await contract_of(site, "ant", "job", complete=True)
    key = (await site.api.post("/keys", json={"name": "design", "role": "designer"})).json()["key"]
    designer = await Desk(site.app).sign_in(key)
    path = path_of(await designer.post("/content/numbers", **{GOLD: 80})) + "/backtest"
    theirs, admins = [text_of((await each.post(path, sample=9, days=1)).text) for each in (designer, site.admin)]
    assert "Gold gained 50 80 +30 +60.0%" in theirs and "Odd Job Gold 50 80" in theirs
    assert (" ant " in theirs, " ant " in admins) == (False, True)
    assert "runs from 1 to 20,000" in (await designer.post(path, sample=20_001, days=1)).text


async def test_what_moved_between_two_packs_is_named(site):
    form = hidden_fields((await site.admin.upload(PACK.replace("50", "90"))).text)
    page = await site.admin.reads(await site.admin.forecast(pack=form["pack"], against=1, worlds=4, days=1))
    moved = page.partition("What moved")[2].partition("between the packs")[0]
    assert "Gold earned" in moved and "_gold" not in moved and "0 expectations tested" in page


@pytest.mark.slow
async def test_a_comparison_on_clickhouse_takes_a_renamed_item_and_says_what_it_assumed(tmp_path):
    async with site_with(tmp_path, PACK, outcomes_url=f"chdb://{tmp_path}/outcomes") as site:
        await site.api.post("/templates/bonus/pause")
        draft = PACK.replace("gold", "coin").replace("50", "9") + "profile: {players: {keen: {}}}"
        form = hidden_fields((await site.admin.upload(draft)).text)
        path = await site.admin.forecast(pack=form["pack"], against=1)
        page, other = await site.admin.reads(path), await site.admin.reads(f"{path}?item=gold")
        new_name = await site.admin.reads(f"{path}?expression=earned_coin > 0&day=2")
        both = (await site.admin.client.get(f"{path}?expression=contracts_completed * 1.5 %2B played_minutes")).text
        sheet = await site.admin.client.get(f"{path}/csv?old=true")

    assert list((tmp_path / "outcomes").rglob("*outcome_chunks*"))
    assert "for 2 days" in page and "Not in this pack" in page
    assert "played by the players of Draft" in page and "was left out: Bonus." in page
    assert "Bonus never offered It was paused" in page
    assert (
        "Sources of Gold · Version 1 Cause Per player Share Odd Job" in other
        and "Bonus" not in other.partition("Ask a")[0].partition("The economy")[2]
    )
    assert page.count("Picky never offered Players met its `not` condition") == 2 and "world" not in page
    assert "No answer · Version 1" in new_name and "of 8 players · Draft" in new_name
    assert "earned_coin counts that day alone" in new_name
    old, new = [re.findall(r"<title>(.*?): (\d+)</title>", each) for each in both.split('class="columns"')[1:]]
    assert [label for label, _ in old] == [label for label, _ in new[: len(old)]]
    assert sum(int(count) for _, count in old) == 8
    assert "source,gold,job" in sheet.text
