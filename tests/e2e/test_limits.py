"""Each row of docs/limits.md, with its value and refusal taken from the page, under a cap on memory and time."""

import re
import resource
from pathlib import Path
from subprocess import CompletedProcess

import pytest

from tests.support.clusters import new_database
from tests.support.limits.bench import Bench
from tests.support.limits.trials import EXACT, PAST, UNNUMBERED
from tests.support.servers import Server, environment, questledger

pytestmark = pytest.mark.slow

MEMORY = (2**30, 2**30)
SECONDS = 20

PAGE = Path(__file__).parents[2] / "docs" / "limits.md"
ROWS = re.findall(r"^\| (.+) \| (\d.*) \| (.+) \|$", PAGE.read_text(encoding="utf-8"), re.MULTILINE)
TRIALS = EXACT | PAST | UNNUMBERED


def number(written):
    base, power, less, unit = re.fullmatch(r"([\d,]+)(?:\^(\d+))?( \D 1)?(?: ([MG])iB)?", written).groups()
    return int(base.replace(",", "")) ** int(power or 1) * {None: 1, "M": 2**20, "G": 2**30}[unit] - bool(less)


@pytest.fixture(scope="module")
def bench(postgres, migrated_template, tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    with new_database(postgres, migrated_template) as database_url:
        env = environment(QUESTLEDGER_DATABASE_URL=database_url)

        def run(*arguments):
            def cap():
                resource.setrlimit(resource.RLIMIT_DATA, MEMORY)

            return questledger(*arguments, env=env, cwd=folder, timeout=SECONDS, preexec_fn=cap)

        with Server(folder, "--workers", 1, "--no-worker", "--allow-private-webhooks", env=env) as server:
            server.client.timeout = SECONDS
            for worker in (workers := server.workers()):
                resource.prlimit(worker, resource.RLIMIT_DATA, MEMORY)
            yield Bench(server, database_url, folder, run)
            assert server.workers() == workers, "a worker died"


def test_the_page_and_the_trials_list_the_same_limits():
    rows = re.findall(r"^\| (?!What \|)([^|]+) \|", PAGE.read_text(encoding="utf-8"), re.MULTILINE)

    assert sorted(rows) == sorted(what for what, _, _ in ROWS) == sorted([*EXACT, *PAST, *UNNUMBERED])


@pytest.mark.parametrize(("what", "written", "refusal"), ROWS, ids=[what for what, _, _ in ROWS])
def test_a_limit_holds_as_the_page_states_it(bench, what, written, refusal):
    limit, is_page = number(written), refusal.endswith("on the page")
    if what in EXACT:
        within = TRIALS[what](bench, limit)
        assert within.is_success and (is_page or "errors" not in within.json()), within.text[:500]

    past = TRIALS[what](bench, limit + 1)

    if isinstance(past, CompletedProcess):
        cause = past.stderr + past.stdout
        assert past.returncode and "Traceback" not in cause and f"`{past.args[1]}" in refusal, cause
    elif is_page:
        cause = re.search(r'role="alert">(.*?)</p>', past.text, re.DOTALL)[1]
        assert f"{past.status_code}, on the page" == refusal, cause
    elif refusal == "in `errors`":
        cause = past.json()["errors"][0]["message"]
    else:
        cause = past.json().get("detail")
        assert f"{past.status_code} `{past.json().get('code')}`" == refusal, cause
    if what in PAST:
        assert written in cause or re.search(rf"\b{limit}\b", cause.replace(",", "")), cause
