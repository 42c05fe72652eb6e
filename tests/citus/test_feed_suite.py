"""The feed's suite, on Citus."""

from tests.integration.delivery.test_feed import *  # noqa: F403

# It dumps the database. test_backups.py has the same case for a cluster.
del test_after_a_restore_a_cursor_goes_on_or_is_refused_by_name  # noqa: F821
