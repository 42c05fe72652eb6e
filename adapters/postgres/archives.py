"""Reads a pg_dump archive as the SQL that pg_restore prints for it, one object at a time."""

import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from questledger.adapters.postgres.embedded.binaries import client_programs
from questledger.domain.refusals import RefusalCode, RefusalKind

UNREADABLE_BACKUP = RefusalCode("unreadable_backup", RefusalKind.INVALID)

_PORTABLE = (
    "--no-owner",
    "--no-privileges",
    "--no-tablespaces",
    "--no-comments",
    "--no-security-labels",
    "--no-publications",
)
_LEDGER = re.compile(r"^\d+; \d+ \d+ TABLE (?!DATA )(.+) questledger_migrations (.*)$", re.MULTILINE)
_LISTED = re.compile(r"\d+; \d+ \d+ (.*)")
_HEADING = re.compile(rb"-- (?:Data for )?Name: (.*); Type: ([A-Z ]+); Schema: (.*); Owner: .*\n")
# The script's other settings are for a session of its own, and may be unknown to an older server.
_SETTING = re.compile(rb"SET (client_encoding|standard_conforming_strings) = .*\n")
_IGNORED = re.compile(rb"\\(un)?restrict \w+\n|SET default_table_access_method = \w+;\n")
_BLOCK_BYTES = 2**17


class ArchivedObject(NamedTuple):
    """One object's SQL. For a table's data it is a COPY, and `rows` must be consumed before the next entry."""

    kind: str
    name: str
    sql: bytes
    rows: Iterator[bytes] | None = None


class Archive:
    """The ledger in a backup file. `left_out` names the file's objects that are not part of it."""

    def __init__(self, file: Path, ledger_names: set[str], schema: str | None = None) -> None:
        self._file = file.absolute()
        self._program, listing = _list(self._file)
        owners = {found: owner for found, owner in _LEDGER.findall(listing) if schema in (None, found)}
        if not owners:
            raise UNREADABLE_BACKUP(f"{file} holds no Questledger data{f' in the schema {schema}' if schema else ''}")
        if len(owners) > 1:
            raise UNREADABLE_BACKUP(f"{file} has ledgers in the schemas {', '.join(owners)}: choose one with --schema")
        ((self.schema, owner),) = owners.items()
        of_schema = re.compile(rf"([A-Z ]+) {re.escape(self.schema)} ([^ (]+).*")
        self._selected: list[str] = []
        self.left_out: list[str] = []
        for line in filter(None, map(_LISTED.match, listing.splitlines())):
            entry = of_schema.match(line[1])
            # Restored, another role's function would run with the rights of the role that restores it.
            if entry and (
                entry[1] not in ("FUNCTION", "PROCEDURE") or entry[2] in ledger_names or line[1].endswith(f" {owner}")
            ):
                self._selected.append(line[0])
            elif re.match(r"EXTENSION |FUNCTION |PROCEDURE |VIEW |TABLE (?!DATA )", line[1]):
                self.left_out.append(line[1].rpartition(" ")[0].replace(" - ", " "))

    @contextmanager
    def entries(self) -> Iterator[Iterator[ArchivedObject]]:
        """The entries in the order in which they load. Iteration raises if the file is damaged."""
        with tempfile.NamedTemporaryFile("w", errors="surrogateescape") as listing, tempfile.TemporaryFile() as errors:
            print(*self._selected, sep="\n", file=listing, flush=True)
            command = [str(self._program), *_PORTABLE, f"--use-list={listing.name}", "--file=-", str(self._file)]
            with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:

                def lines() -> Iterator[bytes]:
                    assert process.stdout
                    yield from process.stdout
                    if process.wait():
                        errors.seek(0)
                        raise UNREADABLE_BACKUP(f"{self._file} is damaged: {first_lines(errors.read())}")

                try:
                    yield _parse(lines())
                finally:
                    process.kill()


def in_schema(sql: bytes, old: bytes, new: bytes) -> bytes:
    """The SQL with names in schema `old` moved to `new`, both quoted as identifiers. Strings and bodies are kept."""
    in_string, new_in_string = (re.escape(old.replace(b"'", b"''")), new.replace(b"'", b"''"))
    tokens = (
        rb"--[^\n]*|(?P<tag>\$\w*\$).*?(?P=tag)"
        rb"|(?P<relation>'%s\.(?=(?:[^']|'')*'::regclass)|(?<=setval\()'%s\.)(?P<rest>(?:[^']|'')*')|'(?:[^']|'')*'"
        rb'|(?P<name>(?<![\w.])%s\.)|"(?:[^"]|"")*"'
    ) % (in_string, in_string, re.escape(old))

    def moved(token: re.Match[bytes]) -> bytes:
        if token["relation"]:
            return b"'%s.%s" % (new_in_string, token["rest"])
        return new + b"." if token["name"] else token[0]

    return re.sub(tokens, moved, sql, flags=re.DOTALL)


def first_lines(errors: bytes) -> str:
    """The start of a program's error output, on one line."""
    return " ".join(errors.decode(errors="replace").splitlines()[:2]) or "the program was stopped"


def _list(file: Path) -> tuple[Path, str]:
    # The newest pg_restore reads every older archive. It never connects, so the server's version does not matter.
    major, program = client_programs("pg_restore")[-1]
    listed = subprocess.run([program, "--list", file], capture_output=True, check=False)
    if listed.returncode:
        cause = first_lines(listed.stderr)
        if "unsupported version" in cause:
            cause = f"it needs a newer pg_restore than this machine's {major}. Install newer PostgreSQL client programs"
        raise UNREADABLE_BACKUP(f"cannot read {file}: {cause}")
    return program, listed.stdout.decode(errors="surrogateescape")


def _parse(lines: Iterator[bytes]) -> Iterator[ArchivedObject]:
    kind = name = ""
    sql: list[bytes] = []
    for line in lines:
        if heading := _HEADING.fullmatch(line):
            yield ArchivedObject(kind or "SETTINGS", name, b"".join(sql))
            name, kind, sql = heading[1].decode(errors="replace"), heading[2].decode(), []
        elif not kind:
            if _SETTING.fullmatch(line):
                sql.append(line.replace(b"SET", b"SET LOCAL", 1))
        elif kind == "TABLE DATA" and line.startswith(b"COPY "):
            yield ArchivedObject(kind, name, line, _blocks(lines))
        elif not _IGNORED.fullmatch(line):
            sql.append(line)
    yield ArchivedObject(kind, name, b"".join(sql))


def _blocks(lines: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        if line == b"\\.\n":
            break
        block += line
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)
