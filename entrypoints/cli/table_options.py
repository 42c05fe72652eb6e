"""The options of every command that reads a table from a file."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add --decimal-mark, --encoding and --sheet, and pass them to the command as one `options` argument."""

    @click.option("--decimal-mark", type=click.Choice([".", ","]), help="Settles what 1.234 and 1,234 mean.")
    @click.option("--encoding", default="utf-8", metavar="NAME", help="Such as cp1252 or utf-16. [default: utf-8]")
    @click.option("--sheet", metavar="NAME", help="The worksheet to read, if a workbook has several tables.")
    @wraps(command)
    def with_options(decimal_mark: str | None, encoding: str, sheet: str | None, **arguments: Any) -> None:
        from questledger.adapters.files.spreadsheet import ReadOptions

        command(options=ReadOptions(decimal_mark, encoding, sheet), **arguments)

    return with_options
