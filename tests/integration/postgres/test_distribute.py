"""What `distribute` does with no Citus. tests/citus has the rest."""

import pytest
from click.testing import CliRunner

from questledger.adapters.postgres.distribute import even_count
from questledger.entrypoints.cli.main import main
from tests.support.clusters import sql


def test_a_database_without_citus_is_refused_and_left_as_it_is(empty_database_url):
    def run(*options):
        return CliRunner().invoke(main, ["distribute", *options])

    plain, odd, embedded = (
        run("--database-url", empty_database_url),
        run("--database-url", empty_database_url, "--partitions", "3"),
        run(),
    )

    assert (plain.exit_code, odd.exit_code, embedded.exit_code) == (1, 1, 2)
    assert "CREATE EXTENSION citus" in plain.output and "power of two" in odd.output
    assert sql(empty_database_url, "SELECT to_regclass('journal')") is None


@pytest.mark.parametrize(
    ("workers", "present", "count"), [(1, 1, 1), (2, 1, 2), (2, 8, 8), (3, 1, 32), (4, 1, 4), (8, 2, 8), (100, 1, 64)]
)
def test_the_default_number_of_partitions_divides_evenly_and_is_never_lower(workers, present, count):
    assert even_count(workers, present) == count


def test_no_trigger_on_truncate_has_another_event_as_citus_would_not_fire_it(database_url):
    truncate, others = 1 << 5, 0b11100
    both = f"SELECT tgrelid::regclass FROM pg_trigger WHERE tgtype & {truncate} > 0 AND tgtype & {others} > 0"
    assert sql(database_url, both) is None
