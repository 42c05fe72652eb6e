"""The top list, on Citus."""

from tests.integration.warehouse.test_top import (  # noqa: F401
    game,
    pytestmark,
    test_a_reversed_contract_counts_for_nothing_in_any_period_even_if_its_pay_was_spent,
    test_a_worker_that_is_far_behind_is_reported_and_a_lost_cursor_is_counted_again,
)
