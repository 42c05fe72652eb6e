"""The stores that outcome contexts are measured against. Each runs in this process, so none pays for a socket."""

from contextlib import contextmanager

import chdb.session
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


@contextmanager
def clickhouse(folder):
    session = chdb.session.Session(str(folder))
    try:
        yield session
    finally:
        session.close()


def listed(names):
    return ", ".join(f"'{name}'" for name in names)


def arrow(session, sql):
    result = session.query(f"{sql} SETTINGS output_format_arrow_compression_method = 'none'", "ArrowStream")
    return pa.ipc.open_stream(result.bytes()).read_all()


def load_rows(session, table, scope, columns, path):
    """Insert a row for each outcome, by way of an Arrow file."""
    rows = pa.table({"scope_id": [scope] * len(next(iter(columns.values()))), **columns})
    with pa.ipc.new_file(path, rows.schema) as file:
        file.write_table(rows)
    session.query(f"INSERT INTO {table} ({', '.join(rows.column_names)}) FROM INFILE '{path}' FORMAT Arrow")
    path.unlink()


class Peer:
    async def prepare(self):
        pass


class DuckDb(Peer):
    name = "DuckDB over Parquet"

    def __init__(self, files):
        self.files = files
        self.connection = duckdb.connect()
        self.connection.execute("SET parquet_metadata_cache = true")

    async def joint(self, scope, event, count, least, measure, above):
        holds = f"{event} AND {count} >= {least} AND {measure} > {above}"
        return self.connection.execute(f"SELECT count_if({holds}) / count(*) FROM '{self.files[scope]}'").fetchall()[0][
            0
        ]

    async def read(self, scopes, outcomes):
        sql = f"SELECT {', '.join(outcomes)} FROM read_parquet([{listed(self.files[scope] for scope in scopes)}])"
        return self.connection.sql(sql).to_arrow_table().columns


class TunedColumns(Peer):
    """A typed column for each outcome and a row for each world: what ClickHouse is built for."""

    name = "ClickHouse, tuned: a column per outcome"

    def __init__(self, session, files):
        self.session = session
        types = {"bool": "Bool", "int16": "Int16", "double": "Float64"}
        columns = ", ".join(f"{each.name} {types[str(each.type)]}" for each in pq.read_schema(files["season"]))
        session.query(
            f"CREATE TABLE wide (scope_id LowCardinality(String), {columns}) "
            "ENGINE = MergeTree PARTITION BY scope_id ORDER BY tuple() SETTINGS min_bytes_for_wide_part = 0"
        )
        for scope, path in files.items():
            session.query(
                f"INSERT INTO wide SELECT '{scope}', * FROM file('{path}') SETTINGS min_insert_block_size_bytes = 1e10"
            )

    async def joint(self, scope, event, count, least, measure, above):
        sql = f"SELECT avg({event} AND {count} >= {least} AND {measure} > {above}) FROM wide WHERE scope_id = '{scope}'"
        return float(self.session.query(sql, "TSV").bytes())

    async def read(self, scopes, outcomes):
        sql = f"SELECT {', '.join(outcomes)} FROM wide WHERE scope_id IN ({listed(scopes)})"
        return arrow(self.session, sql).columns


class TunedRows(Peer):
    """A row of raw, typed bytes for each outcome, one to a granule, evaluated in numpy."""

    name = "ClickHouse, tuned: a row per outcome"

    def __init__(self, session, files):
        self.session = session
        session.query(
            "CREATE TABLE narrow (scope_id String, outcome_id String, raw String CODEC(NONE)) ENGINE = MergeTree "
            "PARTITION BY scope_id ORDER BY (scope_id, outcome_id) "
            "SETTINGS index_granularity = 1, min_compress_block_size = 4096, min_bytes_for_wide_part = 0"
        )
        for scope, path in files.items():
            table = pq.read_table(path)
            columns = {name: table[name].to_numpy() for name in table.column_names}
            self.types = {name: column.dtype for name, column in columns.items()}
            rows = {"outcome_id": list(columns), "raw": [column.tobytes() for column in columns.values()]}
            load_rows(session, "narrow", scope, rows, path.with_suffix(".arrow"))

    def rows(self, scopes, outcomes):
        where = f"scope_id IN ({listed(scopes)}) AND outcome_id IN ({listed(outcomes)})"
        table = arrow(self.session, f"SELECT outcome_id, raw FROM narrow WHERE {where}")
        return [
            (name, np.frombuffer(raw.as_buffer(), self.types[name]))
            for name, raw in zip(table["outcome_id"].to_pylist(), table["raw"], strict=True)
        ]

    async def joint(self, scope, event, count, least, measure, above):
        columns = dict(self.rows([scope], [event, count, measure]))
        holds = (columns[event] != 0) & (columns[count] >= least) & (columns[measure] > above)
        return np.count_nonzero(holds) / len(holds)

    async def read(self, scopes, outcomes):
        return [column for _, column in self.rows(scopes, outcomes)]


class ReplacingRows(TunedRows):
    """An array of doubles for each outcome in a ReplacingMergeTree with default settings, read with FINAL."""

    name = "ClickHouse, ReplacingMergeTree of arrays"

    def __init__(self, session, files):
        self.session = session
        session.query(
            "CREATE TABLE replacing (scope_id String, outcome_id String, context_version UInt32 DEFAULT 1, "
            "worlds Array(Float64)) ENGINE = ReplacingMergeTree(context_version) ORDER BY (scope_id, outcome_id)"
        )
        # Merging gigabytes in the background would take the processor from whoever is being timed.
        session.query("SYSTEM STOP MERGES replacing")
        for scope, path in files.items():
            table = pq.read_table(path)
            values = np.concatenate([column.to_numpy() for column in table.columns], dtype=np.float64)
            rows = {"outcome_id": table.column_names, "worlds": pa.FixedSizeListArray.from_arrays(values, len(table))}
            load_rows(session, "replacing", scope, rows, path.with_suffix(".arrow"))

    def rows(self, scopes, outcomes):
        where = f"scope_id IN ({listed(scopes)}) AND outcome_id IN ({listed(outcomes)})"
        table = arrow(self.session, f"SELECT outcome_id, worlds FROM replacing FINAL WHERE {where}")
        return [
            (name, worlds.values.to_numpy())
            for name, worlds in zip(table["outcome_id"].to_pylist(), table["worlds"], strict=True)
        ]
