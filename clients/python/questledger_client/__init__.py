"""The Questledger client. `models` has the types of requests and replies, and `refusals` a class for each code."""

from questledger_client import models, refusals
from questledger_client.async_client import AsyncClient
from questledger_client.client import Client
from questledger_client.errors import NoReply, QuestledgerError, Refused, Unavailable
from questledger_client.webhooks import InvalidWebhook, verify_webhook

__all__ = [
    "AsyncClient",
    "Client",
    "InvalidWebhook",
    "NoReply",
    "QuestledgerError",
    "Refused",
    "Unavailable",
    "models",
    "refusals",
    "verify_webhook",
]
