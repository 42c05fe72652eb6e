"""Uploads and downloads of outcome tables. Both go by way of a temporary file, so neither is held in memory."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

from dishka.integrations.litestar import FromDishka
from litestar import get, post
from litestar.params import FromPath, FromQuery, QueryParameter
from litestar.response import Stream
from multipart import MultipartError, MultipartSegment, PushMultipartParser  # type: ignore[import-untyped]

from questledger.adapters.files.outcome_export import Format, export_context
from questledger.adapters.files.outcome_files import JoinedFiles, OutcomeFile
from questledger.adapters.files.spreadsheet import ReadOptions
from questledger.domain.outcomes.catalogs import Simulation
from questledger.domain.outcomes.contexts import Manifest
from questledger.domain.outcomes.plans import stored_ids
from questledger.domain.outcomes.publication import MAX_SCOPES, WorldSet
from questledger.domain.ports.outcomes import OutcomeContextStore, OutcomeWriter
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.forecasts.repository import ContextRepository
from questledger.entrypoints.http.authentication import ApiRequest
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES, decoder_for
from questledger.entrypoints.http.reference import BYTES, FILE
from questledger.entrypoints.http.routes.outcome_pages import OutcomeIds, Version
from questledger.entrypoints.http.state import services_of
from questledger.entrypoints.http.uploads import BODY_TOO_LARGE

MAX_UPLOAD_BYTES = 4 * 2**30
# No scope id holds a slash, so this part's name cannot be one.
SIMULATION_PART = "/simulation"

Ignored = Annotated[list[str] | None, QueryParameter(description="A column that is not an outcome. May be repeated.")]
DecimalMark = Annotated[Literal[".", ","] | None, QueryParameter(description="Needed only if a CSV does not show it.")]
Encoding = Annotated[str, QueryParameter(description="The encoding of a CSV, such as cp1252 or utf-16.")]
Worksheet = Annotated[str | None, QueryParameter(description="Needed only if a workbook has several tables.")]

_FORM = {"multipart/form-data": {"type": "object", "additionalProperties": FILE}}
_MEDIA_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


class _Part(NamedTuple):
    """A part of a form, saved at `path`."""

    name: str
    filename: str | None
    path: Path


def _takes(content: dict[str, Any]) -> dict[str, Any]:
    return {"request_max_body_size": MAX_UPLOAD_BYTES, "opt": {"request_body": content}}


@post("/v1/outcomes/contexts/{scope_id:str}", **_takes({BYTES: FILE}))
async def upload_context(
    request: ApiRequest,
    writer: FromDishka[OutcomeWriter],
    scope_id: FromPath[str],
    season_id: FromQuery[str | None] = None,
    ignore: Ignored = None,
    decimal_mark: DecimalMark = None,
    encoding: Encoding = "utf-8",
    sheet: Worksheet = None,
) -> Manifest:
    """Publish the body (CSV, .xlsx or Parquet) as a scope's next version. With `season_id`, the scope is a game.

    To join several files with the same columns, such as the chains of a Stan fit, send them as a multipart form.
    """
    async with _scratch_folder() as folder:
        if request.content_type[0].startswith("multipart/"):
            parts = await _parts(request, folder)
            if not parts or not all(part.filename for part in parts):
                raise INVALID_REQUEST("Each part of the form must be a file, as `curl -F chain=@FILE` sends it.")
        else:
            parts = [_Part("upload", None, folder / "upload")]
            with parts[0].path.open("wb") as file:
                async for data in _body(request):
                    await asyncio.to_thread(file.write, data)
        table = _joined(parts, ignore, ReadOptions(decimal_mark, encoding, sheet))
        return (await writer.publish(WorldSet(season_id or scope_id, {scope_id: table})))[0]


@post("/v1/outcomes/seasons/{season_id:str}", **_takes(_FORM))
async def upload_season(
    request: ApiRequest,
    writer: FromDishka[OutcomeWriter],
    season_id: FromPath[str],
    ignore: Ignored = None,
    decimal_mark: DecimalMark = None,
    encoding: Encoding = "utf-8",
    sheet: Worksheet = None,
) -> list[Manifest]:
    """Publish a season and its games as one world set. Each part of the form is a table, named for its scope.

    Parts with the same name are joined in the order sent.
    """
    async with _scratch_folder() as folder:
        by_name: dict[str, list[_Part]] = {}
        for part in await _parts(request, folder):
            by_name.setdefault(part.name, []).append(part)
        simulation = None
        for part in by_name.pop(SIMULATION_PART, ()):
            if simulation:
                raise INVALID_REQUEST(f"The form has two parts named {SIMULATION_PART!r}.")
            if part.path.stat().st_size > MAX_BODY_BYTES:
                raise BODY_TOO_LARGE(f"A simulation catalog is limited to {MAX_BODY_BYTES:,} bytes.")
            simulation = decoder_for(Simulation)(part.path.read_bytes())
        options = ReadOptions(decimal_mark, encoding, sheet)
        tables = {name: _joined(parts, ignore, options) for name, parts in by_name.items()}
        return await writer.publish(WorldSet(season_id, tables, simulation))


@get(
    "/v1/outcomes/contexts/{scope_id:str}/export",
    opt={"reply": {BYTES: FILE} | dict.fromkeys(_MEDIA_TYPES.values(), FILE)},
)
async def download_context(
    repository: FromDishka[ContextRepository],
    store: FromDishka[OutcomeContextStore],
    scope_id: FromPath[str],
    file_format: Annotated[Format, QueryParameter(name="format")] = "csv",
    outcome_id: OutcomeIds = None,
    context_version: Version = None,
) -> Stream:
    """Download a scope as CSV or Parquet."""
    context = await repository.find(scope_id, context_version)
    manifest = context.manifest
    file = TemporaryFile()  # noqa: SIM115 - the reply's body closes it
    try:
        await export_context(store, manifest, stored_ids(context, outcome_id), file, file_format)
    except BaseException:
        file.close()
        raise
    name = quote(f"{manifest.scope_id}-v{manifest.context_version}.{file_format}")
    headers = {"content-disposition": f"attachment; filename*=UTF-8''{name}", "content-length": str(file.tell())}
    return Stream(_contents(file), media_type=_MEDIA_TYPES[file_format], headers=headers)


def _joined(parts: list[_Part], ignore: list[str] | None, options: ReadOptions) -> JoinedFiles:
    labels = [part.name if len(parts) == 1 else part.filename or f"Part {n}" for n, part in enumerate(parts, 1)]
    return JoinedFiles(
        [OutcomeFile(part.path, ignore or (), options, label=label) for part, label in zip(parts, labels, strict=True)]
    )


def _contents(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(2**20), b"")


@asynccontextmanager
async def _scratch_folder() -> AsyncIterator[Path]:
    # Deleting a large file waits for the disk, which the event loop must not do.
    folder = await asyncio.to_thread(TemporaryDirectory)
    try:
        yield Path(folder.name)
    finally:
        await asyncio.to_thread(folder.cleanup)


def _append(pieces: list[tuple[Path, bytes]]) -> None:
    for path, data in pieces:
        with path.open("ab") as file:
            file.write(data)


def _body(request: ApiRequest) -> AsyncIterator[bytes]:
    return services_of(request.scope).bodies.stream(request.receive, request.content_length or 0, MAX_UPLOAD_BYTES)


async def _parts(request: ApiRequest, folder: Path) -> list[_Part]:
    kind, options = request.content_type
    if kind != "multipart/form-data" or not options.get("boundary"):
        raise INVALID_REQUEST("Send a multipart form with a file for each scope, as `curl -F SCOPE=@FILE` does.")
    parts: list[_Part] = []
    try:
        with PushMultipartParser(options["boundary"], max_segment_count=MAX_SCOPES + 1) as parser:
            async for data in _body(request):
                pieces = []
                for event in parser.parse(data) if data else ():
                    if isinstance(event, MultipartSegment):
                        path = folder / str(len(parts))
                        parts.append(_Part(event.name or "", event.filename, path))
                        pieces.append((path, b""))
                    elif event:
                        pieces.append((path, event))
                await asyncio.to_thread(_append, pieces)
    except MultipartError as error:
        raise INVALID_REQUEST(f"The form cannot be read: {error}.") from error
    return parts


ROUTES = [upload_context, upload_season, download_context]
