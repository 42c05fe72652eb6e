"""An operator's work: an HTTPS proxy, forms from other sites, keys and webhooks."""

import re
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from tests.support.browsers import button, refused_with, send
from tests.support.servers import ADMIN_KEY, eventually
from tests.support.tls import serve_tls


class Proxy(BaseHTTPRequestHandler):
    """Ends TLS, and passes each request on under the server's own host name, as nginx does by default."""

    def do_GET(self):
        forwarded = {"x-forwarded-proto": "https", "x-forwarded-host": self.headers["host"]}
        headers = {name: value for name, value in self.headers.items() if name.lower() not in self.server.dropped}
        upstream = HTTPConnection(self.server.upstream)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        upstream.request(self.command, self.path, body, headers | forwarded)
        reply = upstream.getresponse()
        self.send_response_only(reply.status)
        for name, value in reply.getheaders():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.read())
        upstream.close()

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.mark.slow
def test_the_console_works_behind_an_https_proxy(page, server, tmp_path):
    server.client.put("/v1/players/proxied")
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        # Without Sec-Fetch-Site, as from an older browser, a form's origin is compared with the forwarded host.
        proxy.upstream, proxy.dropped = server.url.removeprefix("http://"), {"host", "sec-fetch-site"}
        proxy.handle_error = lambda *_: None  # Chromium drops its first connection, for the unknown certificate.
        serve_tls(proxy, tmp_path / "proxy")
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        requested, origin = [], f"https://127.0.0.1:{proxy.server_port}"
        page.on("request", lambda request: requested.append(request.url))
        page.goto(f"{origin}/console/players/proxied/do/freeze")
        page.get_by_label("Key").fill(ADMIN_KEY)
        page.keyboard.press("Enter")
        page.get_by_label("Reason").fill("Through the proxy")
        send(page, "Preview")
        button(page, "Confirm").click()
        expect(page.get_by_role("status")).to_contain_text("Done.")
        cookies = page.context.cookies()
        button(page, "Sign out").click()
        expect(page.get_by_role("status")).to_contain_text("signed out")
        page.close()  # The browser fetches the icon after the load event, and must not find the proxy gone.
        proxy.shutdown()
    assert server.client.get("/v1/players/proxied").json()["frozen"]
    assert cookies and all(each["secure"] and each["httpOnly"] for each in cookies)
    assert all(url.startswith(origin) for url in requested)


def test_a_form_on_another_site_changes_nothing(page, desk, elsewhere):
    desk.api.put("/v1/players/target")
    fields = '<input name="reason" value="x"><input name="once" value="1"><button>Win</button>'
    elsewhere.page = f'<form method="post" action="{desk.url}/players/target/do/freeze">{fields}</form>'
    page.goto(elsewhere.url)
    with refused_with(page, 403):
        button(page, "Win").click()
    expect(page.get_by_role("alert")).to_contain_text("sent from another site")
    assert "frozen" not in desk.api.get("/v1/players/target").json()


@pytest.mark.slow
def test_an_admin_makes_and_revokes_a_key_and_replays_a_dead_delivery(page, desk, elsewhere):
    page.goto(f"{desk.url}/keys")
    page.get_by_label("Name").fill("night shift")
    button(page, "Make the key").press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Name")).to_be_focused()
    page.get_by_label("Name").fill("night-shift")
    button(page, "Make the key").dblclick()
    bearer = {"authorization": f"Bearer {page.get_by_label('Secret').input_value()}"}
    assert desk.api.get("/v1/pack", headers=bearer).status_code == 200
    page.get_by_text("Revoke…").click()
    button(page, "Revoke night-shift").click()
    expect(page.locator(".badge.bad")).to_have_text("revoked")
    assert desk.api.get("/v1/pack", headers=bearer).status_code == 401

    hook = desk.api.post("/v1/webhooks", json={"url": elsewhere.url, "retry_seconds": []}).json()["id"]
    desk.api.put("/v1/players/undelivered")
    eventually(lambda: desk.api.get(f"/v1/webhooks/{hook}").json()["dead"])
    page.goto(f"{desk.url}/webhooks")
    page.get_by_label("URL").fill(f"{elsewhere.url}/second")
    send(page, "Add")
    expect(page.get_by_label("Secret")).to_have_value(re.compile("whsec_"))
    page.get_by_role("link", name=elsewhere.url, exact=True).click()
    expect(page.get_by_role("link", name="undelivered, entry 1")).to_be_visible()
    elsewhere.status = 200
    button(page, "Replay").click()
    expect(page.get_by_role("status")).to_contain_text("1 delivery queued")
    eventually(lambda: elsewhere.taken)
    page.get_by_text("Delete…").click()
    button(page, "Delete this webhook").click()
    page.wait_for_url("**/webhooks")
    (second,) = desk.api.get("/v1/webhooks").json()["items"]
    desk.api.delete(f"/v1/webhooks/{second['id']}")
