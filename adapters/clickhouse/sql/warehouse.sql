-- ClickHouse has no unique keys. An insert whose deduplication token has been used is dropped, which serves as one.

-- name: tables
SELECT name, comment, total_rows FROM system.tables WHERE database = currentDatabase() AND name IN {names:Array(String)}

-- name: create
CREATE TABLE IF NOT EXISTS {table} ({columns}) ENGINE = MergeTree ORDER BY ({order})
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1
COMMENT '{comment}'

-- name: checkpoint
SELECT record FROM export_checkpoint WHERE version = (SELECT max(version) FROM export_checkpoint)

-- name: drop_checkpoints
ALTER TABLE export_checkpoint DELETE WHERE version < {version:Int64}

-- name: erase
ALTER TABLE {table:Identifier}
DELETE WHERE seq < transform(player_key, {keys:Array(String)}, {seqs:Array(Int64)}, toInt64(0))
