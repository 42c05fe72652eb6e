"""Why a number moved."""

from questledger.domain.content.terms import PositionalStruct
from questledger.domain.players.contract import Status

PENALTY_SOURCES = {
    Status.ABANDONED: "contract_abandonment",
    Status.FAILED: "contract_failure",
    Status.EXPIRED: "contract_expiry",
}
SET_SOURCE = "set"
GOAL_SOURCE = "goal"
MASS_GRANT_SOURCE = "mass_grant"
MASS_GRANT_REVERSAL_SOURCE = "mass_grant_reversal"
MASS_PAYOUT_SOURCES = frozenset({GOAL_SOURCE, MASS_GRANT_SOURCE, MASS_GRANT_REVERSAL_SOURCE})


class Source(PositionalStruct, frozen=True, gc=False):
    """Why a number moved. `contract` is the number of the contract that caused it, if one did.

    A `kind` that is `from_caller` is only a label, even if it is spelled like one of the ledger's own.
    """

    kind: str
    contract: int = 0
    id: str | None = None
    from_caller: bool = False
