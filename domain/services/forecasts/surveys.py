"""Runs a survey over players' journals. It imports nothing heavy, since every process's container has it."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, TypeVar

from questledger.domain.players.journal import Entry
from questledger.domain.ports.scan import KeyRange, Result_co
from questledger.domain.services.audit.scanner import JournalScanner

_Result = TypeVar("_Result")


class Follower(Protocol):
    """Reads one player's journal."""

    def add(self, entries: list[Entry]) -> None:
        """Take the next entries."""

    def finish(self) -> None:
        """There are no more."""


class Survey(Protocol[Result_co]):
    """A question about players, which is pickled for other processes."""

    def follow(self, key: int) -> Follower:
        """The reader of one player."""

    def summarize(self, players: Sequence[Any]) -> Result_co:
        """The answer for one range of players, from their readers."""


class SurveyScan:
    """The `Scan` of any survey. A player whose journal is damaged is left out; `audit` names them."""

    def __init__(self, scanner: JournalScanner) -> None:
        self._scanner = scanner

    async def prepare(self, survey: Survey[_Result], /) -> Callable[[KeyRange], Awaitable[_Result]]:
        async def answer(keys: KeyRange) -> _Result:
            players = []
            async for page in self._scanner.read(keys):
                if page.is_first:
                    players.append(survey.follow(page.key))
                players[-1].add(page.entries)
                if page.unreadable:
                    players.pop()
                elif page.is_last:
                    players[-1].finish()
            return survey.summarize(players)

        return answer
