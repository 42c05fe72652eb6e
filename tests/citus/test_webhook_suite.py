"""The suite of webhooks, on Citus."""

from tests.integration.delivery.test_webhooks import *  # noqa: F403
