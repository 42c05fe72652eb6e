"""Named SQL statements, kept in the `sql` folder of an adapter."""

import re
from importlib.resources import files


def read_statements(package: str, name: str) -> dict[str, str]:
    """Read the `-- name: x` blocks of a package's sql/NAME.sql."""
    text = (files(package) / "sql" / f"{name}.sql").read_text(encoding="utf-8")
    _, *parts = re.split(r"^-- name: *(\S+) *$", text, flags=re.MULTILINE)
    statements = {title: body.strip() for title, body in zip(parts[::2], parts[1::2], strict=True)}
    assert len(statements) * 2 == len(parts), f"{name}.sql uses a name twice"
    return statements
