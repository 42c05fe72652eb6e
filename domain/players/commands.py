"""Everything that a caller can ask to change about one player."""

from datetime import datetime
from typing import Annotated, ClassVar

from msgspec import Meta, Struct

from questledger.domain.content.values import MAX_ID_CHARS, PRINTABLE, Integer, Positive

MAX_EVENTS = 1000
MAX_AMOUNTS = 256

Id = Annotated[str, Meta(max_length=MAX_ID_CHARS, pattern=PRINTABLE)]
Key = Annotated[str, Meta(min_length=1, max_length=255, pattern=PRINTABLE)]
Text = Annotated[str, Meta(max_length=1000, pattern=r"^[^\x00]*$")]
Facts = Annotated[dict[Id, Text | bool | Integer | float], Meta(max_length=64)]
Amounts = Annotated[dict[Id, Positive], Meta(max_length=MAX_AMOUNTS)]
Percent = Annotated[int, Meta(ge=1, le=10_000)]


class Input(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """Something that a caller sends."""


class Annotations(Input, frozen=True, kw_only=True, gc=False):
    """What any command may carry, all of it journaled."""

    idempotency_key: Key | None = None
    correlation_id: Key | None = None
    reason: Text | None = None


class Command(Annotations, frozen=True, gc=False, tag_field="type"):
    """A command for one player. One that `needs_key` has no natural identity, so a retry would apply twice."""

    needs_key: ClassVar[bool] = False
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
    amount: Positive = 1
    attributes: Facts = {}
    occurred_at: Annotated[datetime, Meta(tz=True)] | None = None


class Report(Command, frozen=True, gc=False, tag="events"):
    """Report events, which advance objectives in the order given."""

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

    needs_key = True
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
    """Record the expiry of overdue contracts. Every other command does so first, too."""


def kind_of(command: Command) -> str:
    """A command's name in batches, the journal and the audit log."""
    return str(command.__struct_config__.tag)
