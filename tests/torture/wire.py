"""The parts of the API's replies that become evidence."""

import sys
from datetime import datetime

from msgspec import Struct
from msgspec.json import Decoder
from msgspec.structs import astuple

from tests.torture.evidence import NOTHING, Answer, Entry, Terms, plus
from tests.torture.game import UNTOLD_TEMPLATES


class _Amounts(Struct, gc=False):
    items: dict[str, int] = {}
    skill_xp: dict[str, int] = {}
    reputation: dict[str, int] = {}

    def amounts(self):
        return self.items.get("gold", 0), self.skill_xp.get("combat", 0), self.reputation.get("guild", 0)


class _Delta(Struct, gc=False):
    delta_amount: int


class _Contract(Struct, gc=False):
    contract_instance_id: str
    template_id: str
    status: str
    pack_version: int = 0
    reward: _Amounts | None = None
    penalty: _Amounts | None = None

    def terms(self):
        penalty = self.penalty.amounts() if self.penalty else NOTHING
        return Terms(self.contract_instance_id, self.template_id, self.pack_version, self.reward.amounts(), penalty)


class Body(Struct, gc=False):
    """Any receipt, or a problem."""

    code: str | None = None
    detail: str = ""
    replayed: bool = False
    seq: int = 0
    transfers: tuple[_Amounts, ...] = ()
    deltas: tuple[_Delta, ...] = ()
    contract: _Contract | None = None

    def answer(self):
        moved, terms = NOTHING, None
        for transfer in self.transfers:
            moved = plus(moved, transfer.amounts())
        for delta in self.deltas:
            moved = plus(moved, (0, 0, delta.delta_amount))
        if self.contract and self.contract.status == "active":
            terms = self.contract.terms()
        return Answer(self.code, self.replayed, self.seq, moved, terms)


class _Result(Struct, gc=False):
    status: int
    body: Body


class _Results(Struct):
    results: list[_Result]


class _Event(Struct, gc=False):
    id: str


class _Contribution(Struct, gc=False):
    period: str
    group: str
    amount: int
    contributed: int


class _Entry(_Amounts, kw_only=True, gc=False):
    player_id: str
    seq: int
    kind: str
    hash: str
    correlation_id: str | None
    recorded_at: datetime
    contracts: tuple[_Contract, ...] = ()
    events: tuple[_Event, ...] = ()
    contributions: tuple[_Contribution, ...] = ()

    def entry(self):
        told = (each for each in self.contracts if each.template_id not in UNTOLD_TEMPLATES)
        steps = tuple([(each.contract_instance_id, sys.intern(each.status)) for each in told])
        live = self.recorded_at, tuple([self.items.get(id_, 0) for id_ in ("energy", "potion", "trophy")])
        events = tuple([event.id for event in self.events])
        goal = tuple(map(astuple, self.contributions)), self.items.get("medal", 0)
        kind = sys.intern(self.kind)
        return Entry(self.seq, kind, self.correlation_id, self.amounts(), steps, events, self.hash, *goal, *live)


class _Page(Struct):
    items: list[_Entry]
    next_cursor: str | None
    has_more: bool = False


class _Player(_Amounts, kw_only=True):
    seq: int
    standings: dict[str, int]
    active_contracts: list[_Contract]
    counters: dict[str, int]


body, results, page, player, contract = (Decoder(kind).decode for kind in (Body, _Results, _Page, _Player, _Contract))
