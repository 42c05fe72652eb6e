"""The API reference, in a browser that can reach no other host."""

import pytest

from tests.support.browsers import chromium
from tests.support.servers import ADMIN_KEY, Server


@pytest.mark.slow
def test_a_request_can_be_tried_with_a_key_and_nothing_is_loaded_from_outside(tmp_path):
    outside, errors = [], []
    with Server(tmp_path, "--memory") as server, chromium() as browser:
        page = browser.new_page()
        page.route(
            lambda url: not url.startswith(f"{server.url}/"),
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", errors.append)

        page.goto(f"{server.url}/docs")
        page.locator(".auth-wrapper .authorize").click()
        page.locator(".modal-ux input").fill(ADMIN_KEY)
        page.locator(".modal-ux .authorize").click()
        page.locator(".modal-ux .btn-done").click()
        operation = page.locator("#operations-commands-register")
        operation.locator(".opblock-summary-control").click()
        operation.get_by_role("button", name="Try it out").click()
        operation.get_by_placeholder("player_id").fill("from-the-page")
        operation.locator("textarea").fill("{}")
        operation.get_by_role("button", name="Execute").click()

        assert operation.locator(".live-responses-table tbody .response-col_status").inner_text() == "200"
        assert server.client.get("/v1/players/from-the-page").is_success
    assert (outside, errors) == ([], [])
