-- Every statement with which release 0.1.0 changes a migrated database, as in its adapters/postgres/sql/.
-- Left out are those that it runs only at its start, which it refuses on a database that has a later migration.

-- name: console.add_tallies
WITH moved AS (
    UPDATE tally_place SET position = %(reached)s WHERE position = %(began)s::bigint RETURNING true
)
INSERT INTO tally
SELECT * FROM json_to_recordset(%(rows)b) AS r (hour timestamptz, measure text, subject text, amount numeric)
WHERE %(began)s::bigint IS NULL OR EXISTS (SELECT FROM moved)
ORDER BY 1, 2, 3
ON CONFLICT (measure, hour, subject) DO UPDATE SET amount = tally.amount + excluded.amount

-- name: console.add_pass
WITH expired AS (DELETE FROM console_pass WHERE expires_at <= %s)
INSERT INTO console_pass VALUES (%s, %s)

-- name: console.take_pass
DELETE FROM console_pass WHERE digest = %s AND expires_at > %s RETURNING true

-- name: console.add_run
INSERT INTO forecast_run (id, run) VALUES (%s, %b) ON CONFLICT DO NOTHING RETURNING true

-- name: console.drop_old_runs
DELETE FROM forecast_run WHERE id IN (SELECT id FROM forecast_run ORDER BY number DESC OFFSET %s)

-- name: console.save_run
UPDATE forecast_run SET run = %b, findings = %b WHERE id = %s AND findings IS NULL

-- name: jobs.claim
INSERT INTO job (name, due_at) VALUES (%s, now() + make_interval(secs => %s))
ON CONFLICT (name) DO UPDATE SET due_at = excluded.due_at WHERE job.due_at <= now()
RETURNING name

-- name: jobs.save
UPDATE job SET state = %b, due_at = now() + make_interval(secs => %s) WHERE name = %s

-- name: keys.add
INSERT INTO api_key (name, role, created_at, created_by, digest) VALUES (%s, %s, %s, %s, %s)
ON CONFLICT (name) DO NOTHING
RETURNING name

-- name: keys.revoke
UPDATE api_key SET revoked_at = %s, revoked_by = %s WHERE name = %s AND revoked_at IS NULL
RETURNING name

-- name: ledger.set_test_now
UPDATE realm SET test_now = %s

-- name: ledger.commit
SELECT commit_players(%s, %s::bigint[], %b, %b, %b, %b, %b, %b, %b)

-- name: outcomes.stage
COPY outcome_chunks (context_id, outcome_id, first_world, packed) FROM STDIN (FORMAT binary)

-- name: outcomes.commit
WITH won AS (
    INSERT INTO outcome_publications VALUES (%s) ON CONFLICT DO NOTHING RETURNING publication
)
INSERT INTO outcome_contexts (context_id, scope_id, season_id, context_version, manifest, outcome_ids, simulation)
SELECT record.*
FROM won, unnest(%s::text[], %s::text[], %s::text[], %s::integer[], %s::text[], %b::bytea[], %b::bytea[]) AS record
RETURNING true

-- name: outcomes.remove
WITH contexts AS (
    DELETE FROM outcome_contexts WHERE context_id = ANY(%(context_ids)s::text[])
)
DELETE FROM outcome_chunks WHERE context_id = ANY(%(context_ids)s::text[])

-- name: outcomes.sweep
DELETE FROM outcome_chunks AS chunk
WHERE context_id < %s AND NOT EXISTS (SELECT FROM outcome_contexts WHERE context_id = chunk.context_id)

-- name: outcomes.commit_templates
INSERT INTO outcome_catalogs VALUES (%s, %s) ON CONFLICT DO NOTHING RETURNING true

-- name: packs.publish
WITH bumped AS (UPDATE realm SET pack_version = pack_version + 1, revision = revision + 1 RETURNING pack_version)
INSERT INTO pack (version, digest, actor, reason, content) SELECT pack_version, %s, %s, %s, %b FROM bumped
RETURNING version, digest, published_at, actor, reason

