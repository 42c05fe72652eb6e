"""The ledger's services."""

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.serializers import JOURNAL
from questledger.domain.ledger import ports
from questledger.domain.ledger.history import History
from questledger.domain.ledger.packs import Packs
from questledger.domain.ledger.present import Present
from questledger.domain.ledger.reconciliation import Reconciler
from questledger.domain.ledger.round import Rounds
from questledger.domain.support.erasure import Erasure
from questledger.domain.support.exports import Exports
from questledger.domain.support.pauses import Pauses
from questledger.domain.support.preview import Preview
from questledger.domain.support.witness import Witness


class LedgerProvider(Provider):
    """The services that need only ports."""

    scope = Scope.APP
    services = provide_all(Packs, Rounds, Present, History, Reconciler)
    support = provide_all(Preview, Pauses, Exports, Erasure, Witness)

    @provide
    def codec(self) -> ports.Codec:
        return JOURNAL
