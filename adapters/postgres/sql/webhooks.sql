-- name: lock_all
LOCK TABLE webhook IN SHARE ROW EXCLUSIVE MODE

-- name: add
INSERT INTO webhook (id, definition, position) SELECT %s, %b, %s WHERE (SELECT count(*) FROM webhook) < %s

-- name: remove
DELETE FROM webhook WHERE id = %s

-- name: remove_messages
DELETE FROM webhook_message WHERE webhook = %s

-- name: progress
SELECT w.definition::text, w.position, w.disabled, w.last_error, w.last_failed_at, live.waiting, live.oldest, (
    SELECT count(*) FROM webhook_message m
    WHERE m.webhook = w.id AND m.due_at IS NULL AND NOT EXISTS (SELECT FROM feed_gap WHERE position = m.position)
)
FROM webhook w, LATERAL (
    SELECT count(*) AS waiting, min(position) AS oldest FROM webhook_message WHERE webhook = w.id AND due_at IS NOT NULL
) live
WHERE w.id = coalesce(%s, w.id)

-- name: dead
SELECT m.attempts, m.error, m.failed_at,
    m.position, m.player, (SELECT player_id FROM player WHERE key = m.player), j.hash, j.body
FROM webhook_message m, LATERAL (SELECT hash, body FROM journal WHERE position = m.position OFFSET 0) j
WHERE m.webhook = %s AND m.due_at IS NULL AND m.position > %s ORDER BY m.position LIMIT %s

-- name: lock
SELECT FROM webhook WHERE id = %s FOR UPDATE

-- name: revive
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

-- name: enable
UPDATE webhook SET disabled = false WHERE id = %s

-- name: make_due
UPDATE webhook_message SET due_at = %(now)s WHERE webhook = %(id)s AND due_at > %(now)s

-- name: claim
UPDATE webhook SET holder = %s, held_until = now() + make_interval(secs => %s)
WHERE id = (SELECT id FROM webhook WHERE held_until <= now() AND NOT disabled LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING definition::text

-- name: begin_turn
-- A queue's size swings faster than its statistics, so plans are pinned to its indexes. A turn that a crash undoes
-- only repeats messages, so it need not wait for the disk.
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SET LOCAL enable_sort = off;
SET LOCAL jit = off;
SET LOCAL synchronous_commit = off;
SET LOCAL idle_in_transaction_session_timeout = '10s'

-- name: renew
UPDATE webhook SET
    held_until = now() + make_interval(secs => %s), disabled = disabled OR %s,
    last_error = coalesce(%s, last_error), last_failed_at = coalesce(%s, last_failed_at)
WHERE id = %s AND holder = %s
RETURNING position

-- name: finish
DELETE FROM webhook_message WHERE ctid = ANY (array(
    SELECT (
        SELECT ctid FROM webhook_message
        WHERE (webhook, player, position) = (%s, (pair ->> 0)::bigint, (pair ->> 1)::bigint)
    )
    FROM json_array_elements(%b) AS pair
))

-- name: fail
UPDATE webhook_message SET attempts = %(attempts)s, error = %(error)s, failed_at = %(failed_at)s, due_at = %(retry_at)s
WHERE (webhook, player, position) = (%(id)s, %(player)s, %(position)s)

-- name: postpone
UPDATE webhook_message SET due_at = %(retry_at)s
WHERE (webhook, player) = (%(id)s, %(player)s) AND due_at IS NOT NULL

-- name: queue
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

-- name: hand_out
SELECT attempts, position, player, (SELECT player_id FROM player WHERE key = sized.player), hash, body
FROM (
    SELECT m.*, j.hash, j.body,
        sum(octet_length(j.body)) OVER (ORDER BY m.due_at, m.position) - octet_length(j.body) AS bytes_before
    FROM (
        SELECT *, row_number() OVER (PARTITION BY player ORDER BY position) AS nth
        FROM (
            SELECT player, position, attempts, due_at FROM webhook_message
            WHERE webhook = %(id)s AND due_at <= %(now)s AND player <> ALL (%(busy)s::bigint[])
            ORDER BY due_at, position LIMIT %(limit)s
        ) due
    ) m LEFT JOIN LATERAL (SELECT hash, body FROM journal WHERE position = m.position OFFSET 0) j ON true
    WHERE m.nth <= %(each)s
) sized
WHERE coalesce(bytes_before, 0) < %(bytes)s ORDER BY due_at, position
