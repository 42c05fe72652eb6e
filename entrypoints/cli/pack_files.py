"""Commands that work on pack files alone: `init`, and `pack check`, `schema`, `export` and `apply`."""

import io
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from questledger.adapters.text.phrases import counted
from questledger.entrypoints.cli.forecasting import forecast, profile_option, read_profile
from questledger.entrypoints.cli.outputs import writing
from questledger.entrypoints.cli.table_options import table_options

if TYPE_CHECKING:
    from questledger.adapters.files.spreadsheet import ReadOptions
    from questledger.domain.content.pack import Pack
    from questledger.domain.simulation.verdicts import Verdict

SCHEMA_FILE = "pack.schema.json"


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default="pack.yaml")
def init(path: Path) -> None:
    """Write a starter pack to PATH, a YAML file or a folder, with its JSON Schema beside it."""
    from questledger.adapters.packs import STARTER_PACK

    if path.suffix.lower() == ".json":
        raise click.ClickException("the starter pack is YAML: name a .yaml file or a folder")
    file = path if path.suffix.lower() in (".yaml", ".yml") else path / "pack.yaml"
    schema_file = file.with_name(SCHEMA_FILE)
    starter = f"# yaml-language-server: $schema={SCHEMA_FILE}\n{STARTER_PACK.read_text(encoding='utf-8')}"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not _create(file, starter):
            raise click.ClickException(f"{file} already exists, and was left as it is")
        click.echo(f"Wrote {file}")
        click.echo(f"Wrote {schema_file}" if _create(schema_file, _schema_text()) else f"Kept {schema_file}")
    except OSError as error:
        raise click.ClickException(f"cannot write {error.filename or file}: {error.strerror}") from None
    click.echo(f"Next: questledger serve --pack {shlex.quote(str(file))}")


@click.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--simulate", is_flag=True, help="Also test the pack's expectations, as publishing does.")
@profile_option
@click.option("--json", "as_json", is_flag=True, help="Print {ok, errors, warnings, expectations?} as JSON.")
def check(path: Path, simulate: bool, profile: Path | None, as_json: bool) -> None:
    """Check the pack file or folder at PATH. Errors and failed expectations give exit status 1; warnings do not."""
    from questledger.adapters.packs import PACK_FORMAT
    from questledger.domain.refusals import Refused

    if profile and not simulate:
        raise click.UsageError("--profile needs --simulate.")
    verdicts: list[Verdict] = []
    try:
        checked = PACK_FORMAT.read(path)
    except Refused as refused:
        errors, warnings = refused.refusal.facts["faults"], []
        summary = f"The pack is not valid: {counted(len(errors), 'error')}."
    else:
        errors, warnings = [], checked.warnings
        summary = f"The pack is valid: {counted(len(checked.value.templates), 'template')}"
        summary += f", {counted(sum(1 + len(each.similar) for each in warnings), 'warning')}."
        if any(each.similar for each in warnings):
            summary += " --json lists every warning."
        if simulate:
            verdicts = _verdicts(checked.value, profile)
            met = sum(verdict.result == "met" for verdict in verdicts)
            summary += "".join(f"\n{verdict.result}: {verdict}" for verdict in verdicts)
            summary += f"\nExpectations met: {met} of {len(verdicts)}." if verdicts else " It states no expectations."
    ok = not errors and all(verdict.result == "met" for verdict in verdicts)
    if as_json:
        answer = {"ok": ok, "errors": errors, "warnings": warnings} | ({"expectations": verdicts} if simulate else {})
        click.echo(json.dumps(msgspec.to_builtins(answer)))
    else:
        click.echo("\n".join([*map(str, errors), *(f"{warning} (warning)" for warning in warnings), summary]))
    if not ok:
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False), required=False)
@click.option(
    "--csv", "file", is_flag=False, flag_value="-", default="-", metavar="[FILE]", help="[default: standard output]"
)
@click.option("--texts", is_flag=True, help="Write names and descriptions, with a column for each locale.")
@click.option("--locale", "locales", multiple=True, help="Add a column of texts for this locale. It may be repeated.")
def export(path: Path | None, file: str, texts: bool, locales: tuple[str, ...]) -> None:
    """Write the numbers or the texts of the pack at PATH as CSV. Edit them there, then use `pack apply`."""
    from questledger.adapters.packs import PACK_FORMAT
    from questledger.adapters.packs.csv_round_trip import export_numbers
    from questledger.adapters.packs.document import SUFFIXES
    from questledger.adapters.packs.text_sheet import export_texts, is_language

    if not all(map(is_language, locales)):
        raise click.UsageError("--locale takes one language tag, such as de or pt-BR.")
    texts = texts or bool(locales)
    if path is None:
        if file == "-":
            raise click.UsageError("Missing argument 'PATH'.")
        path, file = Path(file), "-"
    if file.lower().endswith(SUFFIXES):
        raise click.UsageError(f"--csv names the sheet to write, and {file} looks like a pack.")
    checked, text = PACK_FORMAT.read(path), io.StringIO(newline="")
    count = export_texts(checked, text, locales) if texts else export_numbers(checked, text)
    if file == "-":
        click.echo(text.getvalue().encode(), nl=False)
        return
    with writing(Path(file), "utf-8-sig") as stream:
        stream.write(text.getvalue())
    click.echo(f"Wrote {counted(count, 'text' if texts else 'number')} to {file}")


@click.command()
@click.argument("path", type=click.Path(path_type=Path, readable=False))
@click.option("--csv", "file", type=click.File("rb"), required=True, help="The edited CSV or .xlsx, or - for stdin.")
@table_options
@click.option("--dry-run", is_flag=True, help="List the changes, and write nothing.")
def apply(path: Path, file: io.BufferedReader, options: "ReadOptions", dry_run: bool) -> None:
    """Write a sheet's edited numbers or texts into the pack at PATH, and leave all else in its files as it is."""
    from questledger.adapters.files.spreadsheet import Sheet
    from questledger.adapters.packs.csv_round_trip import HEADER, apply_numbers
    from questledger.adapters.packs.text_sheet import apply_texts, is_text_sheet
    from questledger.domain.content.validation.findings import safe_text

    try:
        if is_text_sheet(sheet := Sheet(file.read(), HEADER, options)):
            applied = apply_texts(path, sheet, dry_run=dry_run)
            lines, changed = list(map(str, applied.edits)), counted(len(applied.edits), "text")
            if ignored := ", ".join(map(safe_text, applied.ignored_columns)):
                lines.append(f"Ignored columns that name no locale: {ignored}")
        else:
            lines = list(map(str, apply_numbers(path, sheet, dry_run=dry_run)))
            changed = counted(len(lines), "number")
    except OSError as error:
        raise click.ClickException(f"cannot write {path}: {error.strerror}") from None
    click.echo("\n".join([*lines, f"{'Would change' if dry_run else 'Changed'} {changed}."]))


@click.command()
def schema() -> None:
    """Print the JSON Schema of a pack file."""
    click.echo(_schema_text(), nl=False)


def _verdicts(pack: "Pack", profile: Path | None) -> "list[Verdict]":
    from questledger.domain.simulation.study import expected_study
    from questledger.domain.simulation.verdicts import verdicts_on

    study = expected_study(pack, read_profile(profile, [pack]))
    return verdicts_on(forecast(study, "Testing expectations")) if pack.expectations else []


def _schema_text() -> str:
    from questledger.adapters.packs import pack_schema

    return json.dumps(pack_schema(), indent=2) + "\n"


def _create(file: Path, text: str) -> bool:
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(text)
    except FileExistsError:
        return False
    return True
