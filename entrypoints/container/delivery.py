"""The services of the feed, webhooks and exports."""

import secrets
from collections.abc import AsyncIterator, Iterator

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.open_files import allow_open_files
from questledger.adapters.webhooks.sender import HttpSender
from questledger.domain.ports.audit import HashLookup
from questledger.domain.ports.delivery import Sender, WebhookStore
from questledger.domain.ports.feed import FeedStore
from questledger.domain.ports.ledger import AuditLog, DatabaseIdentity, JournalStore
from questledger.domain.ports.system import Clock, Entropy
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.domain.services.delivery.dispatcher import WebhookDispatcher
from questledger.domain.services.delivery.feed import Feed
from questledger.domain.services.delivery.heads import HeadWatcher
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.delivery.streams import MAX_STREAMS, Streams
from questledger.domain.services.delivery.warehouse import WarehouseExport
from questledger.domain.services.delivery.webhooks import Webhooks
from questledger.domain.services.queries.player_list import PlayerList
from questledger.domain.services.queries.quest_logs import QuestLogs
from questledger.domain.services.queries.reader import Reader
from questledger.entrypoints.settings import Settings
from questledger.entrypoints.shutdown import ShutdownSignal


class DeliveryProvider(Provider):
    """The services that need only ports."""

    scope = Scope.APP
    services = provide_all(Feed, FeedReader, Webhooks, ShutdownSignal, WarehouseExport, PlayerList)

    @provide
    def entropy(self) -> Entropy:
        return secrets.token_bytes

    @provide
    async def watcher(self, store: FeedStore) -> AsyncIterator[HeadWatcher]:
        yield (watcher := HeadWatcher(store))
        await watcher.close()

    @provide
    def streams(
        self,
        identity: DatabaseIdentity,
        players: Reader,
        journal: JournalStore,
        hashes: HashLookup,
        feed: FeedReader,
        watcher: HeadWatcher,
        tokens: PlayerTokens,
        quest_logs: QuestLogs,
        log: AuditLog,
        shutdown: ShutdownSignal,
    ) -> Iterator[Streams]:
        # Streams may take half of the files that the process can open.
        limit = allow_open_files(2 * MAX_STREAMS) // 2
        streams = Streams(
            identity, players, journal, hashes, feed, watcher, tokens, quest_logs, log, shutdown.begun, limit
        )
        yield streams
        streams.stop()

    @provide
    async def sender(self, settings: Settings) -> AsyncIterator[Sender]:
        yield (sender := HttpSender(settings.allow_private_webhooks))
        await sender.close()

    @provide
    async def dispatcher(
        self,
        store: WebhookStore,
        entries: FeedStore,
        reader: FeedReader,
        watcher: HeadWatcher,
        sender: Sender,
        clock: Clock,
        entropy: Entropy,
        log: AuditLog,
    ) -> AsyncIterator[WebhookDispatcher]:
        yield (dispatcher := WebhookDispatcher(store, entries, reader, watcher, sender, clock, entropy, log))
        await dispatcher.close()
