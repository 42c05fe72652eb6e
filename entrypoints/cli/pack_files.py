"""Commands that work on pack files alone: `init`, `pack check` and `pack schema`."""

import json
import shlex
from pathlib import Path

import click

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
@click.option("--json", "as_json", is_flag=True, help="Print {ok, errors, warnings} as JSON.")
def check(path: Path, as_json: bool) -> None:
    """Check the pack file or folder at PATH. Errors give exit status 1; warnings do not."""
    import msgspec

    from questledger.adapters.packs import PACK_FORMAT
    from questledger.domain.refusals import Refused

    try:
        checked = PACK_FORMAT.read(path)
    except Refused as refused:
        errors, warnings = refused.refusal.facts["faults"], []
        summary = f"The pack is not valid: {_count(len(errors), 'error')}."
    else:
        errors, warnings = [], checked.warnings
        summary = f"The pack is valid: {_count(len(checked.value.templates), 'template')}"
        summary += f", {_count(len(warnings), 'warning')}."
    if as_json:
        click.echo(json.dumps(msgspec.to_builtins({"ok": not errors, "errors": errors, "warnings": warnings})))
    else:
        click.echo("\n".join([*map(str, errors), *(f"{warning} (warning)" for warning in warnings), summary]))
    if errors:
        raise click.exceptions.Exit(1)


@click.command()
def schema() -> None:
    """Print the JSON Schema of a pack file."""
    click.echo(_schema_text(), nl=False)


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


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
