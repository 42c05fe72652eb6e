"""The ledger's services."""

from dishka import Provider, Scope, provide, provide_all

from questledger.adapters.forecasts.expectations import ForecastTester
from questledger.adapters.serializers import JOURNAL
from questledger.domain.ports.ledger import Codec
from questledger.domain.ports.packs import ExpectationTester
from questledger.domain.services.audit.log_verifier import AuditLogVerifier
from questledger.domain.services.audit.reconciliation import Reconciler
from questledger.domain.services.goals.fold import GoalFold, GoalJob
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.packs.packs import Packs
from questledger.domain.services.packs.pauses import Pauses
from questledger.domain.services.packs.publisher import Publisher
from questledger.domain.services.queries.history import HistoryQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.services.queries.quest_logs import QuestLogs
from questledger.domain.services.support.erasure import Erasure
from questledger.domain.services.support.exports import Exports
from questledger.domain.services.support.payouts import Payouts
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.processor import CommandProcessor


class LedgerProvider(Provider):
    """The services that need only ports."""

    scope = Scope.APP
    services = provide_all(Packs, Publisher, CommandProcessor, PlayerQueries, HistoryQueries, QuestLogs, Reconciler)
    support = provide_all(Preview, Pauses, Exports, Erasure, Payouts, AuditLogVerifier)
    goals = provide_all(GoalFold, GoalJob, GoalQueries)

    @provide
    def tester(self) -> ExpectationTester:
        return ForecastTester()

    @provide
    def codec(self) -> Codec:
        return JOURNAL
