"""Optimistic concurrency for packs: the version that a publish was made from."""

import asyncio
import re

from msgspec import Struct

from questledger.domain.content.diff import Difference, diff_packs
from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.findings import safe_text
from questledger.domain.ports.packs import PackVersion
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from questledger.domain.services.packs.packs import Packs

STALE_PACK_VERSION = RefusalCode("stale_pack_version", RefusalKind.PRECONDITION_FAILED)


class Conflict(Struct, frozen=True):
    """What was published after a draft's base, and the paths that the draft would undo. Its base may be unknown."""

    base: PackVersion | None
    latest: PackVersion
    paths: list[str]

    @property
    def loses_changes(self) -> bool:
        """Whether publishing the draft could undo a later change."""
        return self.base is None or bool(self.paths)


async def conflict_with(packs: Packs, versions: list[PackVersion], based_on: str, draft: Pack) -> Conflict | None:
    """None if the version with this tag is still the latest."""
    if has_tag(latest := versions[-1], based_on):
        return None
    if (base := _with_content_of(versions[::-1], based_on)) is None:
        return Conflict(None, latest, [])
    before, in_force = [await packs.get(each.version) for each in (base, latest)]
    return Conflict(base, latest, await asyncio.to_thread(_overwritten, before, in_force, draft))


def has_tag(version: PackVersion, tag: str) -> bool:
    """Whether a tag names this version. A restored database may have given its number to other content."""
    number, _, digest = tag.partition("-")
    return number == str(version.version) and version.digest.startswith(digest)


def _with_content_of(versions: list[PackVersion], tag: str) -> PackVersion | None:
    """A version with the content that a tag names. In another database, it may have another number."""
    digest = tag.partition("-")[2]
    return next((each for each in versions if (each.digest.startswith(digest) if digest else has_tag(each, tag))), None)


def _overwritten(base: Pack, in_force: Pack, draft: Pack) -> list[str]:
    """The paths that were changed after a draft's base, and that publishing the draft would change again."""
    since, edits = (set(map(_extent, diff_packs(*pair))) for pair in ((base, in_force), (in_force, draft)))
    around_edits = {parent for path in edits for parent in _parents(path)}
    return sorted(path for path in since if path in around_edits or not edits.isdisjoint(_parents(path)))


def stale(tag: str, latest: PackVersion | None, paths: list[str] | None = None) -> Refused:
    """The refusal of a publish that was made from another version than the one in force."""
    tag = safe_text(tag)
    if latest is None:
        return STALE_PACK_VERSION(f"This was made from version {tag}, but no pack is published.")
    more = f" and {len(paths) - 5:,} more" if paths and len(paths) > 5 else ""
    lost = f" It would overwrite {', '.join(paths[:5])}{more}." if paths else ""
    return STALE_PACK_VERSION(
        f"This was made from version {tag}, but version {latest.tag} by {latest.actor} is in force.{lost} "
        f"Review that version, then base the change on {latest.tag}.",
        in_force=latest.tag,
    )


def _extent(difference: Difference) -> str:
    """The path that a difference affects. Adding or removing a row moves the others, so that is its whole list."""
    return difference.path if difference.kind == "changed" else re.sub(r"\[\d+]$", "", difference.path)


def _parents(path: str) -> list[str]:
    """A path, and each that contains it."""
    return [path[: found.start()] for found in re.finditer(r"[.\[]|$", path)]
