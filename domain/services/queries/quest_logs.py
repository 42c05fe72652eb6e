"""Reads a player's quest log, in their language."""

import re
from collections.abc import Mapping

from questledger.domain.content.locales import in_locale, locales_of, texts_in
from questledger.domain.content.mentions import Secrets
from questledger.domain.content.rulebook import Rulebook
from questledger.domain.content.texts import DEFAULT_LOCALE, locale_tag
from questledger.domain.content.values import ContentId, Value
from questledger.domain.players.rules.gates import normalize_facts
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.goals.queries import GoalQueries
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.quest_log import LogContent, QuestLog, quest_log
from questledger.domain.views.released import ClientFilter

_is_locale = re.compile(r"[a-z]{2,8}(-[a-z0-9]{1,8}){0,15}").fullmatch


class _Prepared:
    """What is worked out once for each version of the pack."""

    def __init__(self, rules: Rulebook) -> None:
        self.pack = rules.pack
        self.secrets = Secrets(rules)
        self._locales = locales_of(text for _, text in texts_in(rules.pack))
        self._translated: dict[str, LogContent] = {}

    def in_locale(self, tag: str) -> LogContent:
        # Only the pack's own locales are kept, so callers cannot grow this.
        while tag and tag not in self._locales:
            tag = tag.rpartition("-")[0]
        if (tag := tag or DEFAULT_LOCALE) not in self._translated:
            self._translated[tag] = LogContent(in_locale(self.pack, tag), self.secrets)
        return self._translated[tag]


class QuestLogs:
    """Whoever asks, a quest log holds only what a game client may see, so a backend can pass it on."""

    def __init__(self, queries: PlayerQueries, goals: GoalQueries) -> None:
        self._goals = goals
        self._queries = queries
        self._prepared: _Prepared | None = None

    async def read(
        self, player_id: str, locale: str = DEFAULT_LOCALE, facts: Mapping[str, Value] | None = None
    ) -> QuestLog:
        """A player's quest log in a locale such as `pt-BR`, given these facts."""
        if not _is_locale(tag := locale_tag(locale) or DEFAULT_LOCALE):
            raise INVALID_REQUEST(f"`locale` is one language tag, such as de or pt-BR, not {locale!r:.60}.")
        context, pending = await self._queries.context(player_id)
        content = self._prepared_for(context.rules).in_locale(tag)
        goals = await self._goals.of(context, known := normalize_facts(facts or {}))
        return quest_log(context, context.player.seq - len(pending), known, content, goals)

    async def secret_counters(self) -> set[ContentId]:
        """The counters that only hidden and unreleased templates read."""
        rules, now = await self._queries.rules_and_time()
        secrets, shown = self._prepared_for(rules).secrets, ClientFilter(rules, now)
        return {id_ for id_ in rules.counters if secrets.has(("counters", id_), shown.shows)}

    def _prepared_for(self, rules: Rulebook) -> _Prepared:
        if not (self._prepared and self._prepared.pack is rules.pack):
            self._prepared = _Prepared(rules)
        return self._prepared
