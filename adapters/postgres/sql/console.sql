-- name: position
SELECT position FROM tally_place

-- name: read
SELECT max(position), array_agg(body) FROM (
    SELECT position, body, sum(octet_length(body)) OVER (ORDER BY position) - octet_length(body) AS bytes_before
    FROM journal WHERE position > %s AND position <= %s ORDER BY position LIMIT %s
) page
WHERE bytes_before < %s

-- name: add_tallies
-- Rows are taken in one order, so that two processes cannot deadlock.
WITH moved AS (
    UPDATE tally_place SET position = %(reached)s WHERE position = %(began)s::bigint RETURNING true
)
INSERT INTO tally
SELECT * FROM json_to_recordset(%(rows)b) AS r (hour timestamptz, measure text, subject text, amount numeric)
WHERE %(began)s::bigint IS NULL OR EXISTS (SELECT FROM moved)
ORDER BY 1, 2, 3
ON CONFLICT (measure, hour, subject) DO UPDATE SET amount = tally.amount + excluded.amount

-- name: totals
SELECT measure, subject, sum(amount) FROM tally
WHERE measure = ANY (%s::text[]) AND hour >= %s AND hour < %s GROUP BY 1, 2

-- name: hourly
SELECT hour, sum(amount) FROM tally WHERE measure = %s AND hour >= %s AND hour < %s GROUP BY 1

-- name: add_pass
WITH expired AS (DELETE FROM console_pass WHERE expires_at <= %s)
INSERT INTO console_pass VALUES (%s, %s)

-- name: holds_pass
SELECT true FROM console_pass WHERE digest = %s AND expires_at > %s

-- name: take_pass
DELETE FROM console_pass WHERE digest = %s AND expires_at > %s RETURNING true

-- name: starting_with
SELECT player_id FROM player
WHERE lower(player_id) >= greatest(lower(%(prefix)s::text COLLATE "C"), lower(%(after)s::text COLLATE "C"))
    AND lower(player_id) < lower(%(prefix)s::text COLLATE "C") || chr(1114111)
    AND (lower(player_id) <> lower(%(after)s::text COLLATE "C") OR player_id > %(after)s)
ORDER BY lower(player_id), player_id LIMIT %(limit)s

-- name: add_run
INSERT INTO forecast_run (id, run) VALUES (%s, %b) ON CONFLICT DO NOTHING RETURNING true

-- name: drop_old_runs
DELETE FROM forecast_run WHERE id IN (SELECT id FROM forecast_run ORDER BY number DESC OFFSET %s)

-- name: save_run
UPDATE forecast_run SET run = %b, findings = %b WHERE id = %s AND findings IS NULL

-- name: runs
SELECT run::text FROM forecast_run ORDER BY number DESC

-- name: findings
SELECT findings FROM forecast_run WHERE id = %s AND findings IS NOT NULL
