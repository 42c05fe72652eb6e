"""The services of support work that need group commit."""

from dishka import Provider, Scope, provide_all

from questledger.domain.services.support.imports import Imports
from questledger.domain.services.support.mass_grants import MassGrants
from questledger.domain.services.support.payouts import PayoutJob
from questledger.domain.services.support.repairs import Repairs


class SupportProvider(Provider):
    """The services that send commands in bulk."""

    scope = Scope.APP
    services = provide_all(Imports, Repairs, MassGrants, PayoutJob)
