"""The TypeScript client: its package in Node, and its bundle in Chromium."""

import json
import shutil
import subprocess
from datetime import UTC, datetime
from importlib.resources import files

import pytest
from standardwebhooks import Webhook

from tests.support.browsers import chromium
from tests.support.manual import ROOT, blocks
from tests.support.packaging import run
from tests.support.servers import ADMIN_KEY, environment

SOURCE = ROOT / "clients/typescript"
SECRET = "whsec_c2VjcmV0IG9mIHRoZSB0ZXN0"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A project that has installed the package, with the tests and the manual's examples compiled against it."""
    if not (SOURCE / "node_modules").exists():
        pytest.skip("The TypeScript client's tests need Node, and `make clients` once.")
    folder = tmp_path_factory.mktemp("typescript")
    package, project = folder / "package", folder / "project"
    shutil.copytree(SOURCE, package, ignore=shutil.ignore_patterns("node_modules", "dist"))
    (package / "node_modules").symlink_to(SOURCE / "node_modules")
    run("npm", "pack", cwd=package)
    shutil.copytree(SOURCE / "test", project)
    (project / "package.json").write_text('{"type": "module"}')
    (project / "manual.ts").write_text("\n".join(text for _, text in blocks("docs/clients.md", "ts")))
    run("npm", "install", "--offline", "--no-audit", *package.glob("*.tgz"), cwd=project)
    options = ["--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "--types", "node"]
    options += ["--typeRoots", SOURCE / "node_modules/@types"]
    subprocess.run([SOURCE / "node_modules/.bin/tsc", *options, *project.glob("*.ts")], cwd=project, check=True)
    return project


def node(project, *arguments, **variables):
    subprocess.run(["node", *arguments], cwd=project, env=environment(**variables), check=True, timeout=100)


@pytest.mark.parametrize("preamble", ["", "delete process.getBuiltinModule"], ids=["node:http", "fetch"])
def test_retries_against_scripted_replies(installed, preamble):
    node(installed, "--import", f"data:text/javascript,{preamble}", "retries.test.js")


def test_the_manuals_examples(installed, server):
    node(installed, "manual.js", QUESTLEDGER_URL=server.url, QUESTLEDGER_KEY=ADMIN_KEY)


def test_real_servers_of_which_one_is_killed_midway(installed, server, start_server):
    doomed, now, body = start_server(), datetime.now(UTC), '{"seq":7,"reason":"é"}'
    headers = {"Webhook-Id": "m1", "webhook-timestamp": str(int(now.timestamp()))}
    headers["webhook-signature"] = "v1,old " + Webhook(SECRET).sign("m1", now, body)
    given = {"url": server.url, "doomedUrl": doomed.url, "doomedGroup": doomed.process.pid, "key": ADMIN_KEY}
    given["webhook"] = {"secret": SECRET, "body": body, "headers": headers}

    node(installed, "server.test.js", GIVEN=json.dumps(given))

    assert doomed.process.wait(10) == -9


IN_A_PAGE = """async ([token, key]) => {
    const { Client } = await import("/questledger-client.js")
    const [game, backend] = [new Client("/", token), new Client("/", key)]
    await backend.grant("browser", { items: { gold: 2 } })
    const { value: change } = await game.stream("browser", { after: 1 }).next()
    const grants = [1, 2].map(() => game.grant("browser", { items: { gold: 9 } }).catch((error) => error.code))
    return [change.items, ...(await Promise.all(grants))]
}"""


def test_the_bundle_works_in_a_browser_where_a_token_never_batches(server):
    server.client.put("/v1/players/browser")
    token = server.client.post("/v1/players/browser/tokens", json={"scopes": ["read"]}).json()["token"]
    bundle = files("questledger.entrypoints") / "console/assets/questledger-client.js"
    with chromium() as browser:
        page, sent = browser.new_page(), []
        page.route("**/questledger-client.js", lambda route: route.fulfill(path=bundle))
        page.goto(f"{server.url}/healthz")
        page.on("request", lambda request: sent.append((request.headers.get("authorization"), request.url)))

        assert page.evaluate(IN_A_PAGE, [token, ADMIN_KEY]) == [{"gold": 2}, "forbidden", "forbidden"]

    paths = [url.rpartition("/")[2] for key, url in sent if key == f"Bearer {token}"]
    assert paths == ["stream?after=1", "grants", "grants"]
