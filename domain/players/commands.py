"""Everything that a caller can ask to change about one player."""

from datetime import datetime
from functools import cache
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from questledger.domain.content.terms import MAX_DISTINCT
from questledger.domain.content.values import MAX_ID_CHARS, PRINTABLE, ContentId, Count, Integer, Positive

MAX_TEXT_CHARS = 1000
MAX_EVENTS = 1000
MAX_AMOUNTS = 256
MAX_IMPORTED = 20_000
MAX_QUANTITY_CLAIMED = 100

Id = Annotated[str, Meta(max_length=MAX_ID_CHARS, pattern=PRINTABLE)]
Key = Annotated[str, Meta(min_length=1, max_length=255, pattern=PRINTABLE)]
Text = Annotated[str, Meta(max_length=MAX_TEXT_CHARS, pattern=r"^[^\x00]*$")]
_Value = Text | bool | Integer | float
Facts = Annotated[dict[Id, _Value], Meta(max_length=64)]
Attributes = Annotated[dict[Id, _Value | Annotated[list[_Value], Meta(max_length=64)]], Meta(max_length=64)]
Amounts = Annotated[dict[Id, Positive], Meta(max_length=MAX_AMOUNTS)]
SignedAmounts = Annotated[dict[Id, Integer], Meta(max_length=MAX_AMOUNTS)]
Counts = Annotated[dict[Id, Count], Meta(max_length=MAX_IMPORTED)]
_Distinct = Annotated[list[_Value], Meta(max_length=MAX_DISTINCT)]
Percent = Annotated[int, Meta(ge=1, le=10_000)]


