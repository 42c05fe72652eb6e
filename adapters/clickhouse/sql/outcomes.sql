-- The version is in the key and no engine replaces rows, so a merge changes nothing that a reader can see.
-- ClickHouse has no unique keys. An insert whose deduplication token has been used is dropped, which serves as one.

-- name: create_contexts
CREATE TABLE IF NOT EXISTS outcome_contexts (
    publication Int64,
    context_id String,
    scope_id String,
    season_id String,
    context_version Int64,
    manifest String,
    outcome_ids String,
    simulation String
) ENGINE = MergeTree ORDER BY (scope_id, context_version)
SETTINGS index_granularity = 16, non_replicated_deduplication_window = 10000,
    fsync_after_insert = 1, fsync_part_directory = 1

-- name: create_chunks
CREATE TABLE IF NOT EXISTS outcome_chunks (
    context_id String,
    outcome_id String,
    first_world Int64,
    packed String CODEC(NONE)
) ENGINE = MergeTree ORDER BY (context_id, outcome_id, first_world)
SETTINGS index_granularity = 1, min_compress_block_size = 4096, min_bytes_for_wide_part = 0,
    fsync_after_insert = 1, fsync_part_directory = 1

-- name: create_catalogs
CREATE TABLE IF NOT EXISTS outcome_catalogs (
    catalog_version Int64,
    templates String
) ENGINE = MergeTree ORDER BY catalog_version
SETTINGS non_replicated_deduplication_window = 10000, fsync_after_insert = 1, fsync_part_directory = 1

-- name: read
WITH (
    SELECT groupArray((context_id, worlds)) FROM (
        SELECT context_id, JSONExtractInt(manifest, 'worlds') AS worlds FROM outcome_contexts
        WHERE scope_id IN %(scope_ids)s AND (%(version)s = 0 OR context_version = %(version)s)
        ORDER BY context_version DESC
        LIMIT 1 BY scope_id
    )
) AS sizes, arrayMap(each -> each.1, sizes) AS found, arrayFilter(id -> NOT has(%(held)s, id), found) AS fresh,
    arrayFilter((id, each) -> NOT has(%(held)s, id) AND each.2 <= %(max_worlds)s, found, sizes) AS loaded
SELECT toInt64(0), '', '', max(catalog_version), '' FROM outcome_catalogs
UNION ALL
SELECT toInt64(1), context_id, if(has(fresh, context_id), manifest, ''), toInt64(0),
    if(has(fresh, context_id), outcome_ids, '')
FROM outcome_contexts
WHERE scope_id IN %(scope_ids)s AND has(found, context_id)
UNION ALL
SELECT toInt64(2), context_id, outcome_id, first_world, packed
FROM outcome_chunks
WHERE %(some)s AND context_id IN loaded AND (%(all)s OR outcome_id IN %(outcome_ids)s)

-- name: revision
SELECT toString((count(), max(publication), groupBitXor(cityHash64(context_id)))),
    toInt64(ifNull((SELECT max(catalog_version) FROM outcome_catalogs), 0))
FROM outcome_contexts

-- name: chunks
SELECT context_id, outcome_id, first_world, packed FROM outcome_chunks WHERE (context_id, outcome_id) IN %(columns)s

-- name: manifests
SELECT manifest, if(%(version)s = 0, '', simulation)
FROM outcome_contexts
WHERE (%(season_id)s = '' OR season_id = %(season_id)s) AND (%(version)s = 0 OR context_version = %(version)s)

-- name: last_publication
SELECT max(publication) FROM outcome_contexts

-- name: last_catalog
SELECT max(catalog_version) FROM outcome_catalogs

-- name: latest
SELECT manifest FROM outcome_contexts
WHERE season_id = %(season_id)s OR scope_id IN %(scope_ids)s
ORDER BY context_version DESC
LIMIT 1 BY scope_id

-- name: is_published
SELECT toInt64(1) FROM outcome_contexts WHERE scope_id = %(scope_id)s AND context_id = %(context_id)s

-- name: remove_contexts
ALTER TABLE outcome_contexts DELETE WHERE context_id IN %(context_ids)s SETTINGS mutations_sync = 2

-- name: remove_chunks
ALTER TABLE outcome_chunks DELETE WHERE context_id IN %(context_ids)s SETTINGS mutations_sync = 2

-- name: abandoned
SELECT DISTINCT context_id FROM outcome_chunks
WHERE context_id < %(before)s AND context_id NOT IN (SELECT context_id FROM outcome_contexts)

-- name: templates
SELECT catalog_version, templates FROM outcome_catalogs
WHERE %(version)s = 0 OR catalog_version = %(version)s
ORDER BY catalog_version DESC
LIMIT 1
