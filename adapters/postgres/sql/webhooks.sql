-- name: add
SELECT add_webhook(%s, %b, %s::jsonb, %s::integer)

-- name: update
UPDATE webhook_endpoint SET definition = %b, revision = revision + 1 WHERE id = %s RETURNING true

-- name: remove
SELECT remove_webhook(%s)

-- name: progress
SELECT w.definition::text, w.cursor::text, w.disabled, w.last_error, w.last_failed_at,
    (SELECT count(*) FROM webhook_queue WHERE webhook = w.id AND due_at IS NOT NULL),
    (SELECT count(*) FROM webhook_queue WHERE webhook = w.id AND due_at IS NULL),
    (
        SELECT ARRAY[player, position, seq, mark, size] FROM webhook_queue
        WHERE webhook = w.id AND due_at IS NOT NULL ORDER BY position LIMIT 1
    ),
    w.last_succeeded_at
FROM webhook_endpoint w WHERE w.id = coalesce(%s, w.id)

-- name: dead
SELECT error, failed_at, player, position, seq, mark, size, attempts FROM webhook_queue
WHERE webhook = %s AND due_at IS NULL AND position > %s ORDER BY position LIMIT %s

-- name: replay
SELECT replay_messages(%s, %s, %s)

-- name: resume
SELECT resume_webhook(%s, %s)

-- name: record_success
UPDATE webhook_endpoint SET last_succeeded_at = %s WHERE id = %s RETURNING true

-- name: revisions
SELECT id, revision FROM webhook_endpoint

-- name: claim
UPDATE webhook_endpoint SET holder = %s, held_until = now() + make_interval(secs => %s)
WHERE id = (SELECT id FROM webhook_endpoint WHERE held_until <= now() AND NOT disabled LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING definition::text, cursor::text, first_cursor::text, position, revision

-- name: ack_and_fetch
SELECT ack_and_fetch(
    %s, %s, %s::float8, %s, %s::jsonb, %s::jsonb, %s,
    %s, %s, %b, %s, %s,
    %s, %s, %s, %s, %s, %s,
    %s, %s::integer, %s::integer, %s::integer
)
