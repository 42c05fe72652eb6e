"""Installed outside the checkout, the package does the same job."""

import shutil
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.manual import ROOT
from tests.support.packaging import UV, run
from tests.support.servers import Server

PACKAGES = ["domain", "adapters", "entrypoints", "migrations"]


def files_in(folder):
    return {
        path.relative_to(folder) for name in PACKAGES for path in (folder / name).rglob("*.*") if path.suffix != ".pyc"
    }


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.slow)])
def test_an_installed_copy_is_whole_and_pays_a_contract(tmp_path, source):
    project, python = tmp_path / "project", tmp_path / "venv/bin/python"
    for name in PACKAGES:
        shutil.copytree(ROOT / name, project / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, project)
    if source == "wheel":
        run(UV, "build", "--wheel", cwd=project)
        (requirement,) = (project / "dist").glob("*.whl")
    else:
        run("git", "init", cwd=project)
        run("git", "add", ".", cwd=project)
        run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "all", cwd=project)
        requirement = f"git+{project.as_uri()}"
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    run(
        UV, "pip", "install", "--python", python, "--constraints", ROOT / "requirements.lock", requirement, cwd=tmp_path
    )
    shutil.rmtree(project)

    with Server(tmp_path, "--workers", 1, program=python.with_name("questledger")) as server:
        server.client.put("/v1/players/p1")
        contract = server.client.post("/v1/players/p1/contracts", json={"template_id": "intro"}).json()["contract"]
        server.client.post(f"/v1/players/p1/contracts/{contract['contract_instance_id']}/complete")

        assert server.client.get("/v1/players/p1").json()["items"] == {"credits": 50}
    installed = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "venv"}), "questledger")
    assert files_in(installed) == files_in(ROOT)
