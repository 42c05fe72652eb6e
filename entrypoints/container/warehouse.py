"""The top list, and the destinations of an export."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from dishka import Provider, Scope

from questledger.domain.ports.warehouse import Warehouse
from questledger.domain.refusals import INVALID_REQUEST
from questledger.entrypoints.settings import Settings


def top_list_provider(settings: Settings) -> Provider:
    """The top list and its store. They are slow to import, so that happens here."""
    from questledger.adapters.memory.gains import MemoryGainStore
    from questledger.adapters.postgres.gains import PostgresGainStore
    from questledger.domain.ports.gains import GainStore
    from questledger.domain.services.queries.top import GainIndexer, GainReader, TopEarners

    provider = Provider(Scope.APP)
    provider.provide(PostgresGainStore if settings.database_url else MemoryGainStore, provides=GainStore)
    provider.provide_all(GainReader, GainIndexer, TopEarners)
    return provider


@contextmanager
def open_warehouse(destination: str) -> Iterator[Warehouse]:
    """Open a folder, an `s3://` URL or a ClickHouse URL."""
    from questledger.adapters.warehouse.files import FileWarehouse
    from questledger.adapters.warehouse.folder import Folder

    scheme, is_url, _ = destination.partition("://")
    if not is_url and destination.strip():
        try:
            folder = Path(destination).expanduser()
        except (RuntimeError, ValueError):
            raise INVALID_REQUEST("The destination starts with ~ and a name that has no home folder here.") from None
        yield FileWarehouse(Folder(folder))
        return
    from questledger.entrypoints.container.outcomes import require_extra

    if scheme == "s3":
        require_extra("s3", "obstore")
        from questledger.adapters.warehouse.bucket import Bucket

        yield FileWarehouse(Bucket(destination))
    elif scheme in ("clickhouse", "clickhouses", "chdb"):
        require_extra("clickhouse", "clickhouse_connect")
        from questledger.adapters.clickhouse.warehouse import ClickHouseWarehouse

        with closing(ClickHouseWarehouse(destination)) as warehouse:
            yield warehouse
    else:
        raise INVALID_REQUEST(
            "Export to a folder, or to a URL that starts with s3://, clickhouse:// or clickhouses://."
        )
