"""Imports many players. A row that was already imported changes nothing, so running again resumes."""

from collections.abc import AsyncIterator, Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from questledger.domain.content.assets import ASSET_KINDS
from questledger.domain.players.commands import Import
from questledger.domain.players.rules.importing import PLAYER_HAS_PLAYED
from questledger.domain.ports.ledger import AuditLog, CommandEnvelope
from questledger.domain.refusals import Refusal
from questledger.domain.services.support.bulk import COMMANDS_AT_ONCE, Amounts, run_all
from questledger.domain.services.support.preview import Preview
from questledger.domain.services.write.ledger import Ledger
from questledger.domain.views.receipts import Receipt

# A line of the file, and its player or what is wrong with it.
Row = tuple[int, Import | str]

_MAX_NUMBERS_PER_BATCH = 100_000


class ImportReport(Struct):
    """Counts of the rows so far. `played` counts players who were skipped because they have played here."""

    imported: int = 0
    unchanged: int = 0
    played: int = 0
    bad: int = 0
    moved: Amounts = field(default_factory=Amounts)


class Imports:
    """Runs the rows of a file through the write path, a few hundred at a time."""

    def __init__(self, ledger: Ledger, preview: Preview, log: AuditLog) -> None:
        self._ledger = ledger
        self._preview = preview
        self._log = log

    async def run(
        self,
        rows: Iterable[Row],
        report: ImportReport,
        actor: str,
        reason: str | None = None,
        *,
        dry_run: bool = False,
        merge: bool = True,
    ) -> AsyncIterator[list[tuple[int, str]]]:
        """Import rows and count them in `report`. After each batch, yields the lines that failed, and why.

        With `merge`, a row keeps whatever an earlier import of that player brought and the row does not name.
        """
        runner = self._preview.dry_run_ledger() if dry_run else self._ledger
        for batch in _batches(rows):
            good = [(line, row) for line, row in batch if isinstance(row, Import)]
            errors = [(line, row) for line, row in batch if isinstance(row, str)]
            report.bad += len(errors)
            requests = [
                CommandEnvelope(replace(row, reason=row.reason or reason, merge=merge), actor) for _, row in good
            ]
            for (line, _), result in zip(good, await run_all(runner, requests), strict=True):
                if isinstance(result, Refusal):
                    errors.append((line, result.detail))
                    report.played += (played := result.code == PLAYER_HAS_PLAYED.name)
                    report.bad += not played
                elif isinstance(result, Receipt):
                    report.unchanged += result.replayed
                    if not result.replayed:
                        report.imported += 1
                        report.moved.take_in(result)
            yield sorted(errors)
        if not dry_run:
            counts = {name: getattr(report, name) for name in ("imported", "unchanged", "played", "bad")}
            self._log.event("import_finished", actor=actor, reason=reason, **counts)


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    numbers = 0
    for line, row in rows:
        batch.append((line, row))
        if isinstance(row, Import):
            numbers += len(row.completions) + sum(len(kind.held_by(row)) for kind in ASSET_KINDS)
        if len(batch) == COMMANDS_AT_ONCE or numbers >= _MAX_NUMBERS_PER_BATCH:
            yield batch
            batch, numbers = [], 0
    if batch:
        yield batch
