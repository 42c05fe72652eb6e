"""A local ledger with one registered player, for tests of the rules."""

from contextlib import contextmanager
from itertools import count

import pytest

from questledger.domain.players.commands import (
    ChangeReputation,
    Claim,
    Complete,
    Event,
    Grant,
    Issue,
    Register,
    Report,
    Spend,
)
from questledger.domain.refusals import Refused
from questledger.entrypoints.local import LocalLedger

PLAYER = "p1"


class Game(LocalLedger):
    def __init__(self, pack, **options):
        super().__init__(pack, **options)
        self._keys = count(1)
        self.run(Register(PLAYER))

    def key(self):
        return f"key-{next(self._keys)}"

    def issue(self, template_id=None, player=PLAYER, **fields):
        """Issue a contract, and return its id."""
        return self.run(Issue(player, template_id, **fields)).contract.contract_instance_id

    def finish(self, template_id=None, player=PLAYER, **fields):
        """Issue and complete a contract, and return the completion's receipt."""
        return self.run(Complete(player, self.issue(template_id, player, **fields)))

    def claim(self, template_id=None, **fields):
        return self.run(Claim(PLAYER, template_id, **fields, idempotency_key=self.key()))

    def spend(self, **items):
        return self.run(Spend(PLAYER, items, idempotency_key=self.key()))

    def grant(self, **amounts):
        return self.run(Grant(PLAYER, **amounts, idempotency_key=self.key()))

    def shift(self, faction_id, amount, **fields):
        return self.run(ChangeReputation(PLAYER, faction_id, amount, **fields, idempotency_key=self.key()))

    def report(self, type_, amount=1, at=None, **attributes):
        """Report one new event, and return what became of it."""
        return self.run(Report(PLAYER, [Event(self.key(), type_, amount, attributes, at)])).events[0]

    def progress(self, contract_id):
        return {id_: each.current for id_, each in self.contract(PLAYER, contract_id).objectives.items()}

    def status(self, contract_id):
        return self.contract(PLAYER, contract_id).status

    def offers(self, board_id="main", player=PLAYER, **facts):
        return [offer.template_id for offer in self.board(player, board_id, facts).offers]

    @property
    def me(self):
        return self.player(PLAYER)


@contextmanager
def refused(code):
    """Expect a refusal with this code. Yields a dict that holds its facts afterwards."""
    facts = {}
    with pytest.raises(Refused) as raised:
        yield facts
    assert raised.value.refusal.code == code, raised.value.refusal
    facts.update(raised.value.refusal.facts)


def edited(*pairs, text):
    """A pack's text with each first of a pair replaced by the second."""
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    return text
