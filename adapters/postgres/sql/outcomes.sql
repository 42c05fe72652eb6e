-- OFFSET 0 keeps each lateral look-up on its index, whatever the statistics say just after an import.
-- An array inside (SELECT ...) is hidden from the planner, which then keeps one plan and does not make one per call.

-- name: read
WITH found AS (
    SELECT newest.*, newest.context_id = ANY((SELECT %(held)s::text[])::text[]) AS held,
        (manifest::json ->> 'worlds')::bigint <= (SELECT %(max_worlds)s::bigint) AS fits
    FROM unnest((SELECT %(scope_ids)s::text[])) AS asked (scope_id),
    LATERAL (
        SELECT context_id, manifest, outcome_ids
        FROM outcome_context
        WHERE scope_id = asked.scope_id AND context_version BETWEEN (SELECT %(oldest)s::integer)
            AND (SELECT %(newest)s::integer)
        ORDER BY context_version DESC
        LIMIT 1
    ) AS newest
)
SELECT 0, '', '', coalesce(max(catalog_version), 0), ''::bytea FROM outcome_catalog
UNION ALL
SELECT 1, context_id, CASE WHEN held THEN '' ELSE manifest END, 0, CASE WHEN held THEN '' ELSE outcome_ids END
FROM found
UNION ALL
SELECT 2, chunk.*
FROM found, LATERAL (
    SELECT context_id, outcome_id, first_world, packed
    FROM outcome_chunk
    WHERE context_id = found.context_id AND outcome_id = ANY((SELECT %(outcome_ids)s::text[])::text[])
    OFFSET 0
) AS chunk
WHERE NOT held AND fits
UNION ALL
SELECT 2, chunk.*
FROM found, LATERAL (
    SELECT context_id, outcome_id, first_world, packed FROM outcome_chunk WHERE context_id = found.context_id OFFSET 0
) AS chunk
WHERE NOT held AND fits AND (SELECT %(outcome_ids)s::text[]) IS NULL

-- name: revision
-- The newest id tells apart two publications that got the same number, before and after a restore.
SELECT
    format('%s %s', (SELECT max(publication) FROM outcome_publication), (SELECT max(context_id) FROM outcome_context)),
    (SELECT coalesce(max(catalog_version), 0) FROM outcome_catalog)

-- name: advance_revision
-- Run after a removal has committed. If an import takes this number, that changes the revision just as well.
INSERT INTO outcome_publication SELECT coalesce(max(publication), 0) + 1 FROM outcome_publication
ON CONFLICT DO NOTHING

-- name: chunks
SELECT chunk.*
FROM unnest((SELECT %s::text[]), (SELECT %s::text[])) AS asked (context_id, outcome_id),
LATERAL (
    SELECT context_id, outcome_id, first_world, packed
    FROM outcome_chunk
    WHERE context_id = asked.context_id AND outcome_id = asked.outcome_id
    OFFSET 0
) AS chunk

-- name: manifests
SELECT manifest, ''::bytea FROM outcome_context WHERE %(season_id)s::text IS NULL OR season_id = %(season_id)s

-- name: manifests_of_version
SELECT manifest, simulation FROM outcome_context WHERE season_id = %(season_id)s AND context_version = %(version)s

-- name: stage
COPY outcome_chunk (context_id, outcome_id, first_world, packed) FROM STDIN (FORMAT binary)

-- name: latest
SELECT
    (SELECT coalesce(max(publication), 0) FROM outcome_publication),
    ARRAY(
        SELECT DISTINCT ON (scope_id) manifest
        FROM outcome_context
        WHERE season_id = %s OR scope_id = ANY(%s::text[])
        ORDER BY scope_id, context_version DESC
    )

-- name: commit
WITH won AS (
    INSERT INTO outcome_publication VALUES (%s) ON CONFLICT DO NOTHING RETURNING publication
)
INSERT INTO outcome_context (context_id, scope_id, season_id, context_version, manifest, outcome_ids, simulation)
SELECT record.*
FROM won, unnest(%s::text[], %s::text[], %s::text[], %s::integer[], %s::text[], %b::bytea[], %b::bytea[]) AS record
RETURNING true

-- name: remove
WITH contexts AS (
    DELETE FROM outcome_context WHERE context_id = ANY(%(context_ids)s::text[])
)
DELETE FROM outcome_chunk WHERE context_id = ANY(%(context_ids)s::text[])

-- name: sweep
DELETE FROM outcome_chunk AS chunk
WHERE context_id < %s AND NOT EXISTS (SELECT FROM outcome_context WHERE context_id = chunk.context_id)

-- name: templates
SELECT catalog_version, templates FROM outcome_catalog ORDER BY catalog_version DESC LIMIT 1

-- name: commit_templates
INSERT INTO outcome_catalog VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING true
