"""The blocking client."""

from collections.abc import Callable, Iterator, Sequence
from typing import Unpack

from questledger_client.async_client import AsyncClient, Item, P, Page
from questledger_client.blocking import blocking_iterator
from questledger_client.caller import Options
from questledger_client.operations import Operations


class Client(Operations):
    """`AsyncClient` without `await`. Share one among all threads, so that their calls share requests."""

    def __init__(self, url: str | Sequence[str], key: str, **options: Unpack[Options]) -> None:
        """The arguments are those of `AsyncClient`."""
        super().__init__(lambda: AsyncClient(url, key, **options))

    follow = blocking_iterator(AsyncClient.follow)
    stream = blocking_iterator(AsyncClient.stream)

    def paginate(self, method: Callable[P, Page[Item]], /, *args: P.args, **kwargs: P.kwargs) -> Iterator[Item]:
        """Every item of every page, as in `paginate(ledger.list_journal, "p1")`."""
        asynchronous = getattr(self._runner().client, method.__name__)
        return blocking_iterator(AsyncClient.paginate)(self, asynchronous, *args, **kwargs)
