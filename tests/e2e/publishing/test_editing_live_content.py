"""Two people edit one pack, over HTTP, in the console and on the command line."""

import json
import os

import pytest
from click.testing import CliRunner
from litestar.testing import TestClient

from questledger.adapters.packs import parse_pack
from questledger.entrypoints.app import create_app
from questledger.entrypoints.cli.main import main
from questledger.entrypoints.settings import Settings
from tests.support.browsers import hidden_fields, text_of
from tests.support.servers import ADMIN_KEY, AUTH

PACK = "items: {gold: {}}\nfactions: {guild: {max: %d}}\ntemplates: {job: {reward: {items: {gold: 3}}}}\n"


def client_of(**settings):
    client = TestClient(create_app(Settings(admin_key=ADMIN_KEY, audit_log=os.devnull, **settings)))
    client.headers.update(AUTH)
    return client


@pytest.fixture
def client():
    with client_of(first_pack=parse_pack(PACK % 100)) as client:
        yield client


def earn(client, amount):
    client.put("/v1/players/p")
    body = {"faction_id": "guild", "amount": amount}
    client.post("/v1/players/p/reputation", json=body, headers={"idempotency-key": "k"}).raise_for_status()


def test_a_publish_or_rollback_from_an_earlier_version_is_refused(client):
    read = client.get("/v1/pack")
    first = {"if-match": read.headers["etag"]}
    published = client.post("/v1/pack", content=PACK % 200, headers=first)

    stale = [
        client.post("/v1/pack", content=PACK % 300, headers=first),
        client.post("/v1/pack", content=PACK % 300, headers={"if-match": '"anything"'}),
        client.post("/v1/pack", json=read.json()["pack"] | {"name": "Edited"}),
        client.post("/v1/pack/rollback", headers=first),
    ]
    retried = client.post("/v1/pack", content=PACK % 200, headers=first)
    rolled_back = client.post("/v1/pack/rollback", headers={"if-match": published.headers["etag"]})

    assert [(each.status_code, each.json()["code"]) for each in stale] == [(412, "stale_pack_version")] * 4
    assert "factions.guild.max" in stale[2].json()["detail"]
    assert (retried.json()["changed"], rolled_back.json()["version"]) == (False, 3)


def test_the_api_lists_effects_and_takes_force(client):
    earn(client, 90)

    review = client.post("/v1/pack/diff", content=PACK % 50).json()
    refusal = client.post("/v1/pack", content=PACK % 50)
    forced = client.post("/v1/pack", content=PACK % 50, params={"force": True}).json()

    assert [(each["kind"], each["players"]) for each in review["effects"]] == [("standings_cut", 1)]
    assert (refusal.status_code, refusal.json()["effects"], forced["effects"]) == (422, *[review["effects"]] * 2)


def test_the_console_rolls_back_only_what_was_previewed(client):
    client.post("/v1/pack", content=PACK % 1000)
    earn(client, 900)
    client.post("/console/sign-in", data={"key": ADMIN_KEY})

    def roll_back(preview, **form):
        form = hidden_fields(preview.text) | {"reason": "why"} | form
        return client.post("/console/content/versions/1/rollback", data=form)

    early = client.get("/console/content/diff?old=2&new=1&effects=true")
    client.post("/v1/pack", content=PACK % 2000)
    late = client.get("/console/content/diff?old=3&new=1&effects=true")

    assert "factions.guild (1 player)" in text_of(late.text)
    assert "Nothing was rolled back" in text_of(roll_back(early, force="on").text)
    assert client.get("/v1/pack").json()["version"] == 3
    assert [roll_back(late).status_code, roll_back(late, force="on").status_code] == [422, 200]
    assert client.get("/v1/pack").json()["version"] == 4


def test_an_exported_file_is_published_again_and_a_colleagues_copy_is_refused(database_url, tmp_path):
    def run(*arguments):
        return CliRunner().invoke(main, ["pack", *map(str, arguments), "--database-url", database_url])

    def edit(file, maximum):
        pack = json.loads(file.read_text())
        pack["factions"]["guild"]["max"] = maximum
        file.write_text(json.dumps(pack))
        return file

    first, mine, theirs = (tmp_path / name for name in ("first.yaml", "mine.json", "theirs.json"))
    first.write_text(PACK % 100)
    run("publish", first)
    run("get", "--output", mine)
    theirs.write_text(run("get").stdout)
    with client_of(database_url=database_url) as client:
        earn(client, 90)

    again = [run("publish", edit(mine, maximum)).stdout for maximum in (200, 300)]
    stale = run("publish", edit(theirs, 400))
    diff, unsafe = run("diff", edit(mine, 50)), run("publish", mine)

    assert again == ["Published version 2.\n", "Published version 3.\n"]
    assert (stale.exit_code, unsafe.exit_code, run("rollback", "--based-on", 2).exit_code) == (1, 1, 1)
    assert "Unsafe: factions.guild (1 player)" in diff.stdout and "--force" in unsafe.stderr
    assert run("publish", theirs, "--based-on", 3).stdout == "Published version 4.\n"
