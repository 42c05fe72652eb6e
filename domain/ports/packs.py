"""The store of pack versions and pauses, and the forecast that a publish waits for."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from questledger.domain.content.pack import Pack
from questledger.domain.content.pauses import PauseSpan
from questledger.domain.content.renames import Renames
from questledger.domain.content.timeline import RuleChange
from questledger.domain.content.values import ContentId
from questledger.domain.ports.system import Progress
from questledger.domain.views.effects import Effect


class PackVersion(Struct, frozen=True):
    """One publish. Versions with the same digest have the same content."""

    version: int
    digest: str
    published_at: datetime
    actor: str
    reason: str | None

    @property
    def tag(self) -> str:
        """Names this version for `based_on` and `If-Match`. A number alone may be used again after a restore."""
        return f"{self.version}-{self.digest[:12]}"


class Published(Struct, frozen=True):
    """The version in force after a publish, and whether that publish made it. `overridden` is what was forced."""

    current: PackVersion
    changed: bool
    effects: list[Effect] = []
    overridden: str | None = None


class Pause(Struct, frozen=True):
    """A template that is neither issued nor paid, whatever is published, until it is resumed."""

    template_id: ContentId
    paused_at: datetime
    actor: str
    reason: str | None


class Revision(Struct, frozen=True):
    """The rules between two changes to them: the pack version, and the templates that were paused."""

    number: int
    pack_version: int
    paused: list[ContentId]


class ExpectationTester(Protocol):
    """Runs the forecast that a pack's expectations ask for."""

    async def failures(self, pack: Pack, progress: Progress | None) -> Sequence[object]:
        """The verdicts on the expectations that are not met. Raises `Refused` if the forecast cannot be run."""


class PackStore(Protocol):
    """Every version of the pack: append-only."""

    async def get(self, version: int) -> Pack | None:
        """The content of one version."""

    async def versions(self) -> list[PackVersion]:
        """Every version, oldest first."""

    async def renames(self, version: int) -> Renames:
        """The renames of every version up to this one."""

    async def time_rules(self, version: int) -> list[RuleChange]:
        """The changes of time rules in every version up to this one."""

    def digest_of(self, pack: Pack) -> str:
        """The digest that a version with this content has."""

    async def add(
        self,
        pack: Pack,
        renames: Renames,
        time_rules: list[RuleChange],
        base: PackVersion | None,
        actor: str,
        reason: str | None,
    ) -> PackVersion | None:
        """Add the version after `base`. Atomically does nothing if the latest has another number or digest.

        Once this returns, the writer accepts no commit that was decided on an earlier version.
        """

    async def pauses(self) -> list[Pause]:
        """The paused templates, by id."""

    async def pause_history(self) -> list[PauseSpan]:
        """The pauses that have ended, in the order in which they did, and then those in force."""

    async def revisions(self) -> list[Revision]:
        """Every revision, oldest first."""

    async def resume(self, template_id: ContentId, now: datetime) -> bool:
        """Resume a template, with the same guarantee as `add`. False if it was not paused."""

    async def pause(self, pause: Pause) -> bool:
        """Pause a template, with the same guarantee as `add`. False if it was already paused."""
