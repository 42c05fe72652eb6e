"""Reads a player's quest log, in their language."""

import re
from collections.abc import Mapping
from copy import copy

from questledger.domain.content.locales import in_locale, locales_of, texts_in
from questledger.domain.content.mentions import secret_mentions
from questledger.domain.content.pack import Pack
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.texts import DEFAULT_LOCALE, locale_tag
from questledger.domain.content.values import Value
from questledger.domain.players.pending import RuleContext
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.quest_log import QuestLog, quest_log

_is_locale = re.compile(r"[a-z]{2,8}(-[a-z0-9]{1,8}){0,15}").fullmatch


class _Prepared:
    """What is worked out once for each version of the pack."""

    def __init__(self, rules: Rulebook) -> None:
        self.pack = rules.pack
        self.secrets = secret_mentions(rules)
        self._locales = locales_of(text for _, text in texts_in(rules.pack))
        self._translated: dict[str, Pack] = {}

    def in_locale(self, tag: str) -> Pack:
        # Only the pack's own locales are kept, so callers cannot grow this.
        while tag and tag not in self._locales:
            tag = tag.rpartition("-")[0]
        if (tag := tag or DEFAULT_LOCALE) not in self._translated:
            self._translated[tag] = in_locale(self.pack, tag)
        return self._translated[tag]


class QuestLogs:
    """Whoever asks, a quest log holds only what a game client may see, so a backend can pass it on."""

    def __init__(self, queries: PlayerQueries) -> None:
        self._queries = queries
        self._prepared: _Prepared | None = None

    async def read(
        self, player_id: str, locale: str = DEFAULT_LOCALE, facts: Mapping[str, Value] | None = None
    ) -> QuestLog:
        """A player's quest log in a locale such as `pt-BR`, given these facts."""
        if not _is_locale(tag := locale_tag(locale) or DEFAULT_LOCALE):
            raise INVALID_REQUEST(f"`locale` is one language tag, such as de or pt-BR, not {locale!r:.60}.")
        context, pending = await self._queries.context(player_id)
        if not (self._prepared and self._prepared.pack is context.rules.pack):
            self._prepared = _Prepared(context.rules)
        rules = copy(context.rules)
        rules.pack = self._prepared.in_locale(tag)
        translated = RuleContext(context.player, rules, context.now, context.secret)
        seq = context.player.seq - len(pending)
        return quest_log(translated, seq, normalize_facts(facts or {}), self._prepared.secrets)
