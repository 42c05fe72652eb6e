import asyncio
import io
import subprocess
import sys
import threading

import httpx
import pyarrow.parquet as pq
import pytest

from questledger.domain.services.forecasts import repository
from questledger.entrypoints.app import create_app
from questledger.entrypoints.http.routes import graphql, outcome_pages, outcome_transfers
from questledger.entrypoints.settings import Settings

pytestmark = pytest.mark.anyio

SEASON = b"wins_KC,rating\n12,1.5\n14,\n9,2.5\n13,0.25\n"
GAME = b"home_win;margin\nTRUE;3\nTRUE;7\nFALSE;-1\nFALSE;-4\n"
KEY = "an-admin-key-for-tests-of-outcomes"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return create_app(Settings(admin_key=KEY, audit_log=str(tmp_path_factory.mktemp("log") / "audit.log")))


@pytest.fixture
async def client(app):
    """A server in memory, with one season and game."""
    options = {"base_url": "http://server/v1/outcomes", "headers": {"authorization": f"Bearer {KEY}"}}
    async with app.lifespan(), httpx.AsyncClient(transport=httpx.ASGITransport(app), **options) as client:
        parts = {"nfl": SEASON, "g1": GAME, "/simulation": b'{"description": "Week 1"}'}
        assert (await client.post("/seasons/nfl", files=parts)).status_code == 201
        yield client


async def ask(client, expression, **fields):
    return await client.post("/query", json={"scope_id": "nfl", "expression": expression, **fields})


async def graph(client, document, **variables):
    return (await client.post("/graphql", json={"query": document, "variables": variables})).json()


async def test_a_season_and_its_game_answer_a_conditional_question(client):
    answer = (await ask(client, "wins_KC >= 13", given='outcome("home_win", scope="g1")')).json()

    assert (answer["worlds"], answer["probability"], answer["standard_error"]) == (2, 0.5, 0.5)
    assert answer["versions"] == {"nfl": 1, "g1": 1}
    assert answer["histogram"] == [{"low": 0, "high": 0, "count": 1}, {"low": 1, "high": 1, "count": 1}]
    assert "probability" not in (await ask(client, "wins_KC")).json()


@pytest.mark.parametrize(
    ("expression", "fields", "status", "code"),
    [
        ("wins_KC >", {}, 422, "invalid_expression"),
        ("wins_KD", {}, 422, "unknown_outcome"),
        ("rating", {}, 422, "undefined_result"),
        ("1", {"given": "False"}, 422, "empty_condition"),
        ("1", {"scope_id": "nba"}, 404, "context_not_found"),
        ("1", {"context_version": 10**18}, 404, "context_not_found"),
        ("1", {"scope_id": "\x00"}, 400, "invalid_ids"),
        ("1", {"bins": 0}, 400, "invalid_request"),
        ("1", {"gvien": "1"}, 400, "invalid_request"),
    ],
)
async def test_a_bad_question_gets_a_stable_code(client, expression, fields, status, code):
    reply = await ask(client, expression, **fields)

    assert (reply.status_code, reply.json()["code"]) == (status, code)


async def test_contexts_are_read_with_projection_and_pages(client, monkeypatch):
    page = (await client.get("/contexts/nfl", params={"outcome_id": "rating", "offset": 1, "limit": 2})).json()
    asked = {"scope_id": ["g1", "absent", "nfl"], "outcome_id": ["home_win", "wins_KC"]}
    bulk = (await client.get("/contexts", params=asked)).json()

    assert (page["outcome_ids"], page["values"], page["next_offset"]) == (["rating"], {"rating": [None, 2.5]}, 3)
    assert [each["values"] for each in bulk] == [{"home_win": [1, 1, 0, 0]}, {"wins_KC": [12, 14, 9, 13]}]
    monkeypatch.setattr(outcome_pages, "MAX_PAGE_VALUES", 7)
    assert (await client.get("/contexts/nfl?limit=4")).status_code == 413


async def test_an_export_uploads_as_a_new_version_and_the_old_one_can_be_pruned(client):
    exported = await client.get("/contexts/nfl/export", params={"format": "parquet"})
    uploaded = await client.post("/contexts/nfl", content=exported.content)
    pruned = await client.post("/prune", json={"keep": 1})

    assert pq.read_table(io.BytesIO(exported.content))["rating"].to_pylist() == [1.5, None, 2.5, 0.25]
    assert (uploaded.status_code, uploaded.json()["context_version"]) == (201, 2)
    assert [(each["scope_id"], each["context_version"]) for each in pruned.json()] == [("nfl", 1)]
    assert [each["scope_id"] for each in (await client.get("/versions")).json()] == ["g1", "nfl"]
    assert (await ask(client, "outcome('margin', scope='g1')")).json()["code"] == "mixed_world_sets"
    assert (await client.get("/contexts/g1/export?outcome_id=margin")).text == "margin\r\n3\r\n7\r\n-1\r\n-4\r\n"


async def test_the_files_of_a_form_are_joined_as_chains(client):
    chains = [f"lp__,é\n-9,80\n# Adaptation terminated\n-1,{n}\n".encode("cp1252") for n in (1, 2)]

    for route, scope in (("contexts", "one"), ("seasons", "two")):
        await client.post(f"/{route}/{scope}?encoding=cp1252", files=[(scope, chain) for chain in chains])

        assert (await client.get(f"/contexts/{scope}/export?outcome_id=é")).text.split() == ["é", "1", "2"]


