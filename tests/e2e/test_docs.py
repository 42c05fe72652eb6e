"""The manual's examples, run as written."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.manual import ROOT, blocks
from tests.support.servers import QUESTLEDGER, Server, environment, free_port, questledger


def run_python(page, port=8000, **variables):
    program = "\n".join(text for _, text in blocks(page, "python")).replace(":8000", f":{port}")
    assert "assert " in program
    subprocess.run([sys.executable, "-c", program], env=environment(**variables), check=True)


def test_the_readme_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    questledger("init")
    with Server(tmp_path, "--memory", "--pack", "pack.yaml", env=environment(QUESTLEDGER_ADMIN_KEY="")) as server:
        run_python("README.md", server.port)


def test_the_goals_example(tmp_path, monkeypatch):
    (tmp_path / "pack.yaml").write_text("".join(text for _, text in blocks("docs/goals.md", "yaml")))
    monkeypatch.chdir(tmp_path)
    run_python("docs/goals.md")


@pytest.mark.parametrize("page", ["docs/recipes.md", "tests/release/recipes.md"], ids=["present", "as released"])
def test_the_recipes(tmp_path, page):
    (tmp_path / "pack.yaml").write_text(blocks(page, "yaml")[0][1])
    with Server(tmp_path, "--memory", "--pack", "pack.yaml") as server:
        key = server.client.post("/v1/keys", json={"name": "match-server", "role": "game_server"}).json()["key"]

        run_python(page, QUESTLEDGER_URL=server.url, QUESTLEDGER_KEY=key)


def test_the_tutorial(tmp_path):
    steps = blocks("docs/tutorial.md", "sh", "text")
    script = "".join(text if language == "sh" else "echo @@@\n" for language, text in steps) + "wait\n"
    variables = environment(PATH=f"{QUESTLEDGER.parent}{os.pathsep}{os.environ['PATH']}", QUESTLEDGER_ADMIN_KEY="")
    command = ["bash", "-ec", script.replace("8000", str(free_port()))]

    with subprocess.Popen(
        command, cwd=tmp_path, env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as shell:
        try:
            printed = shell.communicate(timeout=100)[0]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)

    assert shell.returncode == 0, printed
    shown = [text for language, text in steps if language == "text"]
    for expected, output in zip(shown, printed.split("@@@\n")[:-1], strict=True):
        for line in expected.splitlines():
            assert re.search(".*".join(map(re.escape, line.split("…"))), output), (line, output)


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                    page.name,
                    anchor,
                )
