"""A server's first admin key, and its startup banner."""

import os
import shlex
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from questledger.entrypoints.startup import InForce

KEY_VARIABLE = "QUESTLEDGER_ADMIN_KEY"
KEY_FILE = "admin.key"

_REQUESTS = """
Paste these in another terminal to issue a contract, complete it and see the payout:

  AUTH="Authorization: Bearer {key}"
  PLAYER={url}/v1/players/player-$$
  curl -sS -H "$AUTH" -X PUT $PLAYER; echo
  ID=$(curl -sS -H "$AUTH" $PLAYER/contracts -d '{{"template_id": "intro"}}' |
    grep -o '"contract_instance_id":"[^"]*' | cut -d'"' -f4)
  curl -sS -H "$AUTH" -X POST $PLAYER/contracts/$ID/complete; echo
  curl -sS -H "$AUTH" $PLAYER; echo
"""
_DEMO_LINKS = """\
Open the console. This link signs you in, once:

  {url}/console/sign-in?ticket={ticket}

Play a small game on the TypeScript client:

  {url}/play#{ticket}
"""


def admin_key(data: Path) -> tuple[str, str]:
    """The first admin key, and a shell expression that gives it. A generated one is kept in an owner-only file."""
    from questledger.entrypoints.container.access import new_secret

    if key := os.environ.get(KEY_VARIABLE, "").strip():
        return key, f"${KEY_VARIABLE}"
    file = data.absolute() / KEY_FILE
    try:
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A folder with other uses keeps its mode.
        if data.stat().st_uid == os.geteuid() and not any(data.iterdir()):
            data.chmod(0o700)
        # Linked into place whole, so that servers starting together agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=data) as draft, suppress(FileExistsError):
            print(new_secret(), file=draft, flush=True)
            os.fsync(draft.fileno())
            os.link(draft.name, file)
        key = file.read_text().strip()
    except OSError as error:
        raise click.ClickException(f"Cannot keep a key in {file}: {error.strerror}. Set {KEY_VARIABLE}.") from error
    if not key:
        raise click.ClickException(f"{file} is empty. Delete it to get a new key.")
    return key, f"$(cat {shlex.quote(str(file))})"


def welcome(url: str, key_source: str, in_force: "InForce") -> str:
    """The startup banner. It says where the key is, and never shows it."""
    pack = "the sample pack" if in_force.is_sample else "pack"
    lines = [f"Questledger is starting at {url} on {pack}, version {in_force.version}. API reference: {url}/docs"]
    lines.append(f"Console: {url}/console")
    if in_force.passed_over:
        lines.append("The pack given was published before, so the later version stays. `pack publish` puts it back.")
    lines.append(_REQUESTS.format(url=url, key=key_source) if in_force.is_sample else f"The admin key is {key_source}")
    return "\n".join(lines)


def demo_links(url: str, ticket: str) -> str:
    """The demo's links. The game passes the ticket on to the console, so either may be opened first."""
    return _DEMO_LINKS.format(url=url, ticket=ticket)
