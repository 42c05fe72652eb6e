"""The OpenAPI document against the server that it describes."""

import re
import warnings

import pytest

from questledger.entrypoints.app import create_app
from questledger.entrypoints.settings import Settings
from tests.support.clusters import new_database
from tests.support.schemathesis_run import LAST, configuration, fuzz, populate, serve


@pytest.fixture(scope="module")
def server(postgres, migrated_template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("document")
    with new_database(postgres, migrated_template) as database_url, serve(folder, database_url) as server:
        server.known = populate(server)
        yield server


def test_creating_the_application_warns_of_nothing():
    with warnings.catch_warnings(action="error"):
        create_app(Settings(admin_key="key", test_clock=True))


def test_only_our_own_document_is_served(server):
    for path in ("/schema", "/schema/openapi.json", "/schema/swagger"):
        assert server.client.get(path).json()["code"] == "route_not_found"


def test_the_document_says_what_may_be_left_out_in_ways_that_generators_understand(server):
    document = server.client.get("/openapi.json").json()
    schemas = document["components"]["schemas"]
    bodies = {op["operationId"]: op.get("requestBody") for path in document["paths"].values() for op in path.values()}

    assert (bodies["complete"]["required"], bodies["freeze"]["required"]) == (False, True)
    assert schemas["FreezeBody"]["required"] == ["reason"]
    assert all(len(body["content"]) == 1 for body in bodies.values() if body)
    assert not any("default" in field for each in schemas.values() for field in each.get("properties", {}).values())


def test_path_parameters_are_listed_in_the_order_of_the_path(server):
    for path, item in server.client.get("/openapi.json").json()["paths"].items():
        for operation in item.values():
            listed = [each["name"] for each in operation.get("parameters", ()) if each["in"] == "path"]
            assert listed == re.findall(r"{(\w+)}", path)


def test_a_number_is_not_taken_for_a_time(server):
    assert server.client.get("/v1/players/p1/journal?since=2030").json()["code"] == "invalid_request"
    assert server.client.get("/v1/players/p1/journal?since=2001-01-01T00:00:00Z").json()["items"]


@pytest.mark.slow
def test_generated_requests_get_the_replies_that_the_document_describes(server, tmp_path):
    later = [word for name in LAST for word in ("--exclude-operation-id", name)]
    options = ["--seed", 1, "--max-examples", 2, "--phases", "fuzzing", *later]

    run = fuzz(server, tmp_path, configuration(server.known, pinned=True), *options)

    assert run.returncode == 0, run.stdout + run.stderr
    assert len(server.events("webhook_created")) == 1
