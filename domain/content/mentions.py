"""What mentions each item, skill, faction and counter. One that only secret content mentions is a secret too."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from questledger.domain.content.assets import assets_in
from questledger.domain.content.conditions import Gate, Requirement, walk
from questledger.domain.content.pack import Pack, Reward, Template
from questledger.domain.content.payouts import payouts_of
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.values import ContentId

# A section of the pack, and an id in it.
Mention = tuple[str, ContentId]


class Secrets:
    """What is mentioned only by templates and goals that are hidden or have a window."""

    def __init__(self, rules: Rulebook) -> None:
        pack, public, by_template = rules.pack, set[Mention](), defaultdict[Mention, list[ContentId]](list)
        for faction in pack.factions.values():
            public.update(*(_in_reward(pack, rank.reward) for rank in faction.ranks.values() if rank.reward))
        for id_, compiled in rules.templates.items():
            mentions = set(mentions_in(pack, compiled.template, compiled.template.gates.values()))
            if compiled.template.hidden or compiled.windows:
                for mention in mentions:
                    by_template[mention].append(id_)
            else:
                public |= mentions
        by_goal = defaultdict[Mention, set[ContentId]](set)
        for id_, goal in pack.goals.items():
            for mention in (each for tier in goal.tiers.values() for each in _in_reward(pack, tier.reward)):
                by_goal[mention].add(id_)
        public.update(mention for mention, ids in by_goal.items() if not all(pack.goals[id_].available for id_ in ids))
        self._mentioners = {
            mention: (by_template[mention], by_goal[mention]) for mention in {*by_template, *by_goal} - public
        }

    def has(
        self, mention: Mention, is_shown: Callable[[ContentId], bool], shown_goals: Iterable[ContentId] = ()
    ) -> bool:
        """Whether something is mentioned, and only by templates and goals that are not shown."""
        if mention not in self._mentioners:
            return False
        template_ids, goal_ids = self._mentioners[mention]
        return goal_ids.isdisjoint(shown_goals) and not any(map(is_shown, template_ids))


def mentions_in(pack: Pack, template: Template, gates: Iterable[Gate | None]) -> Iterator[Mention]:
    """What a template pays, takes and counts, and what these gates read."""
    yield from _in_amounts([*payouts_of(pack, template.reward), template.cost, template.penalty])
    for objective in template.objectives.values():
        if objective.hand_in:
            yield "items", objective.hand_in
        if objective.counter:
            yield "counters", objective.counter
    for gate in filter(None, gates):
        for part, _, _ in walk(gate.condition):
            if isinstance(part, Requirement) and part.section:
                yield part.section, part.id


def _in_reward(pack: Pack, reward: Reward) -> Iterator[Mention]:
    return _in_amounts(payouts_of(pack, reward))


def _in_amounts(holders: Iterable[object]) -> Iterator[Mention]:
    return ((kind.section, id_) for holder in holders if holder for kind, id_, _ in assets_in(holder))
