"""How a simulated player claims what they have earned, and what they buy. Neither takes play time."""

from collections import defaultdict
from datetime import datetime, timedelta
from operator import attrgetter, itemgetter

from msgspec.structs import replace

from questledger.domain.content.assets import ITEM, Amounts, added, assets_in
from questledger.domain.content.rulebook import BoardRules, CompiledTemplate
from questledger.domain.content.terms import Grants
from questledger.domain.content.values import ContentId
from questledger.domain.players.commands import Claim
from questledger.domain.players.rules.claims import is_earned
from questledger.domain.players.rules.offers import terms_for
from questledger.domain.simulation.bot_profile import ALL_ROLLS, Approach, BotProfile
from questledger.domain.simulation.choices import Choices
from questledger.domain.simulation.offer_cache import OfferCache
from questledger.domain.simulation.player import SimulatedPlayer

# Of one template. Without a limit, a session with a free claim or a profitable trade would never end.
MAX_CLAIMS_IN_SESSION = 200

# What is paid, and what is got for it.
Trade = tuple[ContentId, ContentId]

_TEMPLATE_ID = attrgetter("template_id")
_REVERSED = itemgetter(1, 0)


class Claimer:
    """One player's claims. `unearned` has the open offers whose counters are still short."""

    def __init__(
        self, simulated: SimulatedPlayer, bot_profile: BotProfile, offer_cache: OfferCache, choices: Choices
    ) -> None:
        self.unearned: list[CompiledTemplate] = []
        self._simulated = simulated
        self._bot_profile = bot_profile
        self._offer_cache = offer_cache
        self._choices = choices
        self._claims = defaultdict[ContentId, int](int)
        self._spent: Amounts = {}
        self._trades: dict[ContentId, tuple[Grants, list[Trade]]] = {}
        self._reverse_trades: set[Trade] = set()
        self._saves_until: dict[ContentId, datetime] = {}

    def begin_session(self) -> None:
        """Each session has its own limits."""
        self._claims.clear()
        self._spent = {}

    def collect(self, seed: int) -> None:
        """Claim everything free that has been earned, and then what that has opened."""
        while True:
            self.unearned, claimed = [], False
            for board in self._bot_profile.boards[Approach.CLAIM]:
                if not (ready := list(filter(self._choices.wants, self._earned(Approach.CLAIM, board, seed)))):
                    continue
                if len(ready) > 1 and self._may_claim_whole(board) and self._claim_board(board, ready):
                    claimed = True
                else:
                    # A prestige could close the others, so it comes last.
                    plain = [each for each in ready if not each.terms.resets]
                    claimed |= self._claim(self._choices.ranked(plain or ready, 1, seed)[0])
            if not claimed:
                return

    def shop(self, seed: int) -> bool:
        """Buy one of each wanted offer in turn, until none is within the player's means. Returns whether any was."""
        has_bought, choices = False, self._choices
        while True:
            saved: set[ContentId] = set()
            offers, bought = [], False
            for board in self._bot_profile.boards[Approach.BUY]:
                offers += self._earned(Approach.BUY, board, seed)
            for compiled in offers:
                if self._saves_for(compiled):
                    saved.update(self._lacking(self._cost_of(compiled)))
            # Limited stock comes first.
            for compiled in sorted(choices.ranked(offers, len(offers), seed), key=_is_unlimited):
                if bought and compiled.template.requires and not self._simulated.is_open(compiled):
                    continue
                if choices.wants(compiled) and self._buy(compiled, saved):
                    bought = has_bought = True
                    # One purchase may close another offer.
                    if compiled.terms.excludes or compiled.terms.resets:
                        break
            if not bought:
                return has_bought

    def _earned(self, approach: Approach, board: BoardRules, seed: int) -> list[CompiledTemplate]:
        simulated, earned = self._simulated, []
        running = set(map(_TEMPLATE_ID, simulated.player.contracts.values()))
        for compiled in self._offer_cache.offers(simulated, approach, board, running, seed):
            if compiled.terms.reacts and not self._has_counted(compiled):
                if approach is Approach.CLAIM:
                    self.unearned.append(compiled)
            elif self._claims[compiled.id] < MAX_CLAIMS_IN_SESSION:
                earned.append(compiled)
        return earned

    def _has_counted(self, compiled: CompiledTemplate) -> bool:
        terms = terms_for(self._simulated, compiled)
        if any(each.hand_in for each in terms.objectives) and not terms.objectives_needed:
            terms = replace(terms, objectives=tuple(each for each in terms.objectives if each.counter))
        return is_earned(self._simulated, terms)

    def _may_claim_whole(self, board: BoardRules) -> bool:
        """Whether a claim of the board would take no errand, and nothing that the player might pass over."""
        bot_profile = self._bot_profile
        return board.id not in bot_profile.shown[Approach.TAKE] and all(
            id_ not in bot_profile.avoided and bot_profile.estimate_of(compiled).declines_from == ALL_ROLLS
            for id_, compiled in bot_profile.shown[Approach.CLAIM][board.id].items()
        )

    def _claim_board(self, board: BoardRules, ready: list[CompiledTemplate]) -> bool:
        simulated = self._simulated
        if all(each.terms.options or each.terms.resets or each.terms.excludes for each in ready):
            return False
        before = simulated.player.completions
        simulated.send(Claim(simulated.id, None, board.id, facts=simulated.facts, idempotency_key=simulated.key()))
        paid = [each.id for each in ready if simulated.player.completions.get(each.id) != before.get(each.id)]
        for id_ in paid:
            self._claims[id_] += 1
        return bool(paid)

    def _claim(self, compiled: CompiledTemplate) -> bool:
        simulated, option = self._simulated, self._choices.option(compiled)
        command = Claim(simulated.id, compiled.id, None, 1, option, simulated.facts, idempotency_key=simulated.key())
        accepted = simulated.send(command)
        # What was refused is not tried again in this session.
        self._claims[compiled.id] += 1 if accepted else MAX_CLAIMS_IN_SESSION
        self._choices.attempts[compiled.id] += 1
        return accepted

    def _buy(self, compiled: CompiledTemplate, saved: set[ContentId]) -> bool:
        cost, is_new = self._cost_of(compiled), compiled.id not in self._simulated.player.completions
        if self._lacking(cost):
            return False
        trades = self._trades_in(compiled, cost)
        # A player tries everything once, but does not go on selling what they buy, or buying what they sell.
        undoes = not self._reverse_trades.isdisjoint(trades)
        waits = saved and _is_unlimited(compiled) and not saved.isdisjoint(cost.items)
        if (not is_new and (undoes or waits)) or not self._claim(compiled):
            return False
        self._spent = added(self._spent, cost.items)
        if not undoes:
            self._reverse_trades.update(map(_REVERSED, trades))
        return True

    def _trades_in(self, compiled: CompiledTemplate, cost: Grants) -> list[Trade]:
        if (known := self._trades.get(compiled.id)) is None or known[0] is not cost:
            got = ITEM.of(compiled.terms.reward)
            trades = [(id_, each) for _, id_, _ in assets_in(cost) for each in got if each != id_]
            known = self._trades[compiled.id] = cost, trades
        return known[1]

    def _lacking(self, cost: Grants) -> list[ContentId]:
        """The items of a price that the player cannot pay, or will not."""
        items, lacking = self._simulated.player.items, []
        for id_, price in cost.items.items():
            held, spent, spending = items.get(id_, 0), self._spent.get(id_, 0), self._simulated.spending.get(id_)
            if held - price < self._bot_profile.kept.get(id_, 0) or (
                spending and 100 * (spent + price) > spending.shop_percent * (held + spent)
            ):
                lacking.append(id_)
        return lacking

    def _saves_for(self, compiled: CompiledTemplate) -> bool:
        """Whether it is an offer that the player has never had, cannot pay for, and has not yet given up on."""
        simulated, bot_profile = self._simulated, self._bot_profile
        if compiled.id in simulated.player.completions or compiled.id in bot_profile.avoided:
            return False
        patience = timedelta(days=bot_profile.kind.patience_days)
        return (
            simulated.now < self._saves_until.setdefault(compiled.id, simulated.now + patience)
            and bot_profile.estimate_of(compiled).declines_from > 0
            and bool(self._lacking(self._cost_of(compiled)))
        )

    def _cost_of(self, compiled: CompiledTemplate) -> Grants:
        return terms_for(self._simulated, compiled).cost or Grants()


def _is_unlimited(compiled: CompiledTemplate) -> bool:
    return not compiled.template.is_limited