-- name: packs.pause
WITH paused AS (INSERT INTO pause VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING RETURNING 1)
UPDATE realm SET revision = revision + 1 FROM paused

-- name: packs.resume
WITH resumed AS (DELETE FROM pause WHERE template_id = %s RETURNING 1)
UPDATE realm SET revision = revision + 1 FROM resumed

-- name: support.erase
SELECT erase_player(%s::bigint, %s::integer, %s, %s, %b)

-- name: webhooks.add
INSERT INTO webhook (id, definition, position) SELECT %s, %b, %s WHERE (SELECT count(*) FROM webhook) < %s

-- name: webhooks.remove
DELETE FROM webhook WHERE id = %s

-- name: webhooks.remove_messages
DELETE FROM webhook_message WHERE webhook = %s

-- name: webhooks.revive
WITH revived AS (
    UPDATE webhook_message m SET due_at = %(now)s, attempts = 0
    WHERE webhook = %(id)s AND due_at IS NULL AND (%(positions)s::bigint[] IS NULL OR position = ANY (%(positions)s))
        AND NOT EXISTS (SELECT FROM feed_gap WHERE position = m.position)
    RETURNING player
), behind AS (
    UPDATE webhook_message SET due_at = %(now)s
    WHERE webhook = %(id)s AND due_at IS NOT NULL AND player IN (SELECT player FROM revived)
)
SELECT count(*) FROM revived

-- name: webhooks.enable
UPDATE webhook SET disabled = false WHERE id = %s

-- name: webhooks.make_due
UPDATE webhook_message SET due_at = %(now)s WHERE webhook = %(id)s AND due_at > %(now)s

-- name: webhooks.claim
UPDATE webhook SET holder = %s, held_until = now() + make_interval(secs => %s)
WHERE id = (SELECT id FROM webhook WHERE held_until <= now() AND NOT disabled LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING definition::text

-- name: webhooks.renew
UPDATE webhook SET
    held_until = now() + make_interval(secs => %s), disabled = disabled OR %s,
    last_error = coalesce(%s, last_error), last_failed_at = coalesce(%s, last_failed_at)
WHERE id = %s AND holder = %s
RETURNING position

-- name: webhooks.finish
DELETE FROM webhook_message WHERE ctid = ANY (array(
    SELECT (
        SELECT ctid FROM webhook_message
        WHERE (webhook, player, position) = (%s, (pair ->> 0)::bigint, (pair ->> 1)::bigint)
    )
    FROM json_array_elements(%b) AS pair
))

-- name: webhooks.fail
UPDATE webhook_message SET attempts = %(attempts)s, error = %(error)s, failed_at = %(failed_at)s, due_at = %(retry_at)s
WHERE (webhook, player, position) = (%(id)s, %(player)s, %(position)s)

-- name: webhooks.postpone
UPDATE webhook_message SET due_at = %(retry_at)s
WHERE (webhook, player) = (%(id)s, %(player)s) AND due_at IS NOT NULL

-- name: webhooks.queue
WITH fresh AS (
    SELECT player, array_agg(position) AS positions, max(position) AS last
    FROM (SELECT player, position FROM journal WHERE position > %(after)s ORDER BY position LIMIT %(limit)s) page
    WHERE position <= %(through)s GROUP BY player
), queued AS (
    INSERT INTO webhook_message (webhook, player, position, due_at)
    SELECT %(id)s, player, unnest(positions), coalesce(ahead.due_at, %(now)s)
    FROM fresh LEFT JOIN LATERAL (
        SELECT due_at
        FROM (SELECT due_at FROM webhook_message WHERE (webhook, player) = (%(id)s, fresh.player) OFFSET 0) own
        WHERE due_at IS NOT NULL LIMIT 1
    ) ahead ON true
)
UPDATE webhook SET position = coalesce((SELECT max(last) FROM fresh), position) WHERE id = %(id)s RETURNING position
