"""Server-sent events."""

from collections.abc import AsyncGenerator, AsyncIterable


async def server_sent_events(parts: AsyncIterable[bytes]) -> AsyncGenerator[dict[bytes, bytes], None]:
    """The fields of each whole event. Questledger ends lines with LF, and gives a field one line."""
    unfinished = b""
    async for part in parts:
        *events, unfinished = (unfinished + part).split(b"\n\n")
        for event in events:
            fields = (line.partition(b":") for line in event.split(b"\n"))
            yield {name: value.strip() for name, _, value in fields}
