import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from questledger.adapters.packs import pack_schema
from questledger.entrypoints.cli.pack_files import check, init, schema
from questledger.entrypoints.cli.pack_odds import odds
from tests.support.live_pack import LIVE_PACK


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, *arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "file"), [((), "pack.yaml"), (("a/b",), "a/b/pack.yaml"), (("a/game.yml",), "a/game.yml")]
)
def test_init_writes_a_valid_pack_beside_its_schema(arguments, file):
    assert run(init, *arguments).exit_code == 0

    assert Path(file).read_text().startswith("# yaml-language-server: $schema=pack.schema.json\n")
    assert json.loads(Path(file).with_name("pack.schema.json").read_text()) == pack_schema()
    assert run(check, str(Path(file).parent)).output == "The pack is valid: 2 templates, 0 warnings.\n"


@pytest.mark.parametrize(("existing", "status"), [("pack.yaml", 1), ("pack.schema.json", 0)])
def test_init_never_overwrites(existing, status):
    Path(existing).write_text("mine")

    assert run(init).exit_code == status
    assert Path(existing).read_text() == "mine"


def test_init_names_a_path_that_it_cannot_write():
    Path("file").touch()

    assert "cannot write file" in run(init, "file").output


def test_check_fails_on_errors():
    Path("p.yaml").write_text("templates:\n  t: {board: mian}")
    cause = "unknown board 'mian'; did you mean 'main'?"

    text, report = run(check, "p.yaml"), run(check, "p.yaml", "--json")

    assert (text.exit_code, report.exit_code) == (1, 1)
    assert text.output == f"p.yaml:2: templates.t.board: {cause}\nThe pack is not valid: 1 error.\n"
    assert json.loads(report.output) == {
        "ok": False,
        "errors": [{"file": "p.yaml", "line": 2, "path": "templates.t.board", "cause": cause}],
        "warnings": [],
    }


def test_check_passes_with_warnings():
    Path("p.yaml").write_text("boards: {daily: }")

    result = run(check, "p.yaml")

    assert result.exit_code == 0
    assert "p.yaml:1: boards.daily: no template is on this board (warning)" in result.output


def test_schema_prints_the_schema():
    assert json.loads(run(schema).output) == pack_schema()


def test_odds_lists_nested_entries_and_mean_rolls():
    Path("pack.yaml").write_text(LIVE_PACK)

    lines = [" ".join(line.split()) for line in run(odds, "pack.yaml", "Banner").output.splitlines()]

    assert lines[1:3] == ["a roll on rare 0.6% 1.605% 62.3", "rare: 1 premium 0.15% 0.4013% 249.2"]
    assert json.loads(run(odds, "pack.yaml", "banner", "--json").output)[0]["nested"][0]["table_id"] == "rare"
