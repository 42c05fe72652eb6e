"""Which journal entries a reader wants, and in what order."""

from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import asdict, replace

from questledger.domain.content.values import content_id
from questledger.domain.players.commands import name_of
from questledger.domain.players.decide import TIME
from questledger.domain.players.journal import Entry
from questledger.domain.players.renaming import RENAME
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.command_table import COMMANDS

KINDS = sorted({"expire", RENAME, TIME, *(name_of(kind) for kind, spec in COMMANDS.items() if spec.headline)})


class JournalFilter(Struct, frozen=True, kw_only=True):
    """Entries from `since` up to but not including `until`, of any of `kinds`, that pass every other filter."""

    since: datetime | None = None
    until: datetime | None = None
    kinds: tuple[str, ...] = ()
    template_id: str | None = None
    correlation_id: str | None = None
    newest_first: bool = False

    def __repr__(self) -> str:
        # A cursor holds a digest of this text, so it is a stored format.
        return f"Selection({', '.join(f'{name}={value!r}' for name, value in asdict(self).items())})"

    def checked(self) -> "JournalFilter":
        """The same filters in one spelling. Refuses those that could only be mistakes."""
        kinds = tuple(sorted(set(map(content_id, self.kinds))))
        if unknown := [kind for kind in kinds if kind not in KINDS]:
            raise INVALID_REQUEST(f"No entry is of the kind {unknown[0]!r}. The kinds are {', '.join(KINDS)}.")
        template_id = None if self.template_id is None else content_id(self.template_id)
        return replace(self, since=in_utc(self.since), until=in_utc(self.until), kinds=kinds, template_id=template_id)

    def matches(self, entry: Entry) -> bool:
        """Whether an entry passes the filters, the template's aside."""
        return (
            (self.since is None or self.since <= entry.recorded_at)
            and (self.until is None or entry.recorded_at < self.until)
            and (not self.kinds or entry.kind in self.kinds)
            and self.correlation_id in (None, entry.correlation_id)
        )


EVERYTHING = JournalFilter()


def in_utc(moment: datetime | None) -> datetime | None:
    """A caller's time, which needs an offset."""
    if moment and moment.tzinfo is None:
        raise INVALID_REQUEST(f"The time {moment.isoformat()} needs an offset, such as Z for UTC.")
    try:
        return moment and moment.astimezone(UTC)
    except OverflowError as error:
        raise INVALID_REQUEST(f"The time {moment} is out of range.") from error
