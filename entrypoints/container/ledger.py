"""The ledger's services."""

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.serializers import JOURNAL
from questledger.domain.ledger import ports
from questledger.domain.ledger.history import History
from questledger.domain.ledger.packs import Packs
from questledger.domain.ledger.present import Present
from questledger.domain.ledger.reconciliation import Reconciler
from questledger.domain.ledger.round import Rounds


class LedgerProvider(Provider):
    """The services that need only ports."""

    scope = Scope.APP
    services = provide_all(Packs, Rounds, Present, History, Reconciler)

    @provide
    def codec(self) -> ports.Codec:
        return JOURNAL
