-- name: stats_cursor
SELECT cursor::text FROM stats_checkpoint

-- name: add_stats
SELECT add_stats(%b, %s::jsonb, %s::jsonb)

-- name: reset_stats
WITH moved AS (UPDATE stats_checkpoint SET cursor = %s::jsonb WHERE cursor = %s::jsonb RETURNING true)
DELETE FROM hourly_stat WHERE measure <> %s AND EXISTS (SELECT FROM moved)

-- name: totals
SELECT measure, subject, sum(amount) FROM hourly_stat
WHERE measure = ANY (%s::text[]) AND hour >= %s AND hour < %s GROUP BY 1, 2

-- name: hourly
SELECT hour, sum(amount) FROM hourly_stat WHERE measure = %s AND hour >= %s AND hour < %s GROUP BY 1

-- name: add_session
WITH expired AS (DELETE FROM console_session WHERE expires_at <= %s)
INSERT INTO console_session VALUES (%s, %s)

-- name: holds_session
SELECT true FROM console_session WHERE digest = %s AND expires_at > %s

-- name: take_session
DELETE FROM console_session WHERE digest = %s AND expires_at > %s RETURNING true

-- name: starting_with
SELECT lower(player_id), player_id FROM player
WHERE (%(part)s::integer IS NULL OR partition = %(part)s::integer)
    AND lower(player_id) >= greatest(lower(%(prefix)s::text COLLATE "C"), lower(%(after)s::text COLLATE "C"))
    AND lower(player_id) < lower(%(prefix)s::text COLLATE "C") || chr(1114111)
    AND (lower(player_id) <> lower(%(after)s::text COLLATE "C") OR player_id > %(after)s)
ORDER BY lower(player_id), player_id LIMIT %(limit)s

-- name: ending_with
SELECT player_id FROM player
WHERE (%(part)s::integer IS NULL OR partition = %(part)s::integer)
    AND reverse(lower(player_id)) >= reverse(lower(%(suffix)s::text COLLATE "C"))
    AND reverse(lower(player_id)) < reverse(lower(%(suffix)s::text COLLATE "C")) || chr(1114111)
ORDER BY reverse(lower(player_id)) LIMIT %(limit)s

-- name: add_run
-- Not the column's sequence, which has another range on each Citus node.
INSERT INTO console_forecast (id, run, number) OVERRIDING SYSTEM VALUE
SELECT %s, %b::json, coalesce(max(number), 0) + 1 FROM console_forecast ON CONFLICT DO NOTHING RETURNING true

-- name: drop_old_runs
DELETE FROM console_forecast WHERE id IN (SELECT id FROM console_forecast ORDER BY number DESC OFFSET %s)

-- name: save_run
UPDATE console_forecast SET run = %b, findings = %b WHERE id = %s AND findings IS NULL

-- name: runs
SELECT run::text FROM console_forecast ORDER BY number DESC

-- name: findings
SELECT findings FROM console_forecast WHERE id = %s AND findings IS NOT NULL

-- name: add_draft
INSERT INTO pack_draft (id, draft, pack, number)
SELECT %s, %b::json, %b, coalesce(max(number), 0) + 1 FROM pack_draft ON CONFLICT DO NOTHING

-- name: drop_old_drafts
DELETE FROM pack_draft WHERE id IN (SELECT id FROM pack_draft ORDER BY number DESC OFFSET %s)

-- name: drafts
SELECT draft::text FROM pack_draft ORDER BY number DESC

-- name: draft_pack
SELECT pack FROM pack_draft WHERE id = %s
