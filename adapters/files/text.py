"""Text files, read line by line in bounded memory, and the refusal that every table reader raises."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from questledger.domain.refusals import RefusalCode, RefusalKind

UNREADABLE_TABLE = RefusalCode("unreadable_table", RefusalKind.INVALID)

MAX_LINE_CHARS = 4 * 2**20

# A file, or its bytes.
Source = Path | bytes


def open_source(source: Source) -> BinaryIO:
    """The source as a binary stream."""
    return io.BytesIO(source) if isinstance(source, bytes) else source.open("rb")


def text_lines(stream: BinaryIO, encoding: str) -> Iterator[str | None]:
    """Each line with its line end, or None for one that is too long. Closes the stream when done."""
    try:
        text = io.TextIOWrapper(stream, encoding, newline="")
    except (LookupError, ValueError):
        raise UNREADABLE_TABLE(f"{encoding[:40]!r} is not an encoding. Use a name such as cp1252 or utf-16.") from None
    number = 1
    with text:
        try:
            while line := text.readline(MAX_LINE_CHARS + 1):
                if "\0" in line:
                    raise _not_text(number, encoding, "it holds a NUL character")
                too_long = len(line) > MAX_LINE_CHARS
                while too_long and line and not line.endswith(("\n", "\r")):
                    line = text.readline(MAX_LINE_CHARS)
                yield None if too_long else line.removeprefix("\ufeff")
                number += 1
        except UnicodeDecodeError as error:
            # The decoder works a block ahead of the lines that were returned.
            number += len(re.findall(r"\r\n?|\n", error.object[: error.start].decode(error.encoding, "replace")))
            raise _not_text(number, encoding, f"it holds the byte 0x{error.object[error.start]:02X}") from error
        except UnicodeError as error:
            raise _not_text(number, encoding, str(error)) from error


def _not_text(line: int, encoding: str, cause: str) -> Exception:
    return UNREADABLE_TABLE(
        f'Line {line} is not {encoding.upper()} text: {cause}. Save the file as "CSV UTF-8", or name its encoding, '
        "such as `--encoding cp1252` or `--encoding utf-16`.",
        line=line,
    )
