"""The rules' refusals, with names for ids."""

import re

from questledger.adapters.text.phrases import name
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import REQUIREMENTS_UNMET
from questledger.domain.players.rules.rewards import INSUFFICIENT_ITEMS
from questledger.domain.refusals import Refusal
from questledger.entrypoints.console.formatting import why_locked


def why_refused(context: RuleContext, refusal: Refusal) -> str:
    """A refusal of a command for this player."""
    if refusal.code == REQUIREMENTS_UNMET.name:
        return " ".join(why_locked(context, each, {}) for each in refusal.facts["unmet"])
    pack = context.rules.pack
    if refusal.code == INSUFFICIENT_ITEMS.name:
        short = refusal.facts["shortfall"]
        needs = (f"{each['needed']:,} {name(pack.items, each['item_id'])} (has {each['current']:,})" for each in short)
        return f"The player would need {', '.join(needs)}."

    def named(found: re.Match[str]) -> str:
        every = (pack.templates, pack.items, pack.skills, pack.factions, pack.counters)
        sections = [each for each in every if found[1] in each]
        is_clear = len(sections) == 1 and found[1] != context.player.player_id
        return name(sections[0], found[1]) if is_clear else found[0]

    return re.sub(r"'([\w.:-]+)'", named, refusal.detail)