class Input(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Something that a caller sends."""


class Annotations(Input, frozen=True, kw_only=True, gc=False):
    """What any command may carry, all of it journaled."""

    idempotency_key: Key | None = None
    correlation_id: Key | None = None
    reason: Text | None = None


class Command(Annotations, frozen=True, gc=False, tag_field="type"):
    """A command for one player. One that `needs_key` has no natural identity, so a retry would apply twice.

    One that `corrects` is administrative, and applies to a frozen player too. The journal keeps a command's fields by
    position: add new ones last, with defaults, and never reorder.
    """

    needs_key: ClassVar[bool] = False
    needs_reason: ClassVar[bool] = False
    corrects: ClassVar[bool] = False
    player_id: str


class Register(Command, frozen=True, gc=False, tag="register"):
    """Register a player. Repeating it changes nothing."""


class Issue(Command, frozen=True, gc=False, tag="issue"):
    """Issue a contract. Without a template, the generator picks among the board's offers."""

    template_id: Id | None = None
    board_id: Id | None = None
    seed_bucket: Id | None = None
    facts: Facts = {}
    multiplier_percent: Percent | None = None


class ContractCommand(Command, frozen=True, gc=False):
    """A command about one contract."""

    contract_instance_id: Id


class Complete(ContractCommand, frozen=True, gc=False, tag="complete"):
    """Complete a contract and pay its reward, once. Hand-ins that are still owed are spent now."""

    facts: Facts = {}
    multiplier_percent: Percent | None = None
    choice: Id | None = None


class Claim(Command, frozen=True, gc=False, tag="claim"):
    """Pay a template's cost and take its reward in one step, `quantity` times, or complete it if it is under way.

    With only `board_id`, claim everything on that board that is open, free and needs no choice.
    """

    needs_key = True
    template_id: Id | None = None
    board_id: Id | None = None
    quantity: Annotated[int, Meta(ge=1, le=MAX_QUANTITY_CLAIMED)] = 1
    choice: Id | None = None
    facts: Facts = {}


class Abandon(ContractCommand, frozen=True, gc=False, tag="abandon"):
    """Give up a contract, at the cost of its penalty."""


class Fail(ContractCommand, frozen=True, gc=False, tag="fail"):
    """Fail a contract, at the cost of its penalty."""


class HandIn(ContractCommand, frozen=True, gc=False, tag="hand_in"):
    """Spend items on a hand-in objective: `amount` of them, or all that it still needs."""

    needs_key = True
    objective_id: Id
    amount: Positive | None = None
    facts: Facts = {}


class Event(Input, frozen=True, gc=False):
    """Something that happened in the game. Its id counts once per player, for good."""

    id: Key
    type: Id
    amount: Count = 1
    attributes: Attributes = {}
    occurred_at: Annotated[datetime, Meta(tz=True)] | None = None


class Report(Command, frozen=True, gc=False, tag="events"):
    """Report events, which advance objectives in the order of their times, or else in the order given."""

    events: Annotated[list[Event], Meta(min_length=1, max_length=MAX_EVENTS)]
    facts: Facts = {}


class Reroll(Command, frozen=True, gc=False, tag="reroll"):
    """Redraw a board's untaken offers, or only the one named."""

    needs_key = True
    board_id: Id
    template_id: Id | None = None
    facts: Facts = {}


class ChangeReputation(Command, frozen=True, gc=False, tag="reputation"):
    """Move a standing by a signed amount, with spillover, caps and rank rewards."""

    needs_key = True
    faction_id: Id
    amount: int
    source_kind: Id = "manual"
    source_id: Key | None = None


class SetStanding(Command, frozen=True, gc=False, tag="set_standing"):
    """Set a standing outright. Nothing spills over and no rank pays."""

    needs_key = corrects = True
    faction_id: Id
    standing: int


class Grant(Command, frozen=True, gc=False, tag="grant"):
    """Give items, experience or reputation."""

    needs_key = True
    items: Amounts = {}
    skill_xp: Amounts = {}
    reputation: Annotated[dict[Id, int], Meta(max_length=MAX_AMOUNTS)] = {}


class Spend(Command, frozen=True, gc=False, tag="spend"):
    """Take items, never below zero."""

    needs_key = True
    items: Amounts


class Settle(Command, frozen=True, gc=False, tag="settle"):
    """Record the expiry of overdue contracts, and what time has done. Every other command does so first, too."""

    corrects = True


class Reverse(ContractCommand, frozen=True, gc=False, tag="reverse"):
    """Take back a finished contract's payout or penalty, once. What was already spent is reported as a shortfall."""

    corrects = True


class Void(ContractCommand, frozen=True, gc=False, tag="void"):
    """End an active contract with no penalty, and return what was handed in. Needs a reason."""

    needs_reason = corrects = True


class Reterm(ContractCommand, frozen=True, gc=False, tag="reterm"):
    """Move an active contract to the terms of the pack in force, keeping its progress. Needs a reason."""

    needs_reason = corrects = True


class SetProgress(ContractCommand, frozen=True, gc=False, tag="set_progress"):
    """Set an objective's progress outright. Needs a reason."""

    needs_key = needs_reason = corrects = True
    objective_id: Id
    current: Count


class ForceComplete(ContractCommand, frozen=True, gc=False, tag="force_complete"):
    """Complete and pay an active contract, whatever its objectives say. Needs a reason."""

    needs_reason = corrects = True
    choice: Id | None = None


class Correct(Command, frozen=True, gc=False, tag="correct"):
    """Move balances and counters by signed amounts, even those of a frozen player. Needs a reason."""

    needs_key = needs_reason = corrects = True
    items: SignedAmounts = {}
    skill_xp: SignedAmounts = {}
    counters: SignedAmounts = {}


class Freeze(Command, frozen=True, gc=False, tag="freeze"):
    """Stop a player's play. Support can still correct them. Needs a reason."""

    needs_reason = corrects = True


class Unfreeze(Command, frozen=True, gc=False, tag="unfreeze"):
    """Let a frozen player play again. Needs a reason."""

    needs_reason = corrects = True


class Underway(Input, frozen=True, gc=False):
    """A contract that a player has in another system, and how far each objective has come.

    With `only_if_active`, it issues no contract, and corrects the progress of one that an earlier import issued.
    """

    template_id: Id
    progress: Counts = {}
    only_if_active: bool = False


class Import(Command, frozen=True, gc=False, tag="import"):
    """Register a player with what they hold elsewhere. It pays nothing, and never overwrites one who has played.

    It replaces an earlier import or, with `merge`, sets only what it names. A `distinct` counter may be given as its
    values. `pity` has the rolls since the last hit, by pity key, or by table if that has one entry with pity.
    `period_completions` says how many of the completions were in the present period of their board.
    """

    corrects = True
    items: Counts = {}
    skill_xp: Counts = {}
    standings: Annotated[dict[Id, Integer], Meta(max_length=MAX_IMPORTED)] = {}
    completions: Counts | Annotated[list[Id], Meta(max_length=MAX_IMPORTED)] = {}
    paid_ranks: Annotated[dict[Id, list[Id]], Meta(max_length=MAX_IMPORTED)] = {}
    active_contracts: Annotated[list[Underway], Meta(max_length=MAX_AMOUNTS)] = []
    merge: bool = False
    counters: Annotated[dict[Id, Count | _Distinct], Meta(max_length=MAX_IMPORTED)] = {}
    pity: Counts = {}
    period_completions: Counts = {}


class Restart(Command, frozen=True, gc=False, tag="restart"):
    """Let an erased player start afresh under the same id. Repeating it changes nothing."""

    corrects = True


class MassPayoutCommand(Command, frozen=True, gc=False):
    """One player's part of a payout to many. `owed_at_seq` is an entry that they had when it became due."""

    needs_key = True
    owed_at_seq: int


class MassGrant(MassPayoutCommand, frozen=True, gc=False, tag="mass_grant"):
    """Give the items of the mass grant `key`, of which some were `external` when it began."""

    key: str
    items: dict[ContentId, int]
    external: tuple[ContentId, ...] = ()


class ReverseMassGrant(MassPayoutCommand, frozen=True, gc=False, tag="reverse_mass_grant"):
    """Take back what the mass grant `key` paid in the entry `owed_at_seq`: nothing, from a player who was not paid."""

    corrects = True
    key: str
    items: dict[ContentId, int] = {}
    external_items: dict[ContentId, int] = {}


class GoalReward(MassPayoutCommand, frozen=True, gc=False, tag="goal_reward"):
    """Pay a tier of a goal that was won. The ids are those of `pack_version`."""

    goal_id: ContentId
    period: str
    tier_id: ContentId
    pack_version: int


def kind_of(command: Command) -> str:
    """A command's name in batches, the journal and the audit log."""
    return name_of(type(command))


@cache
def name_of(kind: type[Command]) -> str:
    """The name of a type of command."""
    return str(kind.__struct_config__.tag)
