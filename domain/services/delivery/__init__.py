"""The feed of journal entries, and the webhooks that push it."""
