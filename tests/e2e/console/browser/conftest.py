"""Chromium on one server. Any console error or policy violation fails the test."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.support.browsers import chromium
from tests.support.servers import ADMIN_KEY, Server

expect.set_options(timeout=20_000)


class Elsewhere(BaseHTTPRequestHandler):
    """Another site. It serves one page, and answers every webhook with one status."""

    def do_GET(self):
        self.answer(200, self.server.page.encode())

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.server.taken += self.server.status == 200
        self.answer(self.server.status, b"")

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("content-type", "text/html")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def elsewhere(page):
    with ThreadingHTTPServer(("127.0.0.1", 0), Elsewhere) as site:
        site.status, site.taken, site.url = 500, 0, f"http://127.0.0.1:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        page.close()  # It may still be fetching from the site.
        site.shutdown()


@pytest.fixture(scope="package")
def browser():
    with chromium() as browser:
        yield browser


def is_fault(message):
    # htmx logs these two when its page is left during a request. A request that fails logs another as well.
    return message.type in ("error", "warning") and message.text not in ("htmx:afterRequest", "htmx:sendAbort")


@pytest.fixture
def page(browser):
    context, faults = browser.new_context(viewport={"width": 1280, "height": 800}, ignore_https_errors=True), []
    page = context.new_page()
    page.faults = faults
    page.on("console", lambda message: is_fault(message) and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    yield page
    context.close()
    assert faults == []


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("browser"), "--memory", "--allow-private-webhooks") as server:
        yield server


@pytest.fixture
def desk(page, server):
    """Signed in, on the sample pack whichever test ran before."""
    server.client.post("/v1/pack/rollback?force=true", json={"version": 1}).raise_for_status()
    page.goto(f"{server.url}/console/players")
    page.get_by_label("Key").fill(ADMIN_KEY)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{server.url}/console/players")
    return SimpleNamespace(api=server.client, url=f"{server.url}/console")