async def test_a_bad_upload_publishes_nothing(client, monkeypatch):
    form = {"content-type": "multipart/form-data; boundary=x"}
    cut = b'--x\r\ncontent-disposition: form-data; name="nfl"\r\n\r\n' + SEASON
    replies = [
        await client.post("/contexts/nfl", content=SEASON, headers={"content-length": "999"}),
        await client.post("/contexts/nfl", files={"file": SEASON, "ignore": (None, "team")}),
        await client.post("/seasons/nfl", content=cut, headers=form),
        await client.post("/seasons/nfl", files={"nfl": SEASON, "g1": b"a\nx\n1\n"}),
    ]
    monkeypatch.setattr(outcome_transfers, "MAX_UPLOAD_BYTES", 9)
    replies.append(await client.post("/contexts/nfl", content=SEASON))

    assert [reply.status_code for reply in replies] == [400, 400, 400, 422, 413]
    assert replies[3].json()["detail"].startswith("g1: Line 2")
    assert len((await client.get("/versions")).json()) == 2


async def test_catalogs_are_written_read_and_discovered(client):
    template = {"outcome_id_template": "good_{team}", "expression": "wins_{team} >= 12"}

    written = await client.put("/templates", json={"templates": [template], "catalog_version": 0})

    assert written.json() == (await client.get("/templates")).json() == {"catalog_version": 1, "templates": [template]}
    assert (await client.get("/templates/good_{team}")).json() == template
    assert (await client.get("/templates/other")).status_code == 404
    assert (await client.get("/contexts/nfl/outcomes")).json()["outcomes"][-1]["outcome_id"] == "good_KC"
    assert (await client.get("/seasons/nfl/simulation")).json()["description"] == "Week 1"
    assert (await client.get("/seasons/g1/simulation")).status_code == 404
    assert (await ask(client, "good_KC")).json()["probability"] == 0.75


async def test_graphql_reads_and_evaluates_through_the_same_repository(client):
    reply = await graph(
        client,
        """query($games: [String!]) {
            seasonContext(seasonId: "nfl", gameIds: $games) {
                evaluate(expression: "wins_KC > 12", given: "outcome('margin', 'g1') < 5") { probability versions }
                games { scopeId outcomes { reference } values(outcomeIds: ["margin"], limit: 2) }
            }
            gameContext(gameId: "g1") { worlds outcomeIds evaluate(expression: "home_win") { histogram { count } } }
            absent: gameContext(gameId: "g1", contextVersion: 9) { worlds }
        }""",
        games=["g1", "g2"],
    )

    assert reply["data"] == {
        "seasonContext": {
            "evaluate": {"probability": 1 / 3, "versions": {"nfl": 1, "g1": 1}},
            "games": [
                {
                    "scopeId": "g1",
                    "outcomes": [{"reference": "home_win"}, {"reference": "margin"}],
                    "values": {"margin": [3, 7]},
                }
            ],
        },
        "gameContext": {
            "worlds": 4,
            "outcomeIds": ["home_win", "margin"],
            "evaluate": {"histogram": [{"count": 2}, {"count": 2}]},
        },
        "absent": None,
    }


async def test_graphql_reports_refusals_and_bounds_its_work(client, monkeypatch):
    document = '{ gameContext(gameId: "g1") { evaluate(expression: "margn") { mean } } }'

    (error,) = (await graph(client, document))["errors"]

    assert (error["extensions"]["code"], error["extensions"]["suggestions"]) == ("unknown_outcome", ["margin"])
    for bad in ("{ nope }", "{a" * 490 + "}" * 2, "{" + "__typename " * 2000 + "}", "mutation { a }"):
        assert (await graph(client, bad))["errors"]
    monkeypatch.setattr(graphql, "MAX_FIELDS", 1)
    assert (await graph(client, document))["errors"][0]["extensions"]["code"] == "query_too_large"


async def test_every_outcome_route_needs_a_key(client):
    for method, path in [("POST", "/query"), ("POST", "/graphql"), ("POST", "/contexts/x"), ("GET", "/versions")]:
        assert (await client.request(method, path, headers={"authorization": ""})).status_code == 401


async def test_the_ledger_answers_while_a_long_query_runs(client, monkeypatch):
    started, release, evaluate = threading.Event(), threading.Event(), repository.evaluate

    def slow(*arguments):
        started.set()
        assert release.wait(10)
        return evaluate(*arguments)

    await client.post("/contexts/big", content=b"x\n" + b"1\n2\n" * 50_000)
    monkeypatch.setattr(repository, "evaluate", slow)
    query = asyncio.create_task(ask(client, "x * 2", scope_id="big"))
    await asyncio.to_thread(started.wait, 10)

    registered = await client.put("http://server/v1/players/p1")

    assert registered.is_success
    assert not query.done()
    release.set()
    assert (await query).json()["mean"] == 3


def test_a_worker_starts_without_the_heavy_libraries():
    heavy = "{'pyarrow', 'pandas', 'strawberry', 'clickhouse_connect'}"
    script = f"import sys, questledger.entrypoints.app; print({heavy} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
