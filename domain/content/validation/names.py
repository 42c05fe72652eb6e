"""Warnings about names that the pack does not define, where a misspelling would silently match nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

from questledger.domain.content.conditions import FactGiven
from questledger.domain.content.pack import Goal, Pack, Trigger
from questledger.domain.content.payouts import payouts_of
from questledger.domain.content.profile import Profile
from questledger.domain.content.suggestions import Suggester
from questledger.domain.content.thresholds import EVERY_SOURCE
from questledger.domain.content.validation.findings import WarningKind, safe_text
from questledger.domain.content.validation.triggers import Listener, innermost, listeners_in, parameter_of
from questledger.domain.content.validation.validator import Validator
from questledger.domain.content.values import MAX_ID_CHARS, ContentId, FieldPath, Filter, Parameter, as_tuple

# The source kinds under which the server itself can raise a standing. `manual` is the default of a caller's change.
SOURCE_KINDS = (
    *("contract_completion", "contract_abandonment", "contract_failure", "contract_expiry"),
    *("rank_reward", "spillover", "grant", "correction", "manual", "goal"),
)

_EVENTS, _FACTS = ("event",), ("fact",)
# A separator before a digit is kept, since 1_11 and 11_1 differ.
_SEPARATORS = re.compile(r"[\s_.:-]+(?!\d)")
# Short words that differ by a letter, such as rat and bat, are usually both meant.
_LONG_WORD = re.compile(r"[^\W\d_]{5,}")


class Vocabulary:
    """The event types, facts, attributes and text values that a pack names, with their uses and first places."""

    def __init__(self, packs: Iterable[Pack]) -> None:
        # Each is keyed by what the name is, and then what it belongs to.
        self.uses = defaultdict[tuple[str, ...], Counter[str]](Counter)
        self.places: dict[tuple[tuple[str, ...], str], FieldPath] = {}
        for pack in packs:
            for template_id, template in pack.templates.items():
                at = ("templates", template_id)
                for place, listener in listeners_in(at, template):
                    self._add_listener(place, listener, template.parameters)
                for name, condition, _ in template.requirements():
                    if isinstance(condition, FactGiven):
                        self._add_filter((*at, name, *condition.at), _FACTS, condition.id, condition.needed, {})
            for counter_id, counter in pack.counters.items():
                for place, listener in listeners_in(("counters", counter_id), counter):
                    self._add_listener(place, listener, {})
            for goal_id, goal in pack.goals.items():
                self._add_listener(("goals", goal_id), goal, {})
                if goal.group_by:
                    self._add(("goals", goal_id, "group_by"), _FACTS, goal.group_by)

    @property
    def events(self) -> Collection[str]:
        """The event types."""
        return self.uses[_EVENTS]

    @property
    def facts(self) -> Collection[str]:
        """The names of facts."""
        return self.uses[_FACTS]

    def _add_listener(self, at: FieldPath, listener: Listener | str, parameters: Mapping[ContentId, Parameter]) -> None:
        if isinstance(listener, str):
            self._add(at, _EVENTS, listener)
        elif event := listener.event:
            self._add((*at, "event"), _EVENTS, event)
            for attribute, wanted in listener.where.items():
                self._add_filter((*at, "where", attribute), ("attribute", event), attribute, wanted, parameters)
            if not isinstance(listener, Trigger | Goal) and listener.of:
                self._add((*at, "of"), ("attribute", event), listener.of)

    def _add_filter(
        self,
        at: FieldPath,
        group: tuple[str, ...],
        name: str,
        wanted: Filter,
        parameters: Mapping[ContentId, Parameter],
    ) -> None:
        self._add(at, group, name)
        values = parameters.get(parameter) if (parameter := parameter_of(wanted)) else innermost(wanted)
        for value in as_tuple(values):
            if isinstance(value, str):
                self._add(at, ("value", *group, name), value)

    def _add(self, at: FieldPath, group: tuple[str, ...], name: str) -> None:
        self.uses[group][name] += 1
        self.places.setdefault((group, name), at)


def check_names(validator: Validator) -> None:
    """Find cap keys that match nothing in the pack, and names that look like a misspelling of another."""
    _check_caps(validator)
    vocabulary = Vocabulary([validator.pack])
    for group, uses in vocabulary.uses.items():
        for name, usual in _misspellings(uses):
            cause = f"the {group[0]} '{safe_text(name)}' is written '{safe_text(usual)}' elsewhere; is it misspelt?"
            validator.warn(vocabulary.places[group, name], cause, kind=WarningKind.SIMILAR_NAME)
    if validator.pack.profile:
        check_profile_names(validator, ("profile",), validator.pack.profile, vocabulary)


def check_profile_names(validator: Validator, at: FieldPath, profile: Profile, vocabulary: Vocabulary) -> None:
    """Find events and facts of a profile that the pack never names. The assumed value would stay in force."""
    known = {"events": Suggester(vocabulary.events), "facts": Suggester(vocabulary.facts)}
    for place, habits in [(at, profile), *(((*at, "players", id_), kind) for id_, kind in profile.players.items())]:
        for field, suggester in known.items():
            for id_ in getattr(habits, field):
                if id_ not in suggester.names:
                    cause = f"nothing in the pack asks for it{suggester.hint(id_)}"
                    validator.warn((*place, field, id_), cause, kind=WarningKind.UNUSED_PROFILE_NAME)


def _check_caps(validator: Validator) -> None:
    pack = validator.pack
    ranks = (f"{id_}:{rank_id}" for id_, faction in pack.factions.items() for rank_id in faction.ranks)
    known = Suggester({*SOURCE_KINDS, *pack.templates, *pack.factions, *ranks})
    for faction_id, faction in pack.factions.items():
        for source in (name for name, cap in faction.caps.items() if cap.up_to is not None or cap.per_day):
            at = ("factions", faction_id, "caps", source)
            if source == EVERY_SOURCE:
                continue
            if source not in known.names:
                hint = known.hint(source)
                cause = f"names no built-in source or template, so it limits only a source that the game sends{hint}"
                validator.warn(at, cause, kind=WarningKind.MISSPELT_CAP if hint else WarningKind.CALLER_CAP)
            elif source not in SOURCE_KINDS and not _changes_standing(pack, source, faction_id):
                cause = f"limits nothing in the pack: '{source}' never changes standing with '{faction_id}'"
                validator.warn(at, cause, kind=WarningKind.INEFFECTIVE_CAP)


def _changes_standing(pack: Pack, source: ContentId, faction_id: ContentId) -> bool:
    """Whether a template, a faction's spillover or a rank reward changes a standing under its own name."""
    if source in pack.factions and faction_id in pack.factions[source].spillover:
        return True
    owner_id, _, rank_id = map(ContentId, source.partition(":"))
    rank = pack.factions[owner_id].ranks.get(rank_id) if owner_id in pack.factions else None
    template = pack.templates.get(source)
    if template and template.penalty and faction_id in template.penalty.reputation:
        return True
    reward = template.reward if template else rank.reward if rank else None
    return reward is not None and any(faction_id in payout.reputation for payout in payouts_of(pack, reward))


def _misspellings(uses: Counter[str]) -> Iterator[tuple[str, str]]:
    """Each name that differs from a more common one only in case, separators or one letter of a long word.

    Two such names have a variant in common, so no pair of names is compared (the symmetric delete method).
    """
    owners: dict[str, str] = {}
    for name, _ in uses.most_common() if len(uses) > 1 else ():
        if len(name) <= MAX_ID_CHARS:
            text = name.lower()
            cuts = (at for word in _LONG_WORD.finditer(text) for at in range(*word.span()))
            variants = [_SEPARATORS.sub("", each) for each in (text, *(text[:at] + text[at + 1 :] for at in cuts))]
            if usual := next((owners[variant] for variant in variants if variant in owners), None):
                yield name, usual
            else:
                owners.update(dict.fromkeys(variants, name))
